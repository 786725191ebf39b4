#include "jobs/status.h"

#include "catalog/lineage.h"

namespace tarn::jobs {
namespace {

// Each write to the catalog is a sync.
constexpr std::int64_t kPeriodMs = 5000;

}  // namespace

StatusKeeper::StatusKeeper(catalog::Names& names, const IngestOptions& options)
    : names_(&names), job_(options.job), source_(catalog::address_source(options.from)) {}

// Null unless the lake has a table of that name.
StatusKeeper::Entry* StatusKeeper::entry_of(const std::string& table) {
  const table::TableName name = names_->directory().resolve(table);
  if (!names_->is_named(name) || !names_->has_table(name)) return nullptr;
  const catalog::Object object(name.database, name.name);
  return &entries_.try_emplace(object, Entry{{object, job_, source_}}).first->second;
}

void StatusKeeper::note(const IngestCommit& commit) noexcept {
  try {
    const std::scoped_lock lock(mutex_);
    Entry* entry = entry_of(commit.table);
    if (entry == nullptr) return;
    catalog::IngestionStatus& status = entry->status;
    status.time_ms = names_->directory().env()->clock->now_ms();
    status.lag_ms = commit.lag_ms.value_or(-1);
    status.behind = commit.behind.value_or(-1);
    if (status.time_ms < entry->stored_ms + kPeriodMs) return;
    entry->stored_ms = status.time_ms;
    catalog::put_status(names_->catalog().store(), status);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): a later commit tries again.
  }
}

void StatusKeeper::finish(const std::string& target, const std::string& failure) noexcept {
  try {
    const std::scoped_lock lock(mutex_);
    if (entries_.empty() && !failure.empty()) entry_of(target);
    for (auto& [table, entry] : entries_) {
      entry.status.failure = failure;
      if (!failure.empty() || entry.status.time_ms > entry.stored_ms)
        catalog::put_status(names_->catalog().store(), entry.status);
    }
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the job's own outcome matters more.
  }
}

}  // namespace tarn::jobs
