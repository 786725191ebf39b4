#include "jobs/event_rows.h"

#include <arrow/api.h>
#include <arrow/compute/api.h>

#include <algorithm>
#include <unordered_map>

#include "base/error.h"
#include "connectors/column_builder.h"
#include "jobs/net_rows.h"
#include "slice/columns.h"
#include "sources/names.h"

namespace tarn::jobs {
namespace {

using connectors::Cell;
using connectors::Change;
using connectors::Event;
using connectors::EventBatch;
using connectors::Shape;

// Where each of some names is among a shape's columns, or -1.
class Places {
 public:
  explicit Places(Names names) : names_(std::move(names)) {}

  const std::vector<int>& in(const Shape* shape) {
    if (shape == last_) return *last_places_;
    const auto [entry, is_new] = known_.try_emplace(shape);
    if (is_new) {
      std::unordered_map<std::string, int> by_key;
      for (int i = 0; i < std::ssize(shape->columns); ++i)
        by_key.try_emplace(sources::match_key(shape->columns[i].name), i);
      for (const std::string& name : names_)
        entry->second.push_back(by_key.try_emplace(sources::match_key(name), -1).first->second);
    }
    last_ = shape;
    return *(last_places_ = &entry->second);
  }

 private:
  Names names_;
  std::unordered_map<const Shape*, std::vector<int>> known_;
  const Shape* last_ = nullptr;
  const std::vector<int>* last_places_ = nullptr;
};

// A null in the old row may only mean that the source left the value out. So it is no proof that a key has changed, but
// where the partition may have, the delete finds the stored row's.
bool moves(const EventBatch& batch, const Event& event, const std::vector<int>& places, std::size_t key_columns) {
  for (std::size_t i = 0; i < places.size(); ++i) {
    if (places[i] < 0) continue;
    const Cell& before = batch.cells[event.before + places[i]];
    const Cell& after = batch.cells[event.row + places[i]];
    if (!before.has_value() && i < key_columns) return false;
    if (after.kind != Cell::Kind::Unchanged && (before.text != after.text || before.has_value() != after.has_value()))
      return true;
  }
  return false;
}

std::vector<Row> list_rows(const EventBatch& batch, std::vector<std::uint32_t> events, const RowRules& rules) {
  const auto position = [&](std::uint32_t event) { return batch.events[event].position; };
  std::erase_if(events, [&](std::uint32_t event) { return batch.events[event].row < 0; });
  const bool has_positions = std::ranges::all_of(events, [&](std::uint32_t event) { return position(event) >= 0; });
  if (has_positions && !std::ranges::is_sorted(events, {}, position)) std::ranges::stable_sort(events, {}, position);
  Names identity = rules.key;
  identity.insert(identity.end(), rules.partition.begin(), rules.partition.end());
  Places places(identity);
  std::vector<Row> rows;
  rows.reserve(events.size());
  for (const std::uint32_t index : events) {
    const Event& event = batch.events[index];
    if (event.before >= 0 && moves(batch, event, places.in(event.shape), rules.key.size()))
      rows.push_back({index, event.before, true});
    rows.push_back({index, event.row, event.change == Change::Delete});
  }
  return rows;
}

std::vector<Row> net_rows(const EventBatch& batch, std::span<const Row> rows) {
  std::vector<Row> net;
  while (!rows.empty()) {
    const Event& first = batch.events[rows[0].event];
    const auto end = std::ranges::find_if(rows, [&](const Row& row) {
      return batch.events[row.event].place != first.place || batch.events[row.event].shape != first.shape;
    });
    append_net_rows(batch, {rows.begin(), end}, net);
    rows = {end, rows.end()};
  }
  return net;
}

struct Column {
  sources::Converted values;
  std::vector<Gap> gaps;
};

// Where PostgreSQL logs only a deleted row's key, Debezium gives the other required columns zeros.
bool is_blank(const Cell& cell, const Event& event) {
  return !cell.has_value() || (event.position >= 0 && (cell.text.empty() || cell.text == "0" || cell.text == "0.0" ||
                                                       cell.text == "AA==" || cell.text.starts_with("1970-01-01")));
}

Column read_column(const EventRows& all, int index, const RowRules& rules, const sources::TimeZone& zone) {
  const arrow::Field& field = *rules.schema->field(index);
  const bool is_in_deletes = rules.delete_columns.empty() || std::ranges::count(rules.delete_columns, field.name()) > 0;
  const bool has_delete_gaps = std::ranges::count(rules.delete_gaps, field.name()) > 0;
  const bool is_position = is_position_column(field.name());
  const connectors::SourceColumn plain;
  Places places({field.name()});
  connectors::ColumnBuilder builder(field.type());
  Column column;
  for (std::uint32_t i = 0; i < all.rows.size(); ++i) {
    const Row& row = all.rows[i];
    const Event& event = all.event(i);
    const int place = places.in(event.shape)[0];
    const Cell cell = place < 0 || (row.is_delete && !is_in_deletes) ? Cell() : all.batch->cells[row.cells + place];
    if (is_position && event.position >= 0) {
      builder.append(connectors::text_cell(fmt::format_int(event.position).c_str()), plain);
    } else {
      builder.append(cell, place < 0 ? plain : event.shape->columns[place]);
    }
    const bool lacks_position = is_position && event.position == connectors::kAsStored && !rules.delete_columns.empty();
    if (row.is_delete ? has_delete_gaps && is_blank(cell, event) : cell.kind == Cell::Kind::Unchanged || lacks_position)
      column.gaps.push_back({i, index});
  }
  try {
    column.values = builder.finish(zone);
  } catch (const Error& error) {
    fail(error.kind(), "column {}: {}", field.name(), error.what());
  }
  return column;
}

void drop_bad_rows(const std::map<std::uint32_t, std::string>& reasons, EventRows& all) {
  std::vector<std::uint32_t> kept;
  std::vector<Row> rows;
  std::vector<std::uint32_t> moved_to(all.rows.size());
  for (std::uint32_t i = 0; i < all.rows.size(); ++i) {
    if (reasons.contains(all.rows[i].event)) continue;
    moved_to[i] = kept.size();
    kept.push_back(i);
    rows.push_back(all.rows[i]);
  }
  std::erase_if(all.gaps, [&](const Gap& gap) { return reasons.contains(all.rows[gap.row].event); });
  for (Gap& gap : all.gaps) gap.row = moved_to[gap.row];
  for (auto& column : all.columns) column = slice::take(column, kept);
  all.rows = std::move(rows);
}

}  // namespace

bool is_position_column(std::string_view name) { return name == kPositionColumn || name == "_event_lsn"; }

EventRows to_rows(Context& context, const EventBatch& batch, std::vector<std::uint32_t> events, const RowRules& rules,
                  std::vector<BadEvent>& bad) {
  EventRows all{&batch, list_rows(batch, std::move(events), rules), rules.schema};
  if (!context.options.key.empty()) all.rows = net_rows(batch, all.rows);
  std::vector<Column> columns(rules.schema->num_fields());
  context.env().cpu.for_each(
      columns.size(), [&](std::size_t i) { columns[i] = read_column(all, static_cast<int>(i), rules, context.zone); });
  std::map<std::uint32_t, std::string> reasons;
  for (int i = 0; i < std::ssize(columns); ++i) {
    all.columns.push_back(columns[i].values.array);
    all.gaps.insert(all.gaps.end(), columns[i].gaps.begin(), columns[i].gaps.end());
    for (const auto& [row, reason] : columns[i].values.problems)
      reasons.try_emplace(all.rows[row].event, fmt::format("column {}: {}", rules.schema->field(i)->name(), reason));
  }
  std::ranges::stable_sort(all.gaps, {}, &Gap::row);
  if (!reasons.empty()) drop_bad_rows(reasons, all);
  for (auto& [event, reason] : reasons) bad.push_back({event, std::move(reason)});
  return all;
}

bool vacates_key(const EventBatch& batch, std::span<const std::uint32_t> events, const Names& key) {
  Places places(key);
  return std::ranges::any_of(events, [&](std::uint32_t index) {
    const Event& event = batch.events[index];
    if (!event.has_whole_old_row) return false;
    return event.change == Change::Delete ||
           (event.before >= 0 && moves(batch, event, places.in(event.shape), key.size()));
  });
}

std::vector<std::string> row_keys(const arrow::ArrayVector& columns) {
  std::vector<std::string> keys(columns.at(0)->length());
  for (const auto& column : columns) {
    const bool is_bytes = arrow::is_binary_like(column->type_id());
    const auto text = is_bytes ? column : unwrap(arrow::compute::Cast(*column, arrow::utf8()), ErrorKind::Invalid);
    for (std::int64_t row = 0; row < text->length(); ++row) {
      const auto value = static_cast<const arrow::BinaryArray&>(*text)[row];
      if (value) keys[row].append(std::to_string(value->size())).append(1, ':').append(*value);
      keys[row] += ',';
    }
  }
  return keys;
}

}  // namespace tarn::jobs
