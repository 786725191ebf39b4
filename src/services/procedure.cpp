#include "services/procedure.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "services/cleaning.h"
#include "services/clustering.h"
#include "services/compaction.h"
#include "services/duplicates.h"
#include "services/expiry.h"
#include "services/reports.h"
#include "services/savepoints.h"
#include "services/upgrade.h"
#include "services/upkeep.h"
#include "table/pins.h"
#include "table/write_rules.h"
#include "timeline/plans.h"

namespace tarn::services {
namespace {

constexpr std::int64_t kZero = 0;

// Hudi's `options` are settings for this call alone.
void take_settings(Call& call, std::initializer_list<std::pair<const char*, const char*>> settings) {
  Properties given;
  for (const std::string& option : split_list(call.text("options"))) {
    const std::size_t equals = option.find('=');
    if (equals == std::string::npos)
      fail(ErrorKind::Invalid, "write options as 'name=value,name=value', not as '{}'", option);
    given[std::string(trim(option.substr(0, equals)))] = trim(option.substr(equals + 1));
  }
  for (const auto& [argument, setting] : settings) {
    if (call.arguments.contains(argument)) given[setting] = call.text(argument);
  }
  for (const auto& [name, value] : given) {
    const bool is_size = name == timeline::key::kMaxFileSize;
    if (!is_size && !table::is_upkeep_setting(name))
      fail(ErrorKind::Invalid, "tarn's services have no option {}; leave it out", name);
    call.job.overrides[name] = is_size ? value : table::check_upkeep_setting(name, value);
  }
  if (call.job.settings(*call.job.snapshot()).max_file_bytes < table::kLeastMaxFileBytes)
    fail(ErrorKind::Invalid, "{} is in bytes, and must be at least {}", timeline::key::kMaxFileSize,
         table::kLeastMaxFileBytes);
}

std::string choice(const Call& call, const std::string& name, const std::vector<std::string>& choices) {
  std::string value = lower(call.text(name, choices[0]));
  if (std::ranges::count(choices, value) == 0)
    fail(ErrorKind::Invalid, "{} cannot be '{}': choose from {}", name, call.text(name), join(choices, ", "));
  return value;
}

Report succeeded(const char* column, const std::string& summary) {
  return {{column, "summary"}, {true, ""}, {{true, summary}}};
}

Report summaries(const std::vector<ServiceResult>& results, const char* otherwise) {
  Report report{{"result"}, {""}};
  for (const ServiceResult& result : results) report.rows.push_back({result.summary});
  if (results.empty()) report.rows.push_back({otherwise});
  return report;
}

Report summaries(const Outcome& outcome, const char* otherwise) {
  return summaries(outcome ? std::vector{*outcome} : std::vector<ServiceResult>(), otherwise);
}

Report run_compaction_procedure(Call& call) {
  take_settings(call, {});
  const Job& job = call.job;
  const std::string op = choice(call, "op", {"run", "schedule", "execute", "scheduleandexecute"});
  std::vector<std::string> instants = split_list(call.text("instants", call.text("timestamp")));
  const SnapshotPtr snapshot = job.snapshot();
  for (const timeline::Instant& instant : snapshot->timeline->instants()) {
    if (op == "execute" && call.text("instants", call.text("timestamp")).empty() && instant.action == "compaction")
      instants.push_back(instant.time);
  }
  std::vector<ServiceResult> results;
  if (op == "schedule") {
    if (const Outcome planned = schedule_compaction(job, Reach::All)) results.push_back(*planned);
  } else if (op != "execute" && instants.empty()) {
    results = compact(job, Reach::All);
  } else {
    for (const std::string& instant : instants) {
      const Outcome done = run_compaction(job, instant);
      if (!done) fail(ErrorKind::NotFound, "{} has no pending compaction {}", snapshot->path, instant);
      results.push_back(*done);
    }
  }
  Report report{{"timestamp", "operation_size", "state", "summary"}, {"", kZero, "", ""}};
  const char* state = op == "schedule" ? "REQUESTED" : "COMPLETED";
  for (const ServiceResult& result : results)
    report.rows.push_back({result.instant, result.count, job.dry_run ? "DRY_RUN" : state, result.summary});
  return report;
}

Report run_clustering(Call& call) {
  take_settings(call, {{"order", "hoodie.clustering.plan.strategy.sort.columns"}});
  choice(call, "op", {"scheduleandexecute", "run"});
  choice(call, "order_strategy", {"linear"});
  Job& job = call.job;
  if (const std::vector<std::string> selected = split_list(call.text("selected_partitions")); !selected.empty()) {
    for (const std::string& path : selected) {
      if (!job.snapshot()->partitions.contains(path))
        fail(ErrorKind::NotFound, "{} has no partition {}", job.table->path(), path);
    }
    job.partitions.emplace(selected.begin(), selected.end());
  }
  if (!call.text("predicate").empty()) {
    std::set<std::string> found = call.find_partitions(call.text("predicate"));
    std::erase_if(found, [&](const std::string& path) { return !job.covers(path); });
    job.partitions = std::move(found);
  }
  if (job.snapshot()->config->get(timeline::key::kIndexType) == "BUCKET")
    fail(ErrorKind::Unsupported, "{} has a bucket index, which fixes its file groups; see rescale_buckets",
         job.table->path());
  Report report{{"timestamp", "input_group_size", "state", "involved_partitions", "summary"}, {"", kZero, "", "", ""}};
  if (const Outcome done = cluster(job, Reach::All, /*resorts=*/!call.text("order").empty())) {
    report.rows.push_back({done->instant, done->count, job.dry_run ? "DRY_RUN" : "COMPLETED",
                           job.partitions ? join({job.partitions->begin(), job.partitions->end()}, ",") : "*",
                           done->summary});
  }
  return report;
}

Report run_clean(Call& call) {
  // An amount given alone names its policy.
  for (const auto& [argument, policy] : {std::pair("retain_commits", "KEEP_LATEST_COMMITS"),
                                         {"hours_retained", "KEEP_LATEST_BY_HOURS"},
                                         {"file_versions_retained", "KEEP_LATEST_FILE_VERSIONS"}}) {
    if (call.arguments.contains(argument)) call.arguments.try_emplace("clean_policy", policy);
  }
  take_settings(call, {{"clean_policy", "hoodie.clean.policy"},
                       {"retain_commits", "hoodie.clean.commits.retained"},
                       {"hours_retained", "hoodie.clean.hours.retained"},
                       {"file_versions_retained", "hoodie.clean.fileversions.retained"}});
  const Job& job = call.job;
  const std::int64_t start_ms = job.env().clock->now_ms();
  Report report{
      {"start_clean_time", "time_taken_in_millis", "total_files_deleted", "earliest_commit_to_retain", "summary"},
      {"", kZero, kZero, "", ""}};
  if (const Outcome done = clean(job)) {
    const SnapshotPtr snapshot = job.snapshot();
    const timeline::Instant* own = snapshot->timeline->find(done->instant);
    const std::string plan = own == nullptr ? "" : job.storage().read(snapshot->instant_path(*own, own->state));
    report.rows.push_back({done->instant, job.env().clock->now_ms() - start_ms, done->count,
                           timeline::parse_clean_floor(plan), done->summary});
  }
  return report;
}

Report run_ttl(Call& call) {
  choice(call, "ttl_policy", {"keep_by_time"});
  take_settings(call, {{"retain_days", "hoodie.partition.ttl.strategy.days.retain"}});
  if (!call.job.settings(*call.job.snapshot()).partition_days)
    fail(ErrorKind::Invalid, "give retain_days, or set hoodie.partition.ttl.strategy.days.retain");
  std::vector<std::string> expired;
  expire_partitions(call.job, &expired);
  Report report{{"deleted_partitions"}, {""}};
  for (const std::string& path : expired) report.rows.push_back({path});
  return report;
}

Report repair_deduplicate(Call& call) {
  call.job.dry_run = call.flag("dry_run", true);
  if (const std::string path = call.text("duplicated_partition_path"); !path.empty()) {
    if (!call.job.snapshot()->partitions.contains(path))
      fail(ErrorKind::NotFound, "{} has no partition {}", call.job.table->path(), path);
    call.job.partitions = {path};
  }
  return summaries(deduplicate(call.job), "no key is repeated");
}

template <bool kIsUp>
Report change_version(Call& call) {
  const std::map<std::string, int> versions = {{"six", 6}, {"eight", 8}, {"nine", 9}, {"6", 6}, {"8", 8}, {"9", 9}};
  const auto wanted = versions.find(lower(call.text("to_version")));
  if (wanted == versions.end()) fail(ErrorKind::Invalid, "to_version must be SIX, EIGHT or NINE");
  const auto config = call.job.table->snapshot()->config;
  if (kIsUp ? wanted->second < config->version : wanted->second > config->version)
    fail(ErrorKind::Invalid, "the table has version {}, so use {}_table", config->version,
         kIsUp ? "downgrade" : "upgrade");
  const UpgradeResult result = upgrade(call.job, wanted->second);
  std::vector<std::string> parts = result.steps;
  parts.insert(parts.end(), result.warnings.begin(), result.warnings.end());
  return succeeded("result", parts.empty() ? "it has that version already"
                                           : (call.job.dry_run ? "would " : "done: ") + join(parts, "; "));
}

Report drop_consumer(Call& call) {
  const std::string name = call.text("name");
  const Job& job = call.job;
  const bool was_known = !job.dry_run && call.forget_consumer(name);
  if (!job.dry_run && !table::drop_consumer_pin(job.env(), job.table->path(), name) && !was_known)
    fail(ErrorKind::NotFound, "{} has no consumer '{}'", job.table->path(), name);
  return succeeded("result", fmt::format("{} the position of {}", job.verb("forgot", "forget"), name));
}

Report help(Call& call) {
  const std::string name = lower(call.text("cmd"));
  if (!name.empty() && find_procedure(name) == nullptr)
    fail(ErrorKind::NotFound, "there is no procedure {}; CALL help() lists them", name);
  Report report{{"procedure", "arguments", "description"}, {"", "", ""}};
  for (const Procedure& procedure : procedures()) {
    if (name.empty() || name == procedure.name)
      report.rows.push_back({procedure.name, join(procedure.parameters, ", "), procedure.purpose});
  }
  return report;
}

}  // namespace

std::string Call::text(const std::string& name, const std::string& fallback) const {
  const auto found = arguments.find(name);
  return found == arguments.end() ? fallback : found->second;
}

std::optional<std::int64_t> Call::number(const std::string& name) const {
  if (!arguments.contains(name)) return std::nullopt;
  const auto value = parse_integer(text(name));
  if (!value || *value < 0) fail(ErrorKind::Invalid, "{} must be a whole number, not '{}'", name, text(name));
  return value;
}

bool Call::flag(const std::string& name, bool fallback) const {
  return arguments.contains(name) ? choice(*this, name, {"true", "false"}) == "true" : fallback;
}

const std::vector<Procedure>& procedures() {
  static const std::vector<Procedure> kAll = {
      {"create_savepoint",
       {"table", "commit_time", "user", "comments"},
       "Keeps a commit's snapshot, by default the last",
       [](Call& call) {
         return succeeded(
             "create_savepoint_result",
             create_savepoint(call.job, call.text("commit_time"), call.text("user"), call.text("comments")).summary);
       }},
      {"delete_savepoint",
       {"table", "instant_time", "dry_run"},
       "Lets the cleaner take a savepoint's files",
       [](Call& call) {
         return succeeded("delete_savepoint_result", delete_savepoint(call.job, call.text("instant_time")).summary);
       }},
      {"downgrade_table",
       {"table", "to_version", "dry_run"},
       "Lowers the table version to EIGHT or SIX",
       change_version<false>},
      {"drop_consumer",
       {"table", "name", "dry_run"},
       "Forgets a consumer, which then holds back no cleaning",
       drop_consumer},
      {"help", {"cmd"}, "Lists the procedures, or one", help},
      {"purge_deleted",
       {"table", "dry_run"},
       "Leaves no deleted row in any file, and no earlier snapshot",
       [](Call& call) { return summaries(purge_deleted(call.job), "no file holds a deleted row"); }},
      {"repair_deduplicate",
       {"table", "duplicated_partition_path", "repaired_output_path", "dry_run", "dedupe_type"},
       "Deletes all but the newest row of each key. As in Hudi, dry_run is true unless it is given",
       repair_deduplicate},
      {"rescale_buckets",
       {"table", "buckets", "dry_run"},
       "Rewrites the table into another number of buckets",
       [](Call& call) {
         return summaries(rescale_buckets(call.job, call.number("buckets").value_or(0)), "it has so many already");
       }},
      {"rollback_to_savepoint",
       {"table", "instant_time", "dry_run"},
       "Undoes every commit after a savepoint, by default the last",
       [](Call& call) {
         return succeeded("rollback_savepoint_result", restore(call.job, call.text("instant_time")).summary);
       }},
      {"run_clean",
       {"table", "skip_locking", "schedule_in_line", "clean_policy", "retain_commits", "hours_retained",
        "file_versions_retained", "trigger_strategy", "trigger_max_commits", "options", "dry_run"},
       "Deletes the files that no retained snapshot needs",
       run_clean},
      {"run_clustering",
       {"table", "path", "predicate", "order", "show_involved_partition", "op", "order_strategy", "options",
        "selected_partitions", "dry_run"},
       "Merges small files; with an order, sorts all files",
       run_clustering},
      {"run_compaction",
       {"op", "table", "path", "timestamp", "options", "instants", "dry_run"},
       "Merges logs into base files",
       run_compaction_procedure},
      {"run_ttl",
       {"table", "ttl_policy", "retain_days", "options", "dry_run"},
       "Drops the partitions that were not written for some days",
       run_ttl},
      {"show_commits", {"table", "limit"}, "Lists the active commits, newest first", show_commits},
      {"show_compaction", {"table", "path", "limit"}, "Lists the active compactions, newest first", show_compaction},
      {"show_savepoints", {"table"}, "Lists the savepoints, newest first", show_savepoints},
      {"stats_file_sizes",
       {"table", "partition_path", "limit"},
       "Gives the sizes of the live base files in bytes, by commit and for all",
       stats_file_sizes},
      {"upgrade_table",
       {"table", "to_version", "dry_run"},
       "Raises the table version to EIGHT or NINE",
       change_version<true>}};
  return kAll;
}

const Procedure* find_procedure(const std::string& name) {
  const auto found = std::ranges::find(procedures(), lower(name), &Procedure::name);
  return found == procedures().end() ? nullptr : &*found;
}

}  // namespace tarn::services
