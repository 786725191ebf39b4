// Storage on HDFS. The name node's journal makes each change of names durable as it happens.
#include <arrow/buffer.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "storage/object_store.h"
#include "storage/ranged_file.h"
#include "storage/webhdfs.h"

namespace tarn::storage {
namespace {

using Json = nlohmann::json;
using Reply = WebHdfs::Reply;

// Of one request, up or down.
constexpr std::int64_t kPieceBytes = 16 << 20;

bool is_absent(const Reply& reply) {
  return reply.exception == "FileNotFoundException" ||
         (!reply.exception.empty() && reply.message.find("is not a directory") != std::string::npos);
}

bool is_present(const Reply& reply) {
  return reply.exception == "FileAlreadyExistsException" || reply.exception == "AlreadyBeingCreatedException" ||
         (!reply.exception.empty() && reply.message.find("is not empty") != std::string::npos);
}

// One path, and the cluster that it is on.
class Place {
 public:
  Place(std::shared_ptr<WebHdfs> cluster, std::string url, std::string path)
      : cluster_(std::move(cluster)), url_(std::move(url)), path_(std::move(path)) {}

  const std::string& path() const { return path_; }

  Reply send(const char* method, Properties parameters, std::string_view upload = "",
             std::optional<Properties> again = Properties()) const {
    return reading(url_,
                   [&] { return cluster_->send({method, path_, std::move(parameters), upload, std::move(again)}); });
  }

  Reply checked(std::string_view action, Reply reply) const {
    if (reply.exception.empty()) return reply;
    ErrorKind kind = ErrorKind::Unavailable;
    if (reply.exception == "AccessControlException" || reply.exception == "SecurityException") kind = ErrorKind::Denied;
    if (reply.exception == "InvalidPathException" || reply.exception == "IllegalArgumentException")
      kind = ErrorKind::Invalid;
    throw Error(is_absent(reply) ? ErrorKind::NotFound : kind,
                fmt::format("cannot {} {}: {}", action, url_, reply.message), {.file = url_});
  }

  // Null if the path is absent.
  Json ask(std::string_view action, const char* operation) const {
    const Reply reply = send("GET", {{"op", operation}});
    return is_absent(reply)
               ? Json()
               : reading(url_, [&] { return Json::parse(checked(action, reply).body); }, ErrorKind::Unavailable);
  }

  Reply create(std::string_view bytes) const {
    return send("PUT", {{"op", "CREATE"}, {"createparent", "false"}, {"createflag", "CREATE,SYNC_BLOCK"}}, bytes,
                Properties{{"createflag", "CREATE,OVERWRITE,SYNC_BLOCK"}, {"overwrite", "true"}});
  }

  void read_range(std::int64_t offset, std::int64_t size_bytes, char* out) const {
    for (std::int64_t done = 0; done < size_bytes; done += kPieceBytes) {
      const std::int64_t wanted = std::min(kPieceBytes, size_bytes - done);
      const Properties range = {
          {"op", "OPEN"}, {"offset", std::to_string(offset + done)}, {"length", std::to_string(wanted)}};
      const std::string bytes = checked("read", send("GET", range)).body;
      if (std::ssize(bytes) != wanted) fail(ErrorKind::Unavailable, "{} ends too soon", url_);
      std::ranges::copy(bytes, out + done);
    }
  }

 private:
  std::shared_ptr<WebHdfs> cluster_;
  std::string url_;
  std::string path_;
};

class HdfsOutput : public OutputFile {
 public:
  explicit HdfsOutput(Place place) : place_(std::move(place)) {}

  void append(std::string_view bytes) override {
    while (!bytes.empty()) {
      if (std::ssize(piece_) == kPieceBytes) send();
      const std::string_view some = bytes.substr(0, kPieceBytes - piece_.size());
      piece_ += some;
      bytes.remove_prefix(some.size());
    }
  }

  void close() override { send(); }

 private:
  void send() {
    place_.checked("write", std::exchange(exists_, true) ? place_.send("POST", {{"op", "APPEND"}}, piece_, std::nullopt)
                                                         : place_.create(piece_));
    piece_.clear();
  }

  const Place place_;
  std::string piece_;
  bool exists_ = false;
};

class HdfsStorage : public Storage {
 public:
  std::vector<Entry> list(const std::string& directory) override {
    std::vector<Entry> entries;
    Json listing = place(directory).ask("list", "LISTSTATUS");
    for (const Json& status : listing["FileStatuses"]["FileStatus"]) {
      // A file lists itself, without a name.
      const std::string name = status.at("pathSuffix");
      if (!name.empty()) entries.push_back({name, status.at("type") == "DIRECTORY"});
    }
    std::ranges::sort(entries, {}, &Entry::name);
    return entries;
  }

  std::optional<FileInfo> stat(const std::string& path) override {
    const Json found = place(path).ask("find", "GETFILESTATUS");
    if (found.is_null()) return std::nullopt;
    return FileInfo{found.at("FileStatus").at("length"), found.at("FileStatus").at("modificationTime")};
  }

  std::shared_ptr<arrow::io::RandomAccessFile> open(const std::string& path) override {
    return ranged_file(existing(path).size_bytes,
                       [file = place(path)](std::int64_t offset, std::int64_t size, char* out) {
                         file.read_range(offset, size, out);
                       });
  }

  std::string read(const std::string& path) override {
    const Place file = place(path);
    return file.checked("read", file.send("GET", {{"op", "OPEN"}})).body;
  }

  std::shared_ptr<arrow::Buffer> map(const std::string& path) override { return arrow::Buffer::FromString(read(path)); }

  std::unique_ptr<OutputFile> create(const std::string& path) override {
    return std::make_unique<HdfsOutput>(place(path));
  }

  void touch(const std::string& path) override {
    const Place file = place(path);
    Reply reply = file.send("PUT", {{"op", "SETTIMES"}, {"modificationtime", std::to_string(SystemClock().now_ms())}});
    if (is_absent(reply)) reply = file.create("");
    if (!is_present(reply)) file.checked("write", reply);
  }

  std::vector<std::string> make_directories(const std::string& path) override {
    const Place folder = place(path);
    folder.checked("create", folder.send("PUT", {{"op", "MKDIRS"}}));
    return {};
  }

  Moved link(const std::string& from, const std::string& to) override { return move(from, to, "NONE"); }
  Moved rename(const std::string& from, const std::string& to) override { return move(from, to, "OVERWRITE"); }

  void remove(const std::string& path) override {
    const Place doomed = place(path);
    const Reply reply = doomed.send("DELETE", {{"op", "DELETE"}, {"recursive", "true"}});
    if (!is_absent(reply)) doomed.checked("remove", reply);
  }

  void sync(const std::string& path) override { existing(path); }

 private:
  Place place(const std::string& url) {
    const std::size_t start = std::string_view("hdfs://").size();
    const std::size_t slash = std::min(url.find('/', start), url.size());
    const std::string authority = url.substr(start, slash - start);
    const std::scoped_lock lock(mutex_);
    auto& cluster = clusters_[authority];
    if (!cluster) cluster = std::make_shared<WebHdfs>(authority);
    return {cluster, url, slash == url.size() ? "/" : url.substr(slash)};
  }

  FileInfo existing(const std::string& path) {
    if (const auto info = stat(path)) return *info;
    throw Error(ErrorKind::NotFound, fmt::format("cannot open {}: there is no such file", path), {.file = path});
  }

  Moved move(const std::string& from, const std::string& to, const char* option) {
    const Place source = place(from);
    const Reply reply =
        source.send("PUT", {{"op", "RENAME"}, {"destination", place(to).path()}, {"renameoptions", option}});
    if (is_present(reply)) return Moved::TargetExists;
    // The target's folder may be what is absent.
    if (!is_absent(reply) || (reply.message.find("parent") != std::string::npos && stat(from))) {
      source.checked("move", reply);
      return Moved::Done;
    }
    if (!reply.was_lost) return Moved::SourceMissing;
    // The sending whose answer was lost may be what took it away.
    if (stat(to)) return Moved::Done;
    fail(ErrorKind::Unavailable, "it is not known whether {} was moved", from);
  }

  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<WebHdfs>> clusters_;
};

}  // namespace

std::shared_ptr<Storage> hdfs_storage() { return std::make_shared<HdfsStorage>(); }

}  // namespace tarn::storage
