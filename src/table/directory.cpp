#include "table/directory.h"

#include <algorithm>
#include <filesystem>

#include "base/error.h"
#include "base/text.h"

namespace tarn::table {

using storage::join_path;

std::string absolute_path(std::string path) {
  if (path.starts_with("file:")) path.erase(0, path.starts_with("file://") ? 7 : 5);
  if (path.starts_with("s3a://")) path.erase(2, 1);
  if (const std::size_t colon = path.find("://"); colon != std::string::npos) {
    if (!storage::is_remote_path(path))
      fail(ErrorKind::Unsupported, "{}:// is not supported: tables must be on a local file system, S3 or HDFS",
           path.substr(0, colon));
    const std::string inner = absolute_path(path.substr(colon + 2));
    if (inner == "/" || (storage::is_hdfs_path(path) && path.starts_with("hdfs:///")))
      fail(ErrorKind::Invalid, "{} names no {}", path, storage::is_s3_path(path) ? "bucket" : "name service or host");
    return path.substr(0, colon + 2) + inner;
  }
  if (path.empty() || path.find('\0') != std::string::npos)
    fail(ErrorKind::Invalid, "a path is empty or holds a zero byte");
  std::string normal = std::filesystem::absolute(path).lexically_normal().string();
  if (normal.size() > 1 && normal.ends_with('/')) normal.pop_back();
  return normal;
}

bool is_legal_name(std::string_view name) {
  return !name.empty() && name.size() <= 200 && std::ranges::none_of(name, [](char c) {
    return c == '.' || c == '/' || c == '\\' || c == ':' || static_cast<unsigned char>(c) < 0x20;
  });
}

Directory::Directory(std::shared_ptr<Env> env, const std::string& lake_path, std::shared_ptr<Attachments> attachments)
    : env_(std::move(env)), path_(absolute_path(lake_path)), attachments_(std::move(attachments)) {}

bool Directory::is_table(const std::string& path) const {
  const std::string file = join_path(path, timeline::kPropertiesFile);
  return env_->storage->has_file(file) || env_->storage->has_file(file + ".backup");
}

std::string Directory::stored_spelling(const std::string& folder, const std::string& name) const {
  if (env_->storage->stat(join_path(folder, name))) return name;
  for (const auto& entry : env_->storage->list(folder)) {
    if (entry.is_directory && equals_ignoring_case(entry.name, name)) return entry.name;
  }
  return name;
}

TableName Directory::resolve_in(const std::string& database, const std::string& name) const {
  for (const auto& part : {database, name}) {
    if (is_legal_name(part)) continue;
    fail(ErrorKind::Invalid, "'{}' cannot name a table or database: use 1 to 200 bytes, with no dot, colon or slash",
         part);
  }
  TableName resolved{
      stored_spelling(path_, equals_ignoring_case(database, kDefaultDatabase) ? kDefaultDatabase : database)};
  const std::string folder = join_path(path_, resolved.database);
  resolved.name = stored_spelling(folder, name);
  resolved.path = join_path(folder, resolved.name);
  if (!attachments_ || is_table(resolved.path)) return resolved;
  return attachments_->find_attached(resolved.database, name).value_or(resolved);
}

TableName Directory::resolve(const std::string& name_or_path, const std::string& current_database) const {
  const auto by_path = [&] {
    const std::string path = absolute_path(name_or_path);
    return TableName{kDefaultDatabase, storage::file_name(path), path};
  };
  if (name_or_path.find('/') != std::string::npos || name_or_path == "." || name_or_path == "..") return by_path();
  const std::size_t dot = name_or_path.find('.');
  TableName named = dot == std::string::npos ? resolve_in(current_database, name_or_path)
                                             : resolve_in(name_or_path.substr(0, dot), name_or_path.substr(dot + 1));
  return !is_table(named.path) && is_table(name_or_path) ? by_path() : named;
}

std::shared_ptr<Table> Directory::find(const TableName& name) {
  const std::scoped_lock lock(mutex_);
  const auto known = open_.find(name.path);
  if (known != open_.end() && is_table(name.path)) return known->second;
  open_.erase(name.path);
  auto table = Table::open(env_, name.path);
  if (table) open_.emplace(name.path, table);
  return table;
}

std::shared_ptr<Table> Directory::open(const TableName& name) {
  auto table = find(name);
  if (!table) {
    throw Error(ErrorKind::NotFound,
                fmt::format("there is no table {}: {} has no {}", name.name, name.path, timeline::kPropertiesFile),
                {.table = name.path});
  }
  return table;
}

std::vector<std::string> Directory::databases() const {
  std::vector<std::string> names = {kDefaultDatabase};
  for (const auto& entry : env_->storage->list(path_)) {
    if (entry.is_directory && is_legal_name(entry.name) && entry.name != kDefaultDatabase) names.push_back(entry.name);
  }
  return names;
}

std::vector<std::string> Directory::tables(const std::string& database) const {
  const std::string folder = join_path(path_, database);
  std::vector<std::string> names = attachments_ ? attachments_->attached_names(database) : std::vector<std::string>();
  for (const auto& entry : env_->storage->list(folder)) {
    if (entry.is_directory && is_legal_name(entry.name) && is_table(join_path(folder, entry.name))) {
      names.push_back(entry.name);
    }
  }
  std::ranges::sort(names);
  names.erase(std::ranges::unique(names).begin(), names.end());
  return names;
}

}  // namespace tarn::table
