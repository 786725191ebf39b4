#include "sql/assets/asset_tables.h"

#include <algorithm>
#include <tuple>

#include "base/error.h"
#include "catalog/activity.h"
#include "catalog/offerings.h"
#include "sql/assets/sensitive.h"
#include "sql/assets/sight.h"
#include "sql/catalog.h"
#include "sql/listing.h"

namespace tarn::sql::assets {
namespace {

using catalog::AssetColumn;
using catalog::Facts;
using catalog::kDayMs;
using catalog::KnownAsset;
using catalog::Object;
using std::to_string;
using Row = std::vector<std::string>;
using ColumnTags = std::map<Object, std::map<std::string, std::string>>;

catalog::Catalog& catalog_of(const Lister& lister) { return lister.realm.names->catalog(); }
std::string known(std::int64_t count) { return count < 0 ? "" : to_string(count); }

Object named(const Lister& lister, const std::string& text) {
  return text.find('.') == std::string::npos ? Object(current_database(lister.context), text)
                                             : catalog::object_named(text);
}

// Those in sight, or the one that `only` names.
template <class Visit>
void for_each_asset(const Lister& lister, const std::vector<std::string>& only, const Visit& visit) {
  const auto list = catalog_of(lister).assets().all();
  const auto [first, end] = only.empty() ? std::pair(list->entries.begin(), list->entries.end())
                                         : list->entries.equal_range(named(lister, only[0]));
  for (auto entry = first; entry != end; ++entry) {
    if (entry->second->is_gone) continue;
    const Sight sight(lister.guard, entry->first, entry->second->facts);
    if (sight.sees()) visit(entry->first, *entry->second, sight);
  }
}

ColumnTags column_tags(const Lister& lister) {
  ColumnTags all;
  const auto rules = lister.realm.access().rules();
  for (const catalog::Tag& tag : rules->tags) {
    std::string& text = all[tag.table][tag.column];
    text += (text.empty() ? "" : ", ") + tag.tag;
  }
  return all;
}

const std::string& tags_of(const ColumnTags& all, const Object& table, const AssetColumn& column) {
  static const std::string kNone;
  const auto own = all.find(table);
  if (own == all.end()) return kNone;
  const auto found = own->second.find(lower(column.name));
  return found == own->second.end() ? kNone : found->second;
}

void add_figures(const KnownAsset& asset, std::int64_t now_ms, Row& row) {
  const Facts& facts = asset.facts;
  const bool is_stale = asset.stale_after_ms > 0 && now_ms - facts.changed_ms > asset.stale_after_ms;
  row.insert(row.end(),
             {known(facts.rows), known(facts.bytes), known(facts.files), known(facts.logs), known(facts.log_bytes),
              time_of(facts.changed_ms), facts.changed_ms == 0 ? "" : flag(is_stale)});
}

void add_usage(const KnownAsset& asset, std::int64_t now_ms, Row& row) {
  const std::int64_t first_day = (now_ms / kDayMs) - catalog::kUsageDays;
  std::int64_t reads = 0;
  for (const auto& [day, count] : asset.reads) reads += day >= first_day ? count : 0;
  const auto is_recent = [&](const auto& reader) { return reader.second / kDayMs >= first_day; };
  // A read by path leaves no name in the audit log.
  const bool is_counted = !is_in_folder(asset.facts);
  row.insert(row.end(), {to_string(reads), to_string(std::ranges::count_if(asset.readers, is_recent)),
                         time_of(asset.last_read_ms), is_counted ? flag(reads == 0) : ""});
}

ListedRows all_assets(const Lister& lister) {
  constexpr std::size_t kFigures = 7;
  const std::int64_t now_ms = lister.lake.directory().env()->clock->now_ms();
  ListedRows rows;
  for_each_asset(lister, lister.arguments, [&](const Object& object, const KnownAsset& asset, const Sight& sight) {
    const Facts& facts = asset.facts;
    const bool is_whole = sight.sees_figures();
    const auto is_shown = [&](const AssetColumn& column) { return sight.sees_column(column.name); };
    Row& row =
        rows.emplace_back(Row{object.text(), facts.database, facts.name, facts.source, facts.kind, facts.format,
                              facts.comment, asset.description, asset.owner, join(asset.tags, ", "),
                              to_string(std::ranges::count_if(facts.columns, is_shown)), flag(asset.owner.empty()),
                              is_whole ? facts.location : "", is_whole ? facts.problem : "",
                              time_of(asset.first_seen_ms), time_of(asset.profile.time_ms)});
    is_whole ? add_figures(asset, now_ms, row) : row.resize(row.size() + kFigures);
    add_usage(asset, now_ms, row);
  });
  return rows;
}

ListedRows columns(const Lister& lister) {
  const ColumnTags tags = column_tags(lister);
  ListedRows rows;
  for_each_asset(lister, lister.arguments, [&](const Object& object, const KnownAsset& asset, const Sight& sight) {
    const bool sees_values = asset.profile.time_ms != 0 && sight.sees_values();
    std::size_t position = 0;
    for (const AssetColumn& column : asset.facts.columns) {
      if (!sight.sees_column(column.name)) continue;
      const auto found = asset.profile.columns.find(lower(column.name));
      const bool has_profile = sees_values && sight.sees_plainly(column.name) && found != asset.profile.columns.end();
      const catalog::ColumnProfile profile = has_profile ? found->second : catalog::ColumnProfile{-1};
      const std::string& own = tags_of(tags, object, column);
      const std::string suggested = profile.suggested_tag.empty() ? tag_by_name(column) : profile.suggested_tag;
      rows.push_back({object.text(), column.name, to_string(++position), column.type, column.comment,
                      flag(column.is_key), flag(column.is_partition), own, own.empty() ? suggested : "",
                      known(has_profile ? asset.profile.rows : -1), known(profile.nulls), known(profile.distinct),
                      profile.minimum, profile.maximum});
    }
  });
  return rows;
}

ListedRows search(const Lister& lister) {
  if (lister.arguments.size() != 1) fail(ErrorKind::Invalid, "write tarn_search('words')");
  const catalog::Search query(lister.arguments[0]);
  const ColumnTags tags = column_tags(lister);
  std::vector<std::pair<int, Row>> found;
  for_each_asset(lister, {}, [&](const Object& object, const KnownAsset& asset, const Sight& sight) {
    const auto match = query.match(asset, asset.words, [&](const AssetColumn& column) {
      return sight.sees_column(column.name) ? &tags_of(tags, object, column) : nullptr;
    });
    if (match.score == 0) return;
    const Facts& facts = asset.facts;
    found.emplace_back(
        match.score, Row{object.text(), facts.database, facts.name, facts.source, facts.kind, facts.comment,
                         asset.description, asset.owner, join(asset.tags, ", "), to_string(match.score), match.place});
  });
  std::ranges::stable_sort(found, std::greater<>(), [](const auto& each) { return each.first; });
  ListedRows rows;
  rows.reserve(found.size());
  for (auto& [score, row] : found) rows.push_back(std::move(row));
  return rows;
}

bool sees_event(const Lister& lister, const catalog::AssetList& list, const catalog::AssetEvent& event) {
  if (lister.guard.is_administrator()) return true;
  const KnownAsset* asset = list.find(event.object);
  // The rules of what has gone are forgotten, so its columns' names are not told.
  if (asset == nullptr || event.number < asset->first_event) {
    return event.column.empty() && event.detail.empty() && !event.object.database.starts_with(catalog::kFolderPrefix) &&
           lister.guard.sees(event.object);
  }
  const Sight sight(lister.guard, event.object, asset->facts);
  return sight.sees() && (event.column.empty() || sight.sees_column(event.column));
}

std::function<ListedRows()> events(const Lister& lister) {
  const auto start = lister.arguments.empty() ? 0 : parse_integer(lister.arguments[0]);
  if (!start) fail(ErrorKind::Invalid, "give the number of the last event that was read");
  return [lister, after = *start]() mutable {
    ListedRows rows;
    while (rows.empty()) {
      const auto page = catalog_of(lister).assets().events(after);
      if (page.empty()) break;
      after = page.back().number;
      const auto list = catalog_of(lister).assets().all();
      for (const catalog::AssetEvent& event : page) {
        if (!sees_event(lister, *list, event)) continue;
        rows.push_back({to_string(event.number), time_of(event.time_ms), event.object.text(), event.kind, event.column,
                        event.detail, event.actor});
      }
    }
    return rows;
  };
}

ListedRows sources(const Lister& lister) {
  lister.guard.require_administrator();
  std::map<std::string, std::pair<std::string, catalog::Source>> all = {{catalog::kLakeSource, {"lake", {}}}};
  for (const catalog::Remote& remote : catalog_of(lister).remotes()) all[lower(remote.name)].first = remote.type;
  for (const auto& source : catalog::Definitions<catalog::Source>(catalog_of(lister).store()).list()) {
    if (!source.folder.empty()) all[source.name].first = "folder";
    if (all.contains(source.name)) all[source.name].second = source;
  }
  std::map<std::string, std::int64_t> counts;
  for_each_asset(lister, {},
                 [&](const Object&, const KnownAsset& asset, const Sight&) { ++counts[asset.facts.source]; });
  ListedRows rows;
  for (const auto& [name, entry] : all) {
    const auto& [type, source] = entry;
    rows.push_back({name, type, source.folder, to_string(counts[name]), source.schedule.text(), flag(source.profiles),
                    time_of(source.due_ms), time_of(source.harvested_ms), source.failure});
  }
  return rows;
}

ListedRows files(const Lister& lister) {
  if (lister.arguments.size() != 1) fail(ErrorKind::Invalid, "write tarn_files('table')");
  const Object object = named(lister, lister.arguments[0]);
  lister.guard.require_whole(Privilege::Select, object);
  table::Directory& directory = lister.lake.directory();
  const auto snapshot = directory.open(directory.resolve_in(object.database, object.name))->snapshot();
  ListedRows rows;
  for (const auto& [path, partition] : snapshot->partitions) {
    for (const timeline::FileSlice& slice : partition.slices)
      rows.push_back({path, slice.file_id, to_string(slice.base_bytes()), to_string(slice.logs.size()),
                      to_string(slice.log_bytes())});
  }
  return rows;
}

ListedRows ingestions(const Lister& lister) {
  ListedRows rows;
  for (const catalog::IngestionStatus& status : catalog::ingestion_statuses(catalog_of(lister).store())) {
    if (!lister.guard.has(Privilege::Select, status.table) || !lister.guard.restriction(status.table).is_none())
      continue;
    rows.push_back({status.table.database, status.table.name, status.job,
                    lister.guard.is_administrator() ? status.source : "", time_of(status.time_ms), known(status.lag_ms),
                    known(status.behind), status.failure});
  }
  return rows;
}

}  // namespace

std::vector<duckdb::TableFunction> asset_tables(const std::shared_ptr<LakeContext>& lake) {
  std::vector<duckdb::TableFunction> functions;
  const auto add = [&](const char* name, const char* names, const decltype(Listing::open)& open, Takes takes) {
    functions.push_back(listing_function({name, split(names, ' '), open}, lake, takes));
  };
  add("tarn_assets",
      "asset database name source kind format comment description owner tags column_count:int is_unowned:bool location "
      "problem first_seen:time profiled:time row_count:int bytes:int files:int logs:int log_bytes:int changed:time "
      "is_stale:bool reads:int readers:int last_read:time is_unused:bool",
      all_at_once(all_assets), Takes::Arguments);
  add("tarn_asset_columns",
      "asset column_name position:int type comment is_key:bool is_partition:bool tags suggested_tag profiled_rows:int "
      "null_count:int distinct_count:int minimum maximum",
      all_at_once(columns), Takes::Arguments);
  add("tarn_search", "asset database name source kind comment description owner tags score:int found_in",
      all_at_once(search), Takes::Arguments);
  add("tarn_asset_events", "number:int time:time asset event column_name detail user_name", events, Takes::Arguments);
  add("tarn_sources", "name type folder assets:int harvest with_profiles:bool due:time harvested:time failure",
      all_at_once(sources), Takes::Nothing);
  add("tarn_files", "partition_path file_id base_bytes:int logs:int log_bytes:int", all_at_once(files),
      Takes::Arguments);
  add("tarn_ingestions", "database table_name job source committed:time lag_ms:int behind:int failure",
      all_at_once(ingestions), Takes::Nothing);
  return functions;
}

}  // namespace tarn::sql::assets
