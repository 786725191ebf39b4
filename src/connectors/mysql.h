// MySQL, through mariadb-connector-c.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "connectors/database.h"

struct st_mysql;
struct st_mysql_res;

namespace tarn::connectors {

class Mysql : public Database {
 public:
  explicit Mysql(const Address& address);
  ~Mysql() override;
  Mysql(const Mysql&) = delete;
  Mysql& operator=(const Mysql&) = delete;

  std::string default_schema() override;
  std::vector<TablePath> tables() override;
  Shape describe(const TablePath& table) override;
  void start(const std::string& sql) override;
  bool next(std::vector<Cell>& row) override;
  void interrupt() override;

  // The binary log from this place on. An event lasts until the next call.
  void start_stream(const std::string& file, std::uint32_t offset, std::uint32_t server_id);
  std::string_view receive();

 private:
  [[noreturn]] void refuse() const;

  std::unique_ptr<st_mysql, void (*)(st_mysql*)> connection_;
  std::unique_ptr<st_mysql_res, void (*)(st_mysql_res*)> result_;
  int socket_ = -1;
};

// What the values of a type such as `decimal(12,2)` or `int unsigned` become.
SourceColumn mysql_column(std::string name, std::string_view declared);

}  // namespace tarn::connectors
