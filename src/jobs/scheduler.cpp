#include "jobs/scheduler.h"

#include <algorithm>

#include "base/error.h"
#include "jobs/pipeline/runner.h"
#include "sql/views/record.h"
#include "sql/views/refresh.h"

namespace tarn::jobs {
namespace {

using catalog::MaterializedView;
using catalog::Pipeline;
using catalog::Schedule;

// The watched tables' positions. One stays as it was seen unless a commit has changed rows.
Properties positions_of(table::Directory& directory, const Pipeline& pipeline) {
  Properties positions = pipeline.seen;
  for (auto& [name, position] : positions) {
    const auto table = directory.find(directory.resolve(name));
    const auto snapshot = table ? table->snapshot() : nullptr;
    if (snapshot &&
        !sql::views::Lag(snapshot, {.position = position, .columns = snapshot->schema->fingerprint}).is_none())
      position = snapshot->last_position();
  }
  return positions;
}

}  // namespace

void ViewKeeper::refresh_in(const catalog::Realm& realm, const ProgressCallback& progress,
                            std::vector<ViewRefresh>& outcomes) {
  const catalog::Definitions<MaterializedView> stored(realm.store());
  table::Directory& directory = realm.names->directory();
  Clock& clock = *directory.env()->clock;
  const std::vector<MaterializedView> all = stored.list();
  std::vector<catalog::Object> timed;
  std::vector<catalog::Object> chosen;
  for (const MaterializedView& view : all) {
    // Whoever moves the time on does the work.
    const auto take = [&](MaterializedView& now) {
      return std::exchange(now.due_ms, now.schedule.next_after(clock.now_ms())) == view.due_ms;
    };
    const bool is_due = view.schedule.is_timed() && view.due_ms <= clock.now_ms() && stored.edit(view.object, "", take);
    if (is_due) timed.push_back(view.object);
    if (is_due || view.schedule.kind == Schedule::Kind::OnCommit) chosen.push_back(view.object);
  }
  const std::vector<MaterializedView> forced = sql::views::with_upstream(all, timed);
  for (const MaterializedView& view : sql::views::with_upstream(all, chosen)) {
    const bool is_forced = std::ranges::count(forced, view.object, &MaterializedView::object) > 0;
    Rest& rest = resting_[view.id];
    if (!is_forced && (view.schedule.kind != Schedule::Kind::OnCommit || clock.now_ms() < rest.until_ms)) continue;
    std::string failure;
    try {
      const auto table = sql::views::table_of(directory, view);
      if (!table ||
          (!is_forced && !sql::views::is_behind(directory, sql::views::Record::of(*table->snapshot(), view.id))))
        continue;
      const auto session = engines_->connect(realm, view.author);
      outcomes.push_back({false, sql::views::refresh(session->lake(), view, table, {.progress = progress}).text()});
      rest = {};
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::Cancelled) throw;
      failure = error.what();
      outcomes.push_back({true, fmt::format("{} cannot be refreshed: {}", view.object.text(), failure)});
      rest.until_ms = clock.now_ms() + (std::int64_t{1000} << std::min(rest.failures++, 8));
    }
    if (failure != view.failure)
      stored.edit(view.object, "",
                  [&](MaterializedView& now) { return std::exchange(now.failure, failure) != failure; });
  }
}

std::vector<ViewRefresh> ViewKeeper::refresh_due(const ProgressCallback& progress) {
  std::vector<ViewRefresh> outcomes;
  for (const catalog::Realm& realm : engines_->estate().realms()) refresh_in(realm, progress, outcomes);
  return outcomes;
}

void queue_due_runs(catalog::Estate& estate) {
  Clock& clock = *estate.env().clock;
  for (const catalog::Realm& realm : estate.realms()) {
    catalog::Store& store = realm.store();
    const catalog::Definitions<Pipeline> stored(store);
    for (const Pipeline& pipeline : stored.list()) {
      const bool is_time = pipeline.schedule.is_timed() && pipeline.due_ms <= clock.now_ms();
      const Properties positions = positions_of(realm.names->directory(), pipeline);
      if (!is_time && positions == pipeline.seen) continue;
      stored.edit({}, pipeline.name, [&](Pipeline& now) {
        if (now.due_ms != pipeline.due_ms || now.seen != pipeline.seen) return false;
        now.seen = positions;
        if (is_time) now.due_ms = now.schedule.next_after(clock.now_ms());
        catalog::Runs(store, clock)
            .queue({.pipeline = now.name,
                    .cause = is_time ? "schedule" : "commit",
                    .day = now.schedule.day_at(is_time ? pipeline.due_ms : clock.now_ms()),
                    .actor = now.author.user});
        return true;
      });
    }
  }
}

std::optional<catalog::Run> run_queued(sql::Engines& engines, const Tools& tools,
                                       const std::function<bool()>& goes_on) {
  for (const catalog::Realm& realm : engines.estate().realms()) {
    catalog::Store& store = realm.store();
    const catalog::Runs runs(store, *engines.estate().env().clock);
    auto run = runs.claim();
    if (!run) continue;
    if (const auto pipeline = catalog::Definitions<Pipeline>(store).find({}, run->pipeline)) {
      run->failure = run_once({engines, realm, *pipeline, tools, goes_on}, *run, {}, runs.steps(run->id)).failure;
    } else {
      run->state = "failed";
      run->failure = "the pipeline was dropped";
      runs.release(*run);
    }
    return run;
  }
  return std::nullopt;
}

}  // namespace tarn::jobs
