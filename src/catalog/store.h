// The lake's SQLite file, which appears with the first write. Thread safe, and shared between processes.
#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <vector>

struct sqlite3;

namespace tarn::catalog {

class Store {
 public:
  using Row = std::vector<std::string>;

  // Each migration is a script, and the file's format version is how many it has had.
  Store(std::string path, std::vector<const char*> migrations);

  // One statement each, with text for its question marks.
  std::vector<Row> read(const char* sql, const Row& values);
  // Durable on return. Returns the number of rows changed.
  int write(const char* sql, const Row& values);
  // The same, where a missing file would have nothing to change.
  int change(const char* sql, const Row& values);

 private:
  bool open(bool creates);
  void migrate();
  std::vector<Row> run(const char* sql, const Row& values);
  void check(int status) const;

  const std::string path_;
  const std::vector<const char*> migrations_;
  std::mutex mutex_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection_;
};

}  // namespace tarn::catalog
