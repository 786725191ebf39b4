// A read of one snapshot of a table. Immutable, cheap to copy and safe to share between threads.
#pragma once

#include <cstddef>
#include <memory>
#include <string>

#include "tarn/options.h"

struct ArrowArrayStream;
struct ArrowSchema;

namespace tarn {

namespace table {
class Scan;
}

class Scan {
 public:
  // The caller owns and releases what these calls put in `out`.
  void schema(ArrowSchema* out) const;
  void read(ArrowArrayStream* out) const;

  // The same rows in independent pieces, one per file group left after pruning, to read in parallel.
  std::size_t task_count() const;
  void read_task(std::size_t task, ArrowArrayStream* out) const;
  // As bytes for Lake::restore_task(). The task's files are kept from the cleaner only while this scan lives.
  std::string save_task(std::size_t task) const;

 private:
  friend class Lake;
  friend class Table;
  Scan(std::shared_ptr<const table::Scan> scan, const ScanOptions& options);

  std::shared_ptr<const table::Scan> scan_;
  std::shared_ptr<const ScanOptions> options_;
};

}  // namespace tarn
