// Which tables a statement reads and writes, from its text alone, since they may not exist yet.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "catalog/access_rules.h"

namespace tarn::jobs {

// A table's name where it stands in a statement.
struct Mention {
  catalog::Object table;
  std::size_t offset = 0;
  std::size_t size = 0;
  bool has_alias = false;
  bool is_argument = false;  // Of a table function, in quotes.
};

struct Usage {
  enum class Kind : std::uint8_t { Other, Query, Table, TableAs, View, MaterializedView, Ingestion, Merge, Check };

  // `database` is that of bare names.
  Usage(std::string_view statement, const std::string& database);
  bool creates() const { return kind >= Kind::Table && kind <= Kind::Ingestion; }

  Kind kind = Kind::Other;
  std::optional<catalog::Object> target;  // What it writes, or checks.
  std::string check;
  std::vector<Mention> reads;
  std::size_t query_offset = 0;  // Where an INSERT's or a CREATE's query starts; 0 if it has none.
};

}  // namespace tarn::jobs
