#include "sql/remote/remote_scan.h"

#include <arrow/record_batch.h>
#include <arrow/type.h>

#include <algorithm>
#include <duckdb/common/serializer/serializer.hpp>
#include <duckdb/planner/operator/logical_get.hpp>
#include <duckdb/planner/operator/logical_limit.hpp>
#include <duckdb/storage/statistics/node_statistics.hpp>

#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"
#include "connectors/column_builder.h"
#include "sql/arrow_import.h"
#include "sql/errors.h"
#include "sql/remote/remote_filter.h"

namespace tarn::sql {
namespace {

using connectors::Database;
using connectors::Shape;
using duckdb::ClientContext;
using duckdb::LogicalOperatorType;
using Columns = duckdb::vector<duckdb::ColumnIndex>;

constexpr const char* kFunctionName = "remote_scan";

bool pushes_down(ClientContext& context) {
  duckdb::Value setting;
  return !context.TryGetCurrentSetting(kPushdownSetting, setting) || setting.GetValue<bool>();
}

Shape fetched_columns(ClientContext& context, const Shape& table, const Columns& wanted) {
  if (!pushes_down(context)) return table;
  Shape shape{table.table};
  for (const auto& column : wanted) {
    if (!column.IsVirtualColumn()) shape.columns.push_back(table.columns[column.GetPrimaryIndex()]);
  }
  return shape;
}

std::string remote_query(const Database& database, const RemoteBinding& binding, const Shape& fetched) {
  std::string sql = database.select(fetched);
  if (!binding.filters.empty()) sql += " WHERE " + join(binding.filters, " AND ");
  return binding.limit ? fmt::format("{} LIMIT {}", sql, *binding.limit) : sql;
}

class RemoteScan : public duckdb::GlobalTableFunctionState {
 public:
  RemoteScan(ClientContext& context, const RemoteBinding& binding, const Columns& wanted)
      : name_(binding.remote->stored().name + "." + binding.shape.table.text()),
        shape_(fetched_columns(context, binding.shape, wanted)),
        schema_(arrow::schema(fields_of(shape_))),
        types_(context, schema_->fields()),
        database_(binding.remote->connect()),
        watch_(SystemClock().repeat(100, [this, &context] {
          if (context.interrupted) database_->interrupt();
        })) {
    for (const auto& column : wanted)
      places_.push_back(
          column.IsVirtualColumn() ? -1 : schema_->GetFieldIndex(binding.shape.columns[column.GetPrimaryIndex()].name));
    if (!shape_.columns.empty()) chunk_.Initialize(context, types_.types());
    sql_ = remote_query(*database_, binding, shape_);
  }

  void read(ClientContext& context, duckdb::DataChunk& output) {
    try {
      if (!sql_.empty()) database_->start(std::exchange(sql_, ""));
      const auto batch = fetch();
      output.SetCardinality(batch->num_rows());
      if (batch->num_rows() == 0 || shape_.columns.empty()) return;
      chunk_.Reset();
      cursor_.emplace(context, types_, *batch).next(chunk_);
    } catch (const Error&) {
      if (context.interrupted) throw duckdb::InterruptException();
      throw;
    }
    for (std::size_t i = 0; i < places_.size(); ++i) {
      if (places_[i] >= 0) output.data[i].Reference(chunk_.data[places_[i]]);
    }
  }

 private:
  std::shared_ptr<arrow::RecordBatch> fetch() {
    constexpr std::size_t kMaxBytes = 16 << 20;
    std::deque<connectors::ColumnBuilder> builders;
    for (const auto& column : shape_.columns) builders.emplace_back(column.type);
    std::int64_t rows = 0;
    for (std::size_t bytes = 0; rows < STANDARD_VECTOR_SIZE && bytes < kMaxBytes && !has_ended_; ++rows) {
      has_ended_ = !database_->next(cells_);
      if (has_ended_) break;
      for (std::size_t i = 0; i < builders.size(); ++i) {
        builders[i].append(cells_.at(i), shape_.columns[i]);
        bytes += cells_[i].text.size();
      }
    }
    arrow::ArrayVector columns;
    for (std::size_t i = 0; i < builders.size(); ++i) {
      const sources::Converted column = builders[i].finish();
      if (!column.problems.empty())
        fail(ErrorKind::Invalid, "{}, column {}: {}", name_, shape_.columns[i].name, column.problems[0].reason);
      columns.push_back(column.array);
    }
    return arrow::RecordBatch::Make(schema_, rows, std::move(columns));
  }

  const std::string name_;
  const Shape shape_;
  const std::shared_ptr<arrow::Schema> schema_;
  const ArrowTypes types_;
  const std::unique_ptr<Database> database_;
  const std::shared_ptr<void> watch_;
  std::string sql_;  // Until it is sent.
  std::vector<int> places_;
  std::vector<connectors::Cell> cells_;
  bool has_ended_ = false;
  std::optional<BatchCursor> cursor_;
  duckdb::DataChunk chunk_;
};

void push_filters(ClientContext& context, duckdb::LogicalGet& scan, duckdb::FunctionData* data,
                  duckdb::vector<duckdb::unique_ptr<duckdb::Expression>>& filters) {
  if (!pushes_down(context) || filters.empty()) return;
  auto& binding = data->Cast<RemoteBinding>();
  called_by_duckdb([&] {
    binding.remote->with_connection([&](Database& database) {
      const auto is_done_there = [&](const auto& filter) {
        const auto remote = to_remote_filter(*filter, scan, binding.shape, database);
        if (remote && std::ranges::count(binding.filters, remote->sql) == 0) binding.filters.push_back(remote->sql);
        return remote && remote->is_exact;
      };
      filters.erase(std::remove_if(filters.begin(), filters.end(), is_done_there), filters.end());
    });
  });
}

void finish_scans(ClientContext& context, duckdb::LogicalOperator& step, std::optional<std::uint64_t> limit) {
  if (step.type == LogicalOperatorType::LOGICAL_GET && step.Cast<duckdb::LogicalGet>().function.name == kFunctionName) {
    auto& scan = step.Cast<duckdb::LogicalGet>();
    auto& binding = scan.bind_data->Cast<RemoteBinding>();
    // ODBC's sources spell a limit in too many ways.
    if (pushes_down(context) && binding.remote->dialect() != connectors::Dialect::Odbc) binding.limit = limit;
    binding.remote->with_connection([&](Database& database) {
      binding.shown = remote_query(database, binding, fetched_columns(context, binding.shape, scan.GetColumnIds()));
    });
  }
  if (step.type != LogicalOperatorType::LOGICAL_PROJECTION) limit.reset();
  if (step.type == LogicalOperatorType::LOGICAL_LIMIT) {
    using Kind = duckdb::LimitNodeType;
    const auto& bounds = step.Cast<duckdb::LogicalLimit>();
    const Kind offset = bounds.offset_val.Type();
    if (bounds.limit_val.Type() == Kind::CONSTANT_VALUE && (offset == Kind::UNSET || offset == Kind::CONSTANT_VALUE))
      limit = bounds.limit_val.GetConstantValue() + (offset == Kind::UNSET ? 0 : bounds.offset_val.GetConstantValue());
    if (limit > static_cast<std::uint64_t>(std::numeric_limits<std::int64_t>::max())) limit.reset();
  }
  for (const auto& child : step.children) finish_scans(context, *child, limit);
}

}  // namespace

arrow::FieldVector fields_of(const Shape& shape) {
  arrow::FieldVector fields;
  for (const auto& column : shape.columns) fields.push_back(arrow::field(column.name, column.type));
  return fields;
}

duckdb::virtual_column_map_t no_column() {
  return {{duckdb::COLUMN_IDENTIFIER_EMPTY, duckdb::TableColumn("", duckdb::LogicalType::BOOLEAN)}};
}

duckdb::TableFunction remote_scan_function() {
  duckdb::TableFunction function(
      kFunctionName, {}, [](ClientContext& context, duckdb::TableFunctionInput& input, duckdb::DataChunk& output) {
        called_by_duckdb([&] { input.global_state->Cast<RemoteScan>().read(context, output); });
      });
  function.init_global =
      [](ClientContext& context,
         duckdb::TableFunctionInitInput& input) -> duckdb::unique_ptr<duckdb::GlobalTableFunctionState> {
    return called_by_duckdb([&] {
      return duckdb::make_uniq<RemoteScan>(context, input.bind_data->Cast<RemoteBinding>(), input.column_indexes);
    });
  };
  function.projection_pushdown = true;
  function.pushdown_complex_filter = push_filters;
  function.to_string = [](duckdb::TableFunctionToStringInput& input) {
    const auto& binding = input.bind_data->Cast<RemoteBinding>();
    duckdb::InsertionOrderPreservingMap<std::string> lines;
    lines["Source"] = binding.remote->stored().name;
    lines["Query"] = binding.shown;
    return lines;
  };
  // Without an estimate it would pass for one row, and be the side of each join that is held in memory.
  function.cardinality = [](ClientContext&, const duckdb::FunctionData* data) {
    return duckdb::make_uniq<duckdb::NodeStatistics>(data->Cast<RemoteBinding>().filters.empty() ? 1'000'000 : 100'000);
  };
  // DuckDB takes two scans that serialize alike for one.
  function.serialize = [](duckdb::Serializer& out, const duckdb::optional_ptr<duckdb::FunctionData> data,
                          const duckdb::TableFunction&) {
    const auto& binding = data->Cast<RemoteBinding>();
    out.WriteProperty(100, "scan",
                      fmt::format("{} {} {}", binding.remote->stored().name, binding.shape.table.text(),
                                  join(binding.filters, " AND ")));
  };
  function.deserialize = [](duckdb::Deserializer&, duckdb::TableFunction&) -> duckdb::unique_ptr<duckdb::FunctionData> {
    throw duckdb::NotImplementedException("a scan of an attached database cannot be copied");
  };
  function.verify_serialization = false;
  function.get_virtual_columns = [](ClientContext&, duckdb::optional_ptr<duckdb::FunctionData>) { return no_column(); };
  function.get_bind_info = [](duckdb::optional_ptr<duckdb::FunctionData> data) {
    return duckdb::BindInfo(*data->Cast<RemoteBinding>().entry);
  };
  return function;
}

duckdb::OptimizerExtension remote_optimizer() {
  duckdb::OptimizerExtension extension;
  extension.optimize_function = [](duckdb::OptimizerExtensionInput& input,
                                   duckdb::unique_ptr<duckdb::LogicalOperator>& plan) {
    called_by_duckdb([&] { finish_scans(input.context, *plan, std::nullopt); });
  };
  return extension;
}

}  // namespace tarn::sql
