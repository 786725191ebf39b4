#include "spread/lanes.h"

#include <arrow/api.h>
#include <arrow/io/memory.h>
#include <arrow/ipc/reader.h>
#include <arrow/ipc/writer.h>
#include <arrow/util/compression.h>

#include "base/error.h"
#include "slice/columns.h"
#include "table/chunk.h"
#include "table/inbox.h"

namespace tarn::spread {
namespace {

using storage::join_path;

constexpr std::int64_t kFileBytes = 32 << 20;

// Gives each buffer to the file as it is.
class Appender : public arrow::io::OutputStream {
 public:
  explicit Appender(storage::OutputFile& file) : file_(&file) {}

  arrow::Status Close() override { return arrow::Status::OK(); }
  bool closed() const override { return false; }
  arrow::Result<std::int64_t> Tell() const override { return size_bytes_; }
  using OutputStream::Write;
  arrow::Status Write(const void* data, std::int64_t size_bytes) override {
    file_->append({static_cast<const char*>(data), static_cast<std::size_t>(size_bytes)});
    size_bytes_ += size_bytes;
    return arrow::Status::OK();
  }

 private:
  storage::OutputFile* file_;
  std::int64_t size_bytes_ = 0;
};

}  // namespace

void append(Lanes& lanes, const Lanes& later) {
  for (const auto& [name, pieces] : later) lanes[name].insert(lanes[name].end(), pieces.begin(), pieces.end());
}

std::int64_t memory_bytes(std::span<const Piece> pieces) {
  std::int64_t bytes = 0;
  for (const Piece& piece : pieces) bytes += piece.memory_bytes;
  return bytes;
}

std::shared_ptr<arrow::RecordBatch> read_piece(Env& env, const std::string& inbox, const Piece& piece) {
  const std::string path = join_path(inbox, piece.file);
  const auto bytes = unwrap(env.storage->open(path)->ReadAt(piece.offset, piece.size_bytes), ErrorKind::Unavailable);
  return reading(path, [&] {
    const auto stream = arrow::ipc::RecordBatchStreamReader::Open(std::make_shared<arrow::io::BufferReader>(bytes));
    auto rows = unwrap(unwrap(stream, ErrorKind::Corrupt)->Next(), ErrorKind::Corrupt);
    if (!rows || rows->num_rows() != piece.rows) fail(ErrorKind::Corrupt, "it lacks some of its rows");
    return rows;
  });
}

LaneWriter::~LaneWriter() {
  try {
    for (const std::string& name : unfinished_) env_->storage->remove_file(join_path(inbox_, name));
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): they go with the inbox.
  }
}

std::uint32_t LaneWriter::lane(const std::string& name) {
  return numbers_.try_emplace(name, static_cast<std::uint32_t>(numbers_.size())).first->second;
}

void LaneWriter::add(const std::shared_ptr<arrow::RecordBatch>& rows, std::span<const std::uint32_t> lane_of_row) {
  if (!held_.empty() && !held_[0]->schema()->Equals(*rows->schema())) flush();
  held_.push_back(rows);
  held_lanes_.insert(held_lanes_.end(), lane_of_row.begin(), lane_of_row.end());
  held_bytes_ += table::size_in_memory(rows->columns());
  if (held_bytes_ >= kFileBytes) flush();
}

void LaneWriter::flush() {
  if (held_.empty()) return;
  const auto all = held_.size() == 1 ? held_[0] : unwrap(arrow::ConcatenateRecordBatches(held_));
  std::vector<std::vector<std::uint32_t>> members(numbers_.size());
  for (std::uint32_t row = 0; row < held_lanes_.size(); ++row) members[held_lanes_[row]].push_back(row);
  held_.clear();
  held_lanes_.clear();
  held_bytes_ = 0;

  const std::string name = unfinished_.emplace_back(env_->random->nonce() + ".tmp");
  const auto file = env_->storage->create(join_path(inbox_, name));
  Appender out(*file);
  auto options = arrow::ipc::IpcWriteOptions::Defaults();
  options.use_threads = false;
  // Also on a local disk, where filling the page cache costs more than this.
  options.codec = unwrap(arrow::util::Codec::Create(arrow::Compression::LZ4_FRAME));
  for (const auto& [lane, number] : numbers_) {
    const std::vector<std::uint32_t>& rows = members[number];
    if (rows.empty()) continue;
    arrow::ArrayVector columns = all->columns();
    for (auto& column : columns) column = std::ssize(rows) == all->num_rows() ? column : slice::take(column, rows);
    const std::int64_t start = unwrap(out.Tell());
    const auto stream = unwrap(arrow::ipc::MakeStreamWriter(&out, all->schema(), options));
    check(stream->WriteRecordBatch(*arrow::RecordBatch::Make(all->schema(), std::ssize(rows), columns)));
    check(stream->Close());
    written_[lane].push_back(
        {name, start, unwrap(out.Tell()) - start, std::ssize(rows), table::size_in_memory(columns)});
  }
  file->close();
}

Lanes LaneWriter::finish() {
  flush();
  if (!table::Inbox::is_open(*env_, inbox_)) fail(ErrorKind::Conflict, "{}: its write has ended", inbox_);
  unfinished_.clear();
  return std::move(written_);
}

}  // namespace tarn::spread
