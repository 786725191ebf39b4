// The events of MySQL's binary log, up to the tables and rows inside them. These throw Corrupt.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "connectors/cells.h"

namespace tarn::connectors::binlog {

enum EventType : std::uint8_t {
  kQuery = 2,
  kRotate = 4,
  kFormat = 15,
  kXid = 16,
  kTableMap = 19,
  kIncident = 26,
  kHeartbeat = 27,
  kWriteRows = 30,
  kUpdateRows = 31,
  kDeleteRows = 32,
  kGtid = 33,
  kAnonymousGtid = 34,
  kXaPrepare = 38,
  kPartialUpdateRows = 39,
  kCompressed = 40,
};

struct Envelope {
  int type = 0;
  std::uint32_t end = 0;  // The next event's offset in the file.
  std::string_view body;
  bool is_damaged = false;  // By its checksum.
};

// A file's first event says whether its events have checksums.
Envelope open_event(std::string_view event, bool& has_checksums);

// The rest take the body of an event of their type.

struct Rotation {
  std::uint64_t offset = 0;
  std::string_view file;
};
Rotation read_rotation(std::string_view body);

std::int64_t read_commit_ms(std::string_view gtid_body);

struct Query {
  std::string home;  // The session's database.
  std::string_view sql;
};
Query read_query(std::string_view body);

struct TableMap {
  std::uint64_t id = 0;
  TablePath path;
  std::string_view columns;
};
TableMap read_table_map(std::string_view body);

struct Rows {
  std::uint64_t table_id = 0;
  bool ends_statement = false;
  bool are_full = true;  // Whether each has all its columns.
  std::string_view images;
};
Rows read_rows(int type, std::string_view body);

}  // namespace tarn::connectors::binlog
