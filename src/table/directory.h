// Finds tables by name under the lake's folder, or by path, and keeps them open. Thread safe.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "table/table.h"

namespace tarn::table {

inline constexpr const char* kDefaultDatabase = "default";

// The names of tables that lie outside the lake's folder.
class Attachments {
 public:
  virtual ~Attachments() = default;
  virtual std::optional<TableName> find_attached(const std::string& database, const std::string& name) = 0;
  virtual std::vector<std::string> attached_names(const std::string& database) = 0;
};

class Directory {
 public:
  // `attachments` may be null.
  Directory(std::shared_ptr<Env> env, const std::string& lake_path, std::shared_ptr<Attachments> attachments = nullptr);

  const std::shared_ptr<Env>& env() const { return env_; }
  const std::string& path() const { return path_; }

  // Where the table is, or would be. Names match whatever their case.
  TableName resolve(const std::string& name_or_path, const std::string& current_database = kDefaultDatabase) const;
  TableName resolve_in(const std::string& database, const std::string& name) const;

  std::shared_ptr<Table> find(const TableName& name);  // Null if absent.
  std::shared_ptr<Table> open(const TableName& name);  // Throws NotFound.

  std::vector<std::string> databases() const;
  std::vector<std::string> tables(const std::string& database) const;

  bool is_table(const std::string& path) const;

 private:
  std::string stored_spelling(const std::string& folder, const std::string& name) const;

  const std::shared_ptr<Env> env_;
  const std::string path_;
  const std::shared_ptr<Attachments> attachments_;
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<Table>> open_;
};

// Throws for a URL, but for `file:`, `s3:`, `s3a:` and `hdfs:`.
std::string absolute_path(std::string path);

// Whether it can be the name of a database or table, and so of a folder.
bool is_legal_name(std::string_view name);

}  // namespace tarn::table
