// One partition's changes, numbered in the order in which they apply. Immutable.
#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "table/chunk.h"

namespace tarn::table {

class PartitionChanges {
 public:
  explicit PartitionChanges(std::vector<Run> runs);

  std::uint32_t size() const { return starts_.back(); }
  const slice::KeyColumns& keys() const { return keys_; }
  std::string record_key(std::uint32_t row) const;
  bool names_no_partition(std::uint32_t row) const { return runs_[run_of(row)].chunk->everywhere; }
  const ChangeKind& kind(std::uint32_t row) const { return runs_[run_of(row)].chunk->kind; }
  Role role(std::uint32_t row) const { return has_only_events_ ? Role::Event : kind(row).role; }
  Place target(std::uint32_t row) const;  // Of an edit.
  std::int64_t event_count() const;
  std::int64_t bytes_per_row() const;  // At least 1.

  // Visits these rows, which must ascend, in pieces. A piece's columns are the record key and then the table's own.
  using Visit = std::function<void(arrow::ArrayVector columns, std::int64_t bytes_per_row)>;
  void gather(std::span<const std::uint32_t> rows, const Visit& visit) const;

  void append_keys(std::span<const std::uint32_t> rows, slice::KeyColumns& out) const;

  // The packed chunks that have all their rows among these, and the rows that are left.
  struct Parted {
    std::vector<const Chunk*> whole;
    Pooled<std::uint32_t> rest;
  };
  Parted part_packed(std::span<const std::uint32_t> rows) const;

 private:
  std::size_t run_of(std::uint32_t row) const;

  std::vector<Run> runs_;
  std::vector<std::uint32_t> starts_ = {0};
  slice::KeyColumns keys_;
  bool has_only_events_ = true;
};

}  // namespace tarn::table
