#include "slice/log_writer.h"

#include <arrow/array.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/text.h"
#include "slice/columns.h"
#include "slice/key_reader.h"

namespace tarn::slice {
namespace {

// Few enough that the output stays in the processor's cache from one column to the next.
constexpr std::int64_t kRowsAtOnce = 1024;

format::BlockType data_block_type(const timeline::TableConfig& config) {
  return equals_ignoring_case(config.get(timeline::key::kLogFormat), "parquet") ? format::BlockType::Parquet
                                                                                : format::BlockType::Avro;
}

}  // namespace

LogColumns LogColumns::all(const timeline::Snapshot& snapshot) {
  const timeline::TableSchema& schema = *snapshot.schema;
  LogColumns all{std::vector<int>(schema.full->num_fields()),
                 {data_block_type(*snapshot.config), schema.file_json, schema.file_type}};
  std::iota(all.columns.begin(), all.columns.end(), 0);
  return all;
}

std::optional<LogColumns> LogColumns::partial(const timeline::Snapshot& snapshot, std::vector<int> columns) {
  // The other meta columns are the same as the earlier row's, and would be most of the block.
  columns.insert(columns.end(), {timeline::kCommitTime, timeline::kRecordKey});
  const KeyReader reader(snapshot);
  for (const FieldRef& field : reader.ordering()) columns.push_back(field.column);
  std::ranges::sort(columns);
  columns.erase(std::ranges::unique(columns).begin(), columns.end());
  const auto json = format::avro::with_only_fields(snapshot.schema->file_json, columns);
  if (!json) return std::nullopt;
  return LogColumns{std::move(columns),
                    {data_block_type(*snapshot.config), *json, format::avro::parse_schema(*json), true}};
}

LogWriter::LogWriter(const timeline::TableSchema& schema, const timeline::FileSlice& slice, std::string instant,
                     std::unique_ptr<storage::OutputFile> file)
    : schema_(&schema), slice_(&slice), instant_(std::move(instant)), file_(instant_, std::move(file)) {}

void LogWriter::add_rows(const LogColumns& stored, const arrow::ArrayVector& columns) {
  const std::int64_t step = std::min(kRowsAtOnce, columns[0]->length());
  // In a log row, the file name is the file id.
  const arrow::ArrayVector constants = {repeat_text(instant_, step), repeat_text(instant_ + "_0_0", step), nullptr,
                                        repeat_text(slice_->partition, step), repeat_text(slice_->file_id, step)};
  for (std::int64_t start = 0; start < columns[0]->length(); start += step) {
    const std::int64_t rows = std::min(step, columns[0]->length() - start);
    arrow::ArrayVector record;
    for (const int column : stored.columns) {
      const bool is_constant = column < timeline::kMetaColumnCount && column != timeline::kRecordKey;
      record.push_back(is_constant ? constants[column]->Slice(0, rows)
                                   : columns[std::max(0, column - timeline::kMetaColumnCount + 1)]->Slice(start, rows));
    }
    file_.add_rows(stored.layout, record);
  }
}

void LogWriter::add_deletes(const format::DeleteList& deletes) {
  for (const auto& content : format::encode_deletes(deletes, slice_->partition)) {
    file_.add_block(format::BlockType::Delete, schema_->file_json, content);
  }
}

}  // namespace tarn::slice
