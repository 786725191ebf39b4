// Keeps a lake's assets, and the feed of their changes, in its catalog. Thread safe, and shared between processes.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "catalog/asset.h"
#include "catalog/audit.h"
#include "catalog/search.h"
#include "catalog/store.h"

namespace tarn::catalog {

struct KnownAsset : Asset {
  std::int64_t version = 0;
  SearchText words;
};

// Immutable.
struct AssetList {
  const KnownAsset* find(const Object& object) const;  // Null if it is gone.

  std::int64_t version = 0;
  std::map<Object, std::shared_ptr<const KnownAsset>> entries;
};

struct Harvested {
  std::int64_t found = 0;
  std::int64_t added = 0;
  std::int64_t changed = 0;  // In their columns or comments.
  std::int64_t removed = 0;
};

class Assets {
 public:
  explicit Assets(Store& store) : store_(&store) {}

  // Reads only what any process has changed since the last call.
  std::shared_ptr<const AssetList> all();

  Harvested observe(const std::vector<Facts>& found);
  // The same for all that a source has. `start` is the version from before they were listed.
  Harvested observe_source(const std::string& source, const std::vector<Facts>& found, std::int64_t start);

  // Throws NotFound. `change` gives the event's detail.
  void edit(const Object& object, const char* event, const std::string& actor,
            const std::function<std::string(Asset&)>& change);
  // For when its values may show what the table no longer does.
  void forget_profile(const Object& object);
  // For a table or view that is renamed, or without `to` dropped. Dropping a database's object drops all in it.
  void move(const Object& from, const std::optional<std::pair<std::string, std::string>>& to);
  // Counts the reads that the log has gained since the last call.
  void count_reads(Audit& audit);

  // A page of those after a number, oldest first.
  std::vector<AssetEvent> events(std::int64_t after);
  std::int64_t last_event();

 private:
  class Batch;
  void change(const std::function<void(Batch&)>& body);

  Store* store_;
  std::mutex mutex_;
  std::shared_ptr<const AssetList> known_ = std::make_shared<AssetList>();
};

}  // namespace tarn::catalog
