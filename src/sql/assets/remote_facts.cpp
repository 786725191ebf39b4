#include "sql/assets/remote_facts.h"

#include <arrow/type.h>

#include <algorithm>

#include "base/error.h"
#include "sql/assets/hudi_facts.h"
#include "sql/hive/hive_catalog.h"
#include "sql/remote/remote_scan.h"

namespace tarn::sql::assets {
namespace {

using catalog::Facts;
using connectors::Dialect;
using connectors::TablePath;

// Each table's schema, name, comment, whether it is a view, rows, bytes and last change in seconds. Then each
// column's schema, table, name and comment.
struct Queries {
  const char* tables;
  const char* columns;
};

Queries queries_for(Dialect dialect) {
  if (dialect == Dialect::Postgres) {
    return {
        "SELECT nspname, relname, obj_description(c.oid, 'pg_class'), (relkind = 'v')::int, reltuples::bigint, "
        "CASE WHEN relkind IN ('r', 'm') THEN pg_total_relation_size(c.oid) END, NULL FROM pg_class c "
        "JOIN pg_namespace n ON n.oid = relnamespace WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND nspname !~ '^pg_'",
        "SELECT nspname, relname, attname, description FROM pg_description JOIN pg_class c ON c.oid = objoid "
        "AND classoid = 'pg_class'::regclass JOIN pg_attribute ON attrelid = objoid AND attnum = objsubid "
        "JOIN pg_namespace n ON n.oid = relnamespace"};
  }
  if (dialect == Dialect::Mysql) {
    return {
        "SELECT table_schema, table_name, IF(table_type = 'VIEW', '', table_comment), table_type = 'VIEW', table_rows, "
        "data_length + index_length, floor(unix_timestamp(update_time)) FROM information_schema.tables "
        "WHERE table_schema = database()",
        "SELECT table_schema, table_name, column_name, column_comment FROM information_schema.columns "
        "WHERE table_schema = database() AND column_comment <> ''"};
  }
  if (dialect == Dialect::Sqlite) return {"SELECT 'main', name, '', type = 'view', '', '', '' FROM sqlite_master"};
  return {};
}

void add_details(connectors::Database& database, Dialect dialect, std::map<TablePath, Facts>& tables) {
  const Queries queries = queries_for(dialect);
  const auto each_row = [&](const char* query, const auto& take) {
    for (const auto& row : query == nullptr ? connectors::TextRows() : database.query(query)) {
      if (const auto table = tables.find({row.at(0), row.at(1)}); table != tables.end()) take(table->second, row);
    }
  };
  each_row(queries.tables, [](Facts& facts, const auto& row) {
    facts.comment = row.at(2);
    if (row.at(3) == "1") facts.kind = "view";
    facts.rows = parse_integer(row.at(4)).value_or(-1);
    facts.bytes = parse_integer(row.at(5)).value_or(-1);
    facts.changed_ms = parse_integer(row.at(6)).value_or(0) * 1000;
  });
  each_row(queries.columns, [](Facts& facts, const auto& row) {
    const auto column = std::ranges::find(facts.columns, row.at(2), &catalog::AssetColumn::name);
    if (column != facts.columns.end()) column->comment = row.at(3);
  });
}

std::vector<Facts> database_facts(const Request& request, const Remote& remote) {
  const auto database = remote.connect();
  // MySQL's other schemas are other databases.
  const std::string home = remote.dialect() == Dialect::Mysql ? database->default_schema() : "";
  const std::string& source = remote.stored().name;
  std::map<TablePath, Facts> tables;
  for (const TablePath& path : database->tables()) {
    if (!home.empty() && path.schema != home) continue;
    go_on_harvesting(request.progress);
    Facts& facts = tables[path] = {source, path.text(), lower(source), "table", remote.stored().type};
    try {
      const connectors::Shape shape = database->describe(path);
      for (const auto& field : fields_of(shape))
        facts.columns.push_back(
            {field->name(), sources::type_name(*field->type()), "", std::ranges::count(shape.key, field->name()) > 0});
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::Unavailable) throw;
      facts.problem = error.what();
    }
  }
  add_details(*database, remote.dialect(), tables);
  std::vector<Facts> found;
  found.reserve(tables.size());
  for (auto& [path, facts] : tables) found.push_back(std::move(facts));
  return found;
}

Facts listed_facts(const Request& request, const std::string& source, const metastore::Table& table) {
  const auto number = [&](const char* name) { return parse_integer(table.parameter(name)).value_or(-1); };
  Facts facts{source,
              table.text(),
              lower(source),
              table.kind == "VIRTUAL_VIEW" ? "view" : "table",
              "hive",
              table.layout.location,
              table.parameter("comment")};
  facts.rows = number("numRows");
  facts.bytes = number("totalSize");
  facts.files = number("numFiles");
  // Hive's writes move it too.
  facts.changed_ms = std::clamp<std::int64_t>(number("transient_lastDdlTime"), 0, 1LL << 33) * 1000;
  for (const auto* columns : {&table.layout.columns, &table.partition_keys}) {
    for (const metastore::Column& column : *columns) {
      if (!column.name.starts_with("_hoodie_"))
        facts.columns.push_back({column.name, column.type, column.comment, false, columns == &table.partition_keys});
    }
  }
  if (!is_hudi(table)) return facts;
  // The table itself knows more, if this machine can reach it.
  Facts exact = facts;
  read_table([&] { return table::Table::open(request.names().directory().env(), hudi_path(request.context(), table)); },
             exact);
  return exact.problem.empty() ? exact : facts;
}

std::vector<Facts> metastore_facts(const Request& request, const catalog::Remote& remote) {
  metastore::Client client(remote.address);
  std::vector<Facts> found;
  for (const std::string& database : client.databases()) {
    for (const std::string& name : client.tables(database)) {
      go_on_harvesting(request.progress);
      if (const auto table = client.find_table(database, name))
        found.push_back(listed_facts(request, remote.name, *table));
    }
  }
  return found;
}

}  // namespace

std::vector<Facts> remote_facts(const Request& request, const Remote& remote) {
  return remote.stored().type == kHiveType ? metastore_facts(request, remote.stored())
                                           : database_facts(request, remote);
}

}  // namespace tarn::sql::assets
