// How a lookup keeps a row: as an Avro record that starts with its key, so that a key's bytes are a prefix of its
// rows'. Immutable.
#pragma once

#include <arrow/type_fwd.h>

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "format/avro_schema.h"
#include "slice/key_columns.h"
#include "tarn/lookup.h"
#include "timeline/snapshot.h"

namespace tarn::lookup {

// Values that lie in one buffer.
struct Packed {
  std::string_view operator[](std::size_t i) const {
    return {bytes.data() + starts[i] + 4, starts[i + 1] - starts[i] - 4};
  }
  std::size_t size() const { return starts.size() - 1; }

  std::string bytes;
  std::vector<std::size_t> starts = {0};
};

// Rows of the table. An identity is that of the record key within its partition, and may repeat.
struct PackedRows {
  Packed rows;
  std::vector<slice::KeyHash> identities;
};

slice::KeyHash identity_of(slice::KeyHash record_key, slice::KeyHash partition);

// The keys that can match a row.
struct Probes {
  arrow::ArrayVector columns;
  Packed keys;
  std::vector<std::uint32_t> places;  // Among those that were given.
};

// The rows must stay where they are until they are unpacked.
struct Matches {
  std::vector<std::string_view> rows;
  std::vector<std::uint32_t> probes;
};

class Layout {
 public:
  // Throws Invalid if the options do not fit the table.
  Layout(const timeline::Snapshot& snapshot, const LookupOptions& options);

  const std::shared_ptr<arrow::Schema>& key_schema() const { return key_schema_; }
  const std::string& fingerprint() const { return fingerprint_; }  // Of the table's schema.
  // Positions in the table's full schema, the key's first.
  const std::vector<int>& columns() const { return columns_; }
  std::vector<int> key_columns() const { return {columns_.begin(), columns_.begin() + std::ssize(key_type_.fields)}; }

  Packed pack_keys(const arrow::ArrayVector& key_columns) const;
  PackedRows pack(const arrow::ArrayVector& columns, std::span<const slice::KeyHash> record_keys,
                  const std::string& partition) const;
  std::string_view key_of(std::string_view row) const;
  std::shared_ptr<arrow::RecordBatch> unpack_keys(const std::vector<std::string_view>& keys) const;

  Probes to_probes(const arrow::RecordBatch& keys) const;
  // Applies the filter and the projection, and adds the key's index.
  std::shared_ptr<arrow::RecordBatch> unpack(const Matches& matches, const Probes& probes) const;

 private:
  std::string fingerprint_;
  std::vector<int> columns_;
  format::avro::Type key_type_;
  format::avro::Type row_type_;
  std::shared_ptr<arrow::Schema> key_schema_;
  std::shared_ptr<arrow::Schema> answer_schema_;
  std::vector<int> shown_;  // Places among `columns_`, as is the next.
  std::vector<int> filtered_;
  std::vector<Condition> filter_;
};

}  // namespace tarn::lookup
