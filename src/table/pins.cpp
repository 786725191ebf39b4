#include "table/pins.h"

#include <set>

#include "base/error.h"
#include "base/text.h"
#include "slice/key_columns.h"
#include "table/heartbeat.h"
#include "timeline/head.h"

namespace tarn::table {
namespace {

using storage::join_path;

constexpr std::string_view kReader = ".reader";

std::string pin_folder(const std::string& table_path) {
  return fmt::format("{}/{}/pins", table_path, timeline::kOwnFolder);
}

std::string consumer_suffix(const std::string& consumer) {
  return fmt::format(".{:016x}.consumer", +slice::hash_key(lower(consumer)).high);
}

bool takes_pins(const timeline::Snapshot& snapshot) { return !snapshot.config->get(timeline::key::kWriters).empty(); }

class ReaderPin {
 public:
  ReaderPin(Env& env, std::string path) : storage_(env.storage), path_(std::move(path)) {
    try {
      storage_->touch(path_);
    } catch (const Error& error) {
      // The table's own folder is not made again if the table has gone.
      const std::string folder = storage::parent_path(path_);
      if (error.kind() != ErrorKind::NotFound || !storage_->stat(storage::parent_path(folder))) throw;
      storage_->make_directories(folder);
      storage_->touch(path_);
    }
    renewal_ = keep_fresh(env, path_, kHeartbeatPeriodMs);
  }
  ReaderPin(const ReaderPin&) = delete;
  ReaderPin& operator=(const ReaderPin&) = delete;

  ~ReaderPin() {
    renewal_.reset();
    try {
      storage_->remove_file(path_);
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): it expires.
    }
  }

 private:
  std::shared_ptr<storage::Storage> storage_;
  std::string path_;
  std::shared_ptr<void> renewal_;
};

bool remove_consumer_files(Env& env, const std::string& folder, const std::string& consumer, const std::string& kept) {
  bool found = false;
  for (const storage::Entry& entry : env.storage->list(folder)) {
    if (!entry.name.ends_with(consumer_suffix(consumer)) || entry.name == kept) continue;
    env.storage->remove_file(join_path(folder, entry.name));
    found = true;
  }
  return found;
}

}  // namespace

std::shared_ptr<void> pin_reader(Env& env, const timeline::Snapshot& snapshot, const std::string& position) {
  if (!takes_pins(snapshot)) return nullptr;
  try {
    return std::make_shared<ReaderPin>(
        env, fmt::format("{}/{}.{}{}", pin_folder(snapshot.path), position.empty() ? "0" : position,
                         env.random->nonce(), kReader));
  } catch (const Error&) {
    return nullptr;
  }
}

void pin_consumer(Env& env, const timeline::Snapshot& snapshot, const std::string& consumer,
                  const std::string& position) {
  if (!takes_pins(snapshot)) return;
  const std::string folder = pin_folder(snapshot.path);
  const std::string name = (position.empty() ? "0" : position) + consumer_suffix(consumer);
  const std::string path = join_path(folder, name);
  try {
    if (env.storage->has_file(path)) return;
    env.storage->make_directories(folder);
    env.storage->write(path, consumer);
    // A reader may have made the folder, and synced nothing.
    for (const std::string& entry : {path, folder, storage::parent_path(folder)}) env.storage->sync(entry);
  } catch (const Error&) {
    return;
  }
  remove_consumer_files(env, folder, consumer, name);
}

bool drop_consumer_pin(Env& env, const std::string& table_path, const std::string& consumer) {
  return remove_consumer_files(env, pin_folder(table_path), consumer, "");
}

std::vector<Pin> list_pins(Env& env, const std::string& table_path) {
  const std::string folder = pin_folder(table_path);
  std::vector<Pin> pins;
  // One listing can miss a consumer's pin as it moves.
  std::set<std::string> names;
  for (int pass = 0; pass < 2; ++pass) {
    for (storage::Entry& entry : env.storage->list(folder)) names.insert(std::move(entry.name));
  }
  for (const std::string& name : names) {
    const std::string path = join_path(folder, name);
    const std::string position = name.substr(0, name.find('.'));
    if (!all_digits(position)) continue;
    if (!name.ends_with(kReader)) {
      const std::string consumer = env.storage->read_if_present(path).value_or("");
      pins.push_back({position, consumer.empty() ? "?" : consumer});
      continue;
    }
    // One that has just ended may have left a consumer's pin behind.
    const auto renewed = env.storage->stat(path);
    if (!renewed || env.clock->now_ms() - renewed->modified_ms < kHeartbeatLimitMs) {
      pins.push_back({position});
    } else {
      env.storage->remove_file(path);
    }
  }
  return pins;
}

}  // namespace tarn::table
