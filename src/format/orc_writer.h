// Writes one ORC file, in the types that Hudi gives its columns. For one thread at a time.
#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <map>
#include <memory>
#include <string>

#include "storage/storage.h"

namespace arrow::adapters::orc {
class ORCFileWriter;
}

namespace tarn::format {

inline constexpr const char* kOrcLimit =
    "an ORC table cannot hold a TIMESTAMP before 1970 with a fraction of a second; use TIMESTAMP_NTZ or Parquet";

// Arrow gives such a time negative nanoseconds, on which Java's reader fails. Nested values are not looked into.
bool orc_can_hold(const arrow::ArrayData& values, std::int64_t row);

class OrcWriter {
 public:
  OrcWriter(std::unique_ptr<storage::OutputFile> file, const arrow::Schema& schema,
            const std::map<std::string, std::string>& key_values, std::int64_t stripe_bytes);
  ~OrcWriter();
  OrcWriter(const OrcWriter&) = delete;
  OrcWriter& operator=(const OrcWriter&) = delete;

  void add(const arrow::ArrayVector& columns);
  void close();

  // Before close(), without the stripe that is still in memory.
  std::int64_t size_bytes() const;

 private:
  class Sink;

  std::shared_ptr<arrow::Schema> schema_;
  std::unique_ptr<Sink> sink_;
  std::unique_ptr<arrow::adapters::orc::ORCFileWriter> writer_;
};

}  // namespace tarn::format
