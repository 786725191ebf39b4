// A table that is kept ready for lookups. Thread safe. A lookup never waits for a refresh.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "base/error.h"
#include "lookup/key_log.h"
#include "lookup/row_cache.h"
#include "lookup/row_store.h"
#include "table/table.h"

namespace tarn::lookup {

struct Found {
  std::shared_ptr<arrow::RecordBatch> rows;
  std::string position;
  std::string version;  // The rows are no older. See KeyLog.
};

struct ChangedKeys {
  Found keys;
  bool is_any = false;  // Which is not known, and none is given.
};

class Dimension {
 public:
  // Returns once the rows are loaded.
  Dimension(std::shared_ptr<table::Table> table, LookupOptions options);
  ~Dimension() { is_closing_ = true; }
  Dimension(const Dimension&) = delete;
  Dimension& operator=(const Dimension&) = delete;

  std::shared_ptr<arrow::Schema> key_schema() const { return current()->layout->key_schema(); }
  bool has_schema(const timeline::TableSchema& schema) const {
    return current()->layout->fingerprint() == schema.fingerprint;
  }
  // Throws Invalid if there are more rows than `most_rows`. `progress` is asked while files are read.
  Found find(const arrow::RecordBatch& keys, const ProgressCallback& progress = {}, std::size_t most_rows = -1) const;
  std::string version() const { return current()->log.version(); }
  ChangedKeys changed_since(const std::string& version) const;
  void refresh();
  LookupStatus status() const;

 private:
  // The rows are in the store, or else behind the cache.
  struct State {
    std::shared_ptr<const Layout> layout;
    std::string position;
    std::shared_ptr<RowStore> store;
    std::shared_ptr<const RowStore::Version> version;
    std::shared_ptr<RowCache> cache;
    KeyLog log;
  };

  std::shared_ptr<const State> current() const;
  void publish(State state);
  void follow();
  void load(const ProgressCallback& progress);
  std::shared_ptr<RowStore> fill(const SnapshotPtr& snapshot, const std::shared_ptr<const Layout>& layout,
                                 const ProgressCallback& progress);
  bool apply(const SnapshotPtr& snapshot);
  void apply_to_store(State& state, const timeline::Snapshot& snapshot, const std::vector<GroupChange>& changes,
                      KeyLog::Keys& changed);

  const std::shared_ptr<table::Table> table_;
  const LookupOptions options_;
  std::atomic<bool> is_closing_ = false;
  std::atomic<std::int64_t> loads_ = 0;
  std::atomic<std::int64_t> rows_applied_ = 0;

  std::mutex refreshing_;
  // Empty if the next refresh must load. It must not hold a snapshot, whose pin would stop the cleaner.
  struct {
    std::shared_ptr<const timeline::TableSchema> schema;
    std::shared_ptr<const timeline::TableConfig> config;
    std::weak_ptr<const timeline::Snapshot> snapshot;
  } seen_;

  mutable std::mutex mutex_;
  std::shared_ptr<const State> state_;
  std::optional<Error> problem_;
  std::int64_t refused_from_ms_ = 0;  // While there is a problem.

  std::shared_ptr<void> watcher_;
};

}  // namespace tarn::lookup
