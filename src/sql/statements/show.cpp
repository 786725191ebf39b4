// SHOW and DESCRIBE.
#include <arrow/type.h>

#include <algorithm>
#include <ranges>

#include "base/error.h"
#include "base/text.h"
#include "catalog/estate.h"
#include "format/avro_schema.h"
#include "sql/arrow_import.h"
#include "sql/catalog.h"
#include "sql/statements/derived.h"
#include "sql/statements/partitions.h"
#include "sql/statements/statements.h"
#include "sql/statements/type_syntax.h"
#include "table/offsets.h"
#include "table/settings.h"

namespace tarn::sql {
namespace {

using table::TableName;
using timeline::Snapshot;
using Names = std::vector<std::string>;

// Spark's patterns have `*` and `|`. SQL's `%` works too.
bool matches(std::string_view name, std::string_view pattern) {
  const std::size_t star = pattern.find_first_of("*%");
  if (star == std::string_view::npos) return name == pattern;
  if (!name.starts_with(pattern.substr(0, star))) return false;
  name.remove_prefix(star);
  pattern.remove_prefix(star + 1);
  const std::string_view piece = pattern.substr(0, pattern.find_first_of("*%"));
  if (piece.size() == pattern.size()) return name.ends_with(piece);
  return name.find(piece) != std::string_view::npos && matches(name.substr(name.find(piece)), pattern);
}

Reply list(const Request& request, Parser& parser, const char* column, Names names) {
  const Names patterns =
      split(parser.accept("LIKE") || !parser.at_end() ? lower(parser.text("a pattern in quotes")) : "*", '|');
  parser.expect_end();
  std::ranges::sort(names);
  TextRows rows;
  for (const std::string& name : names) {
    if (std::ranges::any_of(patterns, [&](const std::string& pattern) { return matches(lower(name), trim(pattern)); }))
      rows.push_back({name});
  }
  return request.text_rows({column}, rows);
}

Reply show_objects(const Request& request, Parser& parser, bool with_tables) {
  const bool is_named = parser.accept("IN") || parser.accept("FROM");
  const auto place = request.resolve({"", is_named ? parser.name("a database") : "", "any"}, /*is_new=*/true);
  if (!place) return nullptr;
  const std::string database = request.names().database(place->database);
  Names names = request.names().catalog().view_names(database);
  if (with_tables) std::ranges::move(request.names().directory().tables(database), std::back_inserter(names));
  std::erase_if(names, [&](const std::string& name) { return !request.guard().sees({database, name}); });
  if (!is_named) {
    // DuckDB's own lists would open every table of the lake.
    request.context().RunFunctionInTransaction([&] {
      duckdb::Catalog::GetSchema(request.context(), TEMP_CATALOG, DEFAULT_SCHEMA)
          .Scan(request.context(), duckdb::CatalogType::TABLE_ENTRY, [&](duckdb::CatalogEntry& entry) {
            if (!entry.internal && (with_tables || entry.type == duckdb::CatalogType::VIEW_ENTRY))
              names.push_back(entry.name);
          });
    });
  }
  return list(request, parser, "name", std::move(names));
}

// As Spark redacts them.
std::string shown_value(const std::string& name, const std::string& value) {
  const auto marks = {"secret", "password", "token", "access.key", "credential"};
  return std::ranges::any_of(marks, [&](const char* mark) { return lower(name).find(mark) != std::string::npos; })
             ? "*********"
             : value;
}

std::string full_name(const TableName& name) { return spell_name(name.database) + "." + spell_name(name.name); }

std::string spell_names(const Names& names) {
  Names spelt;
  std::ranges::transform(names, std::back_inserter(spelt), spell_name);
  return join(spelt, ", ");
}

std::string partitioning_and_comment(const timeline::TableConfig& config) {
  std::string text;
  if (!config.partition_fields.empty())
    text += fmt::format(" PARTITIONED BY ({})", spell_names(config.partition_fields));
  if (const std::string comment = config.get(timeline::key::kComment); !comment.empty())
    text += " COMMENT " + quote_string(comment);
  return text;
}

std::string properties_clause(const timeline::TableConfig& config) {
  Names options = {fmt::format("type = '{}'", config.type == TableType::MergeOnRead ? "mor" : "cow")};
  if (!config.key_fields.empty()) options.push_back("primaryKey = " + quote_string(join(config.key_fields, ",")));
  if (!config.ordering_fields.empty())
    options.push_back("orderingFields = " + quote_string(join(config.ordering_fields, ",")));
  for (const auto& [setting, value] : table::chosen_settings(config))
    options.push_back(quote_string(setting) + " = " + quote_string(shown_value(setting, value)));
  return fmt::format(" TBLPROPERTIES ({})", join(options, ", "));
}

std::string create_statement(const TableName& name, const Snapshot& snapshot, const catalog::MaterializedView& view) {
  return fmt::format("CREATE MATERIALIZED VIEW {} ({}){}{} REFRESH {} AS {}", full_name(name),
                     spell_names(snapshot.schema->data->field_names()), partitioning_and_comment(*snapshot.config),
                     properties_clause(*snapshot.config), view.schedule.text(), view.query);
}

std::string create_statement(const TableName& name, const Snapshot& snapshot) {
  const timeline::TableConfig& config = *snapshot.config;
  Names columns;
  for (const auto& field : snapshot.schema->data->fields()) columns.push_back(spell_column(*field));
  const Names all = snapshot.schema->data->field_names();
  // USING hudi would move partition columns that are not last.
  const bool keeps_order =
      std::ranges::mismatch(config.partition_fields | std::views::reverse, all | std::views::reverse).in1.base() ==
      config.partition_fields.begin();
  return fmt::format("CREATE TABLE {} ({}){}{}{}{}", full_name(name), join(columns, ", "),
                     keeps_order ? " USING hudi" : "", partitioning_and_comment(config),
                     name.is_attached ? " LOCATION " + quote_string(name.path) : "", properties_clause(config));
}

Reply show_create(const Request& request, const TableName& name) {
  request.authorize(name, Privilege::Select);
  if (const auto view = find_materialized_view(request, name)) {
    const std::string text = create_statement(name, *request.open_authorized(name)->snapshot(), *view);
    return request.text_rows({"createtab_stmt"}, {{text}});
  }
  const auto view =
      request.names().has_table(name) ? std::nullopt : request.names().catalog().find_view(name.database, name.name);
  const std::string text =
      !view ? create_statement(name, *request.open(name, Privilege::Select)->snapshot())
            : fmt::format("CREATE VIEW {}{}{} AS {}", full_name(name),
                          view->columns.empty() ? "" : " (" + spell_names(view->columns) + ")",
                          view->comment.empty() ? "" : " COMMENT " + quote_string(view->comment), view->query);
  return request.text_rows({"createtab_stmt"}, {{text}});
}

Reply show_partitions(const Request& request, Parser& parser, const TableName& name) {
  const PartitionSpec spec = parser.accept("PARTITION") ? parser.partition_spec() : PartitionSpec();
  parser.expect_end();
  const auto snapshot = request.open(name, Privilege::Select)->snapshot();
  TextRows rows;
  for (const std::string& path : matching_partitions(*snapshot, partition_values(*snapshot, spec, true))) {
    if (!path.empty()) rows.push_back({path});
  }
  return request.text_rows({"partition"}, rows);
}

Reply show_properties(const Request& request, Parser& parser, const TableName& name) {
  std::optional<std::string> wanted;
  if (parser.accept("(")) {
    wanted = parser.text("a property's name in quotes");
    parser.expect(")");
  }
  parser.expect_end();
  const auto snapshot = request.open(name, Privilege::Select)->snapshot();
  TextRows rows;
  for (const auto& [key, value] : snapshot->config->properties) {
    if (!wanted || key == wanted) rows.push_back({key, shown_value(key, value)});
  }
  return request.text_rows({"key", "value"}, rows);
}

Reply show_offsets(const Request& request, const TableName& name) {
  const auto snapshot = request.open(name, Privilege::Select)->snapshot();
  TextRows rows;
  for (const std::string& job : table::job_names(*snapshot)) {
    for (const auto& [partition, offset] : table::stored_offsets(*snapshot, job))
      rows.push_back({job, partition, std::to_string(offset)});
  }
  return request.text_rows({"job", "partition", "offset"}, rows);
}

Reply describe_table(const Request& request, const TableName& name, bool is_extended) {
  const auto snapshot = request.open(name, Privilege::Select)->snapshot();
  const timeline::TableConfig& config = *snapshot->config;
  const arrow::FieldVector& fields = snapshot->schema->data->fields();
  const ArrowTypes types(request.context(), fields);
  const auto or_null = [](const std::string& text) { return text.empty() ? std::nullopt : std::optional(text); };
  TextRows rows;
  for (std::size_t i = 0; i < fields.size(); ++i) {
    const auto is_in = [&](const Names& names) { return std::ranges::count(names, fields[i]->name()) > 0; };
    Names roles;
    if (is_in(config.ordering_fields)) roles.emplace_back("ordering");
    if (is_in(config.partition_fields)) roles.emplace_back("partition");
    rows.push_back({fields[i]->name(), types.types()[i].ToString(), fields[i]->nullable() ? "YES" : "NO",
                    or_null(is_in(config.key_fields) ? "PRI" : ""), std::nullopt, or_null(join(roles, ", ")),
                    or_null(format::avro::comment_of(*fields[i]))});
  }
  const Names columns = {"column_name", "column_type", "null", "key", "default", "extra", "comment"};
  if (is_extended) {
    rows.push_back({"# Detailed Table Information"});
    rows.insert(rows.end(), {{"Database", name.database},
                             {"Table", name.name},
                             {"Type", name.is_attached ? "EXTERNAL" : "MANAGED"},
                             {"Provider", "hudi"},
                             {"Table Type", config.get(timeline::key::kType)},
                             {"Comment", or_null(config.get(timeline::key::kComment))},
                             {"Location", name.path}});
    for (auto& row : rows) row.resize(columns.size());
  }
  return request.text_rows(columns, rows);
}

Reply show_system_table(const Request& request, Parser& parser) {
  static const Properties kQueries = {{"users", "tarn_users() WHERE kind = 'user'"},
                                      {"roles", "tarn_users() WHERE kind = 'role'"},
                                      {"tokens", "tarn_tokens()"},
                                      {"grants", "tarn_grants()"},
                                      {"policies", "tarn_rules() WHERE kind = 'policy'"},
                                      {"masks", "tarn_rules() WHERE kind = 'mask'"},
                                      {"tags", "tarn_tags()"},
                                      {"tenants", "tarn_tenants()"},
                                      {"recipients", "tarn_users() WHERE kind = 'recipient'"},
                                      {"shares", "tarn_shares()"},
                                      {"endpoints", "tarn_endpoints()"},
                                      {"sources", "tarn_sources()"},
                                      {"assets", "tarn_assets()"},
                                      {"jobs", "tarn_jobs()"},
                                      {"checks", "tarn_checks()"},
                                      {"pipelines", "tarn_pipelines()"}};
  if (parser.sees("MATERIALIZED VIEWS") && parser.peek(2) == nullptr)
    return request.run("FROM tarn_materialized_views()");
  const auto query = parser.at_end() ? kQueries.end() : kQueries.find(lower(parser.peek()->text));
  if (query == kQueries.end()) return nullptr;
  if (parser.accept("GRANTS FOR")) {
    std::string login = parser.name("a user or role");
    if (parser.accept("@")) login += "@" + parser.name("a tenant");
    parser.expect_end();
    const auto [name, tenant] = catalog::split_login(login);
    return request.run(fmt::format("FROM tarn_grants({}) WHERE grantee = {}",
                                   tenant.empty() ? "" : quote_string(tenant), quote_string(lower(name))));
  }
  return parser.peek(1) == nullptr ? request.run("FROM " + query->second) : nullptr;
}

bool sees_whole(const Request& request, const TableName& name) {
  const auto table = request.guard().identify(name, Privilege::Select);
  return !table || (request.guard().has(Privilege::Select, *table) && request.guard().restriction(*table).is_none());
}

}  // namespace

Reply run_show(const Request& request, Parser& parser) {
  if (Reply rows = show_system_table(request, parser)) return rows;
  if (parser.accept("DATABASES") || parser.accept("SCHEMAS")) {
    Names names = request.names().directory().databases();
    std::erase_if(names, [&](const std::string& name) { return !request.guard().sees_database(name); });
    return list(request, parser, "database_name", std::move(names));
  }
  if (parser.accept("TABLES")) return show_objects(request, parser, true);
  if (parser.accept("VIEWS")) return show_objects(request, parser, false);
  if (parser.accept("COLUMNS IN") || parser.accept("COLUMNS FROM")) {
    const std::string table = parser.rest("a table");
    return run_statement(request, "DESCRIBE " + table);
  }
  const bool wants_partitions = parser.accept("PARTITIONS");
  const bool wants_properties = !wants_partitions && parser.accept("TBLPROPERTIES");
  const bool wants_offsets = !wants_partitions && !wants_properties && parser.accept("OFFSETS");
  if (!wants_partitions && !wants_properties && !wants_offsets && !parser.accept("CREATE TABLE") &&
      !parser.accept("CREATE VIEW") && !parser.accept("CREATE MATERIALIZED VIEW"))
    return nullptr;
  const TableReference typed = parser.table();
  const auto name = request.resolve(typed);
  if (!name) fail(ErrorKind::Invalid, "{} is not one of the lake's tables", typed.name);
  if (wants_partitions) return show_partitions(request, parser, *name);
  if (wants_properties) return show_properties(request, parser, *name);
  parser.expect_end();
  return wants_offsets ? show_offsets(request, *name) : show_create(request, *name);
}

Reply run_describe(const Request& request, Parser& parser) {
  const auto accept_before_name = [&](const char* word) {
    return parser.peek(1) != nullptr && !parser.peek(1)->is(".") && parser.accept(word);
  };
  if (accept_before_name("DATABASE") || accept_before_name("SCHEMA")) {
    accept_before_name("EXTENDED");
    const std::string database = request.names().database(parser.name("a database"));
    parser.expect_end();
    if (!request.guard().sees_database(database)) request.guard().require(Privilege::Select, {database});
    return request.text_rows({"database_name", "comment", "location"},
                             {{database, request.names().catalog().database_comment(database),
                               storage::join_path(request.names().directory().path(), database)}});
  }
  accept_before_name("TABLE");
  const bool is_extended = accept_before_name("EXTENDED") || accept_before_name("FORMATTED");
  if (parser.at_end() || !(parser.peek()->is_name() || parser.peek()->kind == TokenKind::String)) return nullptr;
  const TableReference typed = parser.table();
  // Anything else is a query, a view or a file.
  if (!parser.at_end() || (!table::is_legal_name(typed.name) && typed.name.find('/') == std::string::npos))
    return nullptr;
  const auto name = request.resolve(typed);
  if (name && sees_whole(request, *name) && request.names().has_table(*name))
    return describe_table(request, *name, is_extended);
  return is_extended && name ? request.run("DESCRIBE " + full_name(*name)) : nullptr;
}

}  // namespace tarn::sql
