#include "sql/assets/hudi_facts.h"

#include <arrow/type.h>

#include <algorithm>
#include <deque>

#include "base/error.h"
#include "format/avro_schema.h"
#include "sql/statements/file_table.h"
#include "sql/statements/type_syntax.h"
#include "table/review.h"
#include "timeline/history.h"
#include "timeline/instant_time.h"

namespace tarn::sql::assets {
namespace {

using catalog::Facts;

constexpr int kMaxDepth = 8;
constexpr std::size_t kMaxFolders = 1'000'000;

// A compaction makes no row fresher.
std::int64_t last_change_ms(const timeline::Snapshot& snapshot) {
  std::string last;
  for (const auto& [time, commit] : snapshot.commits) {
    if (!timeline::is_service(*commit)) last = std::max(last, commit->instant.position());
  }
  const std::string zone = snapshot.config->timeline_zone();
  const auto wall_ms = timeline::parse_instant(last);
  return wall_ms ? timeline::to_utc_ms(*wall_ms, zone.empty() ? "UTC" : zone) : 0;
}

void measure(const timeline::Snapshot& snapshot, Facts& facts) {
  facts.rows = facts.bytes = facts.files = facts.logs = facts.log_bytes = 0;
  for (const auto& [path, partition] : snapshot.partitions) {
    for (const timeline::FileSlice& slice : partition.slices) {
      // A log's rows mostly replace others.
      std::int64_t rows = slice.base ? slice.base->rows : 0;
      for (const timeline::DataFile& log : slice.logs) rows = std::max(rows, log.rows);
      facts.rows += rows;
      facts.bytes += slice.base_bytes() + slice.log_bytes();
      facts.files += slice.base ? 1 : 0;
      facts.logs += std::ssize(slice.logs);
      facts.log_bytes += slice.log_bytes();
    }
  }
}

}  // namespace

void go_on_harvesting(const ProgressCallback& progress) {
  if (!progress({.stage = "harvesting"})) fail(ErrorKind::Cancelled, "the harvest was cancelled");
}

void read_table(const std::function<std::shared_ptr<table::Table>()>& open, Facts& facts) {
  try {
    const auto table = open();
    if (!table) fail(ErrorKind::NotFound, "there is no Hudi table at {}", facts.location);
    const auto snapshot = table->snapshot();
    const timeline::TableConfig& config = *snapshot->config;
    facts.kind = config.get(table::kViewSetting).empty() ? "table" : "materialized view";
    facts.format = config.type == TableType::MergeOnRead ? "hudi mor" : "hudi cow";
    facts.comment = config.get(timeline::key::kComment, facts.comment);
    facts.changed_ms = last_change_ms(*snapshot);
    measure(*snapshot, facts);
    facts.columns.clear();
    for (const auto& field : snapshot->schema->data->fields()) {
      facts.columns.push_back({field->name(), spell_column(*arrow::field("x", field->type())).substr(2),
                               format::avro::comment_of(*field),
                               std::ranges::count(config.key_fields, field->name()) > 0,
                               std::ranges::count(config.partition_fields, field->name()) > 0});
    }
  } catch (const Error& error) {
    facts.problem = error.what();
  }
}

Facts lake_facts(catalog::Names& names, const table::TableName& name) {
  Facts facts{name.database, name.name, catalog::kLakeSource, "table"};
  if (const auto view = names.has_table(name) ? std::nullopt : names.catalog().find_view(name.database, name.name)) {
    facts.kind = "view";
    facts.format = is_file_table(*view) ? "files" : "";
    facts.comment = view->comment;
    return facts;
  }
  facts.location = name.path;
  read_table([&] { return names.directory().find(name); }, facts);
  return facts;
}

catalog::Harvested harvest_lake(catalog::Names& names, const ProgressCallback& progress) {
  catalog::Assets& assets = names.catalog().assets();
  const std::int64_t start = assets.all()->version;
  std::vector<Facts> found;
  for (const std::string& database : names.directory().databases()) {
    for (const auto& listed : {names.directory().tables(database), names.catalog().view_names(database)}) {
      for (const std::string& name : listed) {
        go_on_harvesting(progress);
        found.push_back(lake_facts(names, names.directory().resolve_in(database, name)));
      }
    }
  }
  const catalog::Harvested counts = assets.observe_source(catalog::kLakeSource, found, start);
  assets.count_reads(names.catalog().audit());
  return counts;
}

std::vector<Facts> folder_facts(catalog::Names& names, const std::string& source, const std::string& folder,
                                const std::function<bool(const std::string&)>& may_read,
                                const ProgressCallback& progress) {
  const auto& env = names.directory().env();
  // It may be a disk that is not mounted, and its tables are then not gone.
  if (env->storage->list(folder).empty()) fail(ErrorKind::NotFound, "{} is missing or empty", folder);
  std::vector<Facts> found;
  std::size_t count = 0;
  for (std::deque<std::pair<std::string, int>> open = {{folder, 0}}; !open.empty(); open.pop_front()) {
    const auto [path, depth] = open.front();
    go_on_harvesting(progress);
    if (++count > kMaxFolders) fail(ErrorKind::Invalid, "{} has over {} folders", folder, kMaxFolders);
    if (path == names.directory().path() || !may_read(path)) continue;
    if (names.directory().is_table(path)) {
      std::string name = depth == 0 ? storage::file_name(path) : path.substr(folder.size() + 1);
      std::ranges::replace(name, '/', '.');
      Facts& facts =
          found.emplace_back(Facts{std::string(catalog::kFolderPrefix) + source, name, source, "table", "", path});
      read_table([&] { return table::Table::open(env, facts.location); }, facts);
    } else if (depth < kMaxDepth) {
      for (const storage::Entry& entry : env->storage->list(path)) {
        if (entry.is_directory && !entry.name.starts_with('.'))
          open.emplace_back(storage::join_path(path, entry.name), depth + 1);
      }
    }
  }
  return found;
}

}  // namespace tarn::sql::assets
