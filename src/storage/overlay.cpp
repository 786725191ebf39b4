#include "storage/overlay.h"

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <mutex>
#include <set>
#include <system_error>

#include "base/error.h"

namespace tarn::storage {
namespace {

std::string make_scratch_folder() {
  std::error_code no_folder;
  const auto folder = std::filesystem::temp_directory_path(no_folder);
  std::string path = (no_folder ? "/tmp" : folder.string()) + "/tarn-draft-XXXXXX";
  if (::mkdtemp(path.data()) == nullptr)
    fail(ErrorKind::Unavailable, "cannot create {}: {}", path, std::generic_category().message(errno));
  return path;
}

class Overlay : public Storage {
 public:
  Overlay(std::shared_ptr<Storage> below, std::string root, std::function<bool(const std::string&)> hides)
      : below_(std::move(below)), root_(std::move(root)), hides_(std::move(hides)) {}
  ~Overlay() override {
    std::error_code ignored;
    std::filesystem::remove_all(folder_, ignored);
  }
  Overlay(const Overlay&) = delete;
  Overlay& operator=(const Overlay&) = delete;

  std::vector<Entry> list(const std::string& directory) override {
    std::vector<Entry> entries = above_->list(own(directory));
    for (Entry& entry : below_->list(directory)) {
      if (shows(join_path(directory, entry.name))) entries.push_back(std::move(entry));
    }
    std::ranges::stable_sort(entries, {}, &Entry::name);
    entries.erase(std::ranges::unique(entries, {}, &Entry::name).begin(), entries.end());
    return entries;
  }

  std::optional<FileInfo> stat(const std::string& path) override {
    return is_below(path) ? below_->stat(path) : above_->stat(own(path));
  }
  std::shared_ptr<arrow::io::RandomAccessFile> open(const std::string& path) override {
    return is_below(path) ? below_->open(path) : above_->open(own(path));
  }
  std::shared_ptr<arrow::Buffer> map(const std::string& path) override {
    return is_below(path) ? below_->map(path) : above_->map(own(path));
  }

  std::unique_ptr<OutputFile> create(const std::string& path) override { return above_->create(target(path)); }
  void touch(const std::string& path) override { above_->touch(target(path)); }
  std::vector<std::string> make_directories(const std::string& path) override {
    above_->make_directories(own(path));
    return {};
  }
  Moved link(const std::string& from, const std::string& to) override {
    return stat(to) ? Moved::TargetExists : above_->link(own(from), target(to));
  }
  Moved rename(const std::string& from, const std::string& to) override {
    return above_->rename(own(from), target(to));
  }

  void remove(const std::string& path) override {
    above_->remove(own(path));
    const std::scoped_lock lock(mutex_);
    removed_.insert(path);
  }

  // Nothing here is to outlive the process.
  void sync(const std::string& /*path*/) override {}

 private:
  std::string relative(const std::string& path) const {
    if (!path.starts_with(root_)) fail(ErrorKind::Internal, "{} is outside {}", path, root_);
    return path.substr(std::min(path.size(), root_.size() + 1));
  }

  std::string own(const std::string& path) const { return join_path(folder_, relative(path)); }

  std::string target(const std::string& path) {
    above_->make_directories(parent_path(own(path)));
    return own(path);
  }

  bool shows(const std::string& path) {
    const std::scoped_lock lock(mutex_);
    return !hides_(relative(path)) && !removed_.contains(path);
  }

  bool is_below(const std::string& path) { return shows(path) && !above_->stat(own(path)); }

  const std::shared_ptr<Storage> below_;
  const std::shared_ptr<Storage> above_ = local_storage();
  const std::string root_;
  const std::function<bool(const std::string&)> hides_;
  const std::string folder_ = make_scratch_folder();
  std::mutex mutex_;
  std::set<std::string> removed_;
};

}  // namespace

std::shared_ptr<Storage> overlay(std::shared_ptr<Storage> below, std::string root,
                                 std::function<bool(const std::string&)> hides) {
  return std::make_shared<Overlay>(std::move(below), std::move(root), std::move(hides));
}

}  // namespace tarn::storage
