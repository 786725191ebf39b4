// CREATE DATABASE and CREATE VIEW.
#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "sql/assets/hudi_facts.h"
#include "sql/catalog.h"
#include "sql/statements/statements.h"
#include "sql/trace.h"
#include "sql/view_query.h"

namespace tarn::sql {
namespace {

Reply create_database(const Request& request, Parser& parser) {
  const bool may_exist = parser.accept("IF NOT EXISTS");
  const std::string name = parser.name("a database");
  if (parser.sees(".")) return nullptr;
  const std::string comment = parser.accept("COMMENT") ? parser.text("a comment in quotes") : "";
  if (parser.sees("LOCATION"))
    fail(ErrorKind::Unsupported, "a database is a folder of the lake; give its tables a LOCATION instead");
  parser.expect_end();
  request.refuse_in_transaction();
  if ((may_exist || !request.session.settings().step.empty()) && request.names().find_database(name)) return done();
  request.guard().require(Privilege::Create, {});
  request.names().create_database(name, comment);
  request.guard().adopt({name});
  return done();
}

// Binds the query, and returns its lineage. As in Spark, a `*` keeps the columns that it has now.
std::vector<catalog::Edge> bind_view(const Request& request, catalog::View& view) {
  auto outer = duckdb::unique_ptr_cast<duckdb::SQLStatement, duckdb::SelectStatement>(
      std::move(request.parse("SELECT * LIMIT 0")[0]));
  auto inner = view_query(request.names(), view);
  if (!inner->named_param_map.empty()) fail(ErrorKind::Invalid, "a view cannot have parameters");
  const bool has_star =
      inner->node->type == duckdb::QueryNodeType::SELECT_NODE &&
      std::ranges::count(inner->node->Cast<duckdb::SelectNode>().select_list, duckdb::ExpressionClass::STAR,
                         [](const auto& item) { return item->GetExpressionClass(); }) > 0;
  outer->query = inner->query;
  outer->node->Cast<duckdb::SelectNode>().from_table = duckdb::make_uniq<duckdb::SubqueryRef>(std::move(inner));
  const Tracing tracing(request.context());
  const std::vector<ResultColumn> columns = request.run(std::move(outer))->columns();
  const std::size_t width = columns.size();
  for (std::size_t i = 0; i < width && has_star; ++i) view.outputs.push_back(columns[i].name);
  if (view.columns.size() > width)
    fail(ErrorKind::Invalid, "{} names are given for the view's {} columns", view.columns.size(), width);
  std::vector<std::string> names = view.columns;
  while (names.size() < width) names.push_back(columns[names.size()].name);
  return tracing.last().edges(names);
}

}  // namespace

Reply define_view(const Request& request, catalog::View view, bool replaces, bool may_exist) {
  catalog::Names& names = request.names();
  const table::TableName name = names.directory().resolve_in(view.database, view.name);
  if (may_exist && names.is_taken(name)) return done();
  const auto replaced = replaces ? names.catalog().find_view(name.database, name.name) : std::nullopt;
  const catalog::Object object(name.database, name.name);
  request.guard().require(replaced ? Privilege::Alter : Privilege::Create,
                          replaced ? object : catalog::Object(name.database));
  if (replaced) request.guard().require(Privilege::Select, object);
  if (!replaced) names.require_free(name);
  std::vector<catalog::Edge> edges = bind_view(request, view);
  if (!names.catalog().add_view(view, replaced || (replaces && request.guard().is_administrator()))) {
    if (may_exist) return done();
    catalog::fail_taken(name);
  }
  if (!replaced) request.guard().adopt(object);
  request.guard().refresh();

  // Only now does it show whether the view reads itself, or something that only this session has.
  const auto stranger = Guard::connect_beside(request.context());
  stranger->Query(fmt::format("USE {}.{}", kCatalogName, quote_name(view.home)));
  const auto trial =
      stranger->Prepare(fmt::format("FROM {}.{}.{}", kCatalogName, quote_name(view.database), quote_name(view.name)));
  if (!trial->HasError()) {
    catalog::Facts facts = assets::lake_facts(names, name);
    for (std::size_t i = 0; i < trial->ColumnCount(); ++i)
      facts.columns.push_back({trial->GetNames()[i], trial->GetTypes()[i].ToString()});
    names.catalog().assets().observe({facts});
    std::vector<std::string> notices;
    request.record_lineage(name, {.kind = catalog::kViewKind, .sql = view.query, .edges = std::move(edges)}, notices);
    return done(std::move(notices));
  }
  if (replaced) {
    names.catalog().add_view(*replaced, true);
  } else {
    names.catalog().remove(view.database, view.name);
  }
  fail(ErrorKind::Invalid, "another session could not read this view: {}", trial->GetErrorObject().RawMessage());
}

Reply create_view(const Request& request, Parser& parser, bool replaces) {
  const bool may_exist = parser.accept("IF NOT EXISTS");
  const auto name = request.resolve(parser.table(), /*is_new=*/true);
  if (!name) return nullptr;
  catalog::View view{name->database, name->name, "", current_database(request.context())};
  if (parser.sees("(")) view.columns = parser.names_in_parentheses();
  if (parser.accept("COMMENT")) view.comment = parser.text("a comment in quotes");
  parser.expect("AS");
  view.query = parser.rest("a query");
  request.refuse_in_transaction();
  return define_view(request, std::move(view), replaces || !request.session.settings().step.empty(), may_exist);
}

Reply run_create(const Request& request, Parser& parser) {
  const bool replaces = parser.accept("OR REPLACE");
  if (!replaces && (parser.accept("DATABASE") || parser.accept("SCHEMA"))) return create_database(request, parser);
  if (parser.accept("TABLE") || parser.accept("EXTERNAL TABLE")) return create_table(request, parser, replaces);
  return parser.accept("VIEW") ? create_view(request, parser, replaces) : nullptr;
}

}  // namespace tarn::sql
