#include "services/upgrade.h"

#include <arrow/type.h>

#include <algorithm>
#include <ranges>

#include "base/error.h"
#include "base/text.h"
#include "services/cleaning.h"
#include "services/compaction.h"
#include "services/retention.h"
#include "services/row_checksum.h"
#include "services/savepoints.h"
#include "services/stuck.h"
#include "services/timeline_layout.h"
#include "table/heartbeat.h"
#include "table/settings.h"
#include "table/versions.h"
#include "table/write_rules.h"
#include "timeline/history.h"

namespace tarn::services {
namespace {

namespace key = timeline::key;
using timeline::Publication;
using timeline::Snapshot;
using timeline::TableConfig;

bool changes_layout(int from, int to) { return (from < 8) != (to < 8); }

// Logs are named by the layout, and a payload class may read them otherwise than the mode that stands for it.
bool needs_compaction(const TableConfig& config, int version) {
  const bool is_plain = config.merge.partial == timeline::PartialMode::Never && config.merge.delete_marker.empty();
  return config.type == TableType::MergeOnRead && config.version != version &&
         (changes_layout(config.version, version) || !is_plain);
}

// To version 6, a later log would pass for a slice of its own.
bool needs_purge(const TableConfig& config, int version) { return version < 8 && needs_compaction(config, version); }

bool has_lone_complex_key(const TableConfig& config) {
  return config.key_generator == timeline::KeyGenerator::Complex && config.key_fields.size() == 1 &&
         config.has_meta_fields;
}

// In version 9, Hudi's complex generator always puts the field's name before its value. The others never do.
void keep_bare_keys(const TableConfig& config, Properties& properties) {
  const std::vector<std::string>& fields = config.partition_fields;
  properties[key::kKeyGenerator] = fields.empty() ? "NON_PARTITION" : (fields.size() == 1 ? "SIMPLE" : "CUSTOM");
  properties.erase(key::kKeyGeneratorClass);
  if (fields.size() > 1) properties[key::kPartitionFields] = join(fields, ":SIMPLE,") + ":SIMPLE";
}

bool has_bare_keys(Env& env, const Snapshot& snapshot, int version) {
  return version == 9 && has_lone_complex_key(*snapshot.config) && !table::learn_key_spelling(env, snapshot);
}

Properties converted_properties(Env& env, const Snapshot& snapshot, int version) {
  Properties properties =
      reading(snapshot.path, [&] { return table::properties_for_version(*snapshot.config, version); });
  if (has_bare_keys(env, snapshot, version)) keep_bare_keys(*snapshot.config, properties);
  return properties;
}

void refuse_unfit(const Job& job, const Snapshot& snapshot, int version) {
  const TableConfig& config = *snapshot.config;
  refuse_shared(snapshot, "a change of version");
  converted_properties(job.env(), snapshot, version);
  if (snapshot.schema->data->GetFieldIndex(timeline::kOperationColumn) >= 0 && needs_compaction(config, version))
    fail(ErrorKind::Unsupported, "{}: tarn cannot compact Flink's changelog mode", snapshot.path);
  // A compaction would put those columns in the files, in types that Hudi does not expect there.
  if (config.flag(key::kDropPartitionColumns, false) && needs_compaction(config, version))
    fail(ErrorKind::Unsupported, "{}: tarn cannot compact files without their partition columns, so use Hudi",
         snapshot.path);
  if (needs_purge(config, version) && !list_savepoints(snapshot).empty())
    fail(ErrorKind::Invalid, "{}: version 6 cannot keep the logs of its savepoints; delete those first", snapshot.path);
  if (config.properties.contains(key::kUpgrade)) return;
  table::refuse_live_writers(job.env(), snapshot);
  if (changes_layout(config.version, version) && has_other_layout(job, config))
    fail(ErrorKind::Unsupported,
         "{} has a timeline in both layouts, as Hudi leaves it half way through an upgrade; finish that with Hudi",
         snapshot.path);
}

std::vector<std::string> list_steps(const Job& job, const Snapshot& snapshot, int version) {
  const TableConfig& config = *snapshot.config;
  std::vector<std::string> steps = {"take a checksum of the rows, and keep writers out"};
  if (config.lists_metadata_table())
    steps.emplace_back("drop Hudi's metadata table, which Spark's next write builds again");
  for (const timeline::Instant& instant : snapshot.timeline->instants()) {
    if (instant.is_completed() || instant.action == "savepoint") continue;
    const bool is_undone = instant.is_write() && instant.action != "compaction";
    steps.push_back(
        fmt::format("{} the pending {} {}", is_undone ? "roll back" : "finish", instant.action, instant.time));
  }
  std::int64_t logs = 0;
  for (const auto& [path, partition] : snapshot.partitions) {
    for (const timeline::FileSlice& slice : partition.slices) logs += std::ssize(slice.logs);
  }
  if (needs_compaction(config, version) && logs > 0) steps.push_back("compact " + counted(logs, "log"));
  if (needs_purge(config, version)) steps.emplace_back("delete the superseded files");
  if (changes_layout(config.version, version))
    steps.push_back(fmt::format("convert the timeline ({}) and its archive",
                                counted(std::ssize(snapshot.timeline->instants()), "instant")));
  if (config.version != version) {
    steps.push_back(fmt::format("set version {} in the properties, keeping {} ordering", version,
                                config.ordering_fields.empty() ? "commit-time" : "event-time"));
  }
  if (config.version != version && has_bare_keys(job.env(), snapshot, version))
    steps.emplace_back(
        "change the key generator, since version 9's complex one would spell the stored keys differently");
  steps.emplace_back("compare the checksum, and let writers in");
  return steps;
}

std::vector<std::string> list_warnings(const Job& job, const Snapshot& snapshot, int version) {
  const TableConfig& config = *snapshot.config;
  std::vector<std::string> warnings;
  if (config.version < 8 && version >= 8)
    warnings.emplace_back(
        "Hudi 0.14 and 0.15 can no longer read it, nor can any engine or connector that knows only version 6");
  if (config.version < 9 && version == 9)
    warnings.emplace_back("Hudi 1.0 can no longer read it: version 9 needs Hudi 1.1 or later");
  if (version < config.version && config.flag("hoodie.write.auto.upgrade", true))
    warnings.emplace_back("Hudi 1.x writers will upgrade it again, unless they set hoodie.write.auto.upgrade=false");
  if (needs_purge(config, version))
    warnings.emplace_back("time travel and the change feed will start at the downgrade");
  const std::vector<Hold> holds = find_holds(job.env(), snapshot);
  if (version < 8 && config.version >= 8 && std::ranges::count(holds, Hold::Kind::Consumer, &Hold::kind) > 0)
    warnings.emplace_back(
        "its consumers must start again, since version 6 has no completion times to keep a position by");
  if (version < config.version && has_lone_complex_key(config) && table::learn_key_spelling(job.env(), snapshot))
    warnings.emplace_back(
        "Hudi 0.14.1 to 1.0.2 must not write it: they would spell its one-field complex keys differently");
  return warnings;
}

void edit_properties(const Job& job, const std::function<void(Properties&)>& edit) {
  job.step([&](const timeline::StepContext& step) -> std::vector<Publication> {
    Properties properties = step.config.properties;
    edit(properties);
    if (properties == step.config.properties) return {};
    return {{timeline::kPropertiesFile, timeline::format_config(properties), true}};
  });
}

// The mark is the target version, the last write, and the rows' checksum after that write. One that is given already
// counts if nobody has written since.
std::string make_mark(const Job& job, int version, const std::string& earlier) {
  const SnapshotPtr snapshot = job.table->pinned_snapshot();
  std::string write;
  for (const auto& [time, commit] : snapshot->commits) {
    if (!timeline::is_service(*commit)) write = time;
  }
  const std::vector<std::string> parts = split(earlier, ' ');
  return fmt::format("{} {} {}", version, write,
                     parts.size() == 3 && parts[1] == write ? parts[2] : row_checksum(job, *snapshot));
}

// Returns the checksum.
std::string mark_table(const Job& job, int version, std::string mark) {
  edit_properties(job, [&](Properties& properties) {
    refuse_unfit(job, *job.table->snapshot(), version);
    properties[key::kUpgrade] = mark;
    if (!TableConfig(properties).lists_metadata_table()) return;
    properties[key::kMetadataPartitions] = properties[key::kMetadataPartitionsInflight] = "";
    properties.erase("hoodie.table.index.defs.path");
  });
  for (const char* folder : {"/.hoodie/metadata", "/.hoodie/.index_defs"})
    job.storage().remove(job.table->path() + folder);
  mark = make_mark(job, version, mark);
  edit_properties(job, [&](Properties& properties) { properties[key::kUpgrade] = mark; });
  return split(mark, ' ').back();
}

void unmark(const Job& job) {
  edit_properties(job, [](Properties& properties) { properties.erase(key::kUpgrade); });
}

void compare(const Job& job, const std::string& before) {
  const std::string after = row_checksum(job, *job.snapshot());
  if (after == before) return;
  fail(ErrorKind::Internal,
       "{}: its rows' count and checksum were {} and are now {}, so the upgrade has stopped. Writers stay out until "
       "the line tarn.upgrade is taken out of hoodie.properties",
       job.table->path(), before, after);
}

void switch_version(const Job& job, int version) {
  job.step([&](const timeline::StepContext& step) -> std::vector<Publication> {
    const SnapshotPtr snapshot = job.table->snapshot();
    if (step.config.version == version) return {};
    if (!snapshot->timeline->first_pending_write().empty())
      throw LostRace(snapshot->path + ": another engine is writing it");
    const Properties properties = converted_properties(job.env(), *snapshot, version);
    std::vector<Publication> files;
    if (changes_layout(step.config.version, version)) files = convert_timeline(job, *snapshot, TableConfig(properties));
    files.push_back({timeline::kPropertiesFile, timeline::format_config(properties), true});
    return files;
  });
}

void convert(const Job& job, int version, const std::string& checksum) {
  // With the mark in place no writer is live, whatever its heartbeat says.
  job.storage().remove(storage::parent_path(table::heartbeat_path(job.table->path(), "0")));
  settle_stuck(job);
  const auto config = job.snapshot()->config;
  if (needs_compaction(*config, version)) compact(job, Reach::All);
  if (needs_purge(*config, version)) {
    compare(job, checksum);
    clean(job, Depth::Regardless);
  }
  const bool moves_timeline = changes_layout(config->version, version);
  if (moves_timeline) {
    remove_orphans(job);
    remove_other_layout(job);
  }
  switch_version(job, version);
  compare(job, checksum);
  if (moves_timeline) remove_other_layout(job);
}

}  // namespace

UpgradeResult upgrade(Job job, int version) {
  job.is_upgrade = true;
  const SnapshotPtr first = job.snapshot();
  UpgradeResult result{first->config->version, version};
  const bool resumes = first->config->properties.contains(key::kUpgrade);
  if (result.from_version == version && !resumes) return result;
  if (resumes && !job.dry_run) remove_other_layout(job);
  bool is_marked = resumes;
  try {
    refuse_unfit(job, *first, version);
    result.steps = list_steps(job, *first, version);
    result.warnings = list_warnings(job, *first, version);
    // This reads every live file, so a rehearsal finds damage too.
    const std::string mark = make_mark(job, version, first->config->get(key::kUpgrade));
    if (job.dry_run) return result;
    const std::string checksum = mark_table(job, version, mark);
    is_marked = true;
    convert(job, version, checksum);
    result.steps.back() = fmt::format("compare the checksum, which is the same for all {} rows, and let writers in",
                                      checksum.substr(0, checksum.find('/')));
  } catch (const Error& error) {
    // Running it again would not help, and the table is whole in whichever version it has.
    const auto final_kinds = {ErrorKind::NotFound, ErrorKind::Corrupt, ErrorKind::Unsupported, ErrorKind::Cancelled};
    if (!is_marked || job.dry_run || std::ranges::count(final_kinds, error.kind()) == 0) throw;
    if (changes_layout(result.from_version, version)) remove_other_layout(job);
    unmark(job);
    throw;
  }
  unmark(job);
  return result;
}

}  // namespace tarn::services
