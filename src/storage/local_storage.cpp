// Storage on a local POSIX file system.
#include <arrow/buffer.h>
#include <arrow/io/file.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <system_error>
#include <utility>

#include "base/error.h"
#include "base/mapping.h"
#include "storage/storage.h"

namespace tarn::storage {
namespace {

bool is_absent(int code) { return code == ENOENT || code == ENOTDIR; }

[[noreturn]] void fail_on(std::string_view action, const std::string& path, int code = errno) {
  ErrorKind kind = ErrorKind::Unavailable;
  if (code == ENOENT) kind = ErrorKind::NotFound;
  if (code == EACCES || code == EPERM || code == EROFS) kind = ErrorKind::Denied;
  if (code == ENAMETOOLONG || code == ENOTDIR) kind = ErrorKind::Invalid;
  throw Error(kind, fmt::format("cannot {} {}: {}", action, path, std::generic_category().message(code)),
              {.file = path});
}

class Descriptor {
 public:
  Descriptor(const std::string& path, int flags) : fd_(::open(path.c_str(), flags | O_CLOEXEC, 0666)) {
    if (fd_ >= 0) return;
    if ((flags & O_CREAT) != 0) fail_on("create", path);
    fail_on("open", path, is_absent(errno) ? ENOENT : errno);
  }
  ~Descriptor() {
    if (fd_ >= 0) ::close(fd_);
  }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;

  int get() const { return fd_; }
  int release() { return std::exchange(fd_, -1); }

 private:
  int fd_;
};

class LocalOutput : public OutputFile {
 public:
  explicit LocalOutput(const std::string& path) : path_(path), fd_(path, O_WRONLY | O_CREAT | O_EXCL) {}

  void append(std::string_view bytes) override {
    while (!bytes.empty()) {
      const ssize_t written = ::write(fd_.get(), bytes.data(), bytes.size());
      if (written < 0 && errno == EINTR) continue;
      if (written < 0) fail_on("write", path_);
      bytes.remove_prefix(written);
      unflushed_bytes_ += written;
    }
    // Scratch files are never synced, and mostly go before they reach the disk.
    if (unflushed_bytes_ >= kFlushBytes && !path_.ends_with(".tmp")) start_flush();
  }

  void close() override {
    if (::close(fd_.release()) != 0) fail_on("write", path_);
  }

 private:
  static constexpr std::int64_t kFlushBytes = 4 << 20;

  // Lets the disk work while the next rows are encoded. Only a hint: sync() reports any failure.
  void start_flush() {
    ::sync_file_range(fd_.get(), 0, 0, SYNC_FILE_RANGE_WRITE);
    unflushed_bytes_ = 0;
  }

  std::string path_;
  Descriptor fd_;
  std::int64_t unflushed_bytes_ = 0;
};

class LocalStorage : public Storage {
 public:
  std::vector<Entry> list(const std::string& directory) override {
    std::vector<Entry> entries;
    std::error_code error;
    for (std::filesystem::directory_iterator it(directory, error), end; !error && it != end; it.increment(error)) {
      std::error_code vanished;
      entries.push_back({it->path().filename().string(), it->is_directory(vanished)});
    }
    if (error && !is_absent(error.value())) fail_on("list", directory, error.value());
    std::ranges::sort(entries, {}, &Entry::name);
    return entries;
  }

  std::optional<FileInfo> stat(const std::string& path) override {
    struct stat info{};
    if (::stat(path.c_str(), &info) == 0) {
      return FileInfo{info.st_size, (info.st_mtim.tv_sec * 1000) + (info.st_mtim.tv_nsec / 1'000'000)};
    }
    if (is_absent(errno)) return std::nullopt;
    fail_on("find", path);
  }

  std::shared_ptr<arrow::io::RandomAccessFile> open(const std::string& path) override {
    Descriptor fd(path, O_RDONLY);
    return reading(path, [&] { return unwrap(arrow::io::ReadableFile::Open(fd.release())); }, ErrorKind::Unavailable);
  }

  std::shared_ptr<arrow::Buffer> map(const std::string& path) override {
    const Descriptor fd(path, O_RDONLY);
    struct stat info{};
    if (::fstat(fd.get(), &info) != 0) fail_on("read", path);
    // Mapping costs more than copying a few pages, and a process may hold only so many mappings.
    if (info.st_size < (64 << 10)) return arrow::Buffer::FromString(read(path));
    auto mapped = map_file(fd.get(), info.st_size, /*is_writable=*/false);
    if (!mapped) fail_on("read", path);
    return mapped;
  }

  std::unique_ptr<OutputFile> create(const std::string& path) override { return std::make_unique<LocalOutput>(path); }

  void touch(const std::string& path) override {
    const Descriptor fd(path, O_WRONLY | O_CREAT);
    if (::futimens(fd.get(), nullptr) != 0) fail_on("write", path);
  }

  std::vector<std::string> make_directories(const std::string& path) override {
    std::vector<std::string> made;
    int result = ::mkdir(path.c_str(), 0777);
    if (result != 0 && errno == ENOENT && !parent_path(path).empty()) {
      made = make_directories(parent_path(path));
      result = ::mkdir(path.c_str(), 0777);
    }
    if (result != 0 && errno != EEXIST) fail_on("create", path);
    if (result == 0) made.push_back(path);
    return made;
  }

  Moved link(const std::string& from, const std::string& to) override {
    return outcome(::link(from.c_str(), to.c_str()), from, to);
  }

  Moved rename(const std::string& from, const std::string& to) override {
    return outcome(::rename(from.c_str(), to.c_str()), from, to);
  }

  void remove(const std::string& path) override {
    if (::unlink(path.c_str()) == 0 || is_absent(errno)) return;
    if (errno != EISDIR) fail_on("remove", path);
    for (const auto& entry : list(path)) remove(join_path(path, entry.name));
    if (::rmdir(path.c_str()) != 0 && !is_absent(errno)) fail_on("remove", path);
  }

  void sync(const std::string& path) override {
    const Descriptor fd(path, O_RDONLY);
    if (::fsync(fd.get()) != 0) fail_on("sync", path);
  }

 private:
  Moved outcome(int result, const std::string& from, const std::string& to) {
    if (result == 0) return Moved::Done;
    const int code = errno;
    if (code == EEXIST || code == ENOTEMPTY) return Moved::TargetExists;
    if (code == ENOENT && !stat(from)) return Moved::SourceMissing;
    fail_on("create", to, code);
  }
};

}  // namespace

std::shared_ptr<Storage> local_storage() { return std::make_shared<LocalStorage>(); }

}  // namespace tarn::storage
