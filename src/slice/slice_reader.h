// The complete reader of one file slice. Its live rows come in parts that can be read in any order, from any thread:
// first the base file's, then the logs', then those assembled from partial updates.
#pragma once

#include <arrow/type_fwd.h>

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "slice/resolution.h"

namespace tarn::slice {

// Columns are positions in the table's full schema. The snapshot and the slice must outlive this.
class SliceReader {
 public:
  // Resolves the merge, or takes it from the cache.
  SliceReader(Env& env, const timeline::Snapshot& snapshot, const timeline::FileSlice& slice,
              const FindInBase& find_in_base);

  int part_count() const { return base_part_count() + static_cast<int>(log_parts_.size()) + assembled_part_count(); }
  int base_part_count() const { return base_ ? base_->layout().part_count() : 0; }

  std::shared_ptr<arrow::RecordBatch> read(int part, const std::vector<int>& columns) const;

  // A number for each row of the part: its place in the base file, or for the others a count on from that file's end.
  std::vector<std::uint32_t> positions(int part) const;

  // For a caller with a Parquet reader of its own. Both may be null.
  const BaseFile* base() const { return base_ ? &*base_ : nullptr; }
  const Resolution* resolution() const { return resolution_.get(); }

 private:
  struct LogPart {
    std::size_t first_block = 0;
    std::size_t end_block = 0;
    std::int64_t rows = 0;
    std::int64_t size_bytes = 0;
  };

  int assembled_part_count() const;
  const LogBlocks& logs() const;
  std::shared_ptr<arrow::RecordBatch> read_base(int part, const std::vector<int>& columns) const;
  std::shared_ptr<arrow::RecordBatch> read_logs(const LogPart& part, const std::vector<int>& columns) const;
  std::shared_ptr<arrow::RecordBatch> to_batch(const std::vector<int>& columns, std::int64_t rows,
                                               arrow::ArrayVector arrays) const;

  Env* env_;
  const timeline::Snapshot* snapshot_;
  const timeline::FileSlice* slice_;
  std::optional<BaseFile> base_;
  std::string identity_;  // Names all that the resolution depends on.
  std::shared_ptr<const Resolution> resolution_;
  std::vector<LogPart> log_parts_;

  // Opened only if the cache cannot answer.
  mutable std::mutex logs_mutex_;
  mutable std::optional<LogBlocks> logs_;
};

}  // namespace tarn::slice
