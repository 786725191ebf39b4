// A scan's task as bytes, to be read by another process.
#include <arrow/type.h>

#include <nlohmann/json.hpp>

#include "api/lake_state.h"
#include "base/error.h"
#include "table/scan.h"
#include "table/table.h"
#include "table/task_format.h"

namespace tarn {
namespace {

using Json = nlohmann::json;

Json save_filter(const std::vector<Condition>& filter) {
  Json saved = Json::array();
  for (const Condition& condition : filter) {
    Json values = Json::array();
    for (const Literal& value : condition.values)
      std::visit([&](const auto& plain) { values.push_back(plain); }, value);
    saved.push_back(Json::array({condition.column, condition.comparison, std::move(values)}));
  }
  return saved;
}

Literal restore_value(const Json& value) {
  if (value.is_boolean()) return value.get<bool>();
  if (value.is_number_integer()) return value.get<std::int64_t>();
  if (value.is_number_float()) return value.get<double>();
  return value.get<std::string>();
}

std::vector<Condition> restore_filter(const Json& saved) {
  std::vector<Condition> filter;
  for (const Json& condition : saved) {
    auto& values = filter.emplace_back(Condition{condition.at(0), condition.at(1)}).values;
    for (const Json& value : condition.at(2)) values.push_back(restore_value(value));
  }
  return filter;
}

// Time travel goes by when commits began, so it also shows a slow writer's that completed after the scan was planned.
// The task's own files and the instants that it did not see take that out again.
std::shared_ptr<const timeline::Snapshot> narrow(const std::shared_ptr<const timeline::Snapshot>& pinned,
                                                 const Json& task) {
  const std::string last = task.at("last_commit");
  const bool is_undone = !last.empty() && !pinned->timeline->is_committed(last);
  if (is_undone || pinned->schema->data->ToString() != task.at("schema").get<std::string>()) {
    throw Error(ErrorKind::NotFound,
                fmt::format("{}: the snapshot of this task is gone: the table was restored or replaced", pinned->path),
                {.table = pinned->path});
  }
  const auto narrowed = std::make_shared<std::pair<std::shared_ptr<const void>, timeline::Snapshot>>(pinned, *pinned);
  timeline::Snapshot& snapshot = narrowed->second;
  const auto pending = task.at("pending").get<std::set<std::string>>();
  const std::string position = task.at("position");
  const auto is_unseen = [&](const timeline::Instant& instant) {
    return instant.is_write() && (pending.contains(instant.time) || instant.position() > position);
  };
  std::erase_if(snapshot.commits, [&](const auto& commit) { return is_unseen(commit.second->instant); });
  if (snapshot.config->has_old_logs())
    snapshot.timeline = std::make_shared<timeline::Timeline>(snapshot.timeline->without(is_unseen));
  const timeline::FileSlice slice = task.at("slice");
  snapshot.partitions = {{slice.partition, {{slice}, snapshot.overwritten_at(slice.partition)}}};
  return {narrowed, &snapshot};
}

}  // namespace

std::string Scan::save_task(std::size_t task) const {
  if (task >= task_count()) fail(ErrorKind::Invalid, "the scan has {} tasks, and no task {}", task_count(), task);
  const timeline::Snapshot& snapshot = scan_->snapshot();
  Json pending = Json::array();
  for (const timeline::Instant& instant : snapshot.timeline->instants()) {
    if (!instant.is_completed()) pending.push_back(instant.time);
  }
  const std::string last = snapshot.commits.empty() ? "" : snapshot.commits.rbegin()->first;
  const Json saved = {{"version", TARN_VERSION},
                      {"path", snapshot.path},
                      {"last_commit", last},
                      {"as_of", last.empty() ? snapshot.timeline->last_time() : last},
                      {"position", snapshot.timeline->last_time()},
                      {"pending", std::move(pending)},
                      {"schema", snapshot.schema->data->ToString()},
                      {"slice", scan_->tasks()[task].slice},
                      {"columns", scan_->schema()->field_names()},
                      {"filter", save_filter(options_->filter)}};
  std::string bytes;
  Json::to_cbor(saved, bytes);
  return bytes;
}

Scan Lake::restore_task(const std::string& saved) const {
  try {
    const Json task = Json::from_cbor(saved);
    if (task.at("version") != TARN_VERSION) {
      fail(ErrorKind::Unsupported, "the task was saved by tarn {}, and this is tarn {}",
           task.at("version").get<std::string>(), TARN_VERSION);
    }
    const auto table = state_->directory().open(state_->directory().resolve(task.at("path")));
    const ScanOptions options{task.at("columns").get<std::vector<std::string>>(), restore_filter(task.at("filter"))};
    const auto snapshot = narrow(table->pinned_snapshot(task.at("as_of")), task);
    return {std::make_shared<table::Scan>(table->env(), snapshot, options), options};
  } catch (const Json::exception& error) {
    fail(ErrorKind::Invalid, "these bytes are not a saved task: {}", error.what());
  }
}

}  // namespace tarn
