// Holds a transaction's changes by partition until it commits. add() is thread safe.
// Rows that will most likely go to new base files are encoded for those as they come, while the processor's cache
// still has them. They then take a third of the room.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "base/env.h"
#include "table/chunk.h"

namespace tarn::table {

struct Packing {
  std::shared_ptr<const slice::RowPacker> packer;
  std::int64_t max_file_bytes = 0;
  std::function<bool(const std::string& partition)> suits;
};

class ChangeBuffer {
 public:
  ChangeBuffer(std::shared_ptr<Env> env, bool has_key) : env_(std::move(env)), has_key_(has_key) {}

  // Keeps the rows that are neither bad nor marked in `left_out`. Edits have a target for each row.
  void add(const PreparedRows& rows, const ChangeKind& kind, const std::vector<bool>& left_out = {},
           std::span<const Place> targets = {});
  // For events with keys, none of them a delete.
  void add_packing(const PreparedRows& rows, std::uint64_t sequence, const Packing& packing);

  // Replaces the columns of each chunk of events.
  void convert(const std::function<arrow::ArrayVector(const arrow::ArrayVector&)>& to_new_columns);

  const RunsByPartition& events() const { return events_; }
  const std::vector<Run>& everywhere() const { return everywhere_; }  // Deletes that name no partition.
  const RunsByPartition& decided() const { return decided_; }         // Puts and edits.
  std::int64_t event_count() const { return event_count_; }
  std::int64_t rows() const { return rows_; }
  bool has_deletes() const { return has_deletes_; }

 private:
  // The runs that are to make a partition's next row group.
  struct OpenGroup {
    std::vector<std::size_t> runs;  // Their places in `events_`, which only grows.
    std::int64_t rows = 0;
    std::int64_t size_bytes = 0;
  };

  std::shared_ptr<const Chunk> hold(Chunk chunk) const;
  std::vector<OpenGroup> fill_groups(const std::string& partition, Run run, std::int64_t max_file_bytes);
  void pack(const std::string& partition, OpenGroup group, const Packing& packing);

  const std::shared_ptr<Env> env_;
  const bool has_key_;
  std::mutex mutex_;
  RunsByPartition events_;
  std::vector<Run> everywhere_;
  RunsByPartition decided_;
  std::map<std::string, OpenGroup> open_;
  std::int64_t event_count_ = 0;
  std::int64_t rows_ = 0;
  bool has_deletes_ = false;
};

}  // namespace tarn::table
