#include "jobs/transformed.h"

#include <arrow/api.h>

#include <algorithm>
#include <unordered_set>

#include "base/error.h"
#include "slice/columns.h"
#include "sources/names.h"
#include "sql/engine.h"

namespace tarn::jobs {
namespace {

std::shared_ptr<arrow::Schema> input_schema(const SourceColumns& source, const arrow::Schema* table) {
  const Names stored = table == nullptr ? Names() : table->field_names();
  arrow::FieldVector fields;
  for (const sources::InputColumn& column : source.columns()) {
    const auto place = sources::find_name(stored, column.name);
    const auto known = place ? table->field(static_cast<int>(*place))->type() : arrow::utf8();
    const bool follows_table =
        column.type->id() == arrow::Type::NA || (column.inferred && place && known->id() == arrow::Type::STRING);
    fields.push_back(arrow::field(column.name, follows_table ? known : column.type));
  }
  if (source.has_positions()) fields.push_back(arrow::field(kPositionColumn, arrow::int64()));
  return arrow::schema(std::move(fields));
}

std::shared_ptr<arrow::RecordBatch> take(const EventRows& all, const std::vector<std::uint32_t>& rows) {
  arrow::ArrayVector columns;
  for (const auto& column : all.columns) columns.push_back(slice::take(column, rows));
  return arrow::RecordBatch::Make(all.schema, std::ssize(rows), std::move(columns));
}

std::shared_ptr<arrow::RecordBatchReader> run(Context& context, const std::string& query,
                                              const std::shared_ptr<arrow::RecordBatch>& rows) {
  return context.engine().transform(query, unwrap(arrow::RecordBatchReader::Make({rows})), context.options.timezone, {},
                                    &context.transform_edges);
}

}  // namespace

Transformed transform(Context& context, const connectors::EventBatch& batch, std::vector<std::uint32_t> events,
                      const SourceColumns& source, const Names& key, const arrow::Schema* table,
                      std::vector<BadEvent>& bad) {
  // An update of a column that --key names moves the row too.
  const RowRules rules{input_schema(source, table), key, context.options.key};
  const EventRows all = to_rows(context, batch, std::move(events), rules, bad);
  std::set<std::uint32_t> incomplete;
  for (const Gap& gap : all.gaps) {
    if (!incomplete.insert(gap.row).second) continue;
    bad.push_back({all.rows[gap.row].event,
                   fmt::format("the source left out the unchanged column {}, which --transform needs; give the source "
                               "table REPLICA IDENTITY FULL",
                               all.schema->field(gap.column)->name())});
  }
  arrow::ArrayVector key_columns;
  for (const std::string& name : key) {
    if (const auto place = sources::find_name(all.schema->field_names(), name))
      key_columns.push_back(all.columns[*place]);
  }
  const bool has_deletes = std::ranges::any_of(all.rows, &Row::is_delete);
  if (has_deletes && (key.empty() || key_columns.size() < key.size()))
    fail(ErrorKind::Invalid, "to apply deletes, the events must name their key or have the table's key columns");
  const std::vector<std::string> keys = has_deletes ? row_keys(key_columns) : std::vector<std::string>();
  std::unordered_set<std::string_view> deleted;
  std::vector<std::uint32_t> deletes;
  std::vector<std::uint32_t> upserts;
  for (auto row = static_cast<std::uint32_t>(all.rows.size()); row-- > 0;) {
    if (all.rows[row].is_delete) {
      deleted.insert(keys[row]);
      deletes.push_back(row);
    } else if (!incomplete.contains(row) && (!has_deletes || !deleted.contains(keys[row]))) {
      upserts.push_back(row);
    }
  }
  std::ranges::reverse(upserts);

  Transformed result;
  const auto rows = run(context, context.options.transform, take(all, upserts));
  for (const auto& field : rows->schema()->fields()) result.columns.push_back({field->name(), field->type()});
  result.upserts = unwrap(rows->ToRecordBatches(), ErrorKind::Invalid);
  if (!has_deletes) return result;
  // A delete may have only its key.
  const std::string query = context.engine().filtered_only_by(context.options.transform, key);
  result.deletes = unwrap(run(context, query, take(all, deletes))->ToRecordBatches(), ErrorKind::Invalid);
  return result;
}

}  // namespace tarn::jobs
