#include "catalog/job_queue.h"

#include <fmt/format.h>

#include <algorithm>

#include "catalog/crypto.h"

namespace tarn::catalog {

using std::to_string;

std::vector<QueuedJob> JobQueue::select(const std::string& rest, const Store::Row& values) {
  std::vector<QueuedJob> jobs;
  for (const auto& row : store_->read("SELECT * FROM jobs WHERE " + rest, values)) {
    jobs.push_back({row[0], row[1], row[2], row[3], row[4], row[5], std::stoll(row[6]), std::stoll(row[7]), row[8],
                    row[9], std::stoll(row[10]), std::stoll(row[11]), std::stoll(row[12]), std::stoll(row[13]),
                    row[14]});
  }
  return jobs;
}

std::string JobQueue::submit(const QueuedJob& job) {
  std::string id = random_text(8);
  store_->atomically([&] {
    const auto like = select("state = 'queued' AND tenant = ? AND database = ? AND object = ? AND kind = ?",
                             {job.tenant, job.database, job.table, job.kind});
    if (like.empty()) {
      store_->write("INSERT INTO jobs VALUES (?, ?, ?, ?, ?, 'queued', ?, 0, ?, '', 0, ?, 0, 0, '')",
                    {id, job.tenant, job.database, job.table, job.kind, to_string(job.need), job.submitter,
                     to_string(clock_->now_ms())});
    } else {
      id = like[0].id;
      store_->write("UPDATE jobs SET need = ? WHERE id = ?", {to_string(std::max(job.need, like[0].need)), id});
    }
  });
  return id;
}

std::vector<QueuedJob> JobQueue::list(const std::string& tenant) {
  return select("tenant = ? ORDER BY created_ms DESC", {tenant});
}

std::vector<QueuedJob> JobQueue::unfinished() { return select("state IN ('queued', 'running')", {}); }

bool JobQueue::cancel(const std::string& id) {
  return store_->change(
             "UPDATE jobs SET state = 'cancelled', ended_ms = ? WHERE id = ? AND state IN ('queued', 'running')",
             {to_string(clock_->now_ms()), id}) > 0;
}

std::optional<QueuedJob> JobQueue::claim(const std::string& owner, std::int64_t lease_ms) {
  // Each second of waiting counts as need, so that no table starves.
  const auto best = [&] {
    return select(
        "state IN ('queued', 'running') AND due_ms <= ?1 AND NOT EXISTS (SELECT 1 FROM jobs AS other "
        "WHERE other.state = 'running' AND other.due_ms > ?1 AND other.tenant = jobs.tenant "
        "AND other.database = jobs.database AND other.object = jobs.object) ORDER BY need - created_ms / 1000 DESC "
        "LIMIT 1",
        {to_string(clock_->now_ms())});
  };
  std::optional<QueuedJob> claimed;
  if (best().empty()) return claimed;
  store_->atomically([&] {
    for (const QueuedJob& job : best()) {
      const std::int64_t now = clock_->now_ms();
      store_->write(
          "UPDATE jobs SET state = 'running', owner = ?, due_ms = ?, started_ms = ?, attempts = attempts + 1 "
          "WHERE id = ? AND state IN ('queued', 'running')",
          {owner, to_string(now + lease_ms), to_string(now), job.id});
      for (const QueuedJob& mine : select("id = ? AND state = 'running'", {job.id})) claimed = mine;
    }
  });
  return claimed;
}

bool JobQueue::renew(const QueuedJob& job, std::int64_t lease_ms) {
  return store_->change("UPDATE jobs SET due_ms = ? WHERE id = ? AND owner = ? AND state = 'running'",
                        {to_string(clock_->now_ms() + lease_ms), job.id, job.owner}) > 0;
}

void JobQueue::release(const QueuedJob& job) {
  store_->change(
      "UPDATE jobs SET state = ?, result = ?, attempts = ?, due_ms = ?, ended_ms = ? "
      "WHERE id = ? AND owner = ? AND state = 'running'",
      {job.state, job.result, to_string(job.attempts), to_string(job.due_ms),
       to_string(job.state == "queued" ? 0 : clock_->now_ms()), job.id, job.owner});
}

void JobQueue::keep_latest(int count) {
  store_->change(
      fmt::format("DELETE FROM jobs WHERE ended_ms > 0 AND ended_ms <= (SELECT ended_ms FROM jobs "
                  "ORDER BY ended_ms DESC LIMIT 1 OFFSET {})",
                  count));
}

}  // namespace tarn::catalog
