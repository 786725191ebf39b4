// Keeps an ingestion job's lag in the catalog, where a server can show it. Thread safe.
#pragma once

#include <map>
#include <mutex>
#include <string>

#include "catalog/activity.h"
#include "catalog/names.h"
#include "tarn/ingest.h"

namespace tarn::jobs {

// The job goes on whatever becomes of this.
class StatusKeeper {
 public:
  StatusKeeper(catalog::Names& names, const IngestOptions& options);

  void note(const IngestCommit& commit) noexcept;
  // `failure` is empty if the job has ended well.
  void finish(const std::string& target, const std::string& failure) noexcept;

 private:
  struct Entry {
    catalog::IngestionStatus status;
    std::int64_t stored_ms = 0;
  };

  Entry* entry_of(const std::string& table);

  catalog::Names* names_;
  std::string job_;
  std::string source_;
  std::mutex mutex_;
  std::map<catalog::Object, Entry> entries_;
};

}  // namespace tarn::jobs
