// Rows that are to be written in another order. Past the memory budget they lie in $TMPDIR. For one thread at a time.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "services/rewriter.h"

namespace tarn::services {

// The snapshot must outlive this.
class HeldRows {
 public:
  HeldRows(Env& env, const timeline::Snapshot& snapshot) : env_(env), snapshot_(snapshot) {}

  HeldRows(const HeldRows&) = delete;
  HeldRows& operator=(const HeldRows&) = delete;

  void add(table::CopiedRows rows);
  std::uint64_t size() const { return starts_.back(); }

  // Row numbers, ascending by these fields with nulls first, as Spark sorts.
  std::vector<std::uint64_t> sorted_by(const std::vector<slice::FieldRef>& fields) const;
  void gather(std::span<const std::uint64_t> rows, const RowSink& sink) const;

 private:
  arrow::ArrayVector gather_block(std::span<const std::uint64_t> rows) const;

  Env& env_;
  const timeline::Snapshot& snapshot_;
  std::vector<arrow::ArrayVector> chunks_;
  std::vector<std::uint64_t> starts_ = {0};
  std::vector<std::shared_ptr<void>> reservations_;
  std::int64_t max_bytes_per_row_ = 1;
};

}  // namespace tarn::services
