#include "api/stream.h"

#include <arrow/c/abi.h>
#include <arrow/c/bridge.h>
#include <arrow/record_batch.h>

#include <cerrno>

#include "base/error.h"

namespace tarn {
namespace {

struct Exported {
  static Exported& of(ArrowArrayStream* stream) { return *static_cast<Exported*>(stream->private_data); }

  int keep(arrow::Status status) {
    failure = std::move(status);
    return failure.ok() ? 0 : EIO;
  }

  std::shared_ptr<arrow::RecordBatchReader> reader;
  arrow::Status failure;
};

int get_schema(ArrowArrayStream* stream, ArrowSchema* out) {
  Exported& exported = Exported::of(stream);
  return exported.keep(arrow::ExportSchema(*exported.reader->schema(), out));
}

int get_next(ArrowArrayStream* stream, ArrowArray* out) {
  Exported& exported = Exported::of(stream);
  out->release = nullptr;
  const auto batch = exported.reader->Next();
  return exported.keep(batch.ok() && *batch ? arrow::ExportRecordBatch(**batch, out) : batch.status());
}

const char* get_last_error(ArrowArrayStream* stream) {
  const arrow::Status& failure = Exported::of(stream).failure;
  return failure.ok() ? nullptr : failure.message().c_str();
}

void release(ArrowArrayStream* stream) {
  delete &Exported::of(stream);
  stream->release = nullptr;
}

}  // namespace

void api::export_stream(std::shared_ptr<arrow::RecordBatchReader> reader, ArrowArrayStream* out) {
  *out = {get_schema, get_next, get_last_error, release, new Exported{std::move(reader)}};
}

bool read_next(ArrowArrayStream* stream, ArrowArray* out) {
  if (stream->get_next(stream, out) == 0) return out->release != nullptr;
  if (stream->get_next == get_next) throw_status(Exported::of(stream).failure, ErrorKind::Internal);
  const char* cause = stream->get_last_error(stream);
  fail(ErrorKind::Invalid, "the input stream failed: {}", cause != nullptr ? cause : "it gave no reason");
}

}  // namespace tarn
