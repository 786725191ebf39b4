#include "table/stored_rows.h"

#include <arrow/record_batch.h>
#include <arrow/type.h>

#include <numeric>

#include "slice/key_reader.h"

namespace tarn::table {
namespace {

std::vector<bool> parts_to_search(const slice::SliceReader& reader, std::span<const slice::KeyHash> wanted,
                                  const slice::FindInBase& find_in_base) {
  std::vector<bool> search(reader.part_count(), true);
  const auto indexed = find_in_base && reader.base() != nullptr ? find_in_base(wanted) : std::nullopt;
  if (!indexed) return search;
  const format::ColumnarFile& layout = reader.base()->layout();
  std::fill_n(search.begin(), reader.base_part_count(), false);
  for (const auto& match : indexed->matches) {
    if (match.position >= layout.rows()) return std::vector<bool>(search.size(), true);
    if (reader.resolution() == nullptr || !reader.resolution()->is_superseded(match.position)) {
      search[layout.part_of_row(match.position)] = true;
    }
  }
  return search;
}

}  // namespace

void KeyedRowsBuilder::add(const arrow::ArrayVector& columns, const slice::KeyColumns& keys,
                           std::span<const std::uint32_t> rows) {
  for (std::size_t i = 0; i < pieces_.size(); ++i) pieces_[i].push_back(slice::take(columns[i], rows));
  for (const std::uint32_t row : rows) keys_.append(keys.hashes()[row], keys.version(row));
}

void KeyedRowsBuilder::add(const KeyedRows& rows) {
  for (std::size_t i = 0; i < pieces_.size(); ++i) pieces_[i].push_back(rows.columns[i]);
  keys_.append(rows.keys);
}

KeyedRows KeyedRowsBuilder::finish() {
  KeyedRows rows{.keys = std::move(keys_)};
  for (std::size_t i = 0; i < pieces_.size(); ++i)
    rows.columns.push_back(slice::concatenate(std::exchange(pieces_[i], {}), types_[i]));
  return rows;
}

std::vector<int> key_and_data_columns(const timeline::TableSchema& schema) {
  std::vector<int> columns(schema.data->num_fields() + 1);
  std::iota(columns.begin(), columns.end(), timeline::kMetaColumnCount - 1);
  columns[0] = timeline::kRecordKey;
  return columns;
}

arrow::DataTypeVector types_of(const timeline::TableSchema& schema, const std::vector<int>& columns) {
  arrow::DataTypeVector types;
  for (const int column : columns) types.push_back(schema.full->field(column)->type());
  return types;
}

slice::KeyColumns read_keys(const timeline::Snapshot& snapshot, const slice::SliceReader& reader, int part) {
  return slice::KeyReader(snapshot).read_base(
      [&](const std::vector<int>& columns) { return reader.read(part, columns)->columns(); });
}

KeyedRows fetch_rows(Env& env, const timeline::Snapshot& snapshot, const timeline::FileSlice& slice,
                     std::span<const slice::KeyHash> wanted, const std::vector<int>& columns,
                     const slice::FindInBase& find_in_base) {
  if (slice.is_empty() || wanted.empty()) return KeyedRowsBuilder(types_of(*snapshot.schema, columns)).finish();
  return fetch_rows(snapshot, slice::SliceReader(env, snapshot, slice, find_in_base), wanted, columns, find_in_base);
}

KeyedRows fetch_rows(const timeline::Snapshot& snapshot, const slice::SliceReader& reader,
                     std::span<const slice::KeyHash> wanted, const std::vector<int>& columns,
                     const slice::FindInBase& find_in_base, Executor* cpu) {
  const arrow::DataTypeVector types = types_of(*snapshot.schema, columns);
  const std::vector<bool> search = parts_to_search(reader, wanted, find_in_base);
  const slice::HashFinder finder(wanted);
  std::vector<KeyedRows> of_part(reader.part_count());
  const auto read = [&](std::size_t number) {
    if (!search[number]) return;
    const int part = static_cast<int>(number);
    const slice::KeyColumns keys = read_keys(snapshot, reader, part);
    std::vector<std::uint32_t> rows;
    for (std::uint32_t row = 0; row < keys.size(); ++row) {
      if (finder.find(keys.hashes()[row]) >= 0) rows.push_back(row);
    }
    if (rows.empty()) return;
    KeyedRowsBuilder own(types);
    own.add(reader.read(part, columns)->columns(), keys, rows);
    of_part[number] = own.finish();
    const std::vector<std::uint32_t> all_positions = reader.positions(part);
    for (const std::uint32_t row : rows) of_part[number].positions.push_back(all_positions[row]);
  };
  if (cpu != nullptr) cpu->for_each(of_part.size(), read);
  for (std::size_t part = 0; cpu == nullptr && part < of_part.size(); ++part) read(part);

  KeyedRowsBuilder found(types);
  std::vector<std::uint32_t> positions;
  for (const KeyedRows& some : of_part) {
    if (!some.positions.empty()) found.add(some);
    positions.insert(positions.end(), some.positions.begin(), some.positions.end());
  }
  KeyedRows rows = found.finish();
  rows.positions = std::move(positions);
  return rows;
}

}  // namespace tarn::table
