#include "connectors/binlog_events.h"

#include "connectors/binlog_table.h"
#include "connectors/binlog_values.h"

namespace tarn::connectors::binlog {

using format::ByteReader;

Envelope open_event(std::string_view event, bool& has_checksums) {
  constexpr std::size_t kChecksumBytes = 4;
  ByteReader in(event);
  in.take(4);
  Envelope found{.type = in.byte()};
  in.take(8);
  found.end = in.little<std::uint32_t>();
  in.take(2);
  if (found.type == kHeartbeat) return found;
  if (found.type == kFormat) {
    in.take(in.remaining() - kChecksumBytes - 1);
    has_checksums = in.byte() != 0;
    return found;
  }
  found.body = in.take(in.remaining() - (has_checksums ? kChecksumBytes : 0));
  found.is_damaged =
      has_checksums && format::crc32(event.substr(0, event.size() - kChecksumBytes)) != in.little<std::uint32_t>();
  return found;
}

Rotation read_rotation(std::string_view body) {
  ByteReader in(body);
  return {in.little<std::uint64_t>(), in.take(in.remaining())};
}

std::int64_t read_commit_ms(std::string_view gtid_body) {
  ByteReader in(gtid_body);
  in.take(42);
  return static_cast<std::int64_t>((read_little(in, 7) & ((std::uint64_t{1} << 55) - 1)) / 1000);
}

Query read_query(std::string_view body) {
  ByteReader in(body);
  in.take(8);
  const int name_bytes = in.byte();
  in.take(2);
  in.take(in.little<std::uint16_t>());
  const std::string home(in.take(name_bytes));
  in.byte();
  return {home, in.take(in.remaining())};
}

TableMap read_table_map(std::string_view body) {
  ByteReader in(body);
  TableMap map{.id = read_little(in, 6)};
  in.take(2);
  for (std::string* name : {&map.path.schema, &map.path.name}) {
    *name = in.take(read_packed(in));
    in.byte();
  }
  map.columns = in.take(in.remaining());
  return map;
}

Rows read_rows(int type, std::string_view body) {
  ByteReader in(body);
  Rows rows{.table_id = read_little(in, 6), .ends_statement = (in.little<std::uint16_t>() & 1) != 0};
  in.take(in.little<std::uint16_t>() - 2);
  const std::uint64_t columns = read_packed(in);
  for (int images = type == kUpdateRows || type == kPartialUpdateRows ? 2 : 1; images > 0; --images) {
    const std::string_view bits = in.take((columns / 8) + (columns % 8 == 0 ? 0 : 1));
    for (std::uint64_t i = 0; i < columns && rows.are_full; ++i) rows.are_full = (bits[i / 8] & (1 << (i % 8))) != 0;
  }
  rows.images = in.take(in.remaining());
  return rows;
}

}  // namespace tarn::connectors::binlog
