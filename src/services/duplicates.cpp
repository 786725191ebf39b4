#include "services/duplicates.h"

#include <arrow/builder.h>
#include <arrow/record_batch.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "base/error.h"
#include "base/progress_meter.h"
#include "slice/slice_reader.h"
#include "table/transaction.h"

namespace tarn::services {
namespace {

using timeline::Snapshot;

struct Part {
  const slice::SliceReader& reader;
  int number;
  table::Address first_address;

  arrow::ArrayVector read(const std::vector<int>& columns) const { return reader.read(number, columns)->columns(); }
  slice::KeyColumns keys(const Snapshot& snapshot) const {
    return slice::KeyReader(snapshot).read_base([this](const std::vector<int>& columns) { return read(columns); });
  }
};

struct Copy {
  std::uint64_t rank_head = 0;
  std::string rank_tail;
  std::string commit_time;
  table::Address address = 0;
  std::string key;

  auto operator<=>(const Copy&) const = default;
};

void for_each_part(const Job& job, const Snapshot& snapshot, const std::vector<std::string>& partitions,
                   const std::function<void(const Part&)>& visit) {
  const table::Addresses addresses(snapshot);
  ProgressMeter meter(job.progress, "reading", 0);
  for (const std::string& partition : partitions) {
    const auto slices = snapshot.slices(partition);
    for (std::uint32_t i = 0; i < slices.size(); ++i) {
      const slice::SliceReader reader(job.env(), snapshot, slices[i], {});
      for (int part = 0; part < reader.part_count(); ++part) visit({reader, part, addresses.first_of(partition, i)});
      meter.advance(0, 0);
    }
  }
}

// The first pass holds only hashes, and the second only the keys that repeat.
void find_within(const Job& job, const Snapshot& snapshot, const std::vector<std::string>& partitions,
                 Duplicates& found) {
  std::vector<slice::KeyHash> hashes;
  for_each_part(job, snapshot, partitions, [&](const Part& part) {
    const slice::KeyColumns keys = part.keys(snapshot);
    hashes.insert(hashes.end(), keys.hashes().begin(), keys.hashes().end());
  });
  std::sort(hashes.begin(), hashes.end());
  std::map<slice::KeyHash, std::vector<Copy>> repeated;
  for (std::size_t i = 1; i < hashes.size(); ++i) {
    if (hashes[i] == hashes[i - 1]) repeated[hashes[i]];
  }
  if (repeated.empty()) return;
  for_each_part(job, snapshot, partitions, [&](const Part& part) {
    const slice::KeyColumns keys = part.keys(snapshot);
    const arrow::ArrayVector stamps = part.read({timeline::kCommitTime, timeline::kRecordKey});
    const auto times = slice::key_text(stamps[0]);
    const auto texts = slice::key_text(stamps[1]);
    const std::vector<std::uint32_t> positions = part.reader.positions(part.number);
    for (std::uint32_t row = 0; row < keys.size(); ++row) {
      const auto copies = repeated.find(keys.hashes()[row]);
      if (copies == repeated.end()) continue;
      const slice::Rank rank = keys.version(row).rank;
      copies->second.push_back({rank.head, std::string(rank.tail), times->GetString(row),
                                part.first_address + positions[row], texts->GetString(row)});
    }
  });
  for (auto& [hash, copies] : repeated) {
    copies.erase(std::ranges::max_element(copies));
    for (Copy& copy : copies) {
      found.addresses.push_back(copy.address);
      found.keys.push_back(std::move(copy.key));
    }
  }
}

}  // namespace

Duplicates find_duplicates(const Job& job, const Snapshot& snapshot) {
  Duplicates found;
  if (snapshot.config->key_fields.empty()) return found;
  std::vector<std::string> partitions;
  for (const auto& [path, partition] : snapshot.partitions) {
    if (job.covers(path)) partitions.push_back(path);
  }
  if (snapshot.config->has_global_keys()) {
    find_within(job, snapshot, partitions, found);
  } else {
    for (const std::string& path : partitions) find_within(job, snapshot, {path}, found);
  }
  return found;
}

Outcome deduplicate(const Job& job) {
  job.snapshot();
  const auto turn = std::make_shared<table::Turn>(job.table->env(), job.table->path());
  while (true) {
    turn->wait(job.progress);
    const SnapshotPtr snapshot = job.table->pinned_snapshot();
    Duplicates found = find_duplicates(job, *snapshot);
    if (found.keys.empty()) return std::nullopt;
    ServiceResult result{.service = "deduplication", .count = std::ssize(found.keys)};
    result.summary = fmt::format("{} {} with repeated keys, such as {}", job.verb("deleted", "delete"),
                                 counted(result.count, "row"), std::ranges::min(found.keys));
    if (job.dry_run) return result;
    arrow::StringBuilder keys;
    check(keys.AppendValues(found.keys));
    try {
      table::Transaction transaction(job.table, {.read = snapshot, .turn = turn});
      transaction.edit({std::move(found.addresses), slice::key_text(unwrap(keys.Finish()))});
      result.instant = transaction.commit(job.progress).instant;
      return result;
    } catch (const LostRace&) {
      turn->lose();
    }
  }
}

}  // namespace tarn::services
