// The rows of recently asked keys, for a table that is not in memory. Thread safe.
// It always holds the latest version's rows, so a reader takes its version and its hits in one step.
#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "lookup/table_rows.h"

namespace tarn::lookup {

class RowCache {
 public:
  // All of one key's rows, which may be none.
  struct Entry {
    std::vector<std::string> rows;
    std::vector<std::uint64_t> identities;  // Parts of them: a false match only drops an entry.
  };
  using EntryPtr = std::shared_ptr<const Entry>;

  // With what the next one changed, so that a slow reader can tell which of its rows still hold.
  struct Version {
    ~Version();
    SnapshotPtr snapshot;
    std::shared_ptr<Version> next;
    std::unordered_set<std::string> added_keys;
    std::unordered_set<std::uint64_t> removed;
  };

  // The limit is shared by all the process's caches.
  RowCache(SnapshotPtr snapshot, std::size_t limit_bytes);
  RowCache(const RowCache&) = delete;
  RowCache& operator=(const RowCache&) = delete;
  ~RowCache();

  // `entries` gets one for each key, which is null for a miss.
  std::shared_ptr<const Version> find(const Packed& keys, std::vector<EntryPtr>& entries);
  void put(const Version& read_at, const std::string& key, EntryPtr entry);
  void advance(SnapshotPtr snapshot, const std::vector<GroupChange>& changes, const Layout& layout);
  std::size_t size_bytes();

 private:
  // When the young one is full, the old one is dropped. A hit there moves to the young one.
  struct Generation {
    void erase(const Version& change);
    std::unordered_map<std::string, EntryPtr> entries;
    std::unordered_multimap<std::uint64_t, std::string> keys;  // By identity.
    std::size_t size_bytes = 0;
  };

  void add(const std::string& key, EntryPtr entry, Generation& dropped);

  const std::size_t limit_bytes_;
  std::mutex mutex_;
  std::shared_ptr<Version> latest_;
  Generation young_;
  Generation old_;
};

}  // namespace tarn::lookup
