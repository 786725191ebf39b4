// Writes a table, as one recipient sees it, into Parquet files, and finds them again while they are current.
// Thread safe.
#pragma once

#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "sql/offerings/shared_rows.h"

namespace tarn::server {

struct Copy {
  struct File {
    std::string name;
    std::int64_t size_bytes = 0;
    std::int64_t rows = 0;
  };

  std::string reader_folder;
  std::string name;
  std::string schema;
  std::vector<File> files;
};

class Copies {
 public:
  // Call within Session::run_as_statement, in a session of the recipient's.
  Copy current(sql::Session& session, const catalog::Account& recipient, const table::TableName& table,
               const ProgressCallback& goes_on);

 private:
  std::shared_ptr<void> take_turn(const std::string& folder, const ProgressCallback& goes_on);

  std::mutex mutex_;
  std::condition_variable freed_;
  std::set<std::string> busy_;
};

}  // namespace tarn::server
