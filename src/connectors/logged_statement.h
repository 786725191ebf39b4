// What a statement in MySQL's binary log does to rows. Such changes have no row events.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "connectors/cells.h"

namespace tarn::connectors {

struct LoggedStatement {
  enum class Kind : std::uint8_t {
    End,
    Other,
    Empties,   // TRUNCATE, DROP TABLE, and CREATE TABLE.
    Replaces,  // Another table takes the name.
    Changes,   // It changes rows of some of the tables, and the log does not say which rows.
  };

  // `home` is the session's database.
  LoggedStatement(std::string_view sql, const std::string& home);

  bool begins = false;  // A transaction of several events.
  Kind kind = Kind::Other;
  std::vector<TablePath> tables;  // Every name that could be a table's. One without a name is a whole database.
};

}  // namespace tarn::connectors
