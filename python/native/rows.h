// The rows of a result or a scan. They stream, but can also be looked at and kept. Safe to share between threads.
#pragma once

#include <arrow/c/abi.h>
#include <arrow/type_fwd.h>

#include <atomic>
#include <cstdint>
#include <exception>
#include <memory>

#include "resource.h"

namespace tarn::python {

// Rows in memory.
struct Batches {
  void to_stream(ArrowArrayStream* out) const;

  std::shared_ptr<arrow::Schema> schema;
  arrow::RecordBatchVector batches;
  bool is_complete = false;  // They are all the rows that there are.
};

class Rows : public std::enable_shared_from_this<Rows> {
 public:
  // Takes the stream, which is read only while `source` is held.
  Rows(std::shared_ptr<Resource> source, ArrowArrayStream* stream);
  ~Rows();
  Rows(const Rows&) = delete;
  Rows& operator=(const Rows&) = delete;

  // For a stream that shares nothing with others.
  static std::shared_ptr<Rows> alone(ArrowArrayStream* stream);

  const std::shared_ptr<arrow::Schema>& schema() const { return schema_; }

  // The batches from the first on, until they have `rows` rows, or all if that is negative. They are kept.
  Batches collect(Call& call, std::int64_t rows);
  // The batch of this number, or null past the last. Unless it was kept, that forgets it and all before it.
  std::shared_ptr<arrow::RecordBatch> take(Call& call, std::size_t number);
  // Gives what take() does, to another library.
  void to_stream(ArrowArrayStream* out);

  // These two are for whoever holds the source, and is about to use it for something else or to close it.
  void keep_the_rest(Call& call);
  void abandon();

 private:
  std::shared_ptr<arrow::RecordBatch> pull(Call& call);
  void require_kept(std::size_t number) const;

  const std::shared_ptr<Resource> source_;
  ArrowArrayStream stream_;
  std::shared_ptr<arrow::Schema> schema_;
  std::size_t forgotten_ = 0;
  arrow::RecordBatchVector kept_;
  std::exception_ptr failure_;
  // From then on nothing above changes, so it is read without the source, which may be busy or closed.
  std::atomic<bool> is_finished_ = false;
};

}  // namespace tarn::python
