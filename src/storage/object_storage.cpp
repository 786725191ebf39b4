#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>

#include <algorithm>
#include <mutex>
#include <set>

#include "base/error.h"
#include "base/executor.h"
#include "base/memory.h"
#include "base/spill.h"
#include "storage/object_store.h"
#include "storage/ranged_file.h"

namespace tarn::storage {
namespace {

constexpr int kPageKeys = 1000;
// The pauses add up to about five seconds.
constexpr int kMaxTries = 8;
constexpr std::int64_t kFirstPauseMs = 40;
constexpr std::int64_t kMaxSkewMs = 60'000;

class ObjectStorage : public Storage, public std::enable_shared_from_this<ObjectStorage> {
 public:
  ObjectStorage(std::shared_ptr<ObjectStore> store, std::shared_ptr<Clock> clock, std::shared_ptr<Random> random,
                const ObjectOptions& options)
      : store_(std::move(store)),
        clock_(std::move(clock)),
        random_(std::move(random)),
        part_bytes_(options.part_bytes),
        requests_(options.threads) {}

  std::vector<Entry> list(const std::string& directory) override {
    std::vector<Entry> entries;
    for (std::string& key : list_all(directory, false)) {
      const bool is_directory = key.ends_with('/');
      if (is_directory) key.pop_back();
      if (!key.empty()) entries.push_back({std::move(key), is_directory});
    }
    std::ranges::sort(entries, {}, &Entry::name);
    return entries;
  }

  std::optional<FileInfo> stat(const std::string& path) override {
    if (const auto file = head(path)) return file;
    return retrying([&] { return store_->list(path + "/", true, "", 1); }).keys.empty() ? std::nullopt
                                                                                        : std::optional(FileInfo());
  }
  bool has_file(const std::string& path) override { return head(path).has_value(); }

  std::shared_ptr<arrow::io::RandomAccessFile> open(const std::string& path) override;
  std::string read(const std::string& path) override {
    return retrying([&] { return store_->get(path); }).bytes;
  }
  std::shared_ptr<arrow::Buffer> map(const std::string& path) override {
    auto bytes = arrow::Buffer::FromString(Storage::read(path));
    const bool is_large = static_cast<std::size_t>(bytes->size()) > MemoryCap::in_force() / 256;
    return is_large ? spill_buffers({bytes})[0] : bytes;
  }

  std::unique_ptr<OutputFile> create(const std::string& path) override;
  void touch(const std::string& path) override { put(path, ""); }
  std::vector<std::string> make_directories(const std::string& /*path*/) override { return {}; }
  void sync(const std::string& /*path*/) override {}

  Moved link(const std::string& from, const std::string& to) override {
    try {
      retrying([&] { store_->copy(from, to); });
      return Moved::Done;
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::NotFound) throw;
      return Moved::SourceMissing;
    }
  }

  Moved rename(const std::string& from, const std::string& to) override {
    const Moved moved = link(from, to);
    if (moved == Moved::Done) remove_file(from);
    return moved;
  }

  void remove_file(const std::string& path) override {
    retrying([&] { store_->remove(path); });
  }

  void remove(const std::string& path) override {
    remove_file(path);
    const std::vector<std::string> keys = list_all(path, true);
    requests_.for_each(keys.size(), [&](std::size_t i) { remove_file(path + "/" + keys[i]); });
  }

  bool is_object_store(const std::string& /*path*/) override { return true; }

  std::optional<Versioned> read_versioned(const std::string& path) override {
    try {
      return retrying([&] { return store_->get(path); });
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::NotFound) throw;
      return std::nullopt;
    }
  }

  Swapped write_if(const std::string& path, std::string_view bytes, const std::string& version) override {
    test_store(path);
    try {
      return store_->put(path, bytes, version) ? Swapped::Done : Swapped::Refused;
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::Unavailable) throw;
      return Swapped::Unknown;
    }
  }

 private:
  class Output;

  template <class Request>
  auto retrying(const Request& request) -> decltype(request()) {
    for (int tries = 1;; ++tries) {
      try {
        return request();
      } catch (const Error& error) {
        if (error.kind() != ErrorKind::Unavailable || tries == kMaxTries) throw;
      }
      const std::int64_t pause_ms = kFirstPauseMs << (tries - 1);
      clock_->sleep_ms((pause_ms / 2) + static_cast<std::int64_t>(random_->next() % pause_ms));
    }
  }

  std::optional<FileInfo> head(const std::string& path) {
    return retrying([&] { return store_->head(path); });
  }
  void put(const std::string& path, std::string_view bytes) {
    retrying([&] { return store_->put(path, bytes, std::nullopt); });
  }

  std::vector<std::string> list_all(const std::string& directory, bool deep) {
    const std::string prefix = directory.ends_with('/') ? directory : directory + "/";
    std::vector<std::string> keys;
    ObjectStore::Page page;
    do {
      page = retrying([&] { return store_->list(prefix, deep, page.next, kPageKeys); });
      keys.insert(keys.end(), page.keys.begin(), page.keys.end());
    } while (!page.next.empty());
    return keys;
  }

  void read_range(const std::string& path, std::int64_t offset, std::int64_t size_bytes, char* out) {
    const auto part = static_cast<std::int64_t>(part_bytes_);
    requests_.for_each((size_bytes + part - 1) / part, [&](std::size_t i) {
      const std::int64_t start = static_cast<std::int64_t>(i) * part;
      retrying([&] { store_->get_range(path, offset + start, std::min(part, size_bytes - start), out + start); });
    });
  }

  // Some stores accept the conditions and ignore them, and two writers would then both win.
  void test_store(const std::string& path) {
    const std::string bucket = path.substr(0, path.find('/', path.find("://") + 3));
    const std::scoped_lock lock(mutex_);
    if (tested_.contains(bucket)) return;
    const std::string scratch = join_path(parent_path(path), ".tarn-test-" + random_->nonce());
    put(scratch, "1");
    const std::int64_t before_ms = clock_->now_ms();
    const auto takes = [&](const char* version) {
      return retrying([&] { return store_->put(scratch, "2", version); });
    };
    const bool ignores = takes("") || takes("\"0123456789abcdef0123456789abcdef\"");
    put(scratch, "3");
    const auto written = head(scratch);
    remove_file(scratch);
    if (ignores)
      fail(ErrorKind::Unsupported, "the store of {} ignores If-None-Match or If-Match, so tarn cannot write it safely",
           bucket);
    // One wild clock would drag the table's times forward for good.
    if (written && before_ms - written->modified_ms > kMaxSkewMs) {
      fail(ErrorKind::Invalid, "this machine's clock is {} s ahead of that of {}; set it right",
           (before_ms - written->modified_ms) / 1000, bucket);
    }
    tested_.insert(bucket);
  }

  const std::shared_ptr<ObjectStore> store_;
  const std::shared_ptr<Clock> clock_;
  const std::shared_ptr<Random> random_;
  const std::size_t part_bytes_;
  Executor requests_;
  std::mutex mutex_;
  std::set<std::string> tested_;
};

class ObjectStorage::Output : public OutputFile {
 public:
  Output(std::shared_ptr<ObjectStorage> owner, std::string path)
      : owner_(std::move(owner)), store_(*owner_->store_), path_(std::move(path)) {}
  ~Output() override {
    try {
      if (!upload_.empty()) store_.abort_upload(path_, upload_);
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the store's own rules expire it.
    }
  }
  Output(const Output&) = delete;
  Output& operator=(const Output&) = delete;

  void append(std::string_view bytes) override {
    while (!bytes.empty()) {
      if (part_.size() == owner_->part_bytes_) send_part();
      const std::string_view some = bytes.substr(0, owner_->part_bytes_ - part_.size());
      part_ += some;
      bytes.remove_prefix(some.size());
    }
  }

  void close() override {
    if (upload_.empty()) return owner_->put(path_, part_);
    send_part();
    try {
      owner_->retrying([&] { store_.finish_upload(path_, upload_, tags_); });
    } catch (const Error& error) {
      // A finish whose answer was lost leaves no upload to finish again. Names are never reused.
      if (error.kind() != ErrorKind::NotFound || !owner_->has_file(path_)) throw;
    }
    upload_.clear();
  }

 private:
  void send_part() {
    if (upload_.empty()) upload_ = owner_->retrying([&] { return store_.start_upload(path_); });
    tags_.push_back(owner_->retrying(
        [&] { return store_.upload_part(path_, upload_, static_cast<int>(tags_.size()) + 1, part_); }));
    part_.clear();
  }

  const std::shared_ptr<ObjectStorage> owner_;
  ObjectStore& store_;
  const std::string path_;
  std::string part_;
  std::string upload_;
  std::vector<std::string> tags_;
};

std::shared_ptr<arrow::io::RandomAccessFile> ObjectStorage::open(const std::string& path) {
  const auto file = head(path);
  if (!file)
    throw Error(ErrorKind::NotFound, fmt::format("cannot open {}: there is no such object", path), {.file = path});
  return ranged_file(file->size_bytes,
                     [owner = shared_from_this(), path](std::int64_t offset, std::int64_t size_bytes, char* out) {
                       owner->read_range(path, offset, size_bytes, out);
                     });
}

std::unique_ptr<OutputFile> ObjectStorage::create(const std::string& path) {
  return std::make_unique<Output>(shared_from_this(), path);
}

}  // namespace

std::shared_ptr<Storage> object_storage(std::shared_ptr<ObjectStore> store, std::shared_ptr<Clock> clock,
                                        std::shared_ptr<Random> random, const ObjectOptions& options) {
  return std::make_shared<ObjectStorage>(std::move(store), std::move(clock), std::move(random), options);
}

}  // namespace tarn::storage
