#include <algorithm>

#include "backend.h"
#include "base/error.h"
#include "storage/object_store.h"

namespace tarn::sim {
namespace {

struct Object {
  std::string bytes;
  std::string version;
  std::int64_t modified_ms = 0;
};

struct Bucket : Backend {
  Bucket(Scheduler& clock, Dice& chance, bool obeys) : scheduler(clock), dice(chance), obeys_conditions(obeys) {}

  std::shared_ptr<storage::Storage> connect(const std::shared_ptr<Process>& process) override;
  void cut_power() override {}

  const Object& require(const std::string& key) const {
    const auto found = objects.find(key);
    if (found == objects.end()) throw Error(ErrorKind::NotFound, "there is no " + key, {.file = key});
    return found->second;
  }

  // As on S3, equal bytes have equal versions.
  void store(const std::string& key, const std::string& bytes) {
    objects[key] = {bytes, std::to_string(std::hash<std::string>()(bytes)), scheduler.now_ms()};
  }

  Scheduler& scheduler;
  Dice& dice;
  const bool obeys_conditions;
  std::map<std::string, Object> objects;
  std::map<std::string, std::map<int, std::string>> uploads;
};

class Client : public storage::ObjectStore {
 public:
  Client(Bucket& bucket, std::shared_ptr<Process> process) : bucket_(bucket), process_(std::move(process)) {}

  Page list(const std::string& prefix, bool deep, const std::string& token, int limit) override {
    constexpr int kShortestPage = 5;
    constexpr int kPageSpread = 60;
    Page page;
    const std::size_t size = std::min(limit, kShortestPage + bucket_.dice.below(kPageSpread));
    process_->call("list", [&] {
      for (auto at = bucket_.objects.lower_bound(prefix + token);
           at != bucket_.objects.end() && at->first.starts_with(prefix); ++at) {
        std::string key = at->first.substr(prefix.size());
        if (const std::size_t slash = key.find('/'); !deep && slash != std::string::npos) key.resize(slash + 1);
        if (!page.keys.empty() && page.keys.back() == key) continue;
        if (page.keys.size() == size) {
          page.next = key;
          return;
        }
        page.keys.push_back(std::move(key));
      }
    });
    return page;
  }

  std::optional<storage::FileInfo> head(const std::string& key) override {
    std::optional<storage::FileInfo> info;
    process_->call("head", [&] {
      if (bucket_.objects.contains(key))
        info = {std::ssize(bucket_.require(key).bytes), bucket_.require(key).modified_ms};
    });
    return info;
  }

  storage::Versioned get(const std::string& key) override {
    storage::Versioned object;
    process_->call("get", [&] { object = {bucket_.require(key).bytes, bucket_.require(key).version}; });
    return object;
  }

  void get_range(const std::string& key, std::int64_t offset, std::int64_t size_bytes, char* out) override {
    process_->call("get", [&] { bucket_.require(key).bytes.copy(out, size_bytes, offset); });
  }

  void copy(const std::string& from, const std::string& to) override {
    process_->call(
        "copy", [bucket = &bucket_, from, to] { bucket->store(to, std::string(bucket->require(from).bytes)); }, true);
  }

  bool put(const std::string& key, std::string_view bytes, const std::optional<std::string>& version) override {
    const auto is_taken = std::make_shared<bool>();
    process_->call(
        "put",
        [bucket = &bucket_, key, copy = std::string(bytes), version, is_taken] {
          const std::string current = bucket->objects.contains(key) ? bucket->require(key).version : "";
          *is_taken = !bucket->obeys_conditions || version.value_or(current) == current;
          if (*is_taken) bucket->store(key, copy);
        },
        true);
    return *is_taken;
  }

  void remove(const std::string& key) override {
    process_->call("delete", [bucket = &bucket_, key] { bucket->objects.erase(key); }, true);
  }

  std::string start_upload(const std::string& /*key*/) override {
    std::string upload = std::to_string(bucket_.dice.next());
    process_->call("start an upload", [&] { bucket_.uploads[upload]; });
    return upload;
  }

  std::string upload_part(const std::string& /*key*/, const std::string& upload, int part,
                          std::string_view bytes) override {
    process_->call("upload", [&] { bucket_.uploads.at(upload)[part] = bytes; });
    return std::to_string(part);
  }

  void finish_upload(const std::string& key, const std::string& upload, const std::vector<std::string>& tags) override {
    process_->call("finish an upload", [&] {
      const auto parts = bucket_.uploads.extract(upload);
      if (!parts) fail(ErrorKind::NotFound, "there is no such upload");
      std::string bytes;
      for (const std::string& tag : tags) bytes += parts.mapped().at(std::stoi(tag));
      bucket_.store(key, bytes);
    });
  }

  void abort_upload(const std::string& /*key*/, const std::string& upload) override {
    process_->call("abort an upload", [&] { bucket_.uploads.erase(upload); });
  }

 private:
  Bucket& bucket_;
  const std::shared_ptr<Process> process_;
};

std::shared_ptr<storage::Storage> Bucket::connect(const std::shared_ptr<Process>& process) {
  // Small enough that a base file is uploaded in parts.
  constexpr std::size_t kPartBytes = 2000;
  return storage::object_storage(std::make_shared<Client>(*this, process), process,
                                 std::make_shared<Random>(dice.next()), {kPartBytes, 1});
}

}  // namespace

std::unique_ptr<Backend> memory_bucket(Scheduler& scheduler, Dice& dice, bool obeys_conditions) {
  return std::make_unique<Bucket>(scheduler, dice, obeys_conditions);
}

}  // namespace tarn::sim
