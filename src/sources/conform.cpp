#include "sources/conform.h"

#include <arrow/api.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "sources/names.h"
#include "sources/utf8.h"

namespace tarn::sources {
namespace {

// The table's columns, and the delete marker whether or not the table stores it.
arrow::Schema accepted_columns(const arrow::Schema& table) {
  arrow::FieldVector fields = table.fields();
  const std::string marker(kDeletedColumn);
  if (table.GetFieldIndex(marker) < 0) fields.push_back(arrow::field(marker, arrow::boolean()));
  return arrow::Schema(fields);
}

// For each of `names`, its column in `rows`, or -1.
std::vector<int> match_columns(const arrow::RecordBatch& rows, const std::vector<std::string>& names) {
  std::vector<int> sources(names.size(), -1);
  for (int i = 0; i < rows.num_columns(); ++i) {
    const auto target = find_name(names, rows.column_name(i));
    if (!target) continue;
    if (sources[*target] >= 0) {
      fail(ErrorKind::Invalid, "columns {} and {} both mean {}; rename one, or name them all with --columns",
           shown(rows.column_name(sources[*target])), shown(rows.column_name(i)), names[*target]);
    }
    sources[*target] = i;
  }
  return sources;
}

// Whether a column that the input leaves out is given as nulls.
bool fills_with_nulls(const std::string& name, const ConformOptions& options) {
  const bool is_key = std::ranges::find(options.key, name) != options.key.end();
  if (name == kDeletedColumn || (options.operation == Operation::Delete && !is_key)) return false;
  if (options.rules.cells == Cells::Json) return true;
  if (is_key) fail(ErrorKind::Invalid, "the key column {} is missing", name);
  if (options.operation == Operation::Upsert && !options.null_leaves_alone) {
    fail(ErrorKind::Invalid, "column {} is missing, and an upsert would set its stored values to null; add it", name);
  }
  return true;
}

Converted convert_column(const arrow::RecordBatch& rows, int column, const arrow::Field& field,
                         const ConformOptions& options) {
  ConvertRules rules = options.rules;
  if (options.notation) rules.notation = [&] { return options.notation(rows.column_name(column)); };
  try {
    return convert(rows.column(column), field.type(), rules);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::Invalid || !error.context().file.empty()) throw;
    fail(ErrorKind::Invalid, "column {}: {}", field.name(), error.what());
  }
}

}  // namespace

int unknown_column(const arrow::RecordBatch& rows, const arrow::Schema& table) {
  const auto names = accepted_columns(table).field_names();
  for (int i = 0; i < rows.num_columns(); ++i) {
    if (!is_meta_column(rows.column_name(i)) && !find_name(names, rows.column_name(i))) return i;
  }
  return -1;
}

Conformed conform(const arrow::RecordBatch& rows, const arrow::Schema& table, const ConformOptions& options) {
  if (const int unknown = options.operation == Operation::Delete ? -1 : unknown_column(rows, table); unknown >= 0) {
    fail(ErrorKind::Invalid, "the table has no column {}; its columns are {}. A load with --add-columns adds it",
         shown(rows.column_name(unknown)), join(table.field_names(), ", "));
  }
  const arrow::Schema accepted = accepted_columns(table);
  const std::vector<int> sources = match_columns(rows, accepted.field_names());
  arrow::FieldVector fields;
  arrow::ArrayVector columns;
  Conformed result;
  for (int i = 0; i < accepted.num_fields(); ++i) {
    const auto& field = accepted.field(i);
    if (sources[i] < 0 && !fills_with_nulls(field->name(), options)) continue;
    Converted column = sources[i] < 0 ? Converted{unwrap(arrow::MakeArrayOfNull(field->type(), rows.num_rows()))}
                                      : convert_column(rows, sources[i], *field, options);
    for (auto& [row, reason] : column.problems) result.bad.push_back({row, field->name(), std::move(reason)});
    fields.push_back(field);
    columns.push_back(std::move(column.array));
  }
  std::ranges::stable_sort(result.bad, {}, &BadValue::row);
  result.bad.erase(std::ranges::unique(result.bad, {}, &BadValue::row).begin(), result.bad.end());
  result.rows = arrow::RecordBatch::Make(arrow::schema(std::move(fields)), rows.num_rows(), std::move(columns));
  return result;
}

}  // namespace tarn::sources
