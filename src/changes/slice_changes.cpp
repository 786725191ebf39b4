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

// Finds some keys in one version of a slice, through the key index if there is one.
class KeySearch {
 public:
  KeySearch(Env& env, const Version& version, const Hashes& wanted, const CompareOptions& options)
      : env_(env), snapshot_(version.snapshot), wanted_(wanted), needed_(version.slice) {
    const auto slices = snapshot_.slices(version.slice.partition);
    place_ = std::ranges::find(slices, version.slice.file_id, &FileSlice::file_id) - slices.begin();
    if (!snapshot_.config->get(timeline::key::kWriters).empty())
      index_.emplace(env, snapshot_, version.slice.partition);
    if (options.needs_positions || snapshot_.config->has_old_logs() || needed_.logs.empty()) return;

    // Logs without the wanted keys change only other rows.
    const auto hits = index_ && index_->covers(place_) ? index_->try_look_up(wanted) : std::nullopt;
    std::vector<bool> is_hit(needed_.logs.size() + 1);
    for (const index::Hit& hit : hits.value_or(Pooled<index::Hit>())) is_hit[hit.slice == place_ ? hit.file : 0] = true;
    needed_.logs.clear();
    for (std::size_t i = 0; i < version.slice.logs.size(); ++i) {
      const timeline::DataFile& log = version.slice.logs[i];
      if (hits ? is_hit[i + 1] : log_has_any(env, version, log, wanted)) needed_.logs.push_back(log);
    }
  }

  table::KeyedRows fetch(const std::vector<int>& columns) const {
    if (needed_.is_empty() || wanted_.empty()) return table::fetch_rows(env_, snapshot_, needed_, wanted_, columns, {});
    const slice::SliceReader reader(env_, snapshot_, needed_, find_in_base());
    return table::fetch_rows(snapshot_, reader, wanted_, columns, find_in_base(), &env_.cpu);
  }

  // The keys of the live base rows, sorted, and the other live rows. Nothing unless the index can tell.
  std::optional<std::pair<Hashes, table::KeyedRows>> fetch_from_logs(const std::vector<int>& columns) const {
    const auto in_base = needed_.base ? find_in_base()(wanted_) : std::nullopt;
    if (!in_base) return std::nullopt;
    const slice::SliceReader reader(env_, snapshot_, needed_, find_in_base());
    Hashes live;
    for (const auto& match : in_base->matches) {
      if (match.position >= reader.base()->layout().rows()) return std::nullopt;
      if (reader.resolution() == nullptr || !reader.resolution()->is_superseded(match.position))
        live.push_back(wanted_[match.key]);
    }
    sort(live);
    const auto nowhere = [](auto) { return std::optional(slice::BaseMatches()); };
    return std::pair(std::move(live), table::fetch_rows(snapshot_, reader, wanted_, columns, nowhere));
  }

 private:
  slice::FindInBase find_in_base() const {
    return [this](auto hashes) { return index_ ? index_->find_in_base(place_, hashes) : std::nullopt; };
  }

  Env& env_;
  const timeline::Snapshot& snapshot_;
  const Hashes& wanted_;
  FileSlice needed_;
  std::size_t place_ = 0;
  std::optional<index::KeyIndex> index_;
};

Hashes hashes_of(const table::KeyedRows& rows) { return {rows.keys.hashes().begin(), rows.keys.hashes().end()}; }

std::string base_name(const Version& version) { return version.slice.base ? version.slice.base->name : ""; }

}  // namespace

SliceChanges compare_slices(Env& env, const Version& before, const Version& after, const CompareOptions& options) {
  const Hashes wanted = base_name(before) == base_name(after) ? keys_of_new_blocks(env, after, options)
                                                              : keys_of_rewrite(env, before, after, options);
  SliceChanges changes;
  env.cpu.for_each(2, [&](std::size_t side) {
    const Version& version = side == 0 ? before : after;
    std::vector<int> columns = table::key_and_data_columns(*version.snapshot.schema);
    if (!options.columns.empty()) columns.resize(1);
    columns.insert(columns.end(), options.columns.begin(), options.columns.end());
    (side == 0 ? changes.before : changes.after) = KeySearch(env, version, wanted, options).fetch(columns);
  });
  changes.diff = table::diff_rows(changes.before, changes.after);
  return changes;
}

Replacement find_replacement(Env& env, const Version& before, const Version& after, const CompareOptions& options,
                             const std::vector<int>& columns) {
  const bool keeps_base = base_name(before) == base_name(after) && !after.slice.is_empty();
  const Hashes wanted =
      keeps_base ? keys_of_new_blocks(env, after, options) : keys_of_rewrite(env, before, after, options);
  const KeySearch earlier(env, before, wanted, options);
  const KeySearch later(env, after, wanted, options);
  auto was = keeps_base ? earlier.fetch_from_logs({}) : std::nullopt;
  auto is = was ? later.fetch_from_logs(columns) : std::nullopt;
  // A reader tells rows apart only by key, so a key must not both keep a base row and lose another.
  const auto is_kept = [&](KeyHash key) { return std::binary_search(is->first.begin(), is->first.end(), key); };
  if (was && is && std::includes(was->first.begin(), was->first.end(), is->first.begin(), is->first.end())) {
    Replacement found{hashes_of(was->second), std::move(is->second)};
    std::set_difference(was->first.begin(), was->first.end(), is->first.begin(), is->first.end(),
                        std::back_inserter(found.removed));
    if (std::ranges::none_of(found.removed, is_kept)) return found;
  }
  return {hashes_of(earlier.fetch({})), later.fetch(columns)};
}

}  // namespace tarn::changes
