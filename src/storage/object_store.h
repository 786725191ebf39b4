// The requests of an S3-like store, one for each call. Keys are whole paths, such as s3://bucket/key. Thread safe.
// Unavailable means that the request may or may not take effect, now or later, and is worth sending again.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.h"
#include "storage/storage.h"

namespace tarn::storage {

class ObjectStore {
 public:
  struct Page {
    std::vector<std::string> keys;  // After the prefix. Unless the listing is deep, a folder ends in a slash.
    std::string next;               // Empty after the last page.
  };

  virtual ~ObjectStore() = default;

  virtual Page list(const std::string& prefix, bool deep, const std::string& token, int limit) = 0;
  virtual std::optional<FileInfo> head(const std::string& key) = 0;
  // These throw NotFound for a missing source.
  virtual Versioned get(const std::string& key) = 0;
  virtual void get_range(const std::string& key, std::int64_t offset, std::int64_t size_bytes, char* out) = 0;
  virtual void copy(const std::string& from, const std::string& to) = 0;
  // Given a version, it returns false unless the object has that one; or is absent, for an empty version.
  virtual bool put(const std::string& key, std::string_view bytes, const std::optional<std::string>& version) = 0;
  virtual void remove(const std::string& key) = 0;

  virtual std::string start_upload(const std::string& key) = 0;
  // Parts count from 1. Returns the part's tag.
  virtual std::string upload_part(const std::string& key, const std::string& upload, int part,
                                  std::string_view bytes) = 0;
  virtual void finish_upload(const std::string& key, const std::string& upload,
                             const std::vector<std::string>& tags) = 0;
  virtual void abort_upload(const std::string& key, const std::string& upload) = 0;
};

struct ObjectOptions {
  std::size_t part_bytes = 16 << 20;  // Of uploads, and of the ranges that a long read is cut into.
  int threads = 8;
};

// Adds paging, multipart uploads, parallel reads and bounded retries.
std::shared_ptr<Storage> object_storage(std::shared_ptr<ObjectStore> store, std::shared_ptr<Clock> clock,
                                        std::shared_ptr<Random> random, const ObjectOptions& options = {});

// By the usual AWS variables and files. AWS_ENDPOINT_URL names another store than Amazon's.
std::shared_ptr<ObjectStore> s3_client();

// Over WebHDFS, by the files in HADOOP_CONF_DIR.
std::shared_ptr<Storage> hdfs_storage();

// Local paths, and s3:// and hdfs:// ones.
std::shared_ptr<Storage> any_storage();

}  // namespace tarn::storage
