#include "table/copied_rows.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>
#include <arrow/util/byte_size.h>

#include <algorithm>
#include <numeric>

namespace tarn::table {
namespace {

std::vector<int> copied_columns(const timeline::Snapshot& snapshot) {
  std::vector<int> columns(snapshot.schema->full->num_fields());
  std::iota(columns.begin(), columns.end(), 0);
  columns.erase(columns.begin() + timeline::kPartitionPath, columns.begin() + timeline::kMetaColumnCount);
  return columns;
}

}  // namespace

CopiedRows::CopiedRows(const slice::SliceReader& reader, int part, const timeline::Snapshot& snapshot)
    : CopiedRows(reader.read(part, copied_columns(snapshot))->columns(), snapshot) {
  positions = reader.positions(part);
}

CopiedRows::CopiedRows(arrow::ArrayVector copied, const timeline::Snapshot& snapshot) : columns(std::move(copied)) {
  std::int64_t bytes = 0;
  for (const auto& column : columns) bytes += arrow::util::TotalBufferSize(*column);
  bytes_per_row = (bytes / std::max<std::int64_t>(1, columns[0]->length())) + 1;
  if (!snapshot.config->has_meta_fields && snapshot.config->key_fields.empty()) return;
  keys = slice::KeyReader(snapshot).read_base([&](const std::vector<int>& some) {
    arrow::ArrayVector arrays;
    for (const int column : some) arrays.push_back(columns[place_of(column)]);
    return arrays;
  });
}

std::size_t CopiedRows::place_of(int column) {
  return column < timeline::kPartitionPath ? column : column - (timeline::kMetaColumnCount - timeline::kPartitionPath);
}

void copy_parts(Env& env, const slice::SliceReader& reader, const timeline::Snapshot& snapshot,
                const std::function<void(CopiedRows)>& sink) {
  for (int first = 0; first < reader.part_count(); first += env.cpu.threads()) {
    std::vector<CopiedRows> parts(std::min(env.cpu.threads(), reader.part_count() - first));
    env.cpu.for_each(parts.size(),
                     [&](std::size_t i) { parts[i] = CopiedRows(reader, first + static_cast<int>(i), snapshot); });
    for (CopiedRows& part : parts) sink(std::move(part));
  }
}

}  // namespace tarn::table
