// Holds what a client uploads until all of it has come, so that a slow client keeps no worker or table waiting.
// The file, in $TMPDIR, has no name, so it goes when this does or the process dies. Past the limit, these throw.
#pragma once

#include <arrow/type_fwd.h>

#include <memory>
#include <string>
#include <string_view>

#include "sql/session.h"
#include "storage/storage.h"

namespace arrow::ipc {
class RecordBatchWriter;
}

namespace tarn::server {

class Spool {
 public:
  explicit Spool(std::int64_t limit_bytes);
  ~Spool();
  Spool(const Spool&) = delete;
  Spool& operator=(const Spool&) = delete;

  void append(std::string_view bytes);
  std::int64_t size_bytes() const { return size_bytes_; }
  // By which this process can open it.
  std::string path() const;
  // Leaves no file if it fails.
  void copy_to(storage::Storage& storage, const std::string& target) const;

 private:
  std::int64_t limit_bytes_;
  std::int64_t size_bytes_ = 0;
  int descriptor_;
};

class RowSpool {
 public:
  RowSpool(std::shared_ptr<arrow::Schema> schema, std::int64_t limit_bytes);

  // Throws Invalid for a batch that is not well formed.
  void add(const arrow::RecordBatch& batch);
  sql::Input finish();

 private:
  std::shared_ptr<arrow::Schema> schema_;
  std::shared_ptr<Spool> spool_;
  std::shared_ptr<arrow::ipc::RecordBatchWriter> writer_;
};

}  // namespace tarn::server
