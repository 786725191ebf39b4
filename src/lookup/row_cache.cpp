#include "lookup/row_cache.h"

#include <algorithm>
#include <atomic>

namespace tarn::lookup {
namespace {

// Of the containers and the allocator, for a key or a row.
constexpr std::size_t kOverheadBytes = 160;

std::atomic<std::size_t> cache_count = 0;

}  // namespace

// A long chain must not be freed by recursion.
RowCache::Version::~Version() {
  while (next && next.use_count() == 1) next = std::move(next->next);
}

RowCache::RowCache(SnapshotPtr snapshot, std::size_t limit_bytes)
    : limit_bytes_(limit_bytes), latest_(std::make_shared<Version>()) {
  latest_->snapshot = std::move(snapshot);
  ++cache_count;
}

RowCache::~RowCache() { --cache_count; }

void RowCache::Generation::erase(const Version& change) {
  for (const std::string& key : change.added_keys) entries.erase(key);
  for (const std::uint64_t identity : change.removed) {
    for (auto [key, end] = keys.equal_range(identity); key != end; ++key) entries.erase(key->second);
    keys.erase(identity);
  }
}

void RowCache::add(const std::string& key, EntryPtr entry, Generation& dropped) {
  std::size_t bytes = key.size() + kOverheadBytes;
  for (const std::string& row : entry->rows) bytes += key.size() + row.size() + kOverheadBytes;
  const std::size_t share_bytes = limit_bytes_ / cache_count;
  if (bytes > share_bytes / 8) return;
  if (young_.size_bytes + bytes > share_bytes / 2) dropped = std::exchange(old_, std::exchange(young_, {}));
  young_.size_bytes += bytes;
  for (const std::uint64_t identity : entry->identities) young_.keys.emplace(identity, key);
  young_.entries[key] = std::move(entry);
}

std::shared_ptr<const RowCache::Version> RowCache::find(const Packed& keys, std::vector<EntryPtr>& entries) {
  Generation dropped;  // After the lock is released.
  const std::scoped_lock lock(mutex_);
  for (std::size_t i = 0; i < keys.size(); ++i) {
    const std::string key(keys[i]);
    if (const auto young = young_.entries.find(key); young != young_.entries.end()) {
      entries.push_back(young->second);
    } else if (const auto old = old_.entries.extract(key)) {
      add(key, entries.emplace_back(old.mapped()), dropped);
    } else {
      entries.emplace_back();
    }
  }
  return latest_;
}

void RowCache::put(const Version& read_at, const std::string& key, EntryPtr entry) {
  Generation dropped;
  const std::scoped_lock lock(mutex_);
  for (const Version* version = &read_at; version->next; version = version->next.get()) {
    const auto is_removed = [&](std::uint64_t identity) { return version->removed.contains(identity); };
    if (version->added_keys.contains(key) || std::ranges::any_of(entry->identities, is_removed)) return;
  }
  add(key, std::move(entry), dropped);
}

void RowCache::advance(SnapshotPtr snapshot, const std::vector<GroupChange>& changes, const Layout& layout) {
  // Only a version's `next` makes readers look at these two.
  Version& last = *latest_;
  for (const GroupChange& change : changes) {
    for (const slice::KeyHash identity : change.removed) last.removed.insert(+identity.high);
    for (std::size_t i = 0; i < change.added.rows.size(); ++i)
      last.added_keys.emplace(layout.key_of(change.added.rows[i]));
  }
  auto next = std::make_shared<Version>();
  next->snapshot = std::move(snapshot);
  std::shared_ptr<Version> previous;
  const std::scoped_lock lock(mutex_);
  young_.erase(last);
  old_.erase(last);
  last.next = next;
  previous = std::exchange(latest_, std::move(next));
}

std::size_t RowCache::size_bytes() {
  const std::scoped_lock lock(mutex_);
  return young_.size_bytes + old_.size_bytes;
}

}  // namespace tarn::lookup
