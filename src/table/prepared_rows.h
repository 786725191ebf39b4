// Works out each incoming row's key, partition and delete mark, and finds the rows that a table cannot take.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "slice/key_reader.h"
#include "slice/record_key.h"
#include "table/change_batch.h"
#include "table/partitioner.h"

namespace tarn::table {

struct PreparedRows {
  slice::ColumnSource source() const;
  bool is_delete(std::int64_t row) const { return !deleted.empty() && deleted[row] != 0; }
  void reject(std::int64_t row, const std::string& column, const std::string& reason);
  std::vector<BadRow> bad_rows() const;

  std::int64_t rows = 0;
  arrow::ArrayVector data;
  slice::StringsPtr keys;
  arrow::ArrayVector ordering;
  std::vector<std::uint8_t> deleted;  // Empty if no row is.
  bool everywhere = false;
  Partitioned partitions;
  std::map<std::int64_t, BadRow> bad;
};

// Immutable.
class RowPreparer {
 public:
  RowPreparer(std::shared_ptr<const timeline::Snapshot> snapshot, bool prefixed_keys);

  // Rows that are never compared with others may have a null ordering value.
  PreparedRows prepare(const ChangeBatch& batch, bool compares) const;
  // Unconditional deletes of stored keys.
  PreparedRows removals(slice::StringsPtr keys, Partitioned partitions) const;

 private:
  void mark_deletes(const ChangeBatch& batch, PreparedRows& prepared) const;
  void reject_ambiguous_keys(PreparedRows& prepared) const;
  void find_bad_rows(bool compares, PreparedRows& prepared) const;

  const std::shared_ptr<const timeline::Snapshot> snapshot_;
  const bool prefixed_keys_;
  const slice::KeyReader reader_;
  const std::vector<slice::FieldRef> key_fields_;
  const std::vector<slice::FieldRef> partition_fields_;
};

}  // namespace tarn::table
