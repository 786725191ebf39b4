#include "table/chunk.h"

#include <arrow/array.h>
#include <arrow/chunked_array.h>
#include <arrow/util/byte_size.h>

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/spill.h"

namespace tarn::table {

using slice::ArrayPtr;
using slice::Effect;

std::int64_t size_in_memory(const arrow::ArrayVector& columns) {
  std::set<const arrow::ArrayData*> seen;
  std::int64_t size_bytes = 0;
  for (const ArrayPtr& column : columns) {
    if (seen.insert(column->data().get()).second) size_bytes += unwrap(arrow::util::ReferencedBufferSize(*column));
  }
  return size_bytes;
}

Chunk::Chunk(const PreparedRows& rows, std::span<const std::uint32_t> order, ChangeKind change, bool is_keyed,
             std::span<const Place> all_targets)
    : kind(std::move(change)), everywhere(rows.everywhere) {
  const bool in_place = std::ssize(order) == rows.rows && std::ranges::is_sorted(order);
  std::map<const arrow::ArrayData*, ArrayPtr> arranged;  // The key and ordering arrays are often data columns too.
  const auto arrange = [&](const ArrayPtr& column) {
    ArrayPtr& result = arranged[column->data().get()];
    if (!result) result = in_place ? column : slice::take(column, order);
    return result;
  };
  columns = {arrange(rows.keys)};
  std::ranges::transform(rows.data, std::back_inserter(columns), arrange);
  bytes_per_row = (size_in_memory(columns) / std::ssize(order)) + 1;
  for (std::size_t i = 0; i < order.size() && kind.role == Role::Edit; ++i) targets.push_back(all_targets[order[i]]);
  if (!is_keyed) return;
  arrow::ArrayVector ordering;
  std::ranges::transform(rows.ordering, std::back_inserter(ordering), arrange);
  keys = slice::KeyColumns(static_cast<const arrow::StringArray&>(*columns[0]), ordering);
  for (std::int64_t i = 0; i < std::ssize(order) && !rows.deleted.empty(); ++i) {
    const bool valued = !ordering.empty() && ordering[0]->IsValid(i);
    if (rows.is_delete(order[i])) keys.set_effect(i, valued ? Effect::Delete : Effect::DeleteAlways);
  }
}

Chunk::Chunk(std::span<const Run> runs, std::shared_ptr<const slice::RowPacker> packs) : packer(std::move(packs)) {
  std::size_t rows = 0;
  for (const Run& run : runs) rows += run.count;
  keys.reserve(rows);
  for (const Run& run : runs) {
    keys.append(run.chunk->keys, run.start, run.count);
    bytes_per_row = std::max(bytes_per_row, run.chunk->bytes_per_row);
  }
  arrow::ChunkedArrayVector whole;
  for (std::size_t column = 0; column < runs[0].chunk->columns.size(); ++column) {
    arrow::ArrayVector pieces;
    for (const Run& run : runs) pieces.push_back(run.chunk->columns[column]->Slice(run.start, run.count));
    whole.push_back(std::make_shared<arrow::ChunkedArray>(std::move(pieces)));
  }
  packed = packer->pack(std::move(whole));
}

arrow::ArrayVector Chunk::read() const {
  return is_packed() ? packer->unpack(packed, static_cast<std::int64_t>(keys.size())) : columns;
}

void Chunk::replace_columns(arrow::ArrayVector replacement) {
  columns = std::move(replacement);
  packed.clear();
  packer.reset();
  reservation.reset();
}

void Chunk::settle_in(MemoryBudget& budget) {
  if (!is_packed()) {
    reservation = budget.try_reserve(size_in_memory(columns));
    if (!reservation) columns = spill(columns);
  } else {
    arrow::BufferVector pages;
    std::size_t size_bytes = 0;
    for (const format::ColumnChunk& column : packed) size_bytes += pages.emplace_back(column.bytes)->size();
    // It is read just once more, so the rows that wait to be packed have the better claim.
    reservation = budget.try_reserve(size_bytes, budget.limit_bytes() / 4 * 3);
    if (!reservation) pages = spill_buffers(pages);
    for (std::size_t i = 0; i < pages.size(); ++i) packed[i].bytes = pages[i];
  }
  if (reservation && !is_packed()) return;
  keys.put_by();
  put_by(targets);
}

}  // namespace tarn::table
