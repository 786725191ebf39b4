// The messages of version 1 of pgoutput's protocol. These throw Corrupt.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "connectors/events.h"

namespace tarn::connectors::pgoutput {

// One message of the stream. Its fields are those that its kind has.
struct Message {
  enum class Kind : std::uint8_t { Other, KeepAlive, Begin, Commit, Relation, Upsert, Delete, Truncate };

  Kind kind = Kind::Other;
  std::int64_t lsn = 0;  // For Begin, that of its commit; else how far the log has been sent.
  std::int64_t committed_ms = 0;
  std::uint32_t relation = 0;
  std::string_view body;  // After the relation's number.
  std::vector<std::uint32_t> truncated;
};

// `bytes` is the content of a CopyData message.
Message read_message(std::string_view bytes);

struct Column {
  std::string name;
  std::uint32_t type = 0;
  std::int32_t modifier = 0;
};

std::vector<Column> read_columns(std::string_view relation_body);

// Where the cells start. `before` is -1 if the old row was not sent.
struct Images {
  std::int64_t row = -1;
  std::int64_t before = -1;
};

// The cells go into the batch.
Images read_change(Change change, std::string_view body, std::size_t columns, EventBatch& batch);

}  // namespace tarn::connectors::pgoutput
