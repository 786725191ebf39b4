#include "server/spool.h"

#include <arrow/buffer.h>
#include <arrow/io/file.h>
#include <arrow/ipc/reader.h>
#include <arrow/ipc/writer.h>
#include <arrow/record_batch.h>
#include <unistd.h>

#include <filesystem>

#include "base/error.h"
#include "server/refusal.h"

namespace tarn::server {
namespace {

[[noreturn]] void fail_spooling() {
  fail(ErrorKind::Unavailable, "the server cannot hold the upload: {}", std::generic_category().message(errno));
}

// A Refusal passes through Arrow's writer as an exception.
class SpoolStream : public arrow::io::OutputStream {
 public:
  explicit SpoolStream(std::shared_ptr<Spool> spool) : spool_(std::move(spool)) {}

  arrow::Status Close() override { return arrow::Status::OK(); }
  bool closed() const override { return false; }
  arrow::Result<std::int64_t> Tell() const override { return spool_->size_bytes(); }
  using OutputStream::Write;
  arrow::Status Write(const void* data, std::int64_t size_bytes) override {
    spool_->append({static_cast<const char*>(data), static_cast<std::size_t>(size_bytes)});
    return arrow::Status::OK();
  }

 private:
  std::shared_ptr<Spool> spool_;
};

}  // namespace

Spool::Spool(std::int64_t limit_bytes) : limit_bytes_(limit_bytes) {
  std::string name = std::filesystem::temp_directory_path() / "tarn-upload-XXXXXX";
  descriptor_ = mkstemp(name.data());
  if (descriptor_ < 0) fail_spooling();
  unlink(name.c_str());
}

Spool::~Spool() { close(descriptor_); }

std::string Spool::path() const { return fmt::format("/proc/self/fd/{}", descriptor_); }

void Spool::copy_to(storage::Storage& storage, const std::string& target) const {
  constexpr std::int64_t kPieceBytes = 1 << 20;
  const auto from = unwrap(arrow::io::ReadableFile::Open(path()));
  try {
    const auto to = storage.create(target);
    for (std::int64_t done = 0; done < size_bytes_; done += kPieceBytes)
      to->append(std::string_view(*unwrap(from->Read(kPieceBytes))));
    to->close();
  } catch (const Error&) {
    storage.remove_file(target);
    throw;
  }
}

void Spool::append(std::string_view bytes) {
  size_bytes_ += std::ssize(bytes);
  if (size_bytes_ > limit_bytes_) throw too_large("the upload", limit_bytes_);
  while (!bytes.empty()) {
    const ssize_t written = write(descriptor_, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) fail_spooling();
    if (written > 0) bytes.remove_prefix(written);
  }
}

RowSpool::RowSpool(std::shared_ptr<arrow::Schema> schema, std::int64_t limit_bytes)
    : schema_(std::move(schema)),
      spool_(std::make_shared<Spool>(limit_bytes)),
      writer_(
          unwrap(arrow::ipc::MakeStreamWriter(std::make_shared<SpoolStream>(spool_), schema_), ErrorKind::Invalid)) {
  if (schema_->num_fields() == 0) fail(ErrorKind::Invalid, "the rows that were sent have no columns");
}

void RowSpool::add(const arrow::RecordBatch& batch) {
  check(batch.ValidateFull(), ErrorKind::Invalid);
  check(writer_->WriteRecordBatch(batch), ErrorKind::Invalid);
}

sql::Input RowSpool::finish() {
  check(writer_->Close());
  return {
      schema_, [spool = spool_] {
        return unwrap(arrow::ipc::RecordBatchStreamReader::Open(unwrap(arrow::io::ReadableFile::Open(spool->path()))));
      }};
}

}  // namespace tarn::server
