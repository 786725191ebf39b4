#include "table/offsets.h"

#include <algorithm>
#include <cstring>
#include <nlohmann/json.hpp>
#include <set>

#include "base/error.h"

namespace tarn::table {
namespace {

// Where a job has got to in each partition of its source, and where it began.
constexpr const char* kEndsKey = "tarn.offsets:";
constexpr const char* kStartsKey = "tarn.offsets.start:";

Offsets last_value(const timeline::Snapshot& snapshot, const std::string& key) {
  const timeline::Commit* last = nullptr;
  for (const auto& [time, commit] : snapshot.commits) {
    if (commit->metadata.extra.contains(key) &&
        (last == nullptr || commit->instant.position() > last->instant.position()))
      last = commit.get();
  }
  if (last == nullptr) return {};
  return reading(snapshot.path, [&] { return nlohmann::json::parse(last->metadata.extra.at(key)).get<Offsets>(); });
}

}  // namespace

Offsets stored_offsets(const timeline::Snapshot& snapshot, const std::string& job) {
  return last_value(snapshot, kEndsKey + job);
}

std::vector<std::string> job_names(const timeline::Snapshot& snapshot) {
  std::set<std::string> names;
  for (const auto& [time, commit] : snapshot.commits) {
    for (const auto& [key, value] : commit->metadata.extra) {
      if (key.starts_with(kEndsKey)) names.insert(key.substr(std::strlen(kEndsKey)));
    }
  }
  return {names.begin(), names.end()};
}

bool has_batch(const timeline::Snapshot& snapshot, const SourceBatch& batch) {
  const Offsets stored = stored_offsets(snapshot, batch.job);
  Offsets starts = last_value(snapshot, kStartsKey + batch.job);
  const auto is_stored = [&](const auto& part) {
    const auto& [partition, range] = part;
    return stored.contains(partition) && range.from >= starts[partition] && range.to <= stored.at(partition);
  };
  if (std::ranges::all_of(batch.ranges, is_stored)) return true;
  for (const auto& [partition, range] : batch.ranges) {
    if (!stored.contains(partition) || stored.at(partition) == range.from) continue;
    fail(ErrorKind::Conflict, "{}: the job {} is at offset {}{}, and this batch is from {} to {}; nothing was written",
         snapshot.path, batch.job, stored.at(partition), partition.empty() ? "" : " of " + partition, range.from,
         range.to);
  }
  return false;
}

Properties describe_batch(const timeline::Snapshot& snapshot, const SourceBatch& batch) {
  Offsets ends = stored_offsets(snapshot, batch.job);
  Offsets starts = last_value(snapshot, kStartsKey + batch.job);
  for (const auto& [partition, range] : batch.ranges) {
    ends[partition] = range.to;
    starts.try_emplace(partition, range.from);
  }
  return {{kEndsKey + batch.job, nlohmann::json(ends).dump()}, {kStartsKey + batch.job, nlohmann::json(starts).dump()}};
}

}  // namespace tarn::table
