#include "timeline/head_pointer.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "storage/storage.h"

namespace tarn::timeline {
namespace {

using storage::join_path;
using storage::Moved;
using storage::Swapped;

[[noreturn]] void fail_damaged(const std::string& path) {
  throw Error(
      ErrorKind::Corrupt,
      fmt::format("{} is damaged: it must name one record in steps. With no writer running, it is safe to delete",
                  path),
      {.file = path});
}

// A directory with one empty file. Renaming that fails once the old name is gone, and no name ever recurs.
class FileHead : public HeadPointer {
 public:
  FileHead(storage::Storage& storage, std::string folder)
      : storage_(storage), folder_(std::move(folder)), path_(join_path(folder_, "head")) {}

  std::optional<HeadValue> read() override {
    constexpr int kMaxListings = 1000;
    // A listing that races with a rename shows no name or two.
    for (int listing = 0; listing < kMaxListings; ++listing) {
      const auto entries = storage_.list(path_);
      if (entries.size() == 1) return HeadValue{{entries[0].name}};
      if (entries.empty() && !storage_.stat(path_)) return std::nullopt;
    }
    fail_damaged(path_);
  }

  bool swap(const std::optional<HeadValue>& from, const std::string& to) override {
    if (from) return storage_.rename(join_path(path_, from->steps[0]), join_path(path_, to)) == Moved::Done;
    const std::string prepared = fmt::format("{}/steps/{}.head", folder_, to);
    storage_.make_directories(prepared);
    storage_.touch(join_path(prepared, to));
    storage_.sync(prepared);
    const bool won = storage_.rename(prepared, path_) == Moved::Done;
    if (!won) storage_.remove(prepared);
    storage_.sync(folder_);
    storage_.sync(storage::parent_path(folder_));
    return won;
  }

  void sync() override { storage_.sync(path_); }

 private:
  storage::Storage& storage_;
  const std::string folder_;
  const std::string path_;
};

// One object, replaced on condition of its version. It lists the last steps, a line each, so that a writer whose
// answer was lost can tell afterwards whether it won.
class ObjectHead : public HeadPointer {
 public:
  ObjectHead(Env& env, const std::string& folder) : env_(env), path_(join_path(folder, "head.txt")) {}

  std::optional<HeadValue> read() override {
    const auto object = env_.storage->read_versioned(path_);
    if (!object) return std::nullopt;
    HeadValue value{split(object->bytes, '\n'), object->version};
    if (value.steps.empty() || value.steps[0].empty()) fail_damaged(path_);
    return value;
  }

  bool swap(const std::optional<HeadValue>& from, const std::string& to) override {
    constexpr std::size_t kStepsKept = 200;
    constexpr int kMaxSends = 8;
    std::vector<std::string> steps = from ? from->steps : std::vector<std::string>();
    steps.insert(steps.begin(), to);
    steps.resize(std::min(steps.size(), kStepsKept));
    for (int sends = 1; sends <= kMaxSends; ++sends) {
      const Swapped swapped = env_.storage->write_if(path_, join(steps, "\n"), from ? from->version : "");
      if (swapped == Swapped::Done) return true;
      if (swapped == Swapped::Refused && (sends == 1 || env_.rules_off.contains("resend"))) return false;
      if (const auto won = outcome(from, to)) return *won;
      env_.clock->sleep_ms(std::int64_t{20} << sends);
    }
    fail(ErrorKind::Unavailable, "{} cannot be written", path_);
  }

  void sync() override {}

 private:
  // Empty while the head is unchanged, since a request that was sent may yet land.
  std::optional<bool> outcome(const std::optional<HeadValue>& from, const std::string& to) {
    const std::optional<HeadValue> now = read();
    if (!now || (from && now->steps[0] == from->steps[0])) return std::nullopt;
    if (env_.rules_off.contains("resend")) return false;
    if (std::ranges::count(now->steps, to) > 0) return true;
    if (!from || std::ranges::count(now->steps, from->steps[0]) > 0) return false;
    fail(ErrorKind::Unavailable, "{} has moved on too far to tell", path_);
  }

  Env& env_;
  const std::string path_;
};

}  // namespace

std::unique_ptr<HeadPointer> HeadPointer::open(Env& env, const std::string& folder) {
  if (env.storage->is_object_store(folder)) return std::make_unique<ObjectHead>(env, folder);
  return std::make_unique<FileHead>(*env.storage, folder);
}

}  // namespace tarn::timeline
