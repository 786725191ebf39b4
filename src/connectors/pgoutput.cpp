#include "connectors/pgoutput.h"

#include "base/error.h"
#include "format/bytes.h"

namespace tarn::connectors::pgoutput {
namespace {

using format::ByteReader;

constexpr std::int64_t kEpochMs = 946'684'800'000;  // PostgreSQL counts from the year 2000.

std::int64_t signed64(ByteReader& in) { return static_cast<std::int64_t>(in.big64()); }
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

Message read_message(std::string_view bytes) {
  using Kind = Message::Kind;
  ByteReader in(bytes);
  const std::uint8_t frame = in.byte();
  if (frame == 'k') return {.kind = Kind::KeepAlive, .lsn = signed64(in)};
  if (frame != 'w') return {};
  in.take(24);
  const auto about_relation = [&](Kind kind) {
    return Message{.kind = kind, .relation = in.big32(), .body = in.take(in.remaining())};
  };
  switch (in.byte()) {
    case 'B':
      return {.kind = Kind::Begin, .lsn = signed64(in), .committed_ms = (signed64(in) / 1000) + kEpochMs};
    case 'C':
      in.take(9);
      return {.kind = Kind::Commit, .lsn = signed64(in)};
    case 'R':
      return about_relation(Kind::Relation);
    case 'I':
    case 'U':
      return about_relation(Kind::Upsert);
    case 'D':
      return about_relation(Kind::Delete);
    case 'T': {
      Message message{.kind = Kind::Truncate};
      std::uint32_t count = in.big32();
      for (in.byte(); count > 0; --count) message.truncated.push_back(in.big32());
      return message;
    }
    default:
      return {};
  }
}

std::vector<Column> read_columns(std::string_view relation_body) {
  ByteReader in(relation_body);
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
