// Rows in an inbox, sorted into lanes. A lane is some of the rows of one scope: a partition, or the whole table where a
// key's partition is not known from its row.
#pragma once

#include <arrow/type_fwd.h>

#include <map>
#include <span>
#include <string>
#include <vector>

#include "table/task_format.h"

namespace tarn::spread {

using table::Json;

// An Arrow stream within a file.
struct Piece {
  std::string file;
  std::int64_t offset = 0;
  std::int64_t size_bytes = 0;
  std::int64_t rows = 0;
  std::int64_t memory_bytes = 0;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Piece, file, offset, size_bytes, rows, memory_bytes)

// Each lane's pieces are in the order of their rows.
using Pieces = std::vector<Piece>;
using Lanes = std::map<std::string, Pieces>;

void append(Lanes& lanes, const Lanes& later);
std::int64_t memory_bytes(std::span<const Piece> pieces);
std::shared_ptr<arrow::RecordBatch> read_piece(Env& env, const std::string& inbox, const Piece& piece);

// For one thread at a time. Unless it finishes, it removes what it wrote.
class LaneWriter {
 public:
  LaneWriter(std::shared_ptr<Env> env, std::string inbox) : env_(std::move(env)), inbox_(std::move(inbox)) {}
  ~LaneWriter();
  LaneWriter(const LaneWriter&) = delete;
  LaneWriter& operator=(const LaneWriter&) = delete;

  std::uint32_t lane(const std::string& name);
  void add(const std::shared_ptr<arrow::RecordBatch>& rows, std::span<const std::uint32_t> lane_of_row);
  Lanes finish();

 private:
  void flush();

  const std::shared_ptr<Env> env_;
  const std::string inbox_;
  std::map<std::string, std::uint32_t> numbers_;
  arrow::RecordBatchVector held_;
  std::vector<std::uint32_t> held_lanes_;
  std::int64_t held_bytes_ = 0;
  std::vector<std::string> unfinished_;
  Lanes written_;
};

}  // namespace tarn::spread
