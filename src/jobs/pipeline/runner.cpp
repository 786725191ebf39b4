#include "jobs/pipeline/runner.h"

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <nlohmann/json.hpp>
#include <thread>

#include "base/error.h"
#include "catalog/webhook.h"
#include "connectors/address.h"
#include "jobs/pipeline/folder.h"
#include "jobs/pipeline/ingestion.h"
#include "timeline/instant_time.h"

namespace tarn::jobs {
namespace {

using catalog::kDayMs;
using catalog::Run;
using catalog::RunStep;

constexpr std::int64_t kMaxDays = 3660;

bool is_finished(const RunStep& step) { return step.state == "done" || step.state == "kept"; }

catalog::Runs runs_of(const catalog::Realm& realm) { return {realm.store(), *realm.names->directory().env()->clock}; }

class Runner {
 public:
  Runner(const RunContext& context, const Run& run, const PipelineOptions& options, const std::vector<RunStep>& earlier)
      : context_(context),
        run_(run),
        options_(options),
        earlier_(earlier),
        settings_(context.pipeline),
        steps_(plan_steps(context.pipeline, run.day)),
        states_(steps_.size()) {
    const std::vector<bool> chosen = select_steps(steps_, options.select);
    for (std::size_t i = 0; i < steps_.size(); ++i) states_[i] = chosen[i] ? "waiting" : "left out";
  }

  PipelineResult run() {
    {
      std::vector<std::jthread> workers;
      for (std::int64_t i = 0; i < std::min(settings_.parallel, std::ssize(steps_)); ++i)
        workers.emplace_back([this] { work(); });
    }
    return std::move(result_);
  }

 private:
  bool follows(std::size_t step, std::initializer_list<std::string_view> states) const {
    return std::ranges::any_of(steps_[step].needs, [&](std::size_t need) {
      return std::ranges::count(states, states_[need]) > 0 || (states_[need] == "left out" && follows(need, states));
    });
  }

  void work() {
    std::unique_lock lock(mutex_);
    while (std::ranges::count(states_, "waiting") > 0) {
      std::size_t next = 0;
      while (next < steps_.size() && (states_[next] != "waiting" || follows(next, {"waiting", "running"}))) ++next;
      if (next == steps_.size()) {
        changed_.wait(lock);
        continue;
      }
      RunStep record{.run = run_.id, .step = steps_[next].name, .digest = steps_[next].digest(), .state = "running"};
      record.needs = join(steps_[next].describe(steps_).needs, "\n");
      const bool was_done = std::ranges::any_of(earlier_, [&](const RunStep& old) {
        return old.step == record.step && old.digest == record.digest && is_finished(old);
      });
      if (was_done && !follows(next, {"done"})) record.state = "kept";
      if (follows(next, {"failed", "skipped"})) record.state = "skipped";
      states_[next] = "running";
      lock.unlock();
      const std::string failure = take_turn(steps_[next], record);
      lock.lock();
      states_[next] = record.state;
      changed_.notify_all();
      if (result_.failure.empty()) result_.failure = failure;
      result_.steps.push_back(
          {record.step, run_.day, record.state, record.attempts, record.ended_ms - record.started_ms, record.log});
      if (options_.on_step) options_.on_step(result_.steps.back());
    }
  }

  std::string take_turn(const Step& step, RunStep& record) const {
    Clock& clock = *context_.realm.names->directory().env()->clock;
    record.started_ms = clock.now_ms();
    std::string failure;
    try {
      if (record.state == "running") {
        runs_of(context_.realm).put(record);
        failure = run_step(context_, step, settings_.retries, record);
      }
      record.ended_ms = clock.now_ms();
      runs_of(context_.realm).put(record);
    } catch (const std::exception& error) {
      record.state = "failed";
      record.ended_ms = clock.now_ms();
      record.log += failure = fmt::format("{}: {}", step.file, error.what());
    }
    return failure;
  }

  const RunContext& context_;
  const Run& run_;
  const PipelineOptions& options_;
  const std::vector<RunStep>& earlier_;
  const PipelineSettings settings_;
  const std::vector<Step> steps_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<std::string> states_;
  PipelineResult result_;
};

std::string call_webhook(const std::string& url, const Run& run, const PipelineResult& result) {
  nlohmann::json body = {
      {"pipeline", run.pipeline}, {"run", run.id},
      {"date", run.day},          {"state", run.state},
      {"failure", run.failure},   {"text", fmt::format("The pipeline {} has failed: {}", run.pipeline, run.failure)}};
  for (const StepResult& step : result.steps) body["steps"][step.name] = step.state;
  return catalog::post_json(url, body.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace));
}

std::int64_t parse_date(const std::string& text) {
  const auto parts = split(text, '-');
  const auto time_ms =
      text.size() == 10 && parts.size() == 3 ? timeline::parse_instant(join(parts, "") + "000000000") : std::nullopt;
  if (!time_ms || catalog::Schedule().day_at(*time_ms) != text)
    fail(ErrorKind::Invalid, "'{}' is not a date such as 2026-03-01", text);
  return *time_ms;
}

std::vector<std::string> dates_of(const RunContext& context, const PipelineOptions& options,
                                  const std::vector<Run>& history) {
  if (options.first_date.empty()) {
    const bool takes_up = options.resume && !history.empty() && history[0].state == "failed";
    return {takes_up ? history[0].day
                     : context.pipeline.schedule.day_at(context.realm.names->directory().env()->clock->now_ms())};
  }
  const std::int64_t first = parse_date(options.first_date);
  const std::int64_t last = options.last_date.empty() ? first : parse_date(options.last_date);
  if (last < first || last - first >= kMaxDays * kDayMs)
    fail(ErrorKind::Invalid, "a backfill goes forwards, over {} days at most", kMaxDays);
  std::vector<std::string> dates;
  for (std::int64_t day = first; day <= last; day += kDayMs) dates.push_back(catalog::Schedule().day_at(day));
  return dates;
}

}  // namespace

PipelineResult run_once(const RunContext& context, Run run, const PipelineOptions& options,
                        const std::vector<RunStep>& earlier) {
  const catalog::Runs runs = runs_of(context.realm);
  std::atomic<bool> is_mine = true;
  RunContext leased = context;
  leased.goes_on = [&] { return is_mine && context.goes_on(); };
  PipelineResult result;
  try {
    const auto lease = SystemClock().repeat(catalog::Runs::kLeaseMs / 5, [&] {
      try {
        is_mine = runs.renew(run);
      } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the next tick tries again.
      }
    });
    result = Runner(leased, run, options, earlier).run();
  } catch (const Error& error) {
    result.failure = error.what();
  }
  const bool was_stopped = !result.failure.empty() && !leased.goes_on();
  run.state = result.failure.empty() ? "done" : (was_stopped && run.cause != "command" ? "queued" : "failed");
  run.failure = run.state == "queued" ? "" : result.failure;
  const std::string webhook = PipelineSettings(context.pipeline).webhook;
  if (run.state == "failed" && !was_stopped && !webhook.empty()) {
    if (const std::string problem = call_webhook(webhook, run, result); !problem.empty())
      run.failure = result.failure += "\nThe webhook was not delivered: " + problem;
  }
  runs.release(run);
  return result;
}

PipelineResult run_pipeline(const RunContext& context, const PipelineOptions& options) {
  const catalog::Runs runs = runs_of(context.realm);
  const std::vector<Run> history = runs.list(context.pipeline.name);
  PipelineResult all;
  for (const std::string& date : dates_of(context, options, history)) {
    // A pipeline that cannot be planned leaves no run behind.
    select_steps(plan_steps(context.pipeline, date), options.select);
    const auto last = std::ranges::find(history, date, &Run::day);
    const bool resumes =
        options.resume && last != history.end() && (last->state == "failed" || !options.first_date.empty());
    const Run run = runs.start(
        {.pipeline = context.pipeline.name, .cause = "command", .day = date, .actor = context.pipeline.author.user});
    PipelineResult result = run_once(context, run, options, resumes ? runs.steps(last->id) : std::vector<RunStep>());
    std::ranges::move(result.steps, std::back_inserter(all.steps));
    all.failure = result.failure;
    if (!all.failure.empty()) break;
  }
  return all;
}

void deploy_pipeline(const catalog::Realm& realm, catalog::Pipeline pipeline) {
  table::Directory& directory = realm.names->directory();
  const std::int64_t now_ms = directory.env()->clock->now_ms();
  for (std::string& name : pipeline.watched) {
    if (name.find('.') == std::string::npos) name = fmt::format("{}.{}", table::kDefaultDatabase, name);
    const auto table = directory.find(directory.resolve(name));
    pipeline.seen[name] = table ? table->snapshot()->last_position() : "";
  }
  for (const Step& step : plan_steps(pipeline, pipeline.schedule.day_at(now_ms))) {
    for (const auto& [text, line, usage] : step.statements) {
      const std::string from = usage.kind == Usage::Kind::Ingestion ? parse_ingestion(text, "").from : "";
      const auto dialect = connectors::dialect_named(from.substr(0, from.find("://")));
      if (dialect && connectors::Address(*dialect, from).password)
        fail(ErrorKind::Invalid, "{}: the catalog would keep this source's password; give a password_file", step.file);
      if (usage.target && usage.kind != Usage::Kind::Check && pipeline.seen.contains(usage.target->text()))
        fail(ErrorKind::Invalid, "{} writes {}, so its commits cannot start the pipeline", step.file,
             usage.target->text());
    }
  }
  pipeline.due_ms = pipeline.schedule.next_after(now_ms);
  catalog::Definitions<catalog::Pipeline>(realm.store()).put(pipeline);
}

}  // namespace tarn::jobs
