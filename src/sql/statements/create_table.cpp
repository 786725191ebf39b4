// CREATE TABLE: with columns, from a query, or for a table that is there already.
#include <arrow/type.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "format/avro_schema.h"
#include "metastore/publish.h"
#include "services/upkeep.h"
#include "slice/columns.h"
#include "sources/convert.h"
#include "sql/quality/checks.h"
#include "sql/statements/derived.h"
#include "sql/statements/file_table.h"
#include "sql/statements/insert.h"
#include "sql/statements/publishing.h"
#include "sql/statements/statements.h"
#include "sql/statements/type_syntax.h"
#include "sql/trace.h"
#include "table/consent.h"
#include "table/hudi_options.h"
#include "table/settings.h"

namespace tarn::sql {
namespace {

using Names = std::vector<std::string>;

struct Definition {
  arrow::FieldVector columns;
  TableOptions options;
  Properties given;
  bool is_hudi = false;
  std::string file_format;  // For a table that is a folder of plain files.
  std::optional<std::string> location;
  std::string query;
};

void refuse_any(const Parser& parser, std::initializer_list<const char*> clauses) {
  for (const char* clause : clauses) {
    if (parser.sees(clause)) fail(ErrorKind::Unsupported, "{} is not supported in CREATE TABLE", clause);
  }
}

void set_key(Definition& table, Names key) {
  if (!table.options.key.empty())
    fail(ErrorKind::Invalid, "a table has one PRIMARY KEY; for several columns write PRIMARY KEY (a, b)");
  table.options.key = std::move(key);
}

void parse_column(Parser& parser, Definition& table) {
  if (parser.accept("CONSTRAINT")) parser.name("a constraint's name");
  refuse_any(parser, {"UNIQUE (", "CHECK (", "FOREIGN KEY"});
  if (parser.accept("PRIMARY KEY")) {
    set_key(table, parser.names_in_parentheses());
    parser.accept("NOT ENFORCED");
    return;
  }
  const std::string name = parser.name("a column");
  auto field = parse_attributes(parser, arrow::field(name, parse_type(parser)));
  if (parser.accept("PRIMARY KEY")) {
    set_key(table, {name});
    parser.accept("NOT ENFORCED");
  }
  table.columns.push_back(parse_attributes(parser, field));
  refuse_any(parser, {"DEFAULT", "CHECK", "UNIQUE", "REFERENCES", "GENERATED"});
}

// As in Hive, a partition column may be declared here.
void parse_partitioning(Parser& parser, Definition& table) {
  parser.expect("(");
  do {
    const std::string& name = table.options.partition_by.emplace_back(parser.name("a partition column"));
    if (!parser.sees(",") && !parser.sees(")"))
      table.columns.push_back(parse_attributes(parser, arrow::field(name, parse_type(parser))));
  } while (parser.accept(","));
  parser.expect(")");
}

void parse_clause(Parser& parser, Definition& table) {
  refuse_any(parser, {"CLUSTERED BY", "STORED AS", "LIKE"});
  if (parser.accept("USING")) {
    const std::string format = lower(join(parser.dotted_name("hudi"), "."));
    table.is_hudi = format == "hudi" || format == "org.apache.hudi";
    if (!table.is_hudi) table.file_format = format;
  } else if (parser.accept("PARTITIONED BY")) {
    parse_partitioning(parser, table);
  } else if (parser.accept("TBLPROPERTIES") || parser.accept("OPTIONS") || parser.accept("WITH")) {
    table.given.merge(parser.properties());
  } else if (parser.accept("COMMENT")) {
    table.given[timeline::key::kComment] = parser.text("a comment in quotes");
  } else if (parser.accept("LOCATION")) {
    table.location = table::absolute_path(parser.text("a path in quotes"));
  } else if (parser.accept("AS")) {
    table.query = parser.rest("a query");
  } else {
    parser.unexpected("USING, PARTITIONED BY, COMMENT, TBLPROPERTIES, LOCATION or AS");
  }
}

Definition parse_definition(Parser& parser) {
  Definition table;
  if (parser.accept("(")) {
    do {
      parse_column(parser, table);
    } while (parser.accept(","));
    parser.expect(")");
  }
  while (!parser.at_end()) parse_clause(parser, table);
  if (!table.query.empty() && !table.columns.empty())
    fail(ErrorKind::Invalid, "CREATE TABLE ... AS takes its columns from the query; name them there");
  return table;
}

arrow::Schema table_schema(const Definition& table) {
  arrow::FieldVector fields = table.columns;
  for (const std::string& name : table.is_hudi ? table.options.partition_by : Names()) {
    const int index = slice::find_source(name, fields, {}).index;
    if (index >= 0) std::rotate(fields.begin() + index, fields.begin() + index + 1, fields.end());
  }
  return arrow::Schema(fields);
}

void check_agreement(const Definition& table, const timeline::Snapshot& stored) {
  const auto compare = [&](const char* part, const Names& given, const Names& actual) {
    if (given.empty() || std::ranges::is_permutation(given, actual, {}, lower, lower)) return;
    fail(ErrorKind::Invalid, "the table at {} has {} {}, not {}", stored.path, part,
         actual.empty() ? "(none)" : join(actual, ", "), join(given, ", "));
  };
  Names columns = arrow::Schema(table.columns).field_names();
  std::erase_if(columns,
                [](const std::string& name) { return std::ranges::count(timeline::kMetaColumns, lower(name)) > 0; });
  compare("the columns", columns, stored.schema->data->field_names());
  compare("the key", table.options.key, stored.config->key_fields);
  compare("the partition columns", table.options.partition_by, stored.config->partition_fields);
  if (!stored.config->ordering_fields.empty())
    compare("the ordering fields", table.options.order_by, stored.config->ordering_fields);
  if (table.options.type != stored.config->type)
    fail(ErrorKind::Invalid, "the table at {} is of the other type", stored.path);
}

Reply attach(const Request& request, const table::TableName& name, Definition& definition, table::Table& table) {
  if (!definition.query.empty())
    fail(ErrorKind::Invalid, "there is a table at {} already; leave out AS to attach it", table.path());
  const auto snapshot = table.snapshot();
  Names notices;
  definition.options.type = snapshot->config->type;
  table::apply_hudi_options(definition.given, definition.options, notices);
  check_agreement(definition, *snapshot);
  const Properties& settings = definition.options.properties;
  if (table::gives_consent(settings) || !snapshot->config->get(timeline::key::kWriters).empty()) {
    if (!settings.empty()) std::ranges::move(table.set_properties(settings), std::back_inserter(notices));
    metastore::publish_or_tell(table, notices);
  } else {
    for (const auto& [setting, value] : settings)
      notices.push_back(fmt::format("{} is ignored, since the table is read-only.", setting));
  }
  request.names().attach(name, table.path());
  return done(std::move(notices));
}

// `replaced` may be null. If it is defined in the same way, it is overwritten, and so keeps its history.
Reply create(const Request& request, const table::TableName& name, Definition& definition,
             const std::shared_ptr<table::Table>& replaced) {
  Names notices;
  catalog::Derivation derivation{
      .kind = "create", .sql = definition.query, .started_ms = request.names().directory().env()->clock->now_ms()};
  table::apply_hudi_options(definition.given, definition.options, notices);
  std::ranges::move(table::ignored_settings(definition.options.properties), std::back_inserter(notices));
  Reply rows;
  if (!definition.query.empty()) {
    if (request.parse(definition.query).back()->type != duckdb::StatementType::SELECT_STATEMENT)
      fail(ErrorKind::Invalid, "AS needs a query");
    const Tracing tracing(request.context());
    rows = request.run(definition.query);
    derivation.edges = tracing.last().edges(rows->schema()->field_names());
    for (const auto& field : rows->schema()->fields())
      definition.columns.push_back(format::avro::as_stored(*field->WithType(sources::table_type(field->type()))));
  }
  if (definition.columns.empty()) {
    fail(ErrorKind::Invalid, "{}a new table needs columns, or AS and a query",
         definition.location ? fmt::format("there is no table at {}, and ", *definition.location) : "");
  }

  const bool overwrites =
      rows && replaced && is_defined_as(*replaced->snapshot(), table_schema(definition), definition.options);
  quality::mark_if_checked(request.names(), name, definition.options.properties);
  WriteResult result;
  const auto fill = [&](const std::shared_ptr<table::Table>& table) {
    if (!rows) return;
    table::Transaction transaction(table, {.skips_empty = true});
    add_rows(request, *rows, definition.columns, {}, overwrites ? Operation::OverwriteTable : Operation::Upsert,
             transaction);
    check_quota(request, transaction, *table);
    result = transaction.commit(request.progress);
  };
  if (overwrites) {
    fill(replaced);
    result.upkeep_problem = services::keep_up_after(replaced, result.instant, request.progress);
  } else if (replaced) {
    request.names().replace_table(name, table_schema(definition), definition.options, fill);
  } else if (definition.location) {
    request.names().require_location(*definition.location);
    const auto table =
        table::Table::define(request.names().directory().env(), {name.database, name.name, *definition.location},
                             table_schema(definition), definition.options);
    fill(table);
    table->create();
    request.names().attach(name, *definition.location);
  } else {
    request.names().create_table(name, table_schema(definition), definition.options, fill);
  }
  if (definition.options.properties.contains(timeline::key::kMetastore))
    metastore::publish_or_tell(*request.names().directory().open({.path = definition.location.value_or(name.path)}),
                               notices);
  if (!rows) return done(std::move(notices));
  derivation.written = result;
  request.record_lineage(name, std::move(derivation), notices);
  return report(result, std::move(notices));
}

Reply register_files(const Request& request, const table::TableName& name, Definition& table, bool may_exist) {
  const std::string& format = table.file_format;
  if (auto path = table.given.extract("path"); path && !table.location)
    table.location = table::absolute_path(path.mapped());
  const bool is_known = format == "parquet" || format == "orc" || format == "csv" || format == "json";
  if (!is_known || !table.location || !table.query.empty() || !table.options.key.empty()) {
    fail(ErrorKind::Unsupported,
         "USING {} is not supported here: every table that tarn writes is a Hudi table. Existing parquet, orc, csv or "
         "json files can be read in place, with a LOCATION and no key",
         format);
  }
  request.guard().require_path(Privilege::Read, *table.location);
  const std::string query = file_table_query(request.context(), format, *table.location, table.columns,
                                             table.options.partition_by, table.given);
  return define_view(request,
                     {name.database, name.name, query, name.database, {}, table.given[timeline::key::kComment]}, false,
                     may_exist);
}

}  // namespace

Reply create_table(const Request& request, Parser& parser, bool replaces) {
  bool may_exist = parser.accept("IF NOT EXISTS");
  const TableReference typed = parser.table();
  const auto name = request.resolve(typed, /*is_new=*/true);
  if (!name) return nullptr;
  if (typed.name.find('/') != std::string::npos)
    fail(ErrorKind::Invalid, "give the table a name, and its path as LOCATION");
  Definition definition = parse_definition(parser);
  request.refuse_in_transaction();
  // A pipeline runs its steps again and again.
  if (!request.session.settings().step.empty() && !may_exist) (definition.query.empty() ? may_exist : replaces) = true;
  if (may_exist && request.names().is_taken(*name)) return done();
  if (replaces && (definition.query.empty() || definition.location || !definition.file_format.empty()))
    fail(ErrorKind::Unsupported, "CREATE OR REPLACE TABLE needs AS and a query, and takes no LOCATION");
  if (replaces && request.names().has_table(*name)) {
    authorize_publishing(request, definition.given);
    request.authorize(*name, Privilege::Drop);
    request.guard().check_storage(name->path);
    const auto replaced = request.open(*name, Privilege::Insert);
    if (!replaced->snapshot()->config->get(table::kViewSetting).empty())
      fail(ErrorKind::Invalid, "{} is a materialized view; drop it first", name->name);
    return create(request, *name, definition, replaced);
  }
  request.guard().require(Privilege::Create, {name->database});
  if (!definition.file_format.empty()) return register_files(request, *name, definition, may_exist);
  for (const Privilege privilege : {Privilege::Read, Privilege::Write}) {
    if (definition.location) request.guard().require_path(privilege, *definition.location);
  }
  authorize_publishing(request, definition.given);
  request.guard().check_storage(name->path);
  try {
    request.names().require_free(*name);
    const auto existing =
        definition.location ? request.names().directory().find({.path = *definition.location}) : nullptr;
    Reply reply =
        existing ? attach(request, *name, definition, *existing) : create(request, *name, definition, nullptr);
    request.guard().adopt({name->database, name->name});
    return reply;
  } catch (const Error&) {
    if (may_exist && request.names().is_taken(*name)) return done();  // Another process got in first.
    throw;
  }
}

}  // namespace tarn::sql
