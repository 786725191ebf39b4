// Holds a transaction's changes by partition until it commits. Past the memory budget, rows spill to temporary
// files. add() is thread safe.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include <functional>
#include "base/env.h"
#include "table/address.h"
#include "table/prepared_rows.h"

namespace tarn::table {

enum class Role : std::uint8_t {
  Event,  // Competes by key and ordering value.
  Put,    // Has won already, and its key is not live in its partition.
  Edit,   // Has won already, and replaces or deletes the stored row at an address.
};

// What the rows of a batch share.
struct ChangeKind {
  Role role = Role::Event;
  std::uint64_t sequence = 0;
  std::vector<int> assigned;  // These two are those of Edits.
  bool clears_values = false;
};

// One batch's good rows, sorted by partition.
struct Chunk {
  ChangeKind kind;
  arrow::ArrayVector columns;  // The record key, then the table's own.
  slice::KeyColumns keys;      // Empty for rows that are to get generated keys.
  std::vector<Place> targets;  // Of edits.
  std::int64_t bytes_per_row = 0;
  bool everywhere = false;  // Deletes that name no partition.
};

struct Run {
  std::shared_ptr<const Chunk> chunk;
  std::uint32_t start = 0;
  std::uint32_t count = 0;
};

using RunsByPartition = std::map<std::string, std::vector<Run>>;

class ChangeBuffer {
 public:
  ChangeBuffer(std::shared_ptr<Env> env, bool has_key) : env_(std::move(env)), has_key_(has_key) {}
  ~ChangeBuffer();
  ChangeBuffer(const ChangeBuffer&) = delete;
  ChangeBuffer& operator=(const ChangeBuffer&) = delete;

  // Keeps the rows that are neither bad nor marked in `left_out`. Edits have a target for each row.
  void add(const PreparedRows& rows, ChangeKind kind, const std::vector<bool>& left_out = {},
           std::span<const Place> targets = {});

  // Replaces the columns of each chunk of events.
  void convert(const std::function<arrow::ArrayVector(const arrow::ArrayVector&)>& to_new_columns);

  const RunsByPartition& events() const { return events_; }
  const std::vector<Run>& everywhere() const { return everywhere_; }  // Deletes that name no partition.
  const RunsByPartition& decided() const { return decided_; }         // Puts and edits.
  std::int64_t event_count() const { return event_count_; }
  std::int64_t rows() const { return rows_; }
  bool has_deletes() const { return has_deletes_; }

 private:
  const std::shared_ptr<Env> env_;
  const bool has_key_;
  std::mutex mutex_;
  RunsByPartition events_;
  std::vector<Run> everywhere_;
  RunsByPartition decided_;
  std::int64_t event_count_ = 0;
  std::int64_t rows_ = 0;
  bool has_deletes_ = false;
  std::size_t reserved_bytes_ = 0;
};

}  // namespace tarn::table
