// One statement with its values, from its start to its last row. For one thread at a time.
#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "server/client.h"
#include "server/postgres/wire.h"

namespace tarn::server::postgres {

// A list of format codes, which may have one for all values, or none for text.
bool is_binary(const std::vector<std::int16_t>& formats, std::size_t position);

void describe_columns(Wire& wire, const std::vector<ResultColumn>& columns, const std::vector<std::int16_t>& formats);

// Its first words in capitals, as a command tag has them.
std::string verb_of(const std::string& statement);
// Whether it changes nothing beyond the session's settings.
bool only_reads(const std::string& statement);

struct Portal {
  void start(Client& client, const std::string& statement);
  // Sends up to `limit` rows, or all if that is 0, and then says whether there are more.
  void send(Wire& wire, std::int64_t limit);
  // A session reads one result at a time, so before its next statement this takes the rest into memory.
  void set_aside(std::int64_t limit_bytes);

  Bound bound;
  std::vector<std::int16_t> formats;
  std::vector<ResultColumn> columns;  // As the client was told them, if it was.
  bool has_started = false;
  std::string tag;  // Of a statement that gives no rows.
  std::optional<Answer> answer;

 private:
  bool fetch();

  std::deque<std::vector<std::optional<std::string>>> held_;
  std::exception_ptr failure_;
};

}  // namespace tarn::server::postgres
