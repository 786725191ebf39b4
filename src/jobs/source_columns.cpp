#include "jobs/source_columns.h"

#include <arrow/api.h>

#include <unordered_set>

#include "base/error.h"
#include "sources/names.h"
#include "sources/utf8.h"

namespace tarn::jobs {
namespace {

using connectors::Cell;
using connectors::Shape;
using Id = arrow::Type;

bool has_struct(const arrow::DataType& type) {
  return type.id() == Id::STRUCT || (type.id() == Id::LIST && has_struct(*type.field(0)->type()));
}

void weigh(const connectors::EventBatch& batch, std::span<const std::uint32_t> events, std::size_t column,
           sources::Evidence& evidence) {
  arrow::StringBuilder json;
  for (const std::uint32_t index : events) {
    const Cell& cell = batch.cells[batch.events[index].row + column];
    if (cell.has_value())
      check(json.Append(cell.kind == Cell::Kind::Text ? sources::json_string(cell.text) : cell.text));
  }
  const sources::ArrayPtr values = unwrap(json.Finish());
  const auto rows =
      arrow::RecordBatch::Make(arrow::schema({arrow::field("value", arrow::utf8())}), values->length(), {values});
  evidence.see_column({.batch = rows, .cells = sources::Cells::Json}, 0, std::nullopt);
  evidence.settle(evidence.notation(), /*decimal_commas=*/false);
}

bool is_wider(const arrow::DataType& type, const arrow::DataType& stored) {
  if (type.id() == Id::DECIMAL128 && stored.id() == Id::DECIMAL128) {
    const auto& wide = static_cast<const arrow::Decimal128Type&>(type);
    const auto& narrow = static_cast<const arrow::Decimal128Type&>(stored);
    return !type.Equals(stored) && wide.scale() >= narrow.scale() &&
           wide.precision() - wide.scale() >= narrow.precision() - narrow.scale();
  }
  return (type.id() == Id::INT64 && stored.id() == Id::INT32) || (type.id() == Id::DOUBLE && stored.id() == Id::FLOAT);
}

}  // namespace

std::size_t SourceColumns::place_of(const std::string& name) {
  const auto [entry, is_new] = places_.try_emplace(sources::match_key(name), columns_.size());
  if (is_new) {
    columns_.push_back({name, arrow::null(), true});
    evidence_.emplace_back();
  }
  return entry->second;
}

void SourceColumns::see(const connectors::EventBatch& batch, std::span<const std::uint32_t> events,
                        const arrow::Schema* settled) {
  std::vector<const Shape*> shapes;
  std::unordered_map<const Shape*, std::vector<std::uint32_t>> with_rows;
  for (const std::uint32_t index : events) {
    const connectors::Event& event = batch.events[index];
    const auto [entry, is_new] = with_rows.try_emplace(event.shape);
    if (is_new) shapes.push_back(event.shape);
    if (event.row >= 0) entry->second.push_back(index);
    has_positions_ = has_positions_ || event.position >= 0;
  }
  const Names known = settled == nullptr ? Names() : settled->field_names();
  for (const Shape* shape : shapes) {
    if (!shape->table.name.empty()) tables_.insert(shape->table.text());
    if (!shape->key.empty()) key_ = shape->key;
    std::unordered_set<std::size_t> seen;
    for (std::size_t i = 0; i < shape->columns.size(); ++i) {
      const connectors::SourceColumn& source = shape->columns[i];
      if (sources::is_meta_column(source.name) || source.name == sources::kDeletedColumn) continue;
      const std::size_t place = place_of(source.name);
      sources::InputColumn& column = columns_[place];
      if (!seen.insert(place).second) {
        fail(ErrorKind::Invalid, "{}: the columns {} and {} would have one name in the lake", shape->table.text(),
             column.name, source.name);
      }
      if (source.type) column = {column.name, source.type};
      if (!column.inferred || sources::find_name(known, source.name)) continue;
      weigh(batch, with_rows[shape], i, evidence_[place]);
      column.type = evidence_[place].type(/*local_dates=*/false);
      column.is_whole = evidence_[place].is_whole();
      // As a struct, it would stop the job at the first object with another key.
      if (has_struct(*column.type)) column.type = arrow::utf8();
    }
  }
}

void fit_for_key(sources::InputColumn& column, Names& notices) {
  const Id::type id = column.type->id();
  if (id != Id::DECIMAL128 && id != Id::TIMESTAMP && id != Id::BINARY && id != Id::BOOL) return;
  constexpr int kUnsignedDigits = 20;
  const auto* decimal = dynamic_cast<const arrow::Decimal128Type*>(column.type.get());
  const bool is_integer = decimal != nullptr && decimal->scale() == 0 && decimal->precision() <= kUnsignedDigits;
  column.type = is_integer ? arrow::int64() : arrow::utf8();
  notices.push_back(
      fmt::format("the column {} is {}, since it is part of the key", column.name, sources::type_name(*column.type)));
}

std::vector<table::ColumnChange> column_changes(const Columns& columns, const arrow::Schema& table,
                                                const timeline::TableConfig& config, Names& notices) {
  std::vector<table::ColumnChange> changes;
  const Names known = table.field_names();
  for (const sources::InputColumn& column : columns) {
    const auto place = sources::find_name(known, column.name);
    const bool is_fixed = sources::find_name(config.partition_fields, column.name) ||
                          sources::find_name(config.ordering_fields, column.name);
    if (place && !is_fixed && !column.inferred &&
        is_wider(*column.type, *table.field(static_cast<int>(*place))->type())) {
      changes.push_back({.kind = table::ColumnChange::Kind::Widen, .path = {known[*place]}, .type = column.type});
      notices.push_back(fmt::format("widened the column {} to {}", known[*place], sources::type_name(*column.type)));
    }
    if (place && !column.inferred && column.type->id() == Id::STRING &&
        table.field(static_cast<int>(*place))->type()->id() != Id::STRING) {
      notices.push_back(
          fmt::format("the column {} is text in the source, and is converted to the table's type", known[*place]));
    }
    if (place || column.type->id() == Id::NA || is_position_column(column.name)) continue;
    TableOptions none;
    const auto field = sources::new_table_schema({column}, none, notices)->field(0);
    changes.push_back({.path = {field->name()}, .type = field->type()});
    notices.push_back(fmt::format("added the column {} {}", field->name(), sources::type_name(*field->type())));
  }
  return changes;
}

}  // namespace tarn::jobs
