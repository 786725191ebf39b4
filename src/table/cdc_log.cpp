#include "table/cdc_log.h"

#include <arrow/array.h>

#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/text.h"
#include "slice/block_file.h"
#include "table/row_diff.h"
#include "timeline/file_name.h"

namespace tarn::table {
namespace {

using Json = nlohmann::ordered_json;

// Java resolves these by name against its own (HoodieCDCUtils).
std::string cdc_schema(CdcMode mode, const std::string& table_json) {
  const Json table = Json::parse(table_json);
  const std::string space = table.value("namespace", "");
  Json fields = Json::array();
  const auto add = [&](const char* name, const Json& type) {
    fields.push_back({{"name", name}, {"type", Json::array({"null", type})}, {"default", nullptr}});
  };
  add("op", "string");
  add(mode == CdcMode::BeforeAfter ? "ts_ms" : "record_key", "string");
  if (mode != CdcMode::KeyOnly) add("before", table);
  if (mode == CdcMode::BeforeAfter)
    add("after", (space.empty() ? "" : space + ".") + table.at("name").get<std::string>());
  Json record = {{"type", "record"}, {"name", mode == CdcMode::KeyOnly ? "Record" : "CDC"}, {"fields", fields}};
  if (mode != CdcMode::KeyOnly && !space.empty()) record["namespace"] = space;
  return record.dump();
}

}  // namespace

CdcMode cdc_mode(const timeline::TableConfig& config) {
  if (!config.flag(timeline::key::kCdc, false)) return CdcMode::Off;
  const std::string mode = lower(config.get(timeline::key::kCdcMode));
  if (mode == "op_key_only") return CdcMode::KeyOnly;
  return mode == "data_before" ? CdcMode::Before : CdcMode::BeforeAfter;
}

void write_cdc_log(Output& pending, const timeline::Snapshot& snapshot, const KeyedRows& before, const KeyedRows& after,
                   timeline::WriteStat& stat) {
  constexpr std::size_t kRowsAtOnce = 4096;
  const CdcMode mode = cdc_mode(*snapshot.config);
  slice::BlockLayout layout{format::BlockType::Cdc, cdc_schema(mode, snapshot.schema->json)};
  layout.record = format::avro::parse_schema(layout.schema_json);
  stat.cdc_log = (stat.is_log() ? stat.name : timeline::log_file_name(stat.file_id, pending.instant())) + ".cdc";
  slice::BlockFile file(pending.instant(), pending.create(stat.partition, stat.cdc_log, false));

  using Rows = std::span<const std::uint32_t>;
  const auto type = arrow::struct_(snapshot.schema->data->fields());
  const auto add = [&](const char* op, Rows old_rows, Rows new_rows) {
    const std::size_t total = std::max(old_rows.size(), new_rows.size());
    for (std::size_t start = 0; start < total; start += kRowsAtOnce) {
      const std::size_t size = std::min(kRowsAtOnce, total - start);
      const auto count = static_cast<std::int64_t>(size);
      const auto image = [&](const KeyedRows& all, Rows rows) -> slice::ArrayPtr {
        if (rows.empty()) return slice::nulls(type, count);
        return std::make_shared<arrow::StructArray>(type, count, data_of(all, rows.subspan(start, size)));
      };
      arrow::ArrayVector columns = {slice::repeat_text(op, count)};
      columns.push_back(mode == CdcMode::BeforeAfter
                            ? slice::repeat_text(pending.instant(), count)
                            : slice::take((old_rows.empty() ? after : before).columns[0],
                                          (old_rows.empty() ? new_rows : old_rows).subspan(start, size)));
      if (mode != CdcMode::KeyOnly) columns.push_back(image(before, old_rows));
      if (mode == CdcMode::BeforeAfter) columns.push_back(image(after, new_rows));
      file.add_rows(layout, columns);
    }
  };
  const RowDiff diff = diff_rows(before, after);
  add("d", diff.deleted, {});
  add("u", diff.updated_from, diff.updated_to);
  add("i", {}, diff.inserted);
  // Spark fails on a rewritten file without a CDC log, even if no row differs.
  if (diff.deleted.empty() && diff.updated_to.empty() && diff.inserted.empty()) {
    file.add_block(layout.type, layout.schema_json, format::avro_content_prefix(0));
  }
  file.close();
  stat.cdc_log_bytes = file.size_bytes();
}

}  // namespace tarn::table
