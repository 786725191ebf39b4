// A database of the catalog: a SQLite file, which appears with the first write, or a schema in PostgreSQL.
// Thread safe, and shared between processes.
#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

namespace tarn::catalog {

class Backend;

// Where a lake's catalog is. With no URL, its files are in the folder.
struct Home {
  // The folder remembers a URL that it is given, without its password, so that other processes need none.
  static Home of(const std::string& lake_path, const std::string& url = "", const std::string& schema = "tarn");

  std::string folder;
  std::string url;
  std::string schema;
};

class Store {
 public:
  using Row = std::vector<std::string>;

  // Each migration is a script, and the format version is how many it has had. All SQL must suit both systems.
  Store(Home home, std::string name, std::vector<const char*> migrations);
  ~Store();
  Store(const Store&) = delete;
  Store& operator=(const Store&) = delete;

  // One statement each, with text for its question marks.
  std::vector<Row> read(const std::string& sql, const Row& values = {});
  // Durable on return. Returns the number of rows changed.
  int write(const std::string& sql, const Row& values = {});
  // The same, where a missing file would have nothing to change.
  int change(const std::string& sql, const Row& values = {});
  // The body's statements take effect together or not at all, and no other such body runs meanwhile.
  void atomically(const std::function<void()>& body);
  // Drops its tables from PostgreSQL. A file goes with its folder.
  void destroy();

 private:
  bool open(bool creates);
  void migrate();
  void adopt_file();
  void in_transaction(const std::function<void()>& body);

  const Home home_;
  const std::string name_;
  const std::vector<const char*> migrations_;
  std::recursive_mutex mutex_;
  std::unique_ptr<Backend> backend_;
  bool is_in_transaction_ = false;
};

}  // namespace tarn::catalog
