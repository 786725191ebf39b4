#include "changes/slice_changes.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>

#include <algorithm>
#include <iterator>

#include "index/key_index.h"
#include "slice/key_reader.h"
#include "slice/record_key.h"

namespace tarn::changes {
namespace {

using slice::KeyHash;
using timeline::FileSlice;
using Hashes = std::vector<KeyHash>;

void sort(Hashes& hashes) { std::sort(hashes.begin(), hashes.end()); }

Hashes distinct(Hashes hashes) {
  sort(hashes);
  hashes.erase(std::unique(hashes.begin(), hashes.end()), hashes.end());
  return hashes;
}

template <class Counts>
Hashes keys_in_logs(Env& env, const timeline::Snapshot& snapshot, const FileSlice& slice, const Counts& counts) {
  const slice::LogBlocks blocks(env, snapshot, slice);
  const slice::KeyReader reader(snapshot);
  Hashes hashes;
  for (std::size_t block = 0; block < blocks.size(); ++block) {
    if (!counts(blocks.instant(block))) continue;
    const slice::KeyColumns keys = blocks.read_keys(block, reader);
    hashes.insert(hashes.end(), keys.hashes().begin(), keys.hashes().end());
  }
  return distinct(std::move(hashes));
}

Hashes keys_of_new_blocks(Env& env, const Version& after, const CompareOptions& options) {
  FileSlice fresh = after.slice;
  if (!after.snapshot.config->has_old_logs())
    std::erase_if(fresh.logs, [&](const auto& log) { return !options.is_new(log.instant); });
  return keys_in_logs(env, after.snapshot, fresh, options.is_new);
}

// A rewrite copies the other rows with their commit times, so it changed only those stamped anew, and those now gone.
Hashes keys_of_rewrite(Env& env, const Version& before, const Version& after, const CompareOptions& options) {
  Hashes old_keys;
  Hashes copied_keys;
  Hashes changed;
  for (const Version* version : {&before, &after}) {
    const slice::SliceReader reader(env, version->snapshot, version->slice, {});
    for (int part = 0; part < reader.part_count(); ++part) {
      const slice::KeyColumns keys = table::read_keys(version->snapshot, reader, part);
      if (version == &before) {
        old_keys.insert(old_keys.end(), keys.hashes().begin(), keys.hashes().end());
        continue;
      }
      const auto times = slice::key_text(reader.read(part, {timeline::kCommitTime})->column(0));
      for (std::int64_t row = 0; row < times->length(); ++row) {
        const bool is_copy =
            times->IsValid(row) && times->value_length(row) > 0 && !options.is_new(times->GetView(row));
        (is_copy ? copied_keys : changed).push_back(keys.hashes()[row]);
      }
    }
  }
  sort(old_keys);
  sort(copied_keys);
  std::set_symmetric_difference(old_keys.begin(), old_keys.end(), copied_keys.begin(), copied_keys.end(),
                                std::back_inserter(changed));
  return distinct(std::move(changed));
}

bool log_has_any(Env& env, const Version& version, const timeline::DataFile& log, const Hashes& wanted) {
  const std::string key = "log-keys " + version.snapshot.file_path(version.slice.partition, log);
  auto held = env.cache.find<Hashes>(key);
  if (!held) {
    const FileSlice alone{version.slice.partition, version.slice.file_id, std::nullopt, {log}};
    held = std::make_shared<Hashes>(keys_in_logs(env, version.snapshot, alone, [](const auto&) { return true; }));
    env.cache.put(key, held, held->size() * sizeof(KeyHash));
  }
  return std::ranges::any_of(wanted,
                             [&](KeyHash hash) { return std::binary_search(held->begin(), held->end(), hash); });
}

table::KeyedRows fetch(Env& env, const Version& version, const Hashes& wanted, const CompareOptions& options) {
  const timeline::Snapshot& snapshot = version.snapshot;
  const auto slices = snapshot.slices(version.slice.partition);
  const std::size_t place = std::ranges::find(slices, version.slice.file_id, &FileSlice::file_id) - slices.begin();
  std::optional<index::KeyIndex> index;
  if (!snapshot.config->get(timeline::key::kWriters).empty()) index.emplace(env, snapshot, version.slice.partition);

  // Logs without the wanted keys change only other rows.
  FileSlice needed = version.slice;
  if (!options.needs_positions && !snapshot.config->has_old_logs() && !needed.logs.empty()) {
    const auto hits = index && index->covers(place) ? index->try_look_up(wanted) : std::nullopt;
    std::vector<bool> is_hit(needed.logs.size() + 1);
    for (const index::Hit& hit : hits.value_or(Pooled<index::Hit>())) is_hit[hit.slice == place ? hit.file : 0] = true;
    needed.logs.clear();
    for (std::size_t i = 0; i < version.slice.logs.size(); ++i) {
      const timeline::DataFile& log = version.slice.logs[i];
      if (hits ? is_hit[i + 1] : log_has_any(env, version, log, wanted)) needed.logs.push_back(log);
    }
  }
  return table::fetch_rows(env, snapshot, needed, wanted, table::key_and_data_columns(*snapshot.schema),
                           [&](auto hashes) { return index ? index->find_in_base(place, hashes) : std::nullopt; });
}

std::string base_name(const Version& version) { return version.slice.base ? version.slice.base->name : ""; }

}  // namespace

SliceChanges compare_slices(Env& env, const Version& before, const Version& after, const CompareOptions& options) {
  const Hashes wanted = base_name(before) == base_name(after) ? keys_of_new_blocks(env, after, options)
                                                              : keys_of_rewrite(env, before, after, options);
  SliceChanges changes;
  env.cpu.for_each(2, [&](std::size_t side) {
    (side == 0 ? changes.before : changes.after) = fetch(env, side == 0 ? before : after, wanted, options);
  });
  changes.diff = table::diff_rows(changes.before, changes.after);
  return changes;
}

}  // namespace tarn::changes
