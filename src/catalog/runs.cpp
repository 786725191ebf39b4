#include "catalog/runs.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <filesystem>

#include "base/error.h"
#include "base/text.h"
#include "catalog/crypto.h"

namespace tarn::catalog {
namespace {

using std::to_string;

// Process ids mean something only within one namespace of one host.
std::string this_machine() {
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  std::error_code none;
  return fmt::format("{} {} ", host.data(), std::filesystem::read_symlink("/proc/self/ns/pid", none).string());
}

std::string this_process() { return this_machine() + to_string(getpid()); }

}  // namespace

std::vector<Run> Runs::select(const std::string& rest, const Store::Row& values) const {
  std::vector<Run> runs;
  for (const auto& row : store_->read("SELECT * FROM runs WHERE " + rest, values)) {
    runs.push_back({row[0], row[1], row[2], row[3], row[4], row[5], row[6], std::stoll(row[7]), std::stoll(row[8]),
                    std::stoll(row[9]), row[10]});
  }
  return runs;
}

void Runs::insert(Run& run) const {
  run.id = random_text(8);
  // So that the order of runs is never in doubt.
  const auto latest = select("pipeline = ? ORDER BY created_ms DESC LIMIT 1", {run.pipeline});
  run.created_ms = std::max(clock_->now_ms(), latest.empty() ? 0 : latest[0].created_ms + 1);
  store_->write("INSERT INTO runs VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, 0, '')",
                {run.id, run.pipeline, run.cause, run.day, run.state, run.owner, run.actor, to_string(run.lease_ms),
                 to_string(run.created_ms)});
}

bool Runs::is_alive(const Run& run) const {
  if (run.state != "running" || run.lease_ms < clock_->now_ms()) return false;
  const std::string machine = this_machine();
  const auto process = run.owner.starts_with(machine) ? parse_integer(run.owner.substr(machine.size())) : std::nullopt;
  return !process || kill(static_cast<pid_t>(*process), 0) == 0 || errno != ESRCH;
}

bool Runs::is_running(const std::string& pipeline) const {
  return std::ranges::any_of(select("state = 'running' AND pipeline = ?", {pipeline}),
                             [&](const Run& run) { return is_alive(run); });
}

std::string Runs::queue(const Run& run) const {
  Run queued = run;
  queued.state = "queued";
  store_->atomically([&] {
    const auto like = select("state = 'queued' AND pipeline = ? AND day = ?", {run.pipeline, run.day});
    if (like.empty()) return insert(queued);
    queued = like[0];
  });
  return queued.id;
}

Run Runs::start(Run run) const {
  run.state = "running";
  run.owner = this_process();
  store_->atomically([&] {
    if (is_running(run.pipeline)) fail(ErrorKind::Conflict, "the pipeline {} is running already", run.pipeline);
    run.lease_ms = clock_->now_ms() + kLeaseMs;
    insert(run);
  });
  return run;
}

std::optional<Run> Runs::claim() const {
  const auto next = [&]() -> std::optional<Run> {
    for (const Run& run : select("state IN ('queued', 'running') AND cause <> 'command' ORDER BY created_ms", {})) {
      if (!is_running(run.pipeline)) return run;
    }
    return std::nullopt;
  };
  std::optional<Run> run = next();
  if (!run) return run;
  store_->atomically([&] {
    run = next();
    if (!run) return;
    run->state = "running";
    run->owner = this_process();
    store_->write("UPDATE runs SET state = 'running', owner = ?, lease_ms = ? WHERE id = ?",
                  {run->owner, to_string(clock_->now_ms() + kLeaseMs), run->id});
  });
  return run;
}

bool Runs::renew(const Run& run) const {
  return store_->change("UPDATE runs SET lease_ms = ? WHERE id = ? AND owner = ? AND state = 'running'",
                        {to_string(clock_->now_ms() + kLeaseMs), run.id, run.owner}) > 0;
}

void Runs::release(const Run& run) const {
  store_->atomically([&] {
    store_->write("UPDATE runs SET state = ?, failure = ?, ended_ms = ? WHERE id = ? AND owner = ?",
                  {run.state, run.failure, to_string(run.state == "queued" ? 0 : clock_->now_ms()), run.id, run.owner});
    for (const Run& old : select("pipeline = ? ORDER BY created_ms DESC LIMIT 100 OFFSET 1000", {run.pipeline})) {
      store_->write("DELETE FROM run_steps WHERE run = ?", {old.id});
      store_->write("DELETE FROM runs WHERE id = ?", {old.id});
    }
  });
}

std::vector<Run> Runs::list(const std::string& pipeline) const {
  std::vector<Run> runs = select("(pipeline = ?1 OR ?1 = '') ORDER BY created_ms DESC", {pipeline});
  for (Run& run : runs) {
    if (run.state != "running" || run.cause != "command" || is_alive(run)) continue;
    run.state = "failed";
    run.failure = "its process has ended";
  }
  return runs;
}

void Runs::put(const RunStep& step) const {
  store_->write(
      "INSERT INTO run_steps VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9) ON CONFLICT (run, step) DO UPDATE SET "
      "digest = ?3, state = ?4, attempts = ?5, started_ms = ?6, ended_ms = ?7, log = ?8, needs = ?9",
      {step.run, step.step, step.digest, step.state, to_string(step.attempts), to_string(step.started_ms),
       to_string(step.ended_ms), step.log, step.needs});
}

std::vector<RunStep> Runs::steps(const std::string& run) const {
  std::vector<RunStep> steps;
  for (const auto& row : store_->read("SELECT * FROM run_steps WHERE run = ? ORDER BY started_ms, step", {run})) {
    steps.push_back(
        {row[0], row[1], row[2], row[3], std::stoll(row[4]), std::stoll(row[5]), std::stoll(row[6]), row[7], row[8]});
  }
  return steps;
}

}  // namespace tarn::catalog
