#include "index/segment_set.h"

#include <arrow/buffer.h>

#include <algorithm>
#include <bit>
#include <map>
#include <set>

#include "base/error.h"
#include "timeline/head.h"

namespace tarn::index {
namespace {

using storage::join_path;

constexpr std::string_view kExtension = ".keys";

// Segments merge eight at a time, so an entry is rewritten once for each eightfold growth of the partition.
constexpr std::size_t kMergeWidth = 8;
int tier_of(std::uint64_t rows) { return static_cast<int>(std::bit_width(rows >> 10) + 2) / 3; }

// A merge holds about this much for each row.
constexpr std::size_t kMergeBytesPerRow = 120;

void make_folder(storage::Storage& storage, const std::string& folder, bool is_durable) {
  if (is_durable) return timeline::make_durable_directory(storage, folder);
  storage.make_directories(folder);
}

void move_in(storage::Storage& storage, const std::string& file, const std::string& path, bool is_durable) {
  if (is_durable) storage.sync(file);
  if (storage.rename(file, path) != storage::Moved::Done) fail(ErrorKind::NotFound, "{} has gone", file);
  if (is_durable) storage.sync(storage::parent_path(path));
}

}  // namespace

std::string store_segment(Env& env, const NewSegment& segment) {
  storage::Storage& storage = *env.storage;
  make_folder(storage, segment.folder, segment.is_durable);
  const std::string unfinished = join_path(segment.folder, env.random->nonce());
  const std::string path = unfinished + std::string(kExtension);
  if (storage.is_object_store(path)) {
    storage.write(path, segment.bytes);
    return path;
  }
  try {
    storage.write(unfinished, segment.bytes);
    move_in(storage, unfinished, path, segment.is_durable);
  } catch (const Error&) {
    storage.remove(unfinished);
    throw;
  }
  return path;
}

std::string place_segment(Env& env, const std::string& file, const std::string& folder, bool is_durable) {
  make_folder(*env.storage, folder, is_durable);
  const std::string path = join_path(folder, env.random->nonce()) + std::string(kExtension);
  move_in(*env.storage, file, path, is_durable);
  return path;
}

SegmentSet::SegmentSet(Env& env, Options options, Classify classify)
    : env_(&env), options_(std::move(options)), classify_(std::move(classify)) {
  reload();
}

std::shared_ptr<const Segment> SegmentSet::open(const std::string& path) const {
  const std::string key = "segment " + path;
  auto segment = env_->cache.find<Segment>(key);
  if (!segment) {
    const auto bytes = env_->storage->map(path);
    segment = reading(path, [&] { return std::make_shared<const Segment>(bytes); });
    // A mapping is the operating system's memory, but only so many may be held.
    env_->cache.put(key, segment,
                    (storage::is_remote_path(path) ? bytes->size() : std::min<std::size_t>(bytes->size(), 1 << 20)) +
                        (segment->sources().size() * 200));
  }
  return segment->signature() == options_.signature ? segment : nullptr;
}

void SegmentSet::reload() {
  // A segment that goes between the listing and its opening was merged into one that the next listing shows.
  for (int attempt = 0; !try_reload(); ++attempt) {
    if (attempt == 100) fail(ErrorKind::Unavailable, "the files in {} keep changing", options_.folder);
  }
}

bool SegmentSet::try_reload() {
  members_.clear();
  member_of_.clear();
  const std::vector<storage::Entry> entries = env_->storage->list(options_.folder);
  // A listing that races with a merge can show neither its inputs nor its output. Only a derived one can be done
  // without.
  if (options_.durable && !std::ranges::equal(entries, env_->storage->list(options_.folder), {}, &storage::Entry::name,
                                              &storage::Entry::name))
    return false;
  for (const auto& entry : entries) {
    if (!entry.name.ends_with(kExtension)) continue;
    Member& member = members_.emplace_back(Member{.path = join_path(options_.folder, entry.name)});
    try {
      member.segment = open(member.path);
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::NotFound) return false;
      if (options_.durable) throw;
      member.is_kept = error.kind() != ErrorKind::Corrupt;
    }
    member.is_kept = member.is_kept || (!member.segment && options_.durable);
  }
  std::ranges::stable_sort(members_, std::greater<>(),
                           [](const Member& m) { return m.segment ? m.segment->size() : 0; });
  for (std::int32_t i = 0; i < std::ssize(members_); ++i) {
    Member& member = members_[i];
    if (!member.segment) continue;
    for (const auto& source : member.segment->sources()) {
      std::int64_t id = classify_(source.name);
      if (covers(id)) id = kDead;
      member.sources.push_back(id);
      member.is_kept = member.is_kept || id == kKept;
      if (id < 0) continue;
      member_of_.resize(std::max<std::size_t>(member_of_.size(), id + 1), -1);
      member_of_[id] = i;
      member.live_rows += source.rows;
    }
  }
  forget_removed();
  return true;
}

// A removed file's mapping would hold its memory and its disk space.
void SegmentSet::forget_removed() const {
  using Paths = std::set<std::string>;
  const std::string key = "segments " + options_.folder;
  auto paths = std::make_shared<Paths>();
  for (const Member& member : members_) paths->insert(member.path);
  const auto earlier = env_->cache.find<Paths>(key);
  if (earlier && *earlier == *paths) return;
  for (const std::string& path : earlier ? *earlier : Paths()) {
    if (!paths->contains(path)) env_->cache.erase("segment " + path);
  }
  env_->cache.erase(key);
  env_->cache.put(key, paths, paths->size() * 200);
}

bool SegmentSet::covers(std::int64_t source) const {
  return source >= 0 && source < std::ssize(member_of_) && member_of_[source] >= 0;
}

void SegmentSet::find(std::span<const slice::KeyHash> hashes, const Visit& visit, const Wanted& wanted) const {
  for (const Member& member : members_) {
    std::vector<bool> counts;
    counts.reserve(member.sources.size());
    for (const std::int64_t source : member.sources) counts.push_back(source >= 0 && (!wanted || wanted(source)));
    if (member.live_rows == 0 || std::ranges::count(counts, true) == 0) continue;
    reading(member.path, [&] {
      member.segment->find(hashes, [&](std::uint32_t key, const Segment::Entry& entry) {
        if (counts[entry.source]) visit(key, member.sources[entry.source], entry);
      });
    });
  }
}

NewSegment SegmentSet::encode(const SourceKeys& content) const {
  return {options_.folder, encode_segment(content, options_.signature), options_.durable};
}

void SegmentSet::merge(const std::vector<const Member*>& members) const {
  SourceKeys merged;
  slice::KeyColumns folded;
  std::string newest_folded;
  for (const Member* member : members) {
    const auto& sources = member->segment->sources();
    std::vector<std::vector<std::pair<slice::KeyHash, slice::Version>>> rows(sources.size());
    for (std::size_t i = 0; i < sources.size(); ++i) rows[i].resize(member->sources[i] >= 0 ? sources[i].rows : 0);
    reading(member->path, [&] {
      member->segment->for_each([&](const Segment::Entry& entry) {
        if (member->sources[entry.source] >= 0) rows[entry.source][entry.row] = {entry.hash, entry.version};
      });
    });
    for (std::size_t i = 0; i < sources.size(); ++i) {
      if (member->sources[i] < 0) continue;
      const bool folds = options_.can_fold && options_.can_fold(sources[i].name);
      if (folds) {
        newest_folded = std::max(newest_folded, sources[i].name.substr(0, sources[i].name.find(kFoldMark)));
      } else {
        merged.sources.push_back(sources[i]);
      }
      for (const auto& [hash, version] : rows[i]) (folds ? folded : merged.keys).append(hash, version);
    }
  }
  if (!newest_folded.empty()) merged.add(newest_folded + kFoldMark + env_->random->nonce(), folded);
  add(merged);
  for (const Member* member : members) env_->storage->remove_file(member->path);
}

void SegmentSet::tidy() {
  std::map<int, std::vector<const Member*>> tiers;
  std::vector<std::vector<const Member*>> merges;
  bool changed = false;
  for (const Member& member : members_) {
    if (member.is_kept) continue;
    if (std::ranges::all_of(member.sources, [](std::int64_t source) { return source == kDead; })) {
      env_->storage->remove_file(member.path);
      changed = true;
    } else if (member.live_rows * kMergeWidth * kMergeBytesPerRow <= env_->write_buffers.limit_bytes()) {
      auto& tier = tiers[tier_of(member.live_rows)];
      tier.push_back(&member);
      const bool mostly_dead = member.segment->size() > 1024 + (2 * member.live_rows);
      if (tier.size() == kMergeWidth || mostly_dead) merges.push_back(std::exchange(tier, {}));
    }
  }
  for (const auto& members : merges) merge(members);
  if (changed || !merges.empty()) reload();
}

void SegmentSet::remove_damaged() {
  for (const Member& member : members_) {
    try {
      if (member.segment) member.segment->for_each([](const Segment::Entry&) {});
    } catch (const Error&) {
      env_->storage->remove_file(member.path);
    }
  }
  reload();
}

std::string segment_folder(const timeline::Snapshot& snapshot, std::string_view kind, const std::string& partition) {
  const slice::KeyHash hash = slice::hash_key(partition);
  return fmt::format("{}/{}/{}/{:016x}{:08x}", snapshot.path, timeline::kOwnFolder, kind, +hash.high, +hash.low);
}

}  // namespace tarn::index
