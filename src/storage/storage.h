// Bytes by path. Thread safe. Nothing is durable until sync() returns; failures throw an Error that names the path.
#pragma once

#include <arrow/io/type_fwd.h>
#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tarn::storage {

struct Entry {
  std::string name;
  bool is_directory = false;
};

struct FileInfo {
  std::int64_t size_bytes = 0;
  std::int64_t modified_ms = 0;
};

enum class Moved : std::uint8_t { Done, SourceMissing, TargetExists };

// An object's bytes, and the version that write_if() takes.
struct Versioned {
  std::string bytes;
  std::string version;
};

enum class Swapped : std::uint8_t { Done, Refused, Unknown };

class OutputFile {
 public:
  virtual ~OutputFile() = default;
  virtual void append(std::string_view bytes) = 0;
  virtual void close() = 0;
};

class Storage {
 public:
  virtual ~Storage() = default;

  // Sorted by name. A missing directory is empty.
  virtual std::vector<Entry> list(const std::string& directory) = 0;
  virtual std::optional<FileInfo> stat(const std::string& path) = 0;

  // These two throw NotFound. Map only files that never change.
  virtual std::shared_ptr<arrow::io::RandomAccessFile> open(const std::string& path) = 0;
  virtual std::shared_ptr<arrow::Buffer> map(const std::string& path) = 0;

  // Fails if the file exists, and with NotFound if its directory does not.
  virtual std::unique_ptr<OutputFile> create(const std::string& path) = 0;
  // Creates an empty file, or renews the modification time.
  virtual void touch(const std::string& path) = 0;
  // Returns the directories that it made, parents first.
  virtual std::vector<std::string> make_directories(const std::string& path) = 0;

  // Atomic. link() never replaces its target; rename() replaces a file, but no directory that has entries.
  // HDFS has no links, so there link() takes the source away.
  virtual Moved link(const std::string& from, const std::string& to) = 0;
  virtual Moved rename(const std::string& from, const std::string& to) = 0;

  // Removes a file, or a directory with all in it. A missing path is no error.
  virtual void remove(const std::string& path) = 0;

  // Makes a file's bytes, or a directory's entries, durable. Throws NotFound if the path is gone.
  virtual void sync(const std::string& path) = 0;

  // An object store has no directories, and makes each whole object durable as it appears. There link() and rename()
  // copy one file, and replace their target; so a winner is picked by write_if() alone.
  virtual bool is_object_store(const std::string& /*path*/) { return false; }
  virtual std::optional<Versioned> read_versioned(const std::string& path);
  // One request, on condition that the object has this version, or is absent if that is empty.
  virtual Swapped write_if(const std::string& path, std::string_view bytes, const std::string& version);

  // These spare an object store the search for a directory of that name.
  virtual bool has_file(const std::string& path) { return stat(path).has_value(); }
  virtual void remove_file(const std::string& path) { remove(path); }

  virtual std::string read(const std::string& path);
  std::optional<std::string> read_if_present(const std::string& path);
  void write(const std::string& path, std::string_view bytes);
};

std::shared_ptr<Storage> local_storage();

bool is_s3_path(std::string_view path);
bool is_hdfs_path(std::string_view path);
inline bool is_remote_path(std::string_view path) { return is_s3_path(path) || is_hdfs_path(path); }

// Empty parts are left out, so the root partition "" needs no special case.
std::string join_path(std::string_view parent, std::string_view child);
std::string parent_path(std::string_view path);
std::string file_name(std::string_view path);

}  // namespace tarn::storage
