// CREATE, ALTER, REFRESH and DROP MATERIALIZED VIEW.
#include <arrow/type.h>

#include <algorithm>

#include "base/error.h"
#include "catalog/crypto.h"
#include "sql/catalog.h"
#include "sql/quality/checks.h"
#include "sql/statements/derived.h"
#include "sql/statements/publishing.h"
#include "sql/statements/statements.h"
#include "sql/views/record.h"
#include "sql/views/refresh.h"
#include "table/hudi_options.h"

namespace tarn::sql {
namespace {

using catalog::MaterializedView;
using catalog::Schedule;
using Notices = std::vector<std::string>;

catalog::Definitions<MaterializedView> views_of(const Request& request) {
  return catalog::Definitions<MaterializedView>(request.names().catalog().store());
}

MaterializedView open_view(const Request& request, const table::TableName& name) {
  request.guard().require(Privilege::Alter, {name.database, name.name});
  auto view = find_materialized_view(request, name);
  if (!view) fail(ErrorKind::NotFound, "there is no materialized view {}.{}", name.database, name.name);
  return *view;
}

views::RefreshOptions refresh_options(const Request& request, bool is_full) {
  return {is_full, request.progress, request.session.settings().step};
}

void tell(const views::Refreshed& refreshed, Notices& notices) {
  notices.push_back(refreshed.text());
  notices.insert(notices.end(), refreshed.problems.begin(), refreshed.problems.end());
}

struct Definition {
  MaterializedView view;
  std::vector<std::string> columns;
  TableOptions options;
};

Definition parse_definition(const Request& request, Parser& parser, Notices& notices) {
  Definition made;
  Properties given;
  if (parser.sees("(")) made.columns = parser.names_in_parentheses();
  while (!parser.accept("AS")) {
    if (parser.accept("REFRESH")) {
      made.view.schedule = parse_schedule(request, parser);
    } else if (parser.accept("PARTITIONED BY")) {
      made.options.partition_by = parser.names_in_parentheses();
    } else if (parser.accept("TBLPROPERTIES")) {
      given.merge(parser.properties());
    } else if (parser.accept("COMMENT")) {
      given[timeline::key::kComment] = parser.text("a comment in quotes");
    } else {
      parser.unexpected("REFRESH, PARTITIONED BY, TBLPROPERTIES, COMMENT or AS");
    }
  }
  made.view.query = parser.rest("a query");
  if (std::ranges::any_of(tokenize(made.view.query), [](const Token& token) { return token.is("getvariable"); }))
    fail(ErrorKind::Invalid, "a view is refreshed in a session of its own, so it cannot read a variable");
  authorize_publishing(request, given);
  table::apply_hudi_options(given, made.options, notices);
  if (!made.options.key.empty() || !made.options.order_by.empty())
    fail(ErrorKind::Invalid, "a materialized view has no key and no ordering field");
  made.view.home = current_database(request.context());
  made.view.zone = request.session.time_zone();
  made.view.author = request.author();
  made.view.due_ms = made.view.schedule.next_after(request.now_ms());
  return made;
}

arrow::Schema describe(const Request& request, Definition& made) {
  arrow::FieldVector fields = views::describe_view(request.session.lake(), made.view);
  if (made.columns.size() > fields.size())
    fail(ErrorKind::Invalid, "{} names are given for the view's {} columns", made.columns.size(), fields.size());
  for (std::size_t i = 0; i < made.columns.size(); ++i) fields[i] = fields[i]->WithName(made.columns[i]);
  std::vector<MaterializedView> all = views_of(request).list();
  all.insert(all.begin(), made.view);
  views::with_upstream(all, {made.view.object});
  return arrow::Schema(fields);
}

void build(const Request& request, const table::TableName& name, Definition& made, Notices& notices) {
  MaterializedView& view = made.view;
  const arrow::Schema schema = describe(request, made);
  const auto earlier = find_materialized_view(request, name);
  const auto table = request.names().directory().find(name);
  const auto fill = [&](const std::shared_ptr<table::Table>& filled) {
    tell(views::refresh(request.session.lake(), view, filled, refresh_options(request, false)), notices);
    views_of(request).put(view);
  };
  // The same rows are no use if they were worked out with another's rights.
  if (earlier && earlier->author.user_id == view.author.user_id &&
      is_defined_as(*table->snapshot(), schema, made.options)) {
    view.id = earlier->id;
    view.once_read = earlier->origins();
    view.outlived_rules = earlier->outlived_rules;
    return fill(table);
  }
  made.options.properties[table::kViewSetting] = view.id = catalog::random_text(8);
  quality::mark_if_checked(request.names(), name, made.options.properties);
  if (table) {
    catalog::hand_down(request.names().catalog().store(), view.object, std::nullopt, false);
    return request.names().replace_table(name, schema, made.options, fill);
  }
  request.names().create_table(name, schema, made.options, fill);
  request.guard().adopt(view.object);
}

Reply create(const Request& request, Parser& parser, bool replaces) {
  const bool may_exist = parser.accept("IF NOT EXISTS");
  const table::TableName name = lake_name(request, parser, /*is_new=*/true);
  Notices notices;
  Definition made = parse_definition(request, parser, notices);
  made.view.object = {name.database, name.name};
  request.refuse_in_transaction();
  if (may_exist && request.names().is_taken(name) && request.session.settings().step.empty()) return done();
  const auto table = request.names().directory().find(name);
  const bool is_view = table && !table->snapshot()->config->get(table::kViewSetting).empty();
  if (is_view && (replaces || !request.session.settings().step.empty())) {
    request.authorize(name, Privilege::Alter);
    request.authorize(name, Privilege::Select);
  } else {
    request.guard().require(Privilege::Create, {name.database});
    request.names().require_free(name);
  }
  request.guard().check_storage(name.path);
  build(request, name, made, notices);
  if (made.view.schedule.kind != Schedule::Kind::OnDemand)
    notices.emplace_back("It is refreshed while `tarn serve` or `tarn maintain --follow` runs.");
  return done(std::move(notices));
}

Reply refresh(const Request& request, Parser& parser, bool is_of_all) {
  const auto name = is_of_all ? std::nullopt : std::optional(lake_name(request, parser));
  const bool is_full = parser.accept("FULL");
  const bool cascades = parser.accept("CASCADE");
  parser.expect_end();
  request.refuse_in_transaction();
  const catalog::Object named = name ? open_view(request, *name).object : catalog::Object();
  const std::vector<MaterializedView> all = views_of(request).list();
  std::vector<catalog::Object> chosen;
  for (const MaterializedView& view : all) {
    const bool follows =
        cascades && std::ranges::count(views::with_upstream(all, {view.object}), named, &MaterializedView::object) > 0;
    if (named.covers(view.object) || follows) chosen.push_back(view.object);
  }
  Notices notices;
  std::optional<ErrorKind> failed;
  for (const MaterializedView& view : views::with_upstream(all, chosen)) {
    if (!request.guard().has(Privilege::Alter, view.object) || !views::table_of(request.names().directory(), view))
      continue;
    const auto options = refresh_options(request, is_full && named.covers(view.object));
    std::string failure;
    try {
      tell(views::refresh(request.session.lake(), view, options), notices);
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::Cancelled) throw;
      failure = error.what();
      failed = failed.value_or(error.kind());
      notices.push_back(fmt::format("{} cannot be refreshed: {}", view.object.text(), failure));
    }
    const auto note = [&](MaterializedView& stored) { return std::exchange(stored.failure, failure) != failure; };
    if (failure != view.failure) views_of(request).edit(view.object, "", note);
    if (failed && !is_of_all) break;
  }
  if (failed) throw Error(*failed, join(notices, "\n"));
  return done(std::move(notices));
}

Reply alter(const Request& request, Parser& parser) {
  const Parser start = parser;
  const table::TableName name = lake_name(request, parser);
  const MaterializedView view = open_view(request, name);
  if (!parser.accept("REFRESH")) return run_statement(request, "ALTER TABLE " + Parser(start).rest("a view"));
  const Schedule schedule = parse_schedule(request, parser);
  const std::int64_t due_ms = schedule.next_after(request.now_ms());
  parser.expect_end();
  request.refuse_in_transaction();
  views_of(request).edit(view.object, "", [&](MaterializedView& stored) {
    stored.schedule = schedule;
    stored.due_ms = due_ms;
    return true;
  });
  return done();
}

Reply drop(const Request& request, Parser& parser) {
  const std::string rest = Parser(parser).rest("a view");
  parser.accept("IF EXISTS");
  const table::TableName name = lake_name(request, parser);
  const auto table = request.names().directory().find(name);
  if (table) request.guard().require(Privilege::Drop, {name.database, name.name});
  if (table && table->snapshot()->config->get(table::kViewSetting).empty())
    fail(ErrorKind::Invalid, "{} is a table: use DROP TABLE", name.name);
  return run_statement(request, "DROP TABLE " + rest);
}

}  // namespace

Reply run_view_statement(const Request& request, Parser& parser) {
  if (parser.accept("CREATE MATERIALIZED VIEW")) return create(request, parser, false);
  if (parser.accept("CREATE OR REPLACE MATERIALIZED VIEW")) return create(request, parser, true);
  if (parser.accept("REFRESH MATERIALIZED VIEW")) return refresh(request, parser, false);
  if (parser.accept("REFRESH ALL MATERIALIZED VIEWS")) return refresh(request, parser, true);
  if (parser.accept("ALTER MATERIALIZED VIEW")) return alter(request, parser);
  return parser.accept("DROP MATERIALIZED VIEW") ? drop(request, parser) : nullptr;
}

std::optional<MaterializedView> find_materialized_view(const Request& request, const table::TableName& name) {
  auto view = views_of(request).find({name.database, name.name});
  return view && views::table_of(request.names().directory(), *view) ? view : std::nullopt;
}

}  // namespace tarn::sql
