#include "services/doctor.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "services/cleaning.h"
#include "services/clustering.h"
#include "services/compaction.h"
#include "services/damage.h"
#include "services/duplicates.h"
#include "services/metadata_upkeep.h"
#include "services/retention.h"
#include "services/stuck.h"
#include "services/upkeep.h"
#include "table/consent.h"
#include "table/rollback.h"
#include "table/write_rules.h"

namespace tarn::services {
namespace {

using timeline::Snapshot;
using Findings = std::vector<Finding>;

constexpr const char* kRepair = "run tarn doctor --repair";

bool check_writing(const Job& job, const Snapshot& snapshot, Findings& findings) {
  const auto refusal = [&](const Snapshot& table, bool is_new) -> std::optional<Error> {
    try {
      table::check_writable(table);
      if (is_new) table::check_stored_keys(job.env(), table);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::NotFound && error.kind() != ErrorKind::Corrupt) return error;
    }
    return std::nullopt;
  };
  const auto now = refusal(snapshot, false);
  if (!now) return true;
  Properties properties = snapshot.config->properties;
  properties[timeline::key::kWriters] = "solo";
  properties[timeline::key::kMetadataPartitions] = properties[timeline::key::kMetadataPartitionsInflight] = "";
  properties.try_emplace(timeline::key::kLocalZone, "UTC");
  Snapshot consented = snapshot;
  consented.config = std::make_shared<timeline::TableConfig>(properties);
  const auto then = refusal(consented, true);
  if (then && then->kind() == ErrorKind::Conflict) {
    findings.push_back({"writable", Severity::Warning, then->what(), "wait for the upgrade, or run it again"});
  } else if (then && then->kind() == ErrorKind::Unsupported) {
    findings.push_back(
        {"writable", Severity::Note, then->what(), "write it with Hudi, or copy it with CREATE TABLE ... AS"});
  } else {
    std::string settings = "'tarn.writers' = 'solo'";
    if (snapshot.config->timeline_zone().empty())
      settings += ", 'tarn.timeline.timezone' = '<the zone of its writers>'";
    findings.push_back(
        {"writable", Severity::Note, then ? then->what() : "tarn can safely write it once its owner consents",
         fmt::format("stop its other writers, and run ALTER TABLE ... SET TBLPROPERTIES ({}); with 'shared', they can "
                     "then go on",
                     settings)});
  }
  return false;
}

// Flink takes nothing from hoodie.properties, and has names of its own for some settings.
std::string flink_options(const timeline::TableConfig& config) {
  namespace key = timeline::key;
  Properties options = table::shared_settings(config);
  for (const auto& [name, value] : config.properties) {
    if (name.starts_with("hoodie.metadata.") || name.starts_with("hoodie.bucket.") || name == table::kAutoUpgrade)
      options[name] = value;
  }
  for (const char* name : {"compaction.schedule.enabled", "compaction.async.enabled", "clustering.schedule.enabled",
                           "clustering.async.enabled", "clean.async.enabled"})
    options[name] = "false";
  options["metadata.enabled"] = config.get(key::kMetadataEnable, "true");
  if (!config.get(key::kBucketCount).empty()) options["index.type"] = "BUCKET";
  std::vector<std::string> pairs;
  pairs.reserve(options.size());
  for (const auto& [name, value] : options) pairs.push_back(fmt::format("'{}' = '{}'", name, value));
  return join(pairs, ", ");
}

void check_sharing(const Job& job, const Snapshot& snapshot, Findings& findings) {
  if (!snapshot.config->is_shared()) return;
  findings.push_back({"shared", Severity::Note,
                      "Hudi's writers need tarn-hudi-lock.jar on their class path; Spark finds its settings by itself",
                      fmt::format("give a Flink table WITH ({})", flink_options(*snapshot.config))});
  if (const std::string why = timeline::Head(job.table->env(), snapshot.path).intrusion(*snapshot.timeline);
      !why.empty()) {
    findings.push_back({"unlocked_writer", Severity::Damage, why + ", so tarn has stopped writing",
                        fmt::format("restart that writer with the table's settings, and {}", kRepair)});
  }
}

void check_metadata_table(const Job& job, const Snapshot& snapshot, Findings& findings) {
  if (!snapshot.config->lists_metadata_table()) return;
  try {
    const std::int64_t count = count_metadata_faults(job);
    if (count == 0) return;
    findings.push_back(
        {"metadata_table", Severity::Damage,
         fmt::format("Hudi's metadata table, which Spark reads by, is wrong about {}", counted(count, "file")),
         kRepair});
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::Corrupt && error.kind() != ErrorKind::Unsupported) throw;
    findings.push_back({"metadata_table", Severity::Damage, error.what(),
                        "set hoodie.metadata.enable to false, which drops it, and then to true for Spark to build it"});
  }
}

void check_backlog(const Job& job, const Snapshot& snapshot, Findings& findings) {
  for (const Reach reach : {Reach::Due, Reach::All}) {
    const auto slices = slices_to_compact(job, snapshot, reach);
    if (slices.empty()) continue;
    std::int64_t logs = 0;
    std::int64_t bytes = 0;
    for (const timeline::FileSlice& slice : slices) {
      logs += std::ssize(slice.logs);
      bytes += slice.log_bytes();
    }
    const bool is_due = reach == Reach::Due;
    findings.push_back({"log_backlog", is_due ? Severity::Warning : Severity::Note,
                        fmt::format("{} ({}) in {}, {}", counted(logs, "log"), size_text(bytes),
                                    counted(std::ssize(slices), "file group"),
                                    is_due ? "due for compaction" : "too few to be worth compacting yet"),
                        is_due ? "run tarn maintain" : "none is needed; tarn maintain --full would compact them now"});
    return;
  }
}

void check_sizes(const Job& job, const Snapshot& snapshot, Findings& findings) {
  for (const Reach reach : {Reach::Due, Reach::All}) {
    std::int64_t groups = 0;
    std::set<std::string> partitions;
    for (const Batch& batch : batches_to_cluster(job, snapshot, reach)) {
      groups += std::ssize(batch);
      partitions.insert(batch[0].partition);
    }
    if (groups == 0) continue;
    const bool is_due = reach == Reach::Due;
    findings.push_back(
        {"small_files", is_due ? Severity::Warning : Severity::Note,
         fmt::format("{} small or oversize in {}, {}", counted(groups, "file") + (groups == 1 ? " is" : " are"),
                     counted(std::ssize(partitions), "partition"),
                     is_due ? "due for merging" : "too few to be worth merging yet"),
         is_due ? "run tarn maintain" : "none is needed; tarn maintain --full would merge them now"});
    return;
  }
}

void check_instants(const Job& job, const Snapshot& snapshot, Findings& findings) {
  const std::string folder = storage::join_path(snapshot.path, snapshot.config->timeline_folder);
  for (const timeline::Instant& instant : stuck_instants(job.env(), snapshot)) {
    const bool is_undone = instant.is_write() && instant.action != "compaction";
    const bool is_foreign = is_undone && !table::is_own_write(job.storage(), folder, instant);
    findings.push_back(
        {"stuck_instant", Severity::Warning,
         fmt::format("the {} {} is pending, and nobody is at work on it", instant.action, instant.time),
         fmt::format("{}{}, which {}", is_foreign ? "unless a Flink job is to resume and commit it, " : "", kRepair,
                     is_undone ? "rolls it back" : "finishes it")});
  }
  if (const std::int64_t count = count_files(orphan_files(job, snapshot)); count > 0)
    findings.push_back(
        {"orphan_files", Severity::Warning, counted(count, "data file") + " of no commit", "run tarn maintain --full"});
}

void check_holds(const Job& job, const Snapshot& snapshot, Findings& findings) {
  const std::string floor = retention_floor(job.env(), snapshot, job.settings(snapshot));
  for (const Hold& hold : find_holds(job.env(), snapshot)) {
    const bool is_behind = hold.position < floor;
    std::string remedy = "wait for it to end";
    if (hold.kind == Hold::Kind::Savepoint)
      remedy =
          fmt::format("CALL delete_savepoint(table => ..., instant_time => '{}') once it is not needed", hold.name);
    if (hold.kind == Hold::Kind::Consumer)
      remedy = fmt::format("let it read on, or CALL drop_consumer(table => ..., name => '{}')", hold.name);
    if (!is_behind && hold.kind != Hold::Kind::Savepoint && hold.kind != Hold::Kind::Consumer) continue;
    findings.push_back({"held_cleaning", is_behind ? Severity::Warning : Severity::Note,
                        fmt::format("{} {} back cleaning{}", hold.text(), is_behind ? "holds" : "can hold",
                                    hold.kind == Hold::Kind::Consumer ? "" : " and archival"),
                        remedy});
  }
}

void check_rows(const Job& job, const SnapshotPtr& snapshot, Findings& findings) {
  const std::vector<Damage> damages = find_damage(job, snapshot);
  for (const Damage& damage : damages) {
    for (const std::string& problem : damage.problems) {
      findings.push_back(
          {"damaged_file", Severity::Damage, problem,
           damage.is_lossless
               ? fmt::format("{}, which rebuilds it from the files that it was compacted from", kRepair)
               : fmt::format("put the file back from a backup, or {} --accept-loss to give up what it held", kRepair)});
    }
  }
  if (!damages.empty() || !snapshot->config->has_meta_fields) return;
  const Duplicates duplicates = find_duplicates(job, *snapshot);
  if (duplicates.keys.empty()) return;
  findings.push_back({"duplicate_keys", Severity::Damage,
                      fmt::format("{} with a key that another has too, such as {}",
                                  counted(std::ssize(duplicates.keys), "row"), std::ranges::min(duplicates.keys)),
                      fmt::format("{}, which keeps the newest row of each key", kRepair)});
}

}  // namespace

Diagnosis diagnose(Job job) {
  job.dry_run = true;
  Diagnosis diagnosis;
  Findings& findings = diagnosis.findings;
  try {
    const SnapshotPtr snapshot = job.table->pinned_snapshot();
    diagnosis.is_writable = check_writing(job, *snapshot, findings);
    for (const auto check : {check_sharing, check_backlog, check_sizes, check_instants, check_holds})
      check(job, *snapshot, findings);
    check_rows(job, snapshot, findings);
    if (diagnosis.is_writable) check_metadata_table(job, *snapshot, findings);
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::Unsupported) {
      findings.push_back({"readable", Severity::Warning, error.what(), "read it with Hudi"});
    } else if (error.kind() == ErrorKind::Corrupt || error.kind() == ErrorKind::NotFound) {
      findings.push_back({"damaged_timeline", Severity::Damage, error.what(), "put that file back from a backup"});
    } else {
      throw;
    }
  }
  std::ranges::stable_sort(findings, std::greater<>(), &Finding::severity);
  return diagnosis;
}

std::vector<ServiceResult> repair(const Job& job, bool accepts_loss) {
  std::vector<ServiceResult> results;
  const auto add = [&](const auto& more) { results.insert(results.end(), more.begin(), more.end()); };
  if (job.snapshot()->config->is_shared() && !job.dry_run)
    timeline::Head(job.table->env(), job.table->path()).forgive();
  if (const Outcome mended = mend_damage(job, accepts_loss)) results.push_back(*mended);
  // The rest reads the files, and the cleaner would take those that a backup may yet be put beside.
  if (!find_damage(job, job.table->pinned_snapshot()).empty()) return results;
  add(settle_stuck(job));
  if (const Outcome deleted = deduplicate(job)) results.push_back(*deleted);
  if (const Outcome removed = remove_orphans(job)) results.push_back(*removed);
  if (const Outcome mended = mend_metadata_table(job)) results.push_back(*mended);
  add(maintain(job, /*is_full=*/false));
  return results;
}

}  // namespace tarn::services
