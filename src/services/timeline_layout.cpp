#include "services/timeline_layout.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "table/versions.h"
#include "timeline/archive_writer.h"

namespace tarn::services {
namespace {

using storage::join_path;
using timeline::Instant;
using timeline::Publication;
using timeline::State;
using timeline::TableConfig;

constexpr const char* kSchemaFolder = ".hoodie/.schema";

// A version 6 commit completes at its own instant, so that no position changes.
std::string name_in(int version, Instant instant, State state) {
  instant.completed = version < 8 ? "" : instant.time;
  return instant.file_name(state);
}

void convert_instant(const Job& job, const timeline::Snapshot& snapshot, const Instant& instant,
                     const TableConfig& target, std::vector<Publication>& files) {
  const std::string path = snapshot.instant_path(instant, instant.state);
  std::string bytes = job.storage().read(path);
  std::string operation;
  if (instant.is_write()) {
    operation = snapshot.commits.at(instant.time)->metadata.operation;
    bytes = reading(path, [&] {
      return timeline::convert_commit(timeline::commit_to_json(bytes), instant.action == "replacecommit",
                                      target.version);
    });
  }
  const auto pending_in = [&](int version) {
    Instant pending = instant;
    if (operation == "COMPACT") pending.action = "compaction";
    if (operation == "LOG_COMPACT") pending.action = "logcompaction";
    if (operation == "CLUSTER" && version >= 8) pending.action = "clustering";
    return pending;
  };
  for (const State state : {State::Requested, State::Inflight}) {
    auto plan = job.storage().read_if_present(snapshot.instant_path(pending_in(snapshot.config->version), state));
    if (!plan || state == instant.state) continue;
    // A write's inflight file is an estimate in the old layout's format, and may be empty.
    if (state == State::Inflight && instant.is_write()) plan->clear();
    files.push_back({join_path(target.timeline_folder, pending_in(target.version).file_name(state)), std::move(*plan)});
  }
  files.push_back(
      {join_path(target.timeline_folder, name_in(target.version, instant, instant.state)), std::move(bytes)});
}

std::vector<Publication> convert_archive(const Job& job, const TableConfig& config, const TableConfig& target) {
  constexpr std::size_t kInstantsPerFile = 1000;
  timeline::ArchiveWriter writer(job.storage(), job.table->path(), target);
  timeline::ArchivedInstants gathered;
  timeline::read_archived_instants(job.storage(), job.table->path(), config,
                                   [&](const timeline::ArchivedInstants& some) {
                                     gathered.insert(gathered.end(), some.begin(), some.end());
                                     if (gathered.size() >= kInstantsPerFile) writer.add(std::exchange(gathered, {}));
                                   });
  if (!gathered.empty()) writer.add(gathered);
  return writer.finish();
}

TableConfig other_layout(const TableConfig& config) {
  return TableConfig({{timeline::key::kVersion, config.version < 8 ? "8" : "6"},
                      {"hoodie.archivelog.folder", config.get("hoodie.archivelog.folder")}});
}

}  // namespace

std::vector<Publication> convert_timeline(const Job& job, const timeline::Snapshot& snapshot,
                                          const TableConfig& target) {
  timeline::make_durable_directory(job.storage(), join_path(snapshot.path, target.archive_folder));
  std::vector<Publication> files = convert_archive(job, *snapshot.config, target);
  for (const Instant& instant : snapshot.timeline->instants()) convert_instant(job, snapshot, instant, target, files);
  const std::string schemas = join_path(snapshot.path, kSchemaFolder);
  const timeline::Timeline versions = timeline::Timeline::list(job.storage(), schemas);
  for (const Instant& version : versions.instants()) {
    if (!version.is_completed()) continue;
    files.push_back({join_path(kSchemaFolder, name_in(target.version, version, State::Completed)),
                     job.storage().read(join_path(schemas, version.file_name()))});
  }
  return files;
}

bool has_other_layout(const Job& job, const TableConfig& config) {
  return !timeline::Timeline::list(job.storage(), join_path(job.table->path(), other_layout(config).timeline_folder))
              .instants()
              .empty();
}

void remove_other_layout(const Job& job) {
  const std::string& root = job.table->path();
  const auto config = job.table->snapshot()->config;
  const TableConfig other = other_layout(*config);
  std::vector<std::string> paths;
  for (const std::string& folder : {other.archive_folder, other.timeline_folder}) {
    for (const storage::Entry& entry : job.storage().list(join_path(root, folder))) {
      const bool is_instant = all_digits(entry.name.substr(0, entry.name.find_first_of("_.")));
      if (!entry.is_directory && (is_instant || folder == other.archive_folder))
        paths.push_back(join_path(join_path(root, folder), entry.name));
    }
  }
  const std::string schemas = join_path(root, kSchemaFolder);
  const std::vector<storage::Entry> entries = job.storage().list(schemas);
  for (const storage::Entry& entry : entries) {
    const std::string time = entry.name.substr(0, entry.name.find_first_of("_."));
    const auto is_copy = [&](const storage::Entry& copy) {
      return copy.name.starts_with(time) && copy.name.ends_with(".schemacommit") &&
             (copy.name[time.size()] == '_') == (config->version >= 8);
    };
    if (entry.name.ends_with(".schemacommit") && !is_copy(entry) && std::ranges::any_of(entries, is_copy))
      paths.push_back(join_path(schemas, entry.name));
  }
  // They may be a switch to that layout which is decided and half published, or this one's may not be durable yet.
  job.step([&](const timeline::StepContext& step) {
    if (step.config.version != config->version) throw LostRace(root + ": its version changed meanwhile");
    return std::vector<Publication>();
  });
  std::set<std::string> folders;
  for (const std::string& path : paths) {
    timeline::remove_with_checksum(job.storage(), path);
    folders.insert(storage::parent_path(path));
  }
  for (const std::string& folder : folders) job.storage().sync(folder);
}

}  // namespace tarn::services
