#include <mutex>

#include "storage/object_store.h"

namespace tarn::storage {
namespace {

class AnyStorage : public Storage {
 public:
  std::vector<Entry> list(const std::string& directory) override { return of(directory).list(directory); }
  std::optional<FileInfo> stat(const std::string& path) override { return of(path).stat(path); }
  std::shared_ptr<arrow::io::RandomAccessFile> open(const std::string& path) override { return of(path).open(path); }
  std::shared_ptr<arrow::Buffer> map(const std::string& path) override { return of(path).map(path); }
  std::unique_ptr<OutputFile> create(const std::string& path) override { return of(path).create(path); }
  void touch(const std::string& path) override { of(path).touch(path); }
  std::vector<std::string> make_directories(const std::string& path) override {
    return of(path).make_directories(path);
  }
  Moved link(const std::string& from, const std::string& to) override { return of(from).link(from, to); }
  Moved rename(const std::string& from, const std::string& to) override { return of(from).rename(from, to); }
  void remove(const std::string& path) override { of(path).remove(path); }
  void sync(const std::string& path) override { of(path).sync(path); }
  bool is_object_store(const std::string& path) override { return is_s3_path(path); }
  std::optional<Versioned> read_versioned(const std::string& path) override { return of(path).read_versioned(path); }
  Swapped write_if(const std::string& path, std::string_view bytes, const std::string& version) override {
    return of(path).write_if(path, bytes, version);
  }
  bool has_file(const std::string& path) override { return of(path).has_file(path); }
  void remove_file(const std::string& path) override { of(path).remove_file(path); }
  std::string read(const std::string& path) override { return of(path).read(path); }

 private:
  // The S3 client looks for credentials as it starts, so it does so only when a path needs it.
  Storage& of(const std::string& path) {
    if (!is_s3_path(path)) return is_hdfs_path(path) ? *hdfs_ : *local_;
    const std::scoped_lock lock(mutex_);
    if (!s3_) s3_ = object_storage(s3_client(), std::make_shared<SystemClock>(), std::make_shared<Random>());
    return *s3_;
  }

  const std::shared_ptr<Storage> local_ = local_storage();
  const std::shared_ptr<Storage> hdfs_ = hdfs_storage();
  std::mutex mutex_;
  std::shared_ptr<Storage> s3_;
};

}  // namespace

std::shared_ptr<Storage> any_storage() { return std::make_shared<AnyStorage>(); }

}  // namespace tarn::storage
