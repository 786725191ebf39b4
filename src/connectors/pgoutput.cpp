#include "connectors/pgoutput.h"

#include "base/error.h"

namespace tarn::connectors::pgoutput {
namespace {

using format::ByteReader;

std::uint16_t big16(ByteReader& in) { return __builtin_bswap16(in.little<std::uint16_t>()); }

std::string read_name(ByteReader& in) {
  std::string name;
  while (const std::uint8_t byte = in.byte()) name += static_cast<char>(byte);
  return name;
}

std::int64_t read_tuple(ByteReader& in, std::size_t columns, std::vector<Cell>& cells) {
  const std::int64_t start = std::ssize(cells);
  if (big16(in) != columns) fail(ErrorKind::Corrupt, "a row in PostgreSQL's stream does not have its table's columns");
  for (std::size_t i = 0; i < columns; ++i) {
    const std::uint8_t kind = in.byte();
    cells.push_back(kind == 't' ? text_cell(in.take(in.big32()))
                                : Cell{kind == 'u' ? Cell::Kind::Unchanged : Cell::Kind::Null});
  }
  return start;
}

}  // namespace

std::vector<Column> read_columns(ByteReader& in) {
  read_name(in);
  read_name(in);
  in.byte();
  std::vector<Column> columns(big16(in));
  for (Column& column : columns) {
    in.byte();
    column = {read_name(in), in.big32(), static_cast<std::int32_t>(in.big32())};
  }
  return columns;
}

Images read_change(Change change, std::string_view body, std::size_t columns, EventBatch& batch) {
  ByteReader in(batch.arena.copy(body));
  Images images;
  if (in.byte() != 'N' && change == Change::Upsert) {
    images.before = read_tuple(in, columns, batch.cells);
    in.byte();
  }
  images.row = read_tuple(in, columns, batch.cells);
  for (std::size_t i = 0; i < columns && images.before >= 0; ++i) {
    Cell& cell = batch.cells[images.row + i];
    const Cell& old = batch.cells[images.before + i];
    if (cell.kind == Cell::Kind::Unchanged && old.has_value()) cell = old;
  }
  return images;
}

}  // namespace tarn::connectors::pgoutput
