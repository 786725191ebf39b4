#include "services/row_checksum.h"

#include <arrow/array.h>

#include "base/error.h"
#include "format/avro_rows.h"
#include "services/rewriter.h"

namespace tarn::services {

std::string row_checksum(const Job& job, const timeline::Snapshot& snapshot) {
  constexpr std::int64_t kRowsAtOnce = 1024;
  ProgressMeter meter(job.progress, "reading", 0);
  std::int64_t count = 0;
  std::uint64_t sum = 0;
  std::string bytes;
  const auto stored = format::avro::to_arrow(*snapshot.schema->file_type);
  for (const auto& [path, partition] : snapshot.partitions) {
    const auto add = [&](const table::CopiedRows& rows) {
      for (std::int64_t start = 0; start < rows.columns[0]->length(); start += kRowsAtOnce) {
        arrow::ArrayVector columns;
        for (const auto& column : rows.columns) columns.push_back(column->Slice(start, kRowsAtOnce));
        const std::int64_t size = columns[0]->length();
        columns.insert(columns.begin() + timeline::kPartitionPath, 2, slice::repeat_text(path, size));
        // The path stands for partition columns that are dropped from files, or have another type there.
        columns.resize(stored->num_fields());
        for (int i = 0; i < stored->num_fields(); ++i) {
          if (columns[i]->type_id() != stored->field(i)->type()->id()) columns[i] = columns[timeline::kPartitionPath];
        }
        bytes.clear();
        format::avro::encode_rows(*snapshot.schema->file_type, columns, bytes);
        for (format::ByteReader in(bytes); in.remaining() > 0; ++count)
          sum += slice::hash_key(in.take(in.big32())).high;
        meter.advance(size, 0);
      }
    };
    for (const timeline::FileSlice& slice : partition.slices) read_slice(job.env(), snapshot, slice, add);
  }
  return fmt::format("{}/{:016x}", count, sum);
}

}  // namespace tarn::services
