// The bodies of messages in version 1 of pgoutput's protocol. These throw Corrupt.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "connectors/events.h"
#include "format/bytes.h"

namespace tarn::connectors::pgoutput {

struct Column {
  std::string name;
  std::uint32_t type = 0;
  std::int32_t modifier = 0;
};

// `in` is a Relation message, after the relation's number.
std::vector<Column> read_columns(format::ByteReader& in);

// Where the cells start. `before` is -1 if the old row was not sent.
struct Images {
  std::int64_t row = -1;
  std::int64_t before = -1;
};

// `body` is an Insert, Update or Delete message, after the relation's number. Its cells go into the batch.
Images read_change(Change change, std::string_view body, std::size_t columns, EventBatch& batch);

}  // namespace tarn::connectors::pgoutput
