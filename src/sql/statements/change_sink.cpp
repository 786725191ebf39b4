#include "sql/statements/change_sink.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>

#include <algorithm>

#include "base/error.h"
#include "base/progress_meter.h"
#include "slice/key_reader.h"
#include "slice/record_key.h"
#include "table/editor.h"

namespace tarn::sql {
namespace {

using RowNumbers = std::vector<std::uint32_t>;

enum QueryColumn : std::uint8_t { kAddress, kKey, kChange, kStoredOrdering };

table::Edits stored_rows(const arrow::RecordBatch& batch, const RowNumbers& rows) {
  table::Edits stored{.keys = slice::key_text(slice::take(batch.column(kKey), rows))};
  const auto addresses = std::static_pointer_cast<arrow::Int64Array>(batch.column(kAddress));
  for (const std::uint32_t row : rows) stored.addresses.push_back(addresses->Value(row));
  return stored;
}

class Sink {
 public:
  Sink(const ChangeQuery& plan, const timeline::Snapshot& snapshot, Filled& filled)
      : plan_(plan), ordering_(slice::KeyReader(snapshot).ordering()), filled_(filled) {
    for (const int column : plan.columns) names_.push_back(snapshot.schema->data->field(column)->name());
  }

  void add(const arrow::RecordBatch& batch) {
    const auto change = std::static_pointer_cast<arrow::StructArray>(batch.column(kChange));
    const auto numbers = std::static_pointer_cast<arrow::Int32Array>(change->field(0));
    std::vector<RowNumbers> by_action(plan_.actions.size());
    RowNumbers left_alone;
    for (std::uint32_t row = 0; row < batch.num_rows(); ++row) {
      const int number = change->IsValid(row) ? numbers->Value(row) : ChangeQuery::kNothing;
      if (number >= 0) by_action[number].push_back(row);
      if (number == ChangeQuery::kOutdone) ++filled_.superseded;
      if (number == ChangeQuery::kNothing && batch.column(kAddress)->IsValid(row)) left_alone.push_back(row);
    }
    for (std::size_t i = 0; i < by_action.size(); ++i) {
      drop_late(plan_.actions[i], batch, *change, by_action[i], left_alone);
      if (!by_action[i].empty()) act(plan_.actions[i], batch, *change, by_action[i]);
    }
    if (!left_alone.empty()) filled_.transaction->probe(stored_rows(batch, left_alone));
  }

 private:
  void drop_late(const Action& action, const arrow::RecordBatch& batch, const arrow::StructArray& change,
                 RowNumbers& rows, RowNumbers& late) {
    const auto is_assigned = [&](const slice::FieldRef& field) {
      return std::ranges::count(action.assigned, field.column - timeline::kMetaColumnCount) > 0;
    };
    if (rows.empty() || action.kind == Action::Kind::Insert || std::ranges::none_of(ordering_, is_assigned)) return;
    arrow::ArrayVector stored;
    arrow::ArrayVector incoming;
    for (int i = 0; i < std::ssize(ordering_); ++i) {
      const auto place =
          std::ranges::find(plan_.columns, ordering_[i].column - timeline::kMetaColumnCount) - plan_.columns.begin();
      stored.push_back(ordering_[i].within(batch.column(kStoredOrdering + i)));
      incoming.push_back(ordering_[i].within(change.field(static_cast<int>(place) + 1)));
    }
    const slice::StringsPtr keys = slice::key_text(batch.column(kKey));
    const slice::KeyColumns before(*keys, stored);
    const slice::KeyColumns after(*keys, incoming);
    filled_.superseded += static_cast<std::int64_t>(std::erase_if(rows, [&](std::uint32_t row) {
      const bool is_late = incoming[0]->IsValid(row) && !slice::later_wins(before.version(row), after.version(row));
      if (is_late) late.push_back(row);
      return is_late;
    }));
  }

  void act(const Action& action, const arrow::RecordBatch& batch, const arrow::StructArray& change,
           const RowNumbers& rows) {
    table::Transaction& transaction = *filled_.transaction;
    const auto pick = [&](const slice::ArrayPtr& column) {
      return std::ssize(rows) == batch.num_rows() ? column : slice::take(column, rows);
    };
    table::Edits edits = action.kind == Action::Kind::Insert ? table::Edits() : stored_rows(batch, rows);
    if (action.kind != Action::Kind::Delete) {
      arrow::ArrayVector values;
      for (int field = 1; field < change.num_fields(); ++field) values.push_back(pick(change.field(field)));
      edits.rows = to_table_rows(*transaction.schema(), names_, values);
    }
    if (action.kind == Action::Kind::Insert)
      return table::refuse_bad_rows(transaction.add({Operation::Upsert, edits.rows, ++sequence_}));
    for (const int column : action.assigned) edits.assigned.push_back(column + timeline::kMetaColumnCount);

    transaction.edit(edits);
  }

  const ChangeQuery& plan_;
  const std::vector<slice::FieldRef> ordering_;
  Filled& filled_;
  std::vector<std::string> names_;
  std::uint64_t sequence_ = 0;
};

}  // namespace

Filled fill_by_changes(const Request& request, ChangeQuery plan, const WriteTarget& target) {
  const table::TransactionOptions options{
      .read = target.snapshot, .turn = target.turn, .refuses_repeats = plan.refuses_repeats, .skips_empty = true};
  Filled filled{std::make_unique<table::Transaction>(target.table, options)};
  for (const int column : plan.columns) filled.columns.push_back(target.snapshot->schema->data->field(column)->name());
  Sink sink(plan, *target.snapshot, filled);
  ProgressMeter meter(request.progress, "reading", 0);
  const Reply rows = request.run(std::move(plan.query));
  while (const auto batch = rows->next_batch()) {
    sink.add(*batch);
    meter.advance(batch->num_rows(), 0);
  }
  return filled;
}

}  // namespace tarn::sql
