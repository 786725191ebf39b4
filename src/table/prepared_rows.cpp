#include "table/prepared_rows.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>
#include <arrow/type_traits.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "format/orc_writer.h"

namespace tarn::table {
namespace {

using slice::ArrayPtr;

// Whether `is_bad` holds of the row's value, or of any within it.
template <class IsBad>
bool any_within(const arrow::Field& field, const arrow::Array& values, std::int64_t row, const IsBad& is_bad) {
  if (is_bad(field, values, row)) return true;
  if (values.IsNull(row)) return false;
  if (values.type_id() == arrow::Type::STRUCT) {
    for (int i = 0; i < values.num_fields(); ++i) {
      if (any_within(*field.type()->field(i), *static_cast<const arrow::StructArray&>(values).field(i), row, is_bad))
        return true;
    }
  } else if (arrow::is_nested(values.type_id())) {
    const auto& lists = static_cast<const arrow::ListArray&>(values);
    for (std::int64_t item = lists.value_offset(row); item < lists.value_offset(row + 1); ++item) {
      if (any_within(*field.type()->field(0), *lists.values(), item, is_bad)) return true;
    }
  }
  return false;
}

bool breaks_not_null(const arrow::Field& field, const arrow::Array& values, std::int64_t row) {
  return !field.nullable() && values.IsNull(row);
}

bool breaks_orc(const arrow::Field& /*field*/, const arrow::Array& values, std::int64_t row) {
  return !format::orc_can_hold(*values.data(), row);
}

bool may_break_not_null(const arrow::Field& field, const arrow::ArrayData& values) {
  if (!field.nullable() && values.GetNullCount() > 0) return true;
  for (int i = 0; i < field.type()->num_fields(); ++i) {
    if (may_break_not_null(*field.type()->field(i), *values.child_data[i])) return true;
  }
  return false;
}

}  // namespace

slice::ColumnSource PreparedRows::source() const {
  return [this](const std::vector<int>& columns) {
    arrow::ArrayVector arrays;
    for (const int column : columns) arrays.push_back(data[column - timeline::kMetaColumnCount]);
    return arrays;
  };
}

void PreparedRows::reject(std::int64_t row, const std::string& column, const std::string& reason) {
  bad.try_emplace(row, BadRow{row, column, keys->IsNull(row) ? "" : keys->GetString(row), reason});
}

std::vector<BadRow> PreparedRows::bad_rows() const {
  std::vector<BadRow> list;
  list.reserve(bad.size());
  for (const auto& [row, why] : bad) list.push_back(why);
  return list;
}

RowPreparer::RowPreparer(std::shared_ptr<const timeline::Snapshot> snapshot, bool prefixed_keys)
    : snapshot_(std::move(snapshot)),
      prefixed_keys_(prefixed_keys),
      reader_(*snapshot_),
      key_fields_(slice::find_fields(*snapshot_->schema->full, snapshot_->config->key_fields, "key")),
      partition_fields_(
          slice::find_fields(*snapshot_->schema->full, snapshot_->config->partition_fields, "partition")) {}

PreparedRows RowPreparer::removals(slice::StringsPtr keys, Partitioned partitions) const {
  PreparedRows prepared{.rows = keys->length(), .keys = std::move(keys), .partitions = std::move(partitions)};
  for (const auto& field : snapshot_->schema->data->fields())
    prepared.data.push_back(slice::nulls(field->type(), prepared.rows));
  prepared.ordering = read_fields(reader_.ordering(), prepared.source());
  prepared.deleted.assign(prepared.rows, 1);
  return prepared;
}

PreparedRows RowPreparer::prepare(const ChangeBatch& batch, bool compares) const {
  PreparedRows prepared{.rows = batch.rows->num_rows()};
  for (const auto& field : snapshot_->schema->data->fields()) {
    const ArrayPtr given = batch.rows->GetColumnByName(field->name());
    if (given && !slice::is_current(*given->type(), *field->type(), {})) {
      fail(ErrorKind::Invalid, "column {} is {}, but the table's is {}", field->name(), given->type()->ToString(),
           field->type()->ToString());
    }
    prepared.data.push_back(given ? slice::evolve(given, field->type(), {})
                                  : slice::nulls(field->type(), prepared.rows));
  }
  const auto is_missing = [&](const slice::FieldRef& field) {
    return batch.rows->schema()->GetFieldIndex(snapshot_->schema->full->field(field.column)->name()) < 0;
  };
  if (const auto missing = std::ranges::find_if(key_fields_, is_missing); missing != key_fields_.end()) {
    fail(ErrorKind::Invalid, "the rows have no column {}, which is part of the key", missing->name);
  }
  if (batch.operation == Operation::Delete) {
    const auto missing = std::ranges::find_if(partition_fields_, is_missing);
    prepared.everywhere = missing != partition_fields_.end();
    if (prepared.everywhere && !std::ranges::all_of(partition_fields_, is_missing)) {
      fail(ErrorKind::Invalid, "a delete needs all partition columns or none, and {} is missing", missing->name);
    }
  }
  prepared.keys = key_fields_.empty() ? slice::key_text(slice::nulls(arrow::utf8(), prepared.rows))
                                      : slice::record_keys(read_fields(key_fields_, prepared.source()),
                                                           snapshot_->config->key_fields, prefixed_keys_);
  prepared.ordering = read_fields(reader_.ordering(), prepared.source());
  prepared.partitions = partition_rows(
      *snapshot_->config,
      prepared.everywhere ? arrow::ArrayVector() : read_fields(partition_fields_, prepared.source()), prepared.rows);
  mark_deletes(batch, prepared);
  find_bad_rows(compares, prepared);
  return prepared;
}

void RowPreparer::mark_deletes(const ChangeBatch& batch, PreparedRows& prepared) const {
  prepared.deleted = reader_.delete_marks(prepared.source());
  if (batch.operation == Operation::Delete) prepared.deleted.assign(prepared.rows, 1);
  if (const ArrayPtr flags = batch.rows->GetColumnByName(timeline::kIsDeletedColumn);
      flags && flags->type_id() == arrow::Type::BOOL) {
    prepared.deleted.resize(prepared.rows);
    for (std::int64_t row = 0; row < prepared.rows; ++row) {
      if (static_cast<const arrow::BooleanArray&>(*flags)[row] == true) prepared.deleted[row] = 1;
    }
  }
  if (std::ranges::count(prepared.deleted, 1) == 0) prepared.deleted.clear();
  if (key_fields_.empty() && !prepared.deleted.empty()) {
    fail(ErrorKind::Invalid, "{} has no key, so rows cannot be deleted by key", snapshot_->path);
  }
}

// Hudi escapes nothing in a composite key, so these values would give two different rows one key.
void RowPreparer::reject_ambiguous_keys(PreparedRows& prepared) const {
  const arrow::ArrayVector columns = read_fields(key_fields_, prepared.source());
  for (std::size_t i = 0; i < columns.size(); ++i) {
    if (columns[i]->type_id() != arrow::Type::STRING) continue;
    const std::string separator = i + 1 < columns.size() ? "," + key_fields_[i + 1].name + ":" : "";
    for (std::int64_t row = 0; row < prepared.rows; ++row) {
      const std::string_view value = static_cast<const arrow::StringArray&>(*columns[i])[row].value_or("");
      if (value == "__null__" || value == "__empty__" ||
          (!separator.empty() && value.find(separator) != std::string_view::npos)) {
        prepared.reject(row, key_fields_[i].name, "in Hudi's spelling of a composite key, this value reads as another");
      }
    }
  }
}

void RowPreparer::find_bad_rows(bool compares, PreparedRows& prepared) const {
  const auto reject_where = [&](const std::string& column, const std::string& reason, const auto& is_bad) {
    for (std::int64_t row = 0; row < prepared.rows; ++row) {
      if (is_bad(row)) prepared.reject(row, column, reason);
    }
  };
  if (!key_fields_.empty()) {
    reject_where(
        join(snapshot_->config->key_fields, ","), "the key is null or empty",
        [&keys = *prepared.keys](std::int64_t row) { return keys.value_length(row) == 0 || keys.IsNull(row); });
  }
  if (key_fields_.size() > 1) reject_ambiguous_keys(prepared);
  // A delete with no ordering value at all is unconditional.
  for (std::size_t i = 0; i < prepared.ordering.size() && compares; ++i) {
    if (prepared.ordering[i]->null_count() == 0) continue;
    reject_where(reader_.ordering()[i].name, "the ordering value is null", [&](std::int64_t row) {
      const auto is_null = [&](const ArrayPtr& column) { return column->IsNull(row); };
      return is_null(prepared.ordering[i]) &&
             !(prepared.is_delete(row) && std::ranges::all_of(prepared.ordering, is_null));
    });
  }
  for (int i = 0; i < snapshot_->schema->data->num_fields(); ++i) {
    const arrow::Field& field = *snapshot_->schema->data->field(i);
    if (snapshot_->config->has_orc_base()) {
      reject_where(field.name(), format::kOrcLimit,
                   [&](std::int64_t row) { return any_within(field, *prepared.data[i], row, breaks_orc); });
    }
    if (!may_break_not_null(field, *prepared.data[i]->data())) continue;
    reject_where(field.name(), "a required value is null", [&](std::int64_t row) {
      return !prepared.is_delete(row) && any_within(field, *prepared.data[i], row, breaks_not_null);
    });
  }
  const auto& paths = prepared.partitions.paths;
  if (std::ranges::all_of(paths, [](const auto& path) { return path.problem.empty(); })) return;
  for (std::int64_t row = 0; row < prepared.rows; ++row) {
    const auto& path = paths[prepared.partitions.path_of_row[row]];
    if (!path.problem.empty()) prepared.reject(row, path.bad_column, path.problem);
  }
}

}  // namespace tarn::table
