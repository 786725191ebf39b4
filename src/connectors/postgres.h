// PostgreSQL, through libpq.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>

#include "connectors/database.h"

struct pg_conn;
struct pg_result;

namespace tarn::connectors {

class Postgres : public Database {
 public:
  explicit Postgres(const Address& address, bool replicates = false);

  std::string default_schema() override;
  std::vector<TablePath> tables() override;
  Shape describe(const TablePath& table) override;
  void start(const std::string& sql) override;
  bool next(std::vector<Cell>& row) override;
  void interrupt() override;

  // What a type's values become. It may run a query.
  SourceColumn column(std::string name, std::uint32_t type, std::int32_t modifier);

  // The two directions of a replication stream. A message lasts until the next call, and is empty if none came in time.
  void start_stream(const std::string& command);
  std::string_view receive(int wait_ms);
  void send(std::string_view message);

 private:
  struct TypeFacts {
    std::uint32_t base = 0;  // Of a domain.
    std::int32_t modifier = -1;
  };

  [[noreturn]] void refuse(const pg_result* result) const;

  std::unique_ptr<pg_conn, void (*)(pg_conn*)> connection_;
  std::unique_ptr<pg_result, void (*)(pg_result*)> result_;
  std::unique_ptr<char, void (*)(void*)> message_;
  int socket_ = -1;
  int row_ = 0;
  std::map<std::uint32_t, TypeFacts> types_;
};

}  // namespace tarn::connectors
