#include "sql/statements/insert.h"

#include <arrow/record_batch.h>
#include <arrow/type.h>

#include <algorithm>
#include <duckdb/parser/expression/constant_expression.hpp>
#include <duckdb/parser/expression/star_expression.hpp>
#include <duckdb/parser/query_node/select_node.hpp>
#include <duckdb/parser/statement/insert_statement.hpp>
#include <duckdb/parser/tableref/expressionlistref.hpp>
#include <duckdb/parser/tableref/subqueryref.hpp>

#include "base/error.h"
#include "base/progress_meter.h"
#include "base/text.h"
#include "slice/columns.h"
#include "sql/arrow_import.h"
#include "sql/lake_transaction.h"
#include "sql/store_cast.h"
#include "table/editor.h"

namespace tarn::sql {
namespace {

using duckdb::InsertStatement;

// With no names, all the columns that PARTITION gives no value.
arrow::FieldVector target_fields(const arrow::Schema& table, const std::vector<std::string>& names,
                                 const PartitionValues& constants) {
  arrow::FieldVector fields;
  if (names.empty()) {
    std::ranges::copy_if(table.fields(), std::back_inserter(fields),
                         [&](const auto& field) { return !constants.contains(field->name()); });
  }
  for (const std::string& name : names) {
    const int index = slice::find_source(name, table.fields(), {}).index;
    if (index < 0 && lower(name) != timeline::kIsDeletedColumn) {
      fail(ErrorKind::Invalid, "the table has no column {}; its columns are {}", name, join(table.field_names(), ", "));
    }
    const auto field = index < 0 ? arrow::field(timeline::kIsDeletedColumn, arrow::boolean()) : table.field(index);
    if (constants.contains(field->name()) || std::ranges::count(fields, field->name(), &arrow::Field::name) > 0) {
      fail(ErrorKind::Invalid, "the column {} is given twice", name);
    }
    fields.push_back(field);
  }
  return fields;
}

void check_width(const arrow::FieldVector& fields, std::size_t values) {
  if (values == fields.size()) return;
  fail(ErrorKind::Invalid, "{} values are given for {} columns ({})", values, fields.size(),
       join(arrow::Schema(fields).field_names(), ", "));
}

}  // namespace

duckdb::unique_ptr<duckdb::SelectStatement> insert_query(const Request& request, const duckdb::SQLStatement& statement,
                                                         const arrow::Schema& table, const PartitionValues& constants) {
  const auto copy = statement.Copy();
  auto& insert = copy->Cast<InsertStatement>();
  // Each value takes its column's type, where a query would first give a whole column of VALUES one.
  if (auto values = insert.GetValuesList();
      values && insert.column_order != duckdb::InsertColumnOrder::INSERT_BY_NAME) {
    const auto fields = target_fields(table, insert.columns, constants);
    check_width(fields, values->values[0].size());
    values->expected_types = ArrowTypes(request.context(), fields).types();
    for (const auto& field : fields) values->expected_names.push_back(field->name());
    for (auto& row : values->values) {
      for (std::size_t i = 0; i < row.size(); ++i) {
        if (row[i]->GetExpressionType() == duckdb::ExpressionType::VALUE_DEFAULT)
          row[i] = duckdb::make_uniq<duckdb::ConstantExpression>(duckdb::Value());
        if (values->expected_types[i].IsNested()) row[i] = store_cast(std::move(row[i]), values->expected_types[i]);
      }
    }
  }
  if (insert.cte_map.map.empty()) return to_query(std::move(insert.select_statement->node), insert);
  auto outer = duckdb::make_uniq<duckdb::SelectNode>();
  outer->select_list.push_back(duckdb::make_uniq<duckdb::StarExpression>());
  outer->from_table = duckdb::make_uniq<duckdb::SubqueryRef>(std::move(insert.select_statement));
  outer->cte_map = std::move(insert.cte_map);
  return to_query(std::move(outer), insert);
}

arrow::FieldVector inserted_fields(const duckdb::SQLStatement& statement, const arrow::Schema& table,
                                   const PartitionValues& constants, const Rows& rows) {
  const auto& insert = statement.Cast<InsertStatement>();
  std::vector<std::string> names = insert.columns;
  if (insert.column_order == duckdb::InsertColumnOrder::INSERT_BY_NAME) {
    for (const ResultColumn& column : rows.columns()) names.push_back(column.name);
  }
  arrow::FieldVector fields = target_fields(table, names, constants);
  check_width(fields, rows.columns().size());
  return fields;
}

Filled fill_by_insert(const Request& request, const Change& change, const WriteTarget& target) {
  const timeline::Snapshot& snapshot = *target.snapshot;
  const PartitionValues constants = partition_values(snapshot, change.clauses.partition, false);
  Operation operation = change.clauses.overwrites ? Operation::Overwrite : Operation::Upsert;
  table::TransactionOptions options{.turn = target.turn, .skips_empty = true};
  if (change.clauses.overwrites) {
    options.read = target.snapshot;
    if (!request.session.settings().overwrites_dynamically) {
      options.replaced_partitions = matching_partitions(snapshot, constants);
      if (constants.empty()) operation = Operation::OverwriteTable;
    }
  }
  Filled filled{std::make_unique<table::Transaction>(target.table, std::move(options))};

  const Reply rows = request.run(insert_query(request, *change.statement, *snapshot.schema->data, constants));
  const arrow::FieldVector fields = inserted_fields(*change.statement, *filled.transaction->schema(), constants, *rows);
  filled.columns = arrow::Schema(fields).field_names();
  add_rows(request, *rows, fields, constants, operation, *filled.transaction);
  if (LakeTransaction::of(request.context()).has_read(*target.table)) filled.transaction->rely_on(target.snapshot);
  return filled;
}

void add_rows(const Request& request, Rows& rows, const arrow::FieldVector& fields, const PartitionValues& constants,
              Operation operation, table::Transaction& transaction) {
  std::vector<std::string> names = arrow::Schema(fields).field_names();
  for (const auto& [name, value] : constants) names.push_back(name);
  rows.cast_to(fields);
  ProgressMeter meter(request.progress, "reading", 0);
  std::uint64_t sequence = 0;
  transaction.add({operation, unwrap(arrow::RecordBatch::MakeEmpty(transaction.schema()))});
  while (const auto batch = rows.next_batch()) {
    arrow::ArrayVector columns = batch->columns();
    for (const auto& [name, value] : constants)
      columns.push_back(slice::take(value, std::vector<std::uint32_t>(batch->num_rows())));
    table::refuse_bad_rows(
        transaction.add({operation, to_table_rows(*transaction.schema(), names, columns), ++sequence}));
    meter.advance(batch->num_rows(), 0);
  }
}

}  // namespace tarn::sql
