#include "table/offsets.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/error.h"

namespace tarn::table {
namespace {

std::string metadata_key(const std::string& job) { return "tarn.offsets:" + job; }

}  // namespace

Offsets stored_offsets(const timeline::Snapshot& snapshot, const std::string& job) {
  const std::string key = metadata_key(job);
  const timeline::Commit* last = nullptr;
  for (const auto& [time, commit] : snapshot.commits) {
    if (commit->metadata.extra.contains(key) &&
        (last == nullptr || commit->instant.position() > last->instant.position()))
      last = commit.get();
  }
  if (last == nullptr) return {};
  return reading(snapshot.path, [&] { return nlohmann::json::parse(last->metadata.extra.at(key)).get<Offsets>(); });
}

bool has_batch(const timeline::Snapshot& snapshot, const SourceBatch& batch) {
  const Offsets stored = stored_offsets(snapshot, batch.job);
  const auto is_stored = [&](const auto& part) {
    return stored.contains(part.first) && stored.at(part.first) >= part.second.to;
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

std::pair<std::string, std::string> describe_batch(const timeline::Snapshot& snapshot, const SourceBatch& batch) {
  Offsets offsets = stored_offsets(snapshot, batch.job);
  for (const auto& [partition, range] : batch.ranges) offsets[partition] = range.to;
  return {metadata_key(batch.job), nlohmann::json(offsets).dump()};
}

}  // namespace tarn::table
