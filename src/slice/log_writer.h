// Writes one log file of data blocks and delete blocks. For one thread at a time.
#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "format/delete_block.h"
#include "slice/block_file.h"
#include "storage/storage.h"
#include "timeline/snapshot.h"

namespace tarn::slice {

// The columns of a data block, as positions in the table's full schema.
struct LogColumns {
  static LogColumns all(const timeline::Snapshot& snapshot);

  // These of the table's own columns, and what a merge needs. Nothing if the table's schema cannot be cut so.
  static std::optional<LogColumns> partial(const timeline::Snapshot& snapshot, std::vector<int> columns);

  std::vector<int> columns;
  BlockLayout layout;
};

// The slice, and all columns given, must outlive this.
class LogWriter {
 public:
  LogWriter(const timeline::TableSchema& schema, const timeline::FileSlice& slice, std::string instant,
            std::unique_ptr<storage::OutputFile> file);

  // The arrays are the record key and then all the table's own columns, of which `stored` picks.
  void add_rows(const LogColumns& stored, const arrow::ArrayVector& columns);
  void add_deletes(const format::DeleteList& deletes);
  void close() { file_.close(); }

  std::int64_t size_bytes() const { return file_.size_bytes(); }
  std::string checksum() const { return file_.checksum(); }

 private:
  const timeline::TableSchema* schema_;
  const timeline::FileSlice* slice_;
  std::string instant_;
  BlockFile file_;
};

}  // namespace tarn::slice
