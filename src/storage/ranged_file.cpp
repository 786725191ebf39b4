#include "storage/ranged_file.h"

#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>

#include <algorithm>

#include "base/error.h"

namespace tarn::storage {
namespace {

class RangedFile : public arrow::io::RandomAccessFile {
 public:
  RangedFile(std::int64_t size_bytes, ReadRange read) : read_(std::move(read)), size_bytes_(size_bytes) {}

  using RandomAccessFile::ReadAt;

  arrow::Result<std::int64_t> ReadAt(std::int64_t offset, std::int64_t wanted, void* out) override {
    const std::int64_t count = available(offset, wanted);
    try {
      read_(offset, count, static_cast<char*>(out));
    } catch (const Error& error) {
      return to_status(error);
    }
    return count;
  }

  arrow::Result<std::shared_ptr<arrow::Buffer>> ReadAt(std::int64_t offset, std::int64_t wanted) override {
    ARROW_ASSIGN_OR_RAISE(std::shared_ptr<arrow::Buffer> bytes, arrow::AllocateBuffer(available(offset, wanted)));
    ARROW_RETURN_NOT_OK(ReadAt(offset, wanted, bytes->mutable_data()));
    return bytes;
  }

  arrow::Result<std::int64_t> Read(std::int64_t wanted, void* out) override {
    return ReadAt(advance(wanted), wanted, out);
  }
  arrow::Result<std::shared_ptr<arrow::Buffer>> Read(std::int64_t wanted) override {
    return ReadAt(advance(wanted), wanted);
  }
  arrow::Result<std::int64_t> GetSize() override { return size_bytes_; }
  arrow::Result<std::int64_t> Tell() const override { return position_; }
  arrow::Status Seek(std::int64_t position) override {
    position_ = position;
    return arrow::Status::OK();
  }
  arrow::Status Close() override { return arrow::Status::OK(); }
  bool closed() const override { return false; }

 private:
  std::int64_t available(std::int64_t offset, std::int64_t wanted) const {
    return offset < 0 ? 0 : std::max<std::int64_t>(0, std::min(wanted, size_bytes_ - offset));
  }
  std::int64_t advance(std::int64_t wanted) {
    return std::exchange(position_, position_ + available(position_, wanted));
  }

  const ReadRange read_;
  const std::int64_t size_bytes_;
  std::int64_t position_ = 0;
};

}  // namespace

std::shared_ptr<arrow::io::RandomAccessFile> ranged_file(std::int64_t size_bytes, ReadRange read) {
  return std::make_shared<RangedFile>(size_bytes, std::move(read));
}

}  // namespace tarn::storage
