#include "sql/derived_tables.h"

#include <algorithm>
#include <deque>
#include <nlohmann/json.hpp>
#include <set>

#include "base/error.h"
#include "catalog/check_results.h"
#include "catalog/lineage.h"
#include "catalog/runs.h"
#include "sql/catalog.h"
#include "sql/listing.h"
#include "sql/statements/derived.h"
#include "sql/views/record.h"

namespace tarn::sql {
namespace {

using catalog::Definitions;
using catalog::Object;
using catalog::StoredEdge;
using std::to_string;

// Counts, queries and errors can tell of rows that a rule hides.
bool sees_whole(const Lister& lister, const Object& object) {
  return lister.guard.has(Privilege::Select, object) && lister.guard.restriction(object).is_none();
}

ListedRows materialized_views(const Lister& lister) {
  ListedRows rows;
  table::Directory& directory = lister.realm.names->directory();
  for (const auto& view : Definitions<catalog::MaterializedView>(lister.realm.store()).list()) {
    const auto table = lister.guard.sees(view.object) ? views::table_of(directory, view) : nullptr;
    if (!table) continue;
    const auto record = views::Record::of(*table->snapshot(), view.id);
    const views::Record last = record.value_or(views::Record());
    const bool is_stale = views::is_behind(directory, record);
    nlohmann::json sources = nlohmann::json::object();
    for (const auto& [name, mark] : last.sources) sources[name] = mark.instant;
    const auto own = [&](const std::string& text) {
      return is_author_or_administrator(lister.guard, view.author) ? text : "";
    };
    rows.push_back({view.object.database, view.object.name, is_stale || last.doubt.empty() ? flag(is_stale) : "",
                    last.method, own(last.reason), time_of(last.time_ms), record ? to_string(last.duration_ms) : "",
                    view.schedule.text(), time_of(view.due_ms), own(sources.dump()), own(view.failure),
                    view.author.user, sees_whole(lister, view.object) ? view.query : ""});
  }
  return rows;
}

ListedRows checks(const Lister& lister) {
  ListedRows rows;
  for (const auto& check : Definitions<catalog::Check>(lister.realm.store()).list()) {
    if (!sees_whole(lister, check.object)) continue;
    rows.push_back({check.object.database, check.object.name, check.name, check.is_blocking ? "blocking" : "warning",
                    check.rule, check.author.user});
  }
  return rows;
}

ListedRows check_results(const Lister& lister) {
  std::set<std::pair<Object, std::string>> own;
  for (const auto& check : Definitions<catalog::Check>(lister.realm.store()).list()) {
    if (is_author_or_administrator(lister.guard, check.author)) own.emplace(check.object, check.name);
  }
  ListedRows rows;
  for (const catalog::CheckResult& result : catalog::check_results(lister.realm.store())) {
    if (!sees_whole(lister, result.object)) continue;
    const bool is_shown = lister.guard.is_administrator() || own.contains({result.object, result.name});
    rows.push_back({time_of(result.time_ms), result.object.database, result.object.name, result.name, result.severity,
                    result.outcome, to_string(result.failures), result.instant, is_shown ? result.detail : ""});
  }
  return rows;
}

ListedRows pipelines(const Lister& lister) {
  ListedRows rows;
  for (const auto& pipeline : Definitions<catalog::Pipeline>(lister.realm.store()).list()) {
    if (!is_author_or_administrator(lister.guard, pipeline.author)) continue;
    rows.push_back({pipeline.name, pipeline.schedule.cron, pipeline.schedule.zone, time_of(pipeline.due_ms),
                    join(pipeline.watched, ", "), pipeline.author.user});
  }
  return rows;
}

template <bool kWithSteps>
ListedRows runs(const Lister& lister) {
  ListedRows rows;
  const catalog::Runs all(lister.realm.store(), *lister.lake.directory().env()->clock);
  for (const catalog::Run& run : all.list()) {
    if (!is_author_or_administrator(lister.guard, {run.actor})) continue;
    if (!kWithSteps) {
      rows.push_back({run.id, run.pipeline, run.cause, run.day, run.state, time_of(run.created_ms),
                      time_of(run.ended_ms), run.failure});
      continue;
    }
    for (const catalog::RunStep& step : all.steps(run.id)) {
      rows.push_back({run.id, run.pipeline, step.step, step.state, to_string(step.attempts), time_of(step.started_ms),
                      time_of(step.ended_ms), step.log, step.needs});
    }
  }
  return rows;
}

bool sees_end(const Lister& lister, const std::string& name, const std::string& column) {
  if (!catalog::is_in_lake(name)) return lister.guard.is_administrator();
  const Object object = catalog::object_named(name);
  return lister.guard.sees(object) && (column.empty() || lister.guard.restriction(object).shows(column));
}

bool add_edge(const Lister& lister, const StoredEdge& edge, ListedRows& rows) {
  if (!sees_end(lister, edge.source, edge.source_field) || !sees_end(lister, edge.target, edge.field)) return false;
  const char* role = edge.source_field.empty() ? "table" : (edge.field.empty() ? "filter" : "value");
  rows.push_back(
      {edge.source, edge.source_field, edge.target, edge.field, role, edge.kind, edge.job, time_of(edge.time_ms)});
  return true;
}

ListedRows lineage(const Lister& lister) {
  ListedRows rows;
  for (const StoredEdge& edge : catalog::all_edges(lister.realm.store())) add_edge(lister, edge, rows);
  return rows;
}

// From a table through whole tables, or from a column through columns.
template <bool kIsUpstream>
ListedRows follow(const Lister& lister) {
  const auto& given = lister.arguments;
  if (given.empty() || given.size() > 2) fail(ErrorKind::Invalid, "give a table, and perhaps one of its columns");
  using End = std::pair<std::string, std::string>;
  End start(given[0], given.size() > 1 ? lower(given[1]) : "");
  if (start.first.find(':') == std::string::npos)
    start.first =
        lower(start.first.find('.') == std::string::npos ? current_database(lister.context) + "." + start.first
                                                         : start.first);
  std::set<End> seen = {start};
  ListedRows rows;
  for (std::deque<std::pair<End, int>> open = {{start, 1}}; !open.empty(); open.pop_front()) {
    const auto [at, depth] = open.front();
    for (const StoredEdge& edge :
         (kIsUpstream ? catalog::edges_into : catalog::edges_from)(lister.realm.store(), at.first)) {
      const End from(edge.source, edge.source_field);
      const End to(edge.target, edge.field);
      if ((kIsUpstream ? to : from) != at || (at.second.empty() && !from.second.empty()) ||
          !add_edge(lister, edge, rows))
        continue;
      rows.back().insert(rows.back().begin(), to_string(depth));
      const End& next = kIsUpstream ? from : to;
      if (next.second.empty() == at.second.empty() && seen.insert(next).second) open.emplace_back(next, depth + 1);
    }
  }
  return rows;
}

}  // namespace

std::vector<duckdb::TableFunction> derived_tables(const std::shared_ptr<LakeContext>& lake) {
  std::vector<duckdb::TableFunction> functions;
  const auto add = [&](const char* name, const std::string& columns, ListedRows (*list)(const Lister&),
                       Takes takes = Takes::Nothing) {
    functions.push_back(listing_function({name, split(columns, ' '), all_at_once(list)}, lake, takes));
  };
  add("tarn_materialized_views",
      "database view_name is_stale:bool method reason refreshed:time duration_ms:int refresh due:time source_instants "
      "failure author query",
      materialized_views);
  add("tarn_checks", "database table_name name severity rule author", checks);
  add("tarn_check_results", "time:time database table_name name severity outcome failures:int instant detail",
      check_results);
  add("tarn_pipelines", "name cron timezone due:time after_commits_to user_name", pipelines);
  add("tarn_runs", "id pipeline cause date state created:time ended:time failure", runs<false>);
  add("tarn_run_steps", "run pipeline step state attempts:int started:time ended:time log needs", runs<true>);
  const std::string edge = "source source_column target target_column role kind job since:time";
  add("tarn_lineage", edge, lineage);
  add("tarn_upstream", "depth:int " + edge, follow<true>, Takes::Arguments);
  add("tarn_downstream", "depth:int " + edge, follow<false>, Takes::Arguments);
  return functions;
}

}  // namespace tarn::sql
