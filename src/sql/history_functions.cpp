#include "sql/history_functions.h"

#include <arrow/record_batch.h>

#include "base/error.h"
#include "base/text.h"
#include "changes/change_feed.h"
#include "changes/timeline_rows.h"
#include "sql/errors.h"
#include "sql/lake_transaction.h"
#include "sql/scan_function.h"
#include "sql/stream_function.h"
#include "table/pins.h"

namespace tarn::sql {
namespace {

using duckdb::ClientContext;
using duckdb::TableFunctionBindInput;
using Bound = duckdb::unique_ptr<duckdb::FunctionData>;
using Types = duckdb::vector<duckdb::LogicalType>;
using Names = duckdb::vector<std::string>;

void check_count(const TableFunctionBindInput& input, std::size_t least, const char* usage) {
  if (input.inputs.size() < least || input.inputs.size() > least + 1)
    fail(ErrorKind::Invalid, "write {}({})", input.table_function.name, usage);
}

changes::ChangeRange range_at(ClientContext& context, const TableFunctionBindInput& input, table::Table& table,
                              std::size_t first) {
  const auto snapshot = LakeTransaction::of(context).pinned(table);
  const auto bound = [&](std::size_t i) -> std::string {
    if (i >= input.inputs.size()) return "";
    const duckdb::Value& value = input.inputs[i];
    const bool is_text = value.type().id() == duckdb::LogicalTypeId::VARCHAR || value.type().IsIntegral();
    return is_text ? value.ToString() : to_as_of(value, *snapshot->config);
  };
  changes::ChangeRange range(snapshot, bound(first), bound(first + 1));
  LakeTransaction::of(context).hold(table::pin_reader(*table.env(), *snapshot, range.since));
  return range;
}

StreamSource feed(ClientContext& context, const Readable& source, const changes::ChangeRange& range) {
  const auto latest = range.history->latest();
  return {.schema = changes::change_schema(*latest->schema),
          .open = [env = source.table->env(), range] { return changes::read_changes(env, range); },
          .change_rules = scan_rules(context, source, *latest).rows};
}

Bound bind_tarn_changes(ClientContext& context, TableFunctionBindInput& input, Types& types, Names& names) {
  return called_by_duckdb([&] {
    check_count(input, 2, "table, start [, end]");
    const Readable source = open_argument(context, input);
    return bind_stream(context, feed(context, source, range_at(context, input, *source.table, 1)), types, names);
  });
}

Bound bind_table_changes(ClientContext& context, TableFunctionBindInput& input, Types& types, Names& names) {
  return called_by_duckdb([&]() -> Bound {
    check_count(input, 3, "table, 'latest_state' or 'cdc', start [, end]");
    const Readable readable = open_argument(context, input);
    const auto& table = readable.table;
    const changes::ChangeRange range = range_at(context, input, *table, 2);
    const std::string mode = lower(input.inputs[1].ToString());
    if (mode == "cdc") {
      StreamSource source = feed(context, readable, range);
      source.columns = {"op", "ts_ms", "before", "after"};
      source.structs_as_json = true;
      return bind_stream(context, std::move(source), types, names);
    }
    if (mode != "latest_state")
      fail(ErrorKind::Invalid, "hudi_table_changes reads changes as 'latest_state' or 'cdc', not as '{}'", mode);
    changes::LatestState state = changes::latest_state(*table->env(), range);
    auto binding =
        duckdb::make_uniq<ScanBinding>(input.info->Cast<LakeInfo>().lake, Pinned{table->env(), state.snapshot});
    if (!state.filter.empty()) binding->only = std::make_shared<changes::LatestState>(std::move(state));
    return bind_scan(context, input, readable, std::move(binding), types, names);
  });
}

Bound bind_timeline(ClientContext& context, TableFunctionBindInput& input, Types& types, Names& names) {
  return called_by_duckdb([&] {
    check_count(input, 1, "table [, true for archived commits too]");
    const bool with_archived = input.inputs.size() > 1 && input.inputs[1].GetValue<bool>();
    const auto [table, object] = open_argument(context, input);
    // Its counts are of all rows.
    if (object) Guard::of(context).require_whole(Privilege::Select, *object);
    const auto rows = changes::timeline_rows(
        with_archived ? *table->snapshot_with_archive() : *LakeTransaction::of(context).pinned(*table), with_archived);
    return bind_stream(context, {rows->schema(), [rows] { return unwrap(arrow::RecordBatchReader::Make({rows})); }},
                       types, names);
  });
}

}  // namespace

std::vector<duckdb::TableFunction> history_functions(const std::shared_ptr<LakeContext>& lake) {
  std::vector<duckdb::TableFunction> functions = {stream_function("tarn_changes", bind_tarn_changes),
                                                  stream_function("hudi_table_changes", bind_table_changes),
                                                  stream_function("hudi_query_timeline", bind_timeline)};
  for (auto& function : functions) {
    function.varargs = duckdb::LogicalType::ANY;
    function.function_info = duckdb::make_shared_ptr<LakeInfo>(lake);
  }
  return functions;
}

}  // namespace tarn::sql
