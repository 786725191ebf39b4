#include "sql/views/record.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "table/review.h"
#include "timeline/head.h"
#include "timeline/instant_time.h"

namespace tarn::sql::views {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(SourceMark, instant, position, columns)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Record, view_id, plan, sources, doubt, method, reason, time_ms,
                                                duration_ms)

namespace {

using timeline::Commit;

constexpr int kFormat = 1;

bool changes_rows(const Commit& commit) {
  return !timeline::is_service(commit) && (!commit.metadata.stats.empty() || !commit.metadata.replaced.empty());
}

std::int64_t rows_changed(const timeline::History& history, const Commit& commit) {
  std::int64_t rows = 0;
  for (const timeline::WriteStat& stat : commit.metadata.stats)
    rows += stat.is_log() ? std::max(stat.rows, stat.deletes) : stat.inserts + stat.updates + stat.deletes;
  if (commit.metadata.replaced.empty()) return rows;
  for (const timeline::GroupStep& step : history.steps(commit))
    rows += step.after.is_empty() && step.before.base ? step.before.base->rows : 0;
  return rows;
}

}  // namespace

SourceMark SourceMark::of(const timeline::Snapshot& source) {
  SourceMark mark{.columns = source.schema->fingerprint};
  for (const auto& [time, commit] : source.commits) {
    if (commit->instant.position() < mark.position) continue;
    mark.instant = time;
    mark.position = commit->instant.position();
  }
  return mark;
}

std::optional<Record> Record::of(const timeline::Snapshot& table, const std::string& view_id) {
  const Commit* last = nullptr;
  for (const auto& [time, commit] : table.commits) {
    const bool counts =
        changes_rows(*commit) || (commit->metadata.extra.contains(kRecordKey) && !timeline::is_service(*commit));
    if (counts && (last == nullptr || commit->instant.position() > last->instant.position())) last = commit.get();
  }
  if (last == nullptr || !last->metadata.extra.contains(kRecordKey)) return std::nullopt;
  try {
    const auto stored = nlohmann::json::parse(last->metadata.extra.at(kRecordKey));
    if (stored.at("format") == kFormat && stored.at("view_id") == view_id) return stored.get<Record>();
  } catch (const nlohmann::json::exception&) {  // NOLINT(bugprone-empty-catch): the view is then recomputed.
  }
  return std::nullopt;
}

std::string Record::text() const {
  nlohmann::json stored = *this;
  stored["format"] = kFormat;
  return stored.dump(-1, ' ', true, nlohmann::json::error_handler_t::replace);
}

Lag::Lag(const std::shared_ptr<const timeline::Snapshot>& source, const SourceMark& mark) {
  if (source->schema->fingerprint != mark.columns) break_reason = "has other columns now";
  if (!break_reason.empty() || source->last_position() == mark.position) return;
  const changes::ChangeRange since(source, mark.position.empty() ? "earliest" : mark.position, "");
  try {
    changes::refuse_other_table(since);
    if (since.since < since.history->horizon()) break_reason = "has archived the commits since the last refresh";
  } catch (const Error&) {
    break_reason = "was replaced or restored";
  }
  if (!break_reason.empty()) return;
  for (const Commit* commit : since.history->commits(since.since, since.until)) {
    if (!changes_rows(*commit)) continue;
    rows += rows_changed(*since.history, *commit);
    const std::string zone = source->config->timeline_zone();
    if (commits++ == 0 && !zone.empty())
      since_ms = timeline::to_utc_ms(timeline::parse_instant(commit->instant.position()).value_or(0), zone);
  }
  if (commits > 0) range = since;
}

std::shared_ptr<table::Table> table_of(table::Directory& directory, const catalog::MaterializedView& view) {
  auto table = directory.find(directory.resolve_in(view.object.database, view.object.name));
  return table && table->snapshot()->config->get(table::kViewSetting) == view.id ? table : nullptr;
}

std::string groups_folder(const std::string& view_path) {
  return fmt::format("{}/{}/groups", view_path, timeline::kOwnFolder);
}

bool is_behind(table::Directory& directory, const std::optional<Record>& record) {
  return !record || std::ranges::any_of(record->sources, [&](const auto& source) {
    const auto table = directory.find(directory.resolve(source.first));
    return !table || !Lag(table->snapshot(), source.second).is_none();
  });
}

}  // namespace tarn::sql::views
