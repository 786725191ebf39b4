#include <arrow/buffer.h>
#include <arrow/io/memory.h>

#include <algorithm>
#include <set>

#include "backend.h"
#include "base/error.h"
#include "base/text.h"

namespace tarn::sim {
namespace {

using storage::file_name;
using storage::Moved;
using storage::parent_path;

struct Node {
  using Entries = std::map<std::string, std::shared_ptr<Node>>;

  bool is_directory = false;
  std::int64_t modified_ms = 0;
  std::string bytes;
  std::size_t synced_bytes = 0;
  Entries entries;
  Entries synced_entries;
};
using NodePtr = std::shared_ptr<Node>;

// One entry set, or removed if it has no node.
struct Edit {
  void apply(Node::Entries Node::* entries) const {
    if (node) {
      ((*directory).*entries)[name] = node;
    } else {
      ((*directory).*entries).erase(name);
    }
  }

  NodePtr directory;
  std::string name;
  NodePtr node;
};

class Disk : public Backend {
 public:
  Disk(Scheduler& scheduler, Dice& dice) : scheduler_(scheduler), dice_(dice) { root_->is_directory = true; }

  std::shared_ptr<storage::Storage> connect(const std::shared_ptr<Process>& process) override;

  void cut_power() override {
    std::erase_if(unsynced_, [&](const auto& /*edits*/) { return dice_.one_in(2); });
    for (const auto& edits : std::exchange(unsynced_, {})) {
      for (const Edit& edit : edits) edit.apply(&Node::synced_entries);
    }
    revert(*root_);
  }

  NodePtr find(std::string_view path) const {
    NodePtr node = root_;
    for (std::size_t start = 1; node && start < path.size();) {
      const std::size_t end = std::min(path.find('/', start), path.size());
      const auto entry = node->entries.find(std::string(path.substr(start, end - start)));
      node = entry == node->entries.end() ? nullptr : entry->second;
      start = end + 1;
    }
    return node;
  }

  NodePtr require(const std::string& path) const {
    NodePtr node = find(path);
    if (!node) throw Error(ErrorKind::NotFound, "there is no " + path, {.file = path});
    return node;
  }

  NodePtr add(const std::string& path, bool is_directory) {
    auto node = std::make_shared<Node>(is_directory, scheduler_.now_ms());
    change({{require(parent_path(path)), file_name(path), node}});
    return node;
  }

  // They last or are lost together, and the first one's directory is the one to sync.
  void change(std::vector<Edit> edits) {
    for (const Edit& edit : edits) edit.apply(&Node::entries);
    unsynced_.push_back(std::move(edits));
  }

  void sync(const NodePtr& node) {
    node->synced_bytes = node->bytes.size();
    std::erase_if(unsynced_, [&](const std::vector<Edit>& edits) {
      if (edits[0].directory != node) return false;
      for (const Edit& edit : edits) edit.apply(&Node::synced_entries);
      return true;
    });
  }

  std::int64_t now_ms() const { return scheduler_.now_ms(); }
  Dice& dice() { return dice_; }

 private:
  void revert(Node& node) {
    node.synced_bytes +=
        dice_.one_in(2) ? 0 : dice_.below(static_cast<std::int64_t>(node.bytes.size() - node.synced_bytes) + 1);
    node.bytes.resize(node.synced_bytes);
    node.entries = node.synced_entries;
    for (const auto& [name, child] : node.entries) revert(*child);
  }

  Scheduler& scheduler_;
  Dice& dice_;
  const NodePtr root_ = std::make_shared<Node>();
  std::vector<std::vector<Edit>> unsynced_;
};

class Output : public storage::OutputFile {
 public:
  Output(std::shared_ptr<Process> process, NodePtr node) : process_(std::move(process)), node_(std::move(node)) {}

  // A failure can leave half of the bytes.
  void append(std::string_view bytes) override {
    if (!process_->is_dead()) node_->bytes += bytes.substr(0, bytes.size() / 2);
    process_->call("append", [&] { node_->bytes += bytes.substr(bytes.size() / 2); });
  }
  void close() override {}

 private:
  const std::shared_ptr<Process> process_;
  const NodePtr node_;
};

class Mount : public storage::Storage {
 public:
  Mount(Disk& disk, std::shared_ptr<Process> process) : disk_(disk), process_(std::move(process)) {}

  std::vector<storage::Entry> list(const std::string& directory) override {
    const NodePtr node = call("list", [&] { return disk_.find(directory); });
    std::vector<storage::Entry> entries;
    const std::uint64_t order = disk_.dice().next();
    for (const bool is_first_half : {true, false}) {
      for (const auto& [name, child] : node ? node->entries : no_entries_) {
        if (((std::hash<std::string>()(name) * (order | 1)) >> 63 == 0) == is_first_half)
          entries.push_back({name, child->is_directory});
      }
      if (is_first_half) process_->interleave();
    }
    std::ranges::sort(entries, {}, &storage::Entry::name);
    return entries;
  }

  std::optional<storage::FileInfo> stat(const std::string& path) override {
    const NodePtr node = call("stat", [&] { return disk_.find(path); });
    return node ? std::optional(storage::FileInfo{std::ssize(node->bytes), node->modified_ms}) : std::nullopt;
  }

  std::shared_ptr<arrow::io::RandomAccessFile> open(const std::string& path) override {
    return std::make_shared<arrow::io::BufferReader>(map(path));
  }
  std::shared_ptr<arrow::Buffer> map(const std::string& path) override {
    return arrow::Buffer::FromString(call("read", [&] { return disk_.require(path); })->bytes);
  }

  std::unique_ptr<storage::OutputFile> create(const std::string& path) override {
    return std::make_unique<Output>(process_, call("create", [&] {
                                      if (disk_.find(path)) fail(ErrorKind::Unavailable, "{} exists", path);
                                      return disk_.add(path, false);
                                    }));
  }

  void touch(const std::string& path) override {
    process_->call(
        "touch", [&] { (disk_.find(path) ? disk_.find(path) : disk_.add(path, false))->modified_ms = disk_.now_ms(); });
  }

  std::vector<std::string> make_directories(const std::string& path) override {
    return call("mkdir", [&] {
      std::vector<std::string> missing;
      for (std::string above = path; !disk_.find(above); above = parent_path(above))
        missing.insert(missing.begin(), above);
      for (const std::string& folder : missing) disk_.add(folder, true);
      return missing;
    });
  }

  Moved link(const std::string& from, const std::string& to) override {
    return call("link", [&] { return move(from, to, true); });
  }
  Moved rename(const std::string& from, const std::string& to) override {
    return call("rename", [&] { return move(from, to, false); });
  }

  void remove(const std::string& path) override {
    process_->call("remove", [&] {
      if (disk_.find(path)) disk_.change({{disk_.find(parent_path(path)), file_name(path), nullptr}});
    });
  }

  void sync(const std::string& path) override {
    process_->call("sync", [&] { disk_.sync(disk_.require(path)); });
  }

 private:
  template <class Effect>
  auto call(const char* name, const Effect& effect) -> decltype(effect()) {
    decltype(effect()) result{};
    process_->call(name, [&] { result = effect(); });
    return result;
  }

  Moved move(const std::string& from, const std::string& to, bool keeps_source) {
    const NodePtr source = disk_.find(from);
    const NodePtr target = disk_.find(to);
    if (!source) return Moved::SourceMissing;
    if (target && (keeps_source || !target->entries.empty())) return Moved::TargetExists;
    std::vector<Edit> edits = {{disk_.require(parent_path(to)), file_name(to), source}};
    if (!keeps_source) edits.push_back({disk_.find(parent_path(from)), file_name(from), nullptr});
    disk_.change(std::move(edits));
    return Moved::Done;
  }

  Disk& disk_;
  const std::shared_ptr<Process> process_;
  Node::Entries no_entries_;
};

std::shared_ptr<storage::Storage> Disk::connect(const std::shared_ptr<Process>& process) {
  return std::make_shared<Mount>(*this, process);
}

}  // namespace

std::unique_ptr<Backend> memory_disk(Scheduler& scheduler, Dice& dice) {
  return std::make_unique<Disk>(scheduler, dice);
}

}  // namespace tarn::sim
