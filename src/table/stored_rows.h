// Fetches the live rows of a slice that have some keys.
#pragma once

#include <span>
#include <vector>

#include "base/env.h"
#include "slice/slice_reader.h"

namespace tarn::table {

// Some rows with their keys.
struct KeyedRows {
  std::size_t size() const { return keys.size(); }

  arrow::ArrayVector columns;
  slice::KeyColumns keys;
  std::vector<std::uint32_t> positions;  // Of stored rows: see SliceReader::positions().
};

// Gathers pieces into one KeyedRows.
class KeyedRowsBuilder {
 public:
  explicit KeyedRowsBuilder(arrow::DataTypeVector types) : types_(std::move(types)), pieces_(types_.size()) {}

  // These rows of `columns` and `keys`.
  void add(const arrow::ArrayVector& columns, const slice::KeyColumns& keys, std::span<const std::uint32_t> rows);
  void add(const KeyedRows& rows);
  KeyedRows finish();

 private:
  arrow::DataTypeVector types_;
  std::vector<arrow::ArrayVector> pieces_;
  slice::KeyColumns keys_;
};

// The record key and then the table's own columns, as positions in its full schema.
std::vector<int> key_and_data_columns(const timeline::TableSchema& schema);
arrow::DataTypeVector types_of(const timeline::TableSchema& schema, const std::vector<int>& columns);

slice::KeyColumns read_keys(const timeline::Snapshot& snapshot, const slice::SliceReader& reader, int part);

// `wanted` is sorted and distinct. `find_in_base` may be empty.
KeyedRows fetch_rows(Env& env, const timeline::Snapshot& snapshot, const timeline::FileSlice& slice,
                     std::span<const slice::KeyHash> wanted, const std::vector<int>& columns,
                     const slice::FindInBase& find_in_base);
// The same from a slice that is open. Here `find_in_base` only chooses the parts of the base file that are searched.
// With `cpu`, several are searched at once.
KeyedRows fetch_rows(const timeline::Snapshot& snapshot, const slice::SliceReader& reader,
                     std::span<const slice::KeyHash> wanted, const std::vector<int>& columns,
                     const slice::FindInBase& find_in_base, Executor* cpu = nullptr);

}  // namespace tarn::table
