#include "server/table_service.h"

#include <unistd.h>

#include <algorithm>
#include <array>

#include "api/on_spark.h"
#include "base/error.h"
#include "catalog/crypto.h"
#include "services/upkeep.h"
#include "table/heartbeat.h"
#include "table/service_policy.h"

namespace tarn::server {
namespace {

using namespace std::chrono_literals;
using catalog::QueuedJob;
using std::chrono::milliseconds;

constexpr std::int64_t kLeaseMs = 10'000;
constexpr std::int64_t kRenewalMs = 500;
constexpr std::int64_t kMaxAttempts = 5;
constexpr int kHistory = 10'000;
// Time alone makes cleaning and expiry due.
constexpr auto kRecheck = 60s;
constexpr auto kRestAfterFailure = 10min;

std::string server_name() {
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  return fmt::format("{}:{}:{}", host.data(), getpid(), catalog::random_text(2));
}

std::string table_of(const QueuedJob& job) { return fmt::format("{}/{}/{}", job.tenant, job.database, job.table); }

// Logs and small files slow every query, while old files only take room.
std::int64_t need_of(const std::vector<ServiceResult>& due, const timeline::Snapshot& snapshot) {
  std::int64_t need = 0;
  for (const ServiceResult& result : due) {
    const bool slows_queries = result.service == "compaction" || result.service == "clustering";
    need += slows_queries ? result.count + 1 : (result.count / 10) + 1;
  }
  for (const auto& [path, partition] : snapshot.partitions) {
    for (const timeline::FileSlice& slice : partition.slices) need += due.empty() ? 0 : std::ssize(slice.logs);
  }
  const std::string priority = snapshot.config->get(table::kPrioritySetting);
  return priority == "high" ? need * 10 : (priority == "low" ? (need + 9) / 10 : need);
}

milliseconds since(SteadyTime start) { return std::chrono::duration_cast<milliseconds>(steady_now() - start); }

}  // namespace

TableService::TableService(Hub& hub) : hub_(&hub), name_(server_name()), workers_(hub, "the table service") {
  if (hub.options.service_workers > 0) workers_.add([this] { return survey(); });
  for (int i = 0; i < hub.options.service_workers; ++i) workers_.add([this] { return work(); });
}

void TableService::look_at(const catalog::Realm& realm, const table::TableName& name, Watched& watched) {
  const auto table = realm.names->directory().find(name);
  if (!table) return;
  const auto snapshot = table->snapshot();
  if (snapshot == watched.seen.lock() && steady_now() - watched.looked < kRecheck) return;
  watched.seen = snapshot;
  watched.looked = steady_now();
  if (snapshot->config->get(timeline::key::kWriters).empty() ||
      snapshot->config->get(table::kServicesSetting) == "none")
    return;
  const std::vector<ServiceResult> due = services::maintain({.table = table, .dry_run = true}, false);
  const timeline::Instant* pending = snapshot->timeline->find(snapshot->timeline->first_pending_write());
  const bool has_dead_write =
      pending != nullptr && pending->time != watched.dead_write && !table::is_alive(*table->env(), *snapshot, *pending);
  // Nearly every commit of a busy table leaves a little to clean.
  const bool is_slight =
      std::ranges::all_of(due, [](const auto& result) { return result.service == "clean" && result.count < 50; });
  if (!has_dead_write && (due.empty() || (is_slight && steady_now() - watched.queued < kRecheck))) return;
  if (has_dead_write) watched.dead_write = pending->time;
  watched.queued = steady_now();
  hub_->estate->jobs().submit(
      {.tenant = realm.tenant.name, .database = name.database, .table = name.name, .need = need_of(due, *snapshot)});
}

milliseconds TableService::survey() {
  const SteadyTime start = steady_now();
  std::set<std::string> skipped;
  for (const QueuedJob& job : hub_->estate->jobs().unfinished()) skipped.insert(table_of(job));
  hub_->metrics.set("tarn_jobs_waiting", static_cast<double>(skipped.size()));
  {
    const std::scoped_lock lock(mutex_);
    std::erase_if(failed_, [&](const auto& entry) { return start - entry.second > kRestAfterFailure; });
    for (const auto& [table, time] : failed_) skipped.insert(table);
  }
  std::map<std::string, Watched> present;
  for (const catalog::Realm& realm : hub_->estate->realms()) {
    const table::Directory& directory = realm.names->directory();
    for (const std::string& database : directory.databases()) {
      for (const std::string& table : directory.tables(database)) {
        const std::string key = table_of({.tenant = realm.tenant.name, .database = database, .table = table});
        Watched& watched = present[key] = watched_[key];
        if (workers_.is_stopping() || skipped.contains(key)) continue;
        try {
          look_at(realm, directory.resolve_in(database, table), watched);
        } catch (const Error& error) {
          // Another process changed the table as it was read, and the next look will do.
          if (error.kind() == ErrorKind::Conflict || error.kind() == ErrorKind::NotFound) continue;
          hub_->log(fmt::format("the table service cannot look at {}.{}: {}", database, table, error.what()));
          const std::scoped_lock lock(mutex_);
          failed_[key] = steady_now();
        }
      }
    }
  }
  watched_ = std::move(present);
  return std::max<milliseconds>(1s, since(start) * 3);
}

std::string TableService::run(const QueuedJob& job) {
  if (job.attempts > kMaxAttempts)
    fail(ErrorKind::Unavailable, "its server has ended {} times while it ran", kMaxAttempts);
  std::atomic<bool> is_mine = true;
  const auto lease = SystemClock().repeat(kRenewalMs, [&] {
    try {
      is_mine = hub_->estate->jobs().renew(job, kLeaseMs);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the table's own commit rules keep two runs apart.
    }
  });
  const catalog::Realm realm = hub_->estate->realm(job.tenant);
  table::Directory& directory = realm.names->directory();
  const auto table = directory.open(directory.resolve_in(job.database, job.table));
  MaintainOptions options{.full = job.kind.starts_with("full"),
                          .progress = [&](const Progress& /*state*/) { return is_mine && !workers_.is_stopping(); }};
  const bool prefers_spark = table->snapshot()->config->get(table::kEngineSetting) == "spark";
  if (job.kind.ends_with("spark") || (prefers_spark && !job.kind.ends_with("local")))
    options.spark_submit = hub_->options.required_spark_submit();
  std::vector<std::string> summaries;
  for (const ServiceResult& result : options.spark_submit.empty()
                                         ? services::maintain({table, options.progress}, options.full)
                                         : api::maintain_on_spark(table, options))
    summaries.push_back(result.summary);
  return summaries.empty() ? "nothing was due" : join(summaries, "; ");
}

milliseconds TableService::work() {
  catalog::JobQueue queue = hub_->estate->jobs();
  std::optional<QueuedJob> job = queue.claim(name_, kLeaseMs);
  if (!job) return 200ms;
  const SteadyTime start = steady_now();
  try {
    job->result = run(*job);
    job->state = "done";
  } catch (const std::exception& error) {
    job->result = error.what();
    if (workers_.is_stopping()) --job->attempts;
    job->state = job->attempts < kMaxAttempts ? "queued" : "failed";
    job->due_ms = workers_.is_stopping() ? 0
                                         : hub_->estate->env().clock->now_ms() +
                                               (std::int64_t{500} << std::min(job->attempts, kMaxAttempts));
  }
  queue.release(*job);
  queue.keep_latest(kHistory);
  hub_->metrics.add(fmt::format(R"(tarn_jobs_total{{outcome="{}"}})", job->state == "queued" ? "retried" : job->state));
  if (job->state == "failed") {
    hub_->log(fmt::format("the job {} on {}.{} has failed: {}", job->id, job->database, job->table, job->result));
    const std::scoped_lock lock(mutex_);
    failed_[table_of(*job)] = steady_now();
  }
  const int share = hub_->options.service_share_percent;
  return hub_->admission.is_busy() ? since(start) * (100 - share) / share : 0ms;
}

}  // namespace tarn::server
