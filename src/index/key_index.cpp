#include "index/key_index.h"

#include <algorithm>
#include <numeric>
#include <tuple>

#include "base/error.h"
#include "timeline/file_name.h"

namespace tarn::index {
namespace {

// Rows to gather before a segment is written, when a foreign partition is first indexed.
constexpr std::size_t kCatchUpRows = 8 << 20;

Pooled<Hit> in_order(const Pooled<Hit>& hits, std::size_t keys) {
  Pooled<std::uint32_t> next(keys + 1);
  for (const Hit& hit : hits) ++next[hit.key + 1];
  std::partial_sum(next.begin(), next.end(), next.begin());
  Pooled<Hit> sorted(hits.size());
  for (const Hit& hit : hits) sorted[next[hit.key]++] = hit;
  std::uint32_t start = 0;
  for (const std::uint32_t end : next) {
    if (end - start > 1) {
      std::ranges::sort(sorted.begin() + start, sorted.begin() + end, {},
                        [](const Hit& hit) { return std::tuple(hit.slice, hit.file, hit.row); });
    }
    start = end;
  }
  return sorted;
}

}  // namespace

bool is_undecided(const timeline::Snapshot& snapshot, const std::string& instant) {
  const timeline::Instant* known = snapshot.timeline->find(instant);
  return known != nullptr ? !known->is_completed() : instant > snapshot.timeline->complete_until();
}

KeyIndex::KeyIndex(Env& env, const timeline::Snapshot& snapshot, const std::string& partition)
    : env_(&env),
      snapshot_(&snapshot),
      slices_(snapshot.slices(partition)),
      reader_(snapshot),
      file_numbers_(number_files()),
      segments_(env, {segment_folder(snapshot, "index", partition), reader_.signature()},
                [this](const std::string& name) { return classify(name); }) {}

std::unordered_map<std::string, std::int64_t> KeyIndex::number_files() {
  std::unordered_map<std::string, std::int64_t> numbers;
  for (std::uint32_t i = 0; i < slices_.size(); ++i) {
    first_files_.push_back(std::ssize(files_));
    const auto add = [&](const timeline::DataFile& file, std::uint32_t place) {
      numbers[source_name(file)] = std::ssize(files_);
      files_.push_back({i, place});
    };
    if (const auto& base = slices_[i].base) add(*base, 0);
    for (std::uint32_t log = 0; log < slices_[i].logs.size(); ++log) add(slices_[i].logs[log], log + 1);
  }
  first_files_.push_back(std::ssize(files_));
  return numbers;
}

// Hudi's version 6 logs change: blocks are added to them, and count only once a commit gives the new size.
std::string KeyIndex::source_name(const timeline::DataFile& file) const {
  const bool may_change = snapshot_->config->version < 8 && file.name.starts_with('.') &&
                          timeline::parse_file_name(file.name).value_or(timeline::FileName()).own_instant.empty();
  return may_change ? fmt::format("{}#{}", file.name, file.size_bytes) : file.name;
}

std::int64_t KeyIndex::classify(const std::string& name) const {
  if (const auto found = file_numbers_.find(name); found != file_numbers_.end()) return found->second;
  const auto parsed = timeline::parse_file_name(name);
  return parsed && is_undecided(*snapshot_, parsed->writer()) ? SegmentSet::kKept : SegmentSet::kDead;
}

bool KeyIndex::covers(std::size_t slice) const {
  for (std::int64_t file = first_files_[slice]; file < first_files_[slice + 1]; ++file) {
    if (!segments_.covers(file)) return false;
  }
  return true;
}

bool KeyIndex::covers_base(std::size_t slice) const {
  return slices_[slice].base && segments_.covers(first_files_[slice]);
}

Pooled<Hit> KeyIndex::find(std::span<const slice::KeyHash> hashes) const {
  Pooled<Hit> hits;
  segments_.find(hashes, [&](std::uint32_t key, std::int64_t source, const Segment::Entry& entry) {
    hits.push_back({key, files_[source].slice, files_[source].file, entry.row, entry.version});
  });
  return hits.empty() ? hits : in_order(hits, hashes.size());
}

const timeline::DataFile& KeyIndex::data_file(File file) const {
  const timeline::FileSlice& slice = slices_[file.slice];
  return file.file == 0 && slice.base ? *slice.base : slice.logs[file.file - 1];
}

template <class Attempt>
Pooled<Hit> KeyIndex::despite_damage(const Attempt& attempt) {
  try {
    return attempt();
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::Corrupt) throw;
    segments_.remove_damaged();
    return attempt();
  }
}

Pooled<Hit> KeyIndex::look_up(std::span<const slice::KeyHash> hashes) {
  return despite_damage([&] {
    segments_.tidy();
    catch_up();
    return find(hashes);
  });
}

Pooled<Hit> KeyIndex::look_up_untidily(std::span<const slice::KeyHash> hashes) {
  return despite_damage([&] {
    catch_up();
    return find(hashes);
  });
}

void KeyIndex::tidy() {
  despite_damage([&] {
    segments_.tidy();
    return Pooled<Hit>();
  });
}

std::optional<Pooled<Hit>> KeyIndex::try_look_up(std::span<const slice::KeyHash> hashes) const {
  try {
    return find(hashes);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::Corrupt) throw;
    return std::nullopt;
  }
}

std::optional<slice::BaseMatches> KeyIndex::find_in_base(std::size_t slice,
                                                         std::span<const slice::KeyHash> hashes) const {
  if (!covers_base(slice)) return std::nullopt;
  slice::BaseMatches found;
  found.matches.reserve(hashes.size());
  found.versions.reserve(hashes.size());
  const auto add = [&](std::uint32_t key, std::int64_t /*source*/, const Segment::Entry& entry) {
    found.matches.push_back({key, entry.row});
    found.versions.append(entry.hash, entry.version);
  };
  try {
    segments_.find(hashes, add, [&](std::int64_t source) { return source == first_files_[slice]; });
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::Corrupt) throw;
    return std::nullopt;
  }
  return found;
}

SourceKeys KeyIndex::read_uncovered(std::size_t slice) const {
  const timeline::FileSlice& files = slices_[slice];
  SourceKeys read;
  if (files.base && !covers_base(slice)) {
    const slice::BaseFile base(*env_, *snapshot_, files.partition, *files.base);
    for (int part = 0; part < base.layout().part_count(); ++part)
      read.keys.append(reader_.read_base(base.source(part)));
    read.sources.push_back({files.base->name, read.keys.size()});
  }
  const slice::LogBlocks blocks(*env_, *snapshot_, files);
  const std::int64_t first_log = first_files_[slice + 1] - std::ssize(files.logs);
  for (std::size_t log = 0; log < files.logs.size(); ++log) {
    if (segments_.covers(first_log + static_cast<std::int64_t>(log))) continue;
    slice::KeyColumns keys;
    for (std::size_t block = 0; block < blocks.size(); ++block) {
      if (blocks.log_of(block) == log) keys.append(blocks.read_keys(block, reader_));
    }
    read.add(source_name(files.logs[log]), keys);
  }
  return read;
}

void KeyIndex::catch_up() {
  // Another writer with a newer snapshot may remove a segment that only this one needs.
  for (int attempt = 0; attempt < 10; ++attempt) {
    std::vector<std::size_t> behind;
    for (std::size_t slice = 0; slice < slices_.size(); ++slice) {
      if (!covers(slice)) behind.push_back(slice);
    }
    if (behind.empty()) return;
    SourceKeys gathered;
    for (std::size_t start = 0; start < behind.size(); start += env_->cpu.threads()) {
      std::vector<SourceKeys> read(std::min<std::size_t>(env_->cpu.threads(), behind.size() - start));
      env_->cpu.for_each(read.size(), [&](std::size_t i) { read[i] = read_uncovered(behind[start + i]); });
      for (const SourceKeys& some : read) {
        gathered.sources.insert(gathered.sources.end(), some.sources.begin(), some.sources.end());
        gathered.keys.append(some.keys);
      }
      if (gathered.keys.size() >= std::min(kCatchUpRows, env_->memory_bytes / 512))
        segments_.add(std::exchange(gathered, {}));
    }
    if (!gathered.sources.empty()) segments_.add(gathered);
    segments_.reload();
  }
  throw LostRace(fmt::format("{}: other writers keep changing the key index", snapshot_->path));
}

}  // namespace tarn::index
