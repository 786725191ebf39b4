#include "services/held_rows.h"

#include <arrow/array.h>
#include <arrow/compute/api_vector.h>
#include <arrow/datum.h>
#include <arrow/table.h>

#include <algorithm>
#include <map>

#include "base/error.h"
#include "base/spill.h"

namespace tarn::services {

void HeldRows::add(table::CopiedRows rows) {
  const std::int64_t count = rows.columns[0]->length();
  if (count == 0) return;
  const auto bytes = static_cast<std::size_t>(count * rows.bytes_per_row);
  const auto& fits = reservations_.emplace_back(env_.write_buffers.try_reserve(bytes));
  chunks_.push_back(fits ? std::move(rows.columns) : spill(rows.columns));
  starts_.push_back(size() + count);
  // A few rows say little about the size of one.
  if (count > 1000 || chunks_.size() == 1) max_bytes_per_row_ = std::max(max_bytes_per_row_, rows.bytes_per_row);
}

std::vector<std::uint64_t> HeldRows::sorted_by(const std::vector<slice::FieldRef>& fields) const {
  if (size() == 0) return {};
  arrow::FieldVector names;
  arrow::ChunkedArrayVector columns;
  arrow::compute::SortOptions options({}, arrow::compute::NullPlacement::AtStart);
  for (const slice::FieldRef& field : fields) {
    arrow::ArrayVector pieces;
    for (const auto& chunk : chunks_) pieces.push_back(field.within(chunk[table::CopiedRows::place_of(field.column)]));
    options.sort_keys.emplace_back(std::to_string(names.size()));
    names.push_back(arrow::field(std::to_string(names.size()), field.type));
    columns.push_back(std::make_shared<arrow::ChunkedArray>(std::move(pieces)));
  }
  const auto order = std::static_pointer_cast<arrow::UInt64Array>(
      unwrap(arrow::compute::SortIndices(arrow::Datum(arrow::Table::Make(arrow::schema(names), columns)), options),
             ErrorKind::Unsupported));
  return {order->raw_values(), order->raw_values() + order->length()};
}

arrow::ArrayVector HeldRows::gather_block(std::span<const std::uint64_t> rows) const {
  struct Picks {
    std::vector<std::uint32_t> rows;
    std::vector<std::uint32_t> places;
  };
  std::map<std::size_t, Picks> by_chunk;
  for (std::uint32_t place = 0; place < rows.size(); ++place) {
    const std::size_t chunk = std::ranges::upper_bound(starts_, rows[place]) - starts_.begin() - 1;
    Picks& picks = by_chunk[chunk];
    picks.rows.push_back(rows[place] - starts_[chunk]);
    picks.places.push_back(place);
  }
  std::vector<std::uint32_t> order(rows.size());
  std::uint32_t next = 0;
  for (const auto& [chunk, picks] : by_chunk) {
    for (const std::uint32_t place : picks.places) order[place] = next++;
  }
  arrow::ArrayVector columns(chunks_[0].size());
  env_.cpu.for_each(columns.size(), [&](std::size_t column) {
    arrow::ArrayVector pieces;
    for (const auto& [chunk, picks] : by_chunk) pieces.push_back(slice::take(chunks_[chunk][column], picks.rows));
    columns[column] = slice::take(slice::concatenate(pieces, pieces[0]->type()), order);
  });
  return columns;
}

void HeldRows::gather(std::span<const std::uint64_t> rows, const RowSink& sink) const {
  const std::size_t block_bytes = std::min<std::size_t>(16 << 20, env_.memory_bytes / 64);
  const std::size_t block = (block_bytes / max_bytes_per_row_) + 1;
  for (std::size_t start = 0; start < rows.size(); start += block) {
    release_freed_memory_past_cap();
    sink({gather_block(rows.subspan(start, std::min(block, rows.size() - start))), snapshot_});
  }
}

}  // namespace tarn::services
