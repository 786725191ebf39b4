#include "sql/views/edit.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "slice/record_key.h"
#include "sql/scan_function.h"
#include "sql/statements/table_write.h"
#include "sql/views/lower.h"
#include "sql/views/narrow.h"
#include "table/editor.h"

namespace tarn::sql::views {
namespace {

using RowNumbers = std::vector<std::uint32_t>;

// After the table's own columns.
enum Extra : std::uint8_t { kAddress, kKey, kHasValues };

void write(const arrow::RecordBatch& batch, table::Transaction& transaction, std::uint64_t sequence) {
  const int width = transaction.schema()->num_fields();
  const auto addresses = std::static_pointer_cast<arrow::Int64Array>(batch.column(width + kAddress));
  RowNumbers inserted;
  RowNumbers updated;
  RowNumbers deleted;
  const auto has_values = batch.column(width + kHasValues);
  for (std::uint32_t row = 0; row < batch.num_rows(); ++row)
    (addresses->IsNull(row) ? inserted : (has_values->IsValid(row) ? updated : deleted)).push_back(row);
  const auto values_of = [&](const RowNumbers& rows) {
    arrow::ArrayVector columns;
    for (int i = 0; i < width; ++i) columns.push_back(slice::take(batch.column(i), rows));
    return to_table_rows(*transaction.schema(), transaction.schema()->field_names(), columns);
  };
  if (!inserted.empty()) table::refuse_bad_rows(transaction.add({Operation::Upsert, values_of(inserted), sequence}));
  for (const RowNumbers* rows : {&updated, &deleted}) {
    if (rows->empty()) continue;
    table::Edits edits{.keys = slice::key_text(slice::take(batch.column(width + kKey), *rows))};
    for (const std::uint32_t row : *rows) edits.addresses.push_back(addresses->Value(row));
    if (rows == &updated) edits.rows = values_of(updated);
    transaction.edit(edits);
  }
}

// Terms that tell rows apart, also where their values compare as equal, as 0.0 and -0.0 do. `row` qualifies a column.
std::vector<std::string> exact_terms(const Rel& delta, std::string_view row = "") {
  std::vector<std::string> terms;
  for (std::size_t i = 0; i + 1 < delta->types.size(); ++i) {
    const duckdb::LogicalType& type = delta->types[i];
    terms.push_back(fmt::format("{}c{}", row, i));
    if (type.IsFloating()) {
      terms.push_back(fmt::format("signbit({})", terms.back()));
    } else if (!is_exact(type)) {
      terms.push_back(terms.back() + "::VARCHAR");
    }
  }
  return terms;
}

// The stored rows to delete, each with its address and key.
Rel find_gone(Workspace& workspace, const Rel& stored, const Rel& net) {
  const std::size_t width = net->types.size() - 1;
  const Rel went = workspace.hold(fmt::format(
      "SELECT *, row_number() OVER (), -sum(c{0}) OVER () FROM {1} WHERE c{0} < 0", width, workspace.name(net)));
  if (count_of(went) == 0) return select({stored}, {constant(duckdb::Value::BOOLEAN(false))}, columns_of(stored));
  std::vector<std::string> same;
  std::ranges::transform(exact_terms(net, "stored."), exact_terms(net, "went."), std::back_inserter(same),
                         [](const auto& a, const auto& b) { return fmt::format("{} IS NOT DISTINCT FROM {}", a, b); });
  const Rel gone =
      workspace.hold(fmt::format("SELECT stored.* FROM (FROM {}) AS stored JOIN (FROM {}) AS went ON {} "
                                 "QUALIFY row_number() OVER (PARTITION BY went.c{}) <= -went.c{}",
                                 workspace.name(rows_with_keys(workspace, stored, went, width)), workspace.name(went),
                                 tarn::join(same, " AND "), width + 1, width));
  duckdb::DataChunk first;
  went->rows->InitializeScanChunk(first);
  went->rows->FetchChunk(0, first);
  if (first.GetValue(width + 2, 0).GetValue<std::uint64_t>() != count_of(gone))
    throw Recompute("its stored rows were not those that its last refresh left");
  return gone;
}

}  // namespace

void apply_delta(Workspace& workspace, const ScanBinding& table, const Rel& delta, const Identity& identity,
                 table::Transaction& transaction) {
  const Rel stored =
      table_relation(workspace.context(), table, {kAddressColumn, timeline::kMetaColumns[timeline::kRecordKey]});
  const std::size_t width = delta->types.size() - 1;
  Exprs as_stored = columns_of(delta);
  for (std::size_t i = 0; i < width; ++i) as_stored[i] = cast(workspace.context(), as_stored[i], stored->types[i]);
  const Rel changes = select({delta}, {}, as_stored);
  std::string values;
  for (std::size_t i = 0; i < width; ++i) {
    // A group's key may have lost the sign of a zero, and so may a nested any_value().
    const duckdb::LogicalType& type = changes->types[i];
    values +=
        fmt::format(fmt::runtime(is_exact(type) ? "c{}," : (type.IsNested() ? "list(c{})[1]," : "any_value(c{}),")), i);
  }
  const Rel net =
      workspace.hold(fmt::format("SELECT {0} sum(c{1})::BIGINT FROM {2} GROUP BY {3} HAVING sum(c{1}) <> 0", values,
                                 width, workspace.name(changes), tarn::join(exact_terms(changes), ",")));
  if (count_of(net) == 0) return;

  std::string partition = "PARTITION BY NULL";
  std::string same;
  for (const std::size_t i : identity.value_or(std::vector<std::size_t>())) {
    partition += fmt::format(", c{}", i);
    same += fmt::format(" AND came.c{0} IS NOT DISTINCT FROM gone.c{0}", i);
  }
  const std::string number = identity ? fmt::format("row_number() OVER ({})", partition) : "row_number() OVER ()";
  const Reply rows = workspace.request().run(
      fmt::format("SELECT {0} gone.c{1}, gone.c{2}, came.number "
                  "FROM (SELECT *, {3} AS number FROM (SELECT *, unnest(range(c{1})) FROM {4} WHERE c{1} > 0)) AS came "
                  "FULL JOIN (SELECT *, {5}{3} AS number FROM {6}) AS gone ON came.number = gone.number {7}",
                  for_columns("came.c{},", 0, width), width, width + 1, number, workspace.name(net),
                  identity ? "" : "-", workspace.name(find_gone(workspace, stored, net)), same));
  std::uint64_t sequence = 0;
  while (const auto batch = rows->next_batch()) write(*batch, transaction, ++sequence);
}

}  // namespace tarn::sql::views
