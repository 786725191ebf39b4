#include "sql/scan_function.h"

#include <arrow/type.h>

#include <algorithm>
#include <duckdb/common/serializer/serializer.hpp>
#include <duckdb/optimizer/filter_combiner.hpp>
#include <duckdb/planner/operator/logical_get.hpp>
#include <duckdb/storage/statistics/node_statistics.hpp>

#include "base/error.h"
#include "base/text.h"
#include "sql/arrow_import.h"
#include "sql/catalog.h"
#include "sql/errors.h"
#include "sql/filters.h"
#include "sql/lake_transaction.h"
#include "sql/scan_execution.h"
#include "table/scan.h"
#include "timeline/instant_time.h"

namespace tarn::sql {
namespace {

using duckdb::ClientContext;
using duckdb::FunctionData;

// Clear of the identifiers that DuckDB's own virtual columns take.
constexpr duckdb::column_t kFirstMetaColumn = (duckdb::column_t{1} << 63) + 100;
constexpr duckdb::column_t kAddress = kFirstMetaColumn + timeline::kMetaColumnCount;

void note_filters(ClientContext& context, duckdb::LogicalGet& get, FunctionData* data,
                  duckdb::vector<duckdb::unique_ptr<duckdb::Expression>>& expressions) {
  auto& binding = data->Cast<ScanBinding>();
  duckdb::FilterCombiner combiner(context);
  for (const auto& expression : expressions) combiner.AddFilter(expression->Copy());
  duckdb::vector<duckdb::FilterPushdownResult> results;
  for (const auto& [column, filter] : combiner.GenerateTableScanFilters(get.GetColumnIds(), results).filters) {
    const int position = full_schema_position(column);
    if (position >= 0)
      add_conditions(*filter, binding.snapshot->schema->full->field(position)->name(), binding.planned_filter);
  }
}

duckdb::InsertionOrderPreservingMap<std::string> describe(duckdb::TableFunctionToStringInput& input) {
  const auto& binding = input.bind_data->Cast<ScanBinding>();
  const auto count_files = [](const timeline::FileSlice& slice) { return slice.logs.size() + (slice.base ? 1 : 0); };
  std::size_t all = 0;
  std::size_t read = 0;
  for (const auto& [path, partition] : binding.snapshot->partitions) {
    for (const auto& slice : partition.slices) all += count_files(slice);
  }
  called_by_duckdb([&] {
    const table::Scan scan(binding.env, binding.snapshot, {.filter = binding.planned_filter, .mode = binding.mode});
    for (const auto& task : scan.tasks()) read += count_files(task.slice);
  });
  duckdb::InsertionOrderPreservingMap<std::string> lines;
  lines[binding.view.empty() ? "Table" : "View"] =
      binding.view.empty() ? std::string(storage::file_name(binding.snapshot->path)) : binding.view;
  lines["Files read"] = fmt::format("{} of {}", read, all);
  lines["Files pruned"] = std::to_string(all - read);
  return lines;
}

duckdb::unique_ptr<duckdb::NodeStatistics> estimate_rows(ClientContext& /*context*/, const FunctionData* data) {
  return duckdb::make_uniq<duckdb::NodeStatistics>(data->Cast<ScanBinding>().estimate_rows());
}

// DuckDB finds common subplans by their serialized form. Without this it would read one table in place of another.
void serialize(duckdb::Serializer& out, duckdb::optional_ptr<FunctionData> data,
               const duckdb::TableFunction& /*function*/) {
  const auto& binding = data->Cast<ScanBinding>();
  out.WriteProperty(100, "scan",
                    fmt::format("{} {} {}", static_cast<int>(binding.mode), fmt::ptr(binding.snapshot.get()),
                                fmt::ptr(binding.hints.empty() ? nullptr : &binding)));
}

duckdb::unique_ptr<FunctionData> deserialize(duckdb::Deserializer& /*in*/, duckdb::TableFunction& /*function*/) {
  throw duckdb::NotImplementedException("a lake scan cannot be copied by way of its serialized form");
}

ReadMode to_mode(const std::string& name) {
  if (equals_ignoring_case(name, "snapshot")) return ReadMode::Snapshot;
  if (equals_ignoring_case(name, "read_optimized")) return ReadMode::ReadOptimized;
  fail(ErrorKind::Invalid, "hudi_query reads a table as 'snapshot' or 'read_optimized', not as '{}'", name);
}

duckdb::unique_ptr<FunctionData> bind_hudi_query(ClientContext& context, duckdb::TableFunctionBindInput& input,
                                                 duckdb::vector<duckdb::LogicalType>& types,
                                                 duckdb::vector<std::string>& names) {
  return called_by_duckdb([&] {
    const Readable source = open_argument(context, input);
    const auto& table = source.table;
    const auto as_of = input.named_parameters.find("as_of");
    Pinned pinned = LakeTransaction::of(context).current(*table);
    if (as_of != input.named_parameters.end())
      pinned = {table->env(), table->pinned_snapshot(to_as_of(as_of->second, *pinned.snapshot->config))};
    auto binding = duckdb::make_uniq<ScanBinding>(input.info->Cast<LakeInfo>().lake, pinned);
    if (source.object && as_of == input.named_parameters.end()) binding->name = source.object->text();
    if (input.inputs.size() > 1) binding->mode = to_mode(duckdb::StringValue::Get(input.inputs[1]));
    return bind_scan(context, input, source, std::move(binding), types, names);
  });
}

// Rules name today's columns, so they would be misapplied at an instant when one of those names was another column's.
void refuse_reused_names(const Readable& source, const std::string& table, const timeline::Snapshot& then) {
  const auto now = source.table->snapshot()->schema;
  if (now->current_ids() == nullptr) return;
  const timeline::ColumnId* ids = then.schema->current_ids();
  if (ids == nullptr) ids = now->ids_at(then.commits.empty() ? "" : then.commits.rbegin()->first);
  for (const timeline::ColumnId& column : ids->children) {
    const bool is_reused = std::ranges::any_of(now->ids.children, [&](const timeline::ColumnId& today) {
      return today.id != column.id && equals_ignoring_case(today.name, column.name);
    });
    if (is_reused)
      fail(ErrorKind::Denied, "permission denied: the rules on {} do not fit the columns that it has at this instant",
           table);
  }
}

}  // namespace

ScanRules scan_rules(ClientContext& context, const Readable& source, const timeline::Snapshot& snapshot) {
  const auto& object = source.object;
  const Guard& guard = Guard::of(context);
  const catalog::Restriction restriction = object ? guard.restriction(*object) : catalog::Restriction();
  if (!object || restriction.is_none()) return {};
  refuse_reused_names(source, object->text(), snapshot);
  const arrow::Schema& schema = *snapshot.schema->data;
  ScanRules rules{RowRules::bind(context, object->text(), restriction, columns_of(context, schema.fields()))};
  // The others count or place hidden rows.
  rules.shown_virtual = {kFirstMetaColumn + timeline::kCommitTime};
  const auto show = [&](duckdb::column_t column, const std::vector<std::string>& made_of) {
    const auto is_plain = [&](const std::string& field) { return restriction.shows_plainly(split(field, '.')[0]); };
    if (std::ranges::all_of(made_of, is_plain)) rules.shown_virtual.insert(column);
  };
  show(kFirstMetaColumn + timeline::kRecordKey, snapshot.config->key_fields);
  show(kFirstMetaColumn + timeline::kPartitionPath, snapshot.config->partition_fields);
  if (!restriction.alters_columns() && guard.may_edit(*object)) rules.shown_virtual.insert(kAddress);
  return rules;
}

duckdb::unique_ptr<FunctionData> bind_scan(ClientContext& context, duckdb::TableFunctionBindInput& input,
                                           const Readable& source, duckdb::unique_ptr<ScanBinding> binding,
                                           duckdb::vector<duckdb::LogicalType>& types,
                                           duckdb::vector<std::string>& names) {
  const ScanRules rules = scan_rules(context, source, *binding->snapshot);
  const Columns columns =
      rules.rows ? rules.rows->shown : columns_of(context, binding->snapshot->schema->data->fields());
  types = columns.types;
  names = columns.names;
  duckdb::unique_ptr<FunctionData> data = std::move(binding);
  input.table_function = guard_scan(scan_function(), data, rules);
  return data;
}

Readable open_argument(ClientContext& context, const duckdb::TableFunctionBindInput& input) {
  for (const auto& argument : input.inputs) {
    if (argument.IsNull()) fail(ErrorKind::Invalid, "{}'s arguments cannot be NULL", input.table_function.name);
  }
  table::Directory& directory = input.info->Cast<LakeInfo>().lake->directory();
  const table::TableName name = directory.resolve(duckdb::StringValue::Get(input.inputs[0]), current_database(context));
  const Guard& guard = Guard::of(context);
  const auto object = guard.identify(name, Privilege::Select);
  if (object) guard.require_reading(*object);
  return {directory.open(name), object};
}

bool is_address(duckdb::column_t column) { return column == kAddress; }

bool ScanBinding::Equals(const FunctionData& other) const {
  const auto& scan = other.Cast<ScanBinding>();
  return snapshot == scan.snapshot && mode == scan.mode && hints.empty() && scan.hints.empty();
}

std::int64_t ScanBinding::estimate_rows() const {
  constexpr std::int64_t kRowsOfUnknownFile = 500'000;
  std::int64_t rows = 0;
  for (const auto& [path, partition] : snapshot->partitions) {
    for (const auto& slice : partition.slices) {
      const timeline::DataFile& first = slice.base ? *slice.base : slice.logs[0];
      rows += first.size_bytes < 0 ? kRowsOfUnknownFile : first.rows;
    }
  }
  return rows;
}

duckdb::virtual_column_map_t meta_columns() {
  duckdb::virtual_column_map_t columns;
  for (int i = 0; i < timeline::kMetaColumnCount; ++i) {
    columns.emplace(kFirstMetaColumn + i,
                    duckdb::TableColumn(timeline::kMetaColumns.at(i), duckdb::LogicalType::VARCHAR));
  }
  columns.emplace(kAddress, duckdb::TableColumn(kAddressColumn, duckdb::LogicalType::BIGINT));
  columns.emplace(duckdb::COLUMN_IDENTIFIER_EMPTY, duckdb::TableColumn("", duckdb::LogicalType::BOOLEAN));
  return columns;
}

int full_schema_position(duckdb::column_t column) {
  if (!duckdb::IsVirtualColumn(column)) return static_cast<int>(column) + timeline::kMetaColumnCount;
  return column - kFirstMetaColumn < timeline::kMetaColumnCount ? static_cast<int>(column - kFirstMetaColumn) : -1;
}

duckdb::TableFunction scan_function() {
  duckdb::TableFunction function("hudi_query", {duckdb::LogicalType::VARCHAR}, read_chunk, bind_hudi_query, start_scan,
                                 start_scan_thread);
  function.projection_pushdown = function.filter_pushdown = function.filter_prune = true;
  function.order_preservation_type = duckdb::OrderPreservationType::NO_ORDER;
  function.pushdown_complex_filter = note_filters;
  function.to_string = describe;
  function.cardinality = estimate_rows;
  function.table_scan_progress = scan_progress;
  function.serialize = serialize;
  function.deserialize = deserialize;
  function.verify_serialization = false;
  function.get_virtual_columns = [](ClientContext&, duckdb::optional_ptr<FunctionData>) { return meta_columns(); };
  function.get_bind_info = [](duckdb::optional_ptr<FunctionData> data) {
    auto entry = data->Cast<ScanBinding>().entry;
    return entry ? duckdb::BindInfo(*entry) : duckdb::BindInfo(duckdb::ScanType::EXTERNAL);
  };
  return function;
}

duckdb::TableFunctionSet hudi_query_function(std::shared_ptr<LakeContext> lake) {
  duckdb::TableFunction function = scan_function();
  function.function_info = duckdb::make_shared_ptr<LakeInfo>(std::move(lake));
  function.named_parameters["as_of"] = duckdb::LogicalType::ANY;
  duckdb::TableFunctionSet overloads(function.name);
  overloads.AddFunction(function);
  function.arguments.emplace_back(duckdb::LogicalType::VARCHAR);
  overloads.AddFunction(function);
  return overloads;
}

std::string to_as_of(const duckdb::Value& value, const timeline::TableConfig& config) {
  const auto id = value.type().id();
  if (value.IsNull() || (id != duckdb::LogicalTypeId::TIMESTAMP && id != duckdb::LogicalTypeId::TIMESTAMP_TZ)) {
    return timeline::to_instant(value.ToString());
  }
  const std::int64_t time_ms = value.GetValueUnsafe<std::int64_t>() / 1000;
  if (id == duckdb::LogicalTypeId::TIMESTAMP) return timeline::format_instant(time_ms);
  if (config.timeline_zone().empty()) {
    fail(ErrorKind::Invalid, "the table's timeline is in its writers' local time, so give the time without a zone");
  }
  return timeline::format_instant(timeline::to_wall_ms(time_ms, config.timeline_zone()));
}

}  // namespace tarn::sql
