// The pieces in which a transaction holds its rows: as columns or as a finished row group, in memory or spilled.
#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/memory.h"
#include "slice/row_packer.h"
#include "table/address.h"
#include "table/prepared_rows.h"

namespace tarn::table {

enum class Role : std::uint8_t {
  Event,  // Competes by key and ordering value.
  Put,    // Has won already, and its key is not live in its partition.
  Edit,   // Has won already, and replaces or deletes the stored row at an address.
};

// What the rows of a batch share.
struct ChangeKind {
  Role role = Role::Event;
  std::uint64_t sequence = 0;
  std::vector<int> assigned;  // These two are those of Edits.
  bool clears_values = false;
};

struct Chunk;

// Some rows of a chunk, all of one partition and one batch.
struct Run {
  std::shared_ptr<const Chunk> chunk;
  std::uint32_t start = 0;
  std::uint32_t count = 0;
  std::uint64_t sequence = 0;
};

using RunsByPartition = std::map<std::string, std::vector<Run>>;

struct Chunk {
  // These of the rows, in this order. Edits have a target for each of `rows`.
  Chunk(const PreparedRows& rows, std::span<const std::uint32_t> order, ChangeKind change, bool is_keyed,
        std::span<const Place> all_targets);
  // The events of these runs, end to end, as one row group.
  Chunk(std::span<const Run> runs, std::shared_ptr<const slice::RowPacker> packs);

  bool is_packed() const { return packer != nullptr; }
  // The record key, then the table's own. A packed chunk decodes them at each call.
  arrow::ArrayVector read() const;
  void replace_columns(arrow::ArrayVector replacement);
  // Keeps it in memory if the budget allows, and else spills it.
  void settle_in(MemoryBudget& budget);

  ChangeKind kind;
  slice::KeyColumns keys;  // Empty for rows that are to get generated keys.
  Pooled<Place> targets;   // Of edits.
  std::int64_t bytes_per_row = 0;
  bool everywhere = false;  // Deletes that name no partition.
  arrow::ArrayVector columns;
  std::vector<format::ColumnChunk> packed;  // In place of `columns`.
  std::shared_ptr<const slice::RowPacker> packer;
  std::shared_ptr<void> reservation;
};

// Of columns that may repeat each other, or be slices.
std::int64_t size_in_memory(const arrow::ArrayVector& columns);

}  // namespace tarn::table
