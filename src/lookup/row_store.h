// A table's rows in memory, found by key. One thread changes it, while any number read earlier versions without a lock.
// Rows are only added, and marked with the version that removed them, so a change costs what it changes.
#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <string_view>
#include <vector>

#include "lookup/layout.h"

namespace tarn::lookup {

// The rows of all of a process's stores would pass this limit.
class DoesNotFit : public std::exception {};

class RowStore {
 public:
  struct Version {
    std::uint32_t number = 0;
    std::uint32_t end = 0;
  };

  RowStore(std::shared_ptr<const Layout> layout, std::size_t limit_bytes);
  ~RowStore();
  RowStore(const RowStore&) = delete;
  RowStore& operator=(const RowStore&) = delete;

  // What the process's stores hold together.
  static std::size_t held_bytes();
  // What a row takes beside its own bytes.
  static constexpr std::size_t kRowOverheadBytes = 38;

  // Thread safe. It stops once it has more than `most_rows`.
  Matches find(const Packed& keys, const Version& version, std::size_t most_rows) const;
  std::size_t size_bytes() const { return reserved_bytes_; }

  void add(std::string_view row, slice::KeyHash identity);
  std::size_t count(slice::KeyHash identity) const;
  void remove_all(slice::KeyHash identity, const std::function<void(std::string_view row)>& on_removal);
  // Readers of the result see all that was done so far.
  std::shared_ptr<const Version> publish();

  std::size_t live_rows() const { return stored_rows_ - dead_rows_; }
  // Whether it has so many dead rows, or has grown so much, that a copy would be better.
  bool is_worn() const;
  std::shared_ptr<RowStore> copy() const;

 private:
  struct Header;
  using Place = std::uint32_t;  // In words from the start. 0 is no row.

  Header& at(Place place) const;
  std::uint32_t& bucket_of(std::string_view key) const;
  template <class Visit>
  void for_each_stored(const Visit& visit) const;
  template <class Visit>
  void for_each_of(slice::KeyHash identity, const Visit& visit) const;
  void reserve();
  void link(Place place);
  void index_identity(Place place);
  void index_identities();

  const std::shared_ptr<const Layout> layout_;
  const std::size_t limit_bytes_;
  const std::size_t capacity_bytes_;
  std::uint32_t* words_;
  std::atomic<std::size_t> reserved_bytes_ = 0;
  Place end_ = 1;
  std::size_t stored_rows_ = 0;
  std::size_t dead_rows_ = 0;
  mutable std::vector<Place> buckets_;  // Empty until the first version, and then fixed.
  std::vector<Place> by_identity_;
  std::size_t identity_slots_used_ = 0;
  std::uint32_t next_version_ = 1;
  std::deque<std::weak_ptr<const Version>> published_;  // From the oldest that may still be read.
};

}  // namespace tarn::lookup
