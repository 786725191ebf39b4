#include "jobs/gaps.h"

#include <arrow/api.h>
#include <arrow/compute/api.h>

#include <algorithm>
#include <numeric>
#include <unordered_map>

#include "base/error.h"
#include "slice/columns.h"
#include "table/scan.h"

namespace tarn::jobs {
namespace {

using Id = arrow::Type;
using sources::ArrayPtr;
using Stored = std::shared_ptr<arrow::RecordBatch>;

ArrayPtr cast(const ArrayPtr& column, const sources::TypePtr& type) {
  return unwrap(arrow::compute::Cast(*column, type), ErrorKind::Invalid);
}

// Nothing for a type that a condition cannot test.
std::optional<Condition> any_of(const std::string& name, ArrayPtr values) {
  values = unwrap(arrow::compute::Unique(unwrap(arrow::compute::DropNull(*values))));
  const Id::type id = values->type_id();
  if (id == Id::DATE32) values = cast(values, arrow::int32());
  if (id == Id::TIMESTAMP) {
    const std::string zone = static_cast<const arrow::TimestampType&>(*values->type()).timezone();
    values = cast(cast(values, arrow::timestamp(arrow::TimeUnit::MICRO, zone)), arrow::int64());
  }
  if (id == Id::DECIMAL128) values = cast(values, arrow::utf8());
  Condition condition{name};
  if (arrow::is_binary_like(values->type_id())) {
    for (std::int64_t i = 0; i < values->length(); ++i)
      condition.values.emplace_back(static_cast<const arrow::BinaryArray&>(*values).GetString(i));
  } else if (arrow::is_integer(values->type_id())) {
    for (const auto value : arrow::Int64Array(cast(values, arrow::int64())->data()))
      condition.values.emplace_back(value.value_or(0));
  } else {
    return std::nullopt;
  }
  return condition;
}

arrow::ArrayVector columns_named(const arrow::RecordBatch& rows, const Names& names) {
  arrow::ArrayVector columns;
  for (const std::string& name : names) columns.push_back(rows.GetColumnByName(name));
  if (std::ranges::count(columns, nullptr) > 0)
    fail(ErrorKind::Unsupported, "a key within a struct cannot be looked up");
  return columns;
}

// At least the stored rows with the keys of `wanted`.
Stored read_stored(const arrow::RecordBatch& rows, const std::vector<std::uint32_t>& wanted, const Names& key,
                   const std::set<std::string>& columns, const std::shared_ptr<Env>& env,
                   const std::shared_ptr<const timeline::Snapshot>& snapshot) {
  ScanOptions options{.columns = Names()};
  for (const std::string& name : columns) {
    if (snapshot->schema->data->GetFieldIndex(name) >= 0) options.columns->push_back(name);
  }
  for (const std::string& name : key) {
    if (auto condition = any_of(name, slice::take(rows.GetColumnByName(name), wanted)))
      options.filter.push_back(std::move(*condition));
  }
  const auto scan = std::make_shared<const table::Scan>(env, snapshot, options);
  return unwrap(unwrap(table::read_tasks(scan, 0, scan->tasks().size())->ToTable())->CombineChunksToBatch());
}

// The row under whose key a row's past lies: for a changed key, the delete of the old one.
std::uint32_t heir_of(const EventRows& all, std::uint32_t row) {
  if (row == 0 || all.rows[row].is_delete || !all.rows[row - 1].is_delete) return row;
  const std::int64_t position = all.event(row).position;
  const bool is_same_change =
      all.rows[row].event == all.rows[row - 1].event || (position >= 0 && position == all.event(row - 1).position);
  return is_same_change ? row - 1 : row;
}

}  // namespace

std::vector<std::uint32_t> fill_gaps(EventRows& all, const Names& key, const std::shared_ptr<Env>& env,
                                     const std::shared_ptr<const timeline::Snapshot>& stored) {
  const auto count = static_cast<std::uint32_t>(all.rows.size());
  const auto rows = arrow::RecordBatch::Make(all.schema, count, all.columns);
  const std::vector<std::string> keys = row_keys(columns_named(*rows, key));
  const Names fields = all.schema->field_names();
  const auto position_field = std::ranges::find_if(fields, is_position_column);

  // For each column, where each row's value is among the batch's rows followed by the stored ones.
  std::map<int, std::vector<std::uint32_t>> origins;
  std::vector<std::uint32_t> wanted;
  std::set<std::string> names(key.begin(), key.end());
  if (position_field != fields.end()) names.insert(*position_field);
  for (const Gap& gap : all.gaps) {
    wanted.push_back(heir_of(all, gap.row));
    if (origins.contains(gap.column)) continue;
    names.insert(fields[gap.column]);
    std::vector<std::uint32_t>& origin = origins[gap.column];
    origin.resize(count);
    std::iota(origin.begin(), origin.end(), 0);
  }

  struct Past {
    std::uint32_t row = 0;
    std::int64_t position = -1;
  };
  std::unordered_map<std::string, Past> past;
  const Stored old = stored ? read_stored(*rows, wanted, key, names, env, stored) : nullptr;
  if (old) {
    const auto positions = position_field == fields.end() ? nullptr : old->GetColumnByName(*position_field);
    const arrow::Int64Array numbers(
        cast(positions ? positions : slice::nulls(arrow::int64(), old->num_rows()), arrow::int64())->data());
    std::uint32_t row = 0;
    for (std::string& text : row_keys(columns_named(*old, key))) {
      past[std::move(text)] = {count + row, numbers[row].value_or(-1)};
      ++row;
    }
  }

  std::vector<std::uint32_t> orphans;
  auto gap = all.gaps.begin();
  for (std::uint32_t row = 0; row < count; ++row) {
    for (; gap != all.gaps.end() && gap->row == row; ++gap) {
      const auto found = past.find(keys[heir_of(all, row)]);
      std::vector<std::uint32_t>& origin = origins[gap->column];
      if (found != past.end()) origin[row] = found->second.row < count ? origin[found->second.row] : found->second.row;
      if (found == past.end() && (orphans.empty() || orphans.back() != row)) orphans.push_back(row);
    }
    if (all.rows[row].is_delete) continue;
    const std::int64_t position = all.event(row).position;
    if (Past& known = past[keys[row]]; position < 0 || position >= known.position) known = {row, position};
  }

  for (const auto& [index, origin] : origins) {
    ArrayPtr& column = all.columns[index];
    if (old) {
      const ArrayPtr values = old->GetColumnByName(fields[index]);
      column = unwrap(arrow::Concatenate({column, values ? sources::convert(values, column->type(), {}).array
                                                         : slice::nulls(column->type(), old->num_rows())}));
    }
    column = slice::take(column, origin);
  }
  return orphans;
}

}  // namespace tarn::jobs
