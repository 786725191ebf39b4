// COPY ... FROM STDIN and COPY ... TO STDOUT.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "server/client.h"
#include "server/postgres/copy_format.h"
#include "server/postgres/wire.h"

namespace tarn::server::postgres {

struct Copy {
  bool is_in = false;
  std::string table;  // As SQL spells it. Empty for a query.
  std::vector<std::string> columns;
  std::string query;
  CopyFormat format;
};

// Nothing for any other statement, a COPY to a file included.
std::optional<Copy> parse_copy(const std::string& statement);

// Both return the number of rows. What comes in is one INSERT.
std::int64_t copy_in(const Copy& copy, Client& client, Wire& wire, const Options& options);
std::int64_t copy_out(const Copy& copy, Answer& answer, Wire& wire);

}  // namespace tarn::server::postgres
