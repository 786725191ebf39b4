#include "catalog/assets.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>
#include <span>

#include "base/clock.h"
#include "base/error.h"
#include "catalog/definitions.h"

namespace tarn::catalog {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(AssetColumn, name, type, comment, is_key, is_partition)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Facts, database, name, source, kind, format, location, comment, problem,
                                                columns, rows, bytes, files, logs, log_bytes, changed_ms)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(ColumnProfile, nulls, distinct, minimum, maximum, suggested_tag)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Profile, time_ms, rows, columns)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Asset, facts, owner, description, tags, stale_after_ms, profile, reads,
                                                readers, last_read_ms, first_seen_ms, first_event, is_gone)

namespace {

using std::to_string;

constexpr std::int64_t kKeptEvents = 200'000;
// Logins wait while the catalog is in a transaction.
constexpr std::size_t kAssetsAtOnce = 200;

std::int64_t fact(Store& store, const char* name) {
  const auto rows = store.read("SELECT value FROM facts WHERE name = ?", {name});
  return rows.empty() ? 0 : std::stoll(rows[0][0]);
}

void set_fact(Store& store, const char* name, std::int64_t value) {
  store.write("INSERT INTO facts VALUES (?1, ?2) ON CONFLICT (name) DO UPDATE SET value = ?2",
              {name, to_string(value)});
}

Facts completed(Facts found, const KnownAsset* known) {
  if (known == nullptr) return found;
  if (!found.problem.empty()) {
    Facts kept = known->facts;
    kept.problem = found.problem;
    return kept;
  }
  // Only its maker can bind a view.
  if (found.kind == "view" && found.columns.empty()) found.columns = known->facts.columns;
  return found;
}

// Only a statement that succeeded has read anything, and a look at its metadata is no use of a table.
std::vector<std::string> tables_read(const AuditEvent& event) {
  constexpr std::string_view kReads = "reads ";
  const std::string start = lower(trim(event.statement).substr(0, 7));
  const auto calls = [&](const char* function) { return event.statement.find(function) != std::string::npos; };
  if (calls("hudi_query_timeline(") || calls("tarn_files(")) return {};
  if (event.outcome != "ok" || !event.detail.starts_with(kReads) || start == "profile" || start == "harvest") return {};
  return split_list(event.detail.substr(kReads.size()));
}

}  // namespace

// The changes of one transaction.
class Assets::Batch {
 public:
  Batch(Store& store, std::shared_ptr<const AssetList> list)
      : store_(&store), list_(std::move(list)), last_event_(fact(store, "asset_event")) {}

  const AssetList& list() const { return *list_; }

  void put(const Object& object, const Asset& asset) {
    store_->write(
        "INSERT INTO assets VALUES (?1, ?2, ?3, ?4) ON CONFLICT (database, object) DO UPDATE SET version = ?3, body = "
        "?4",
        {object.database, object.name, to_string(list_->version + 1),
         nlohmann::json(asset).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace)});
    has_changed_ = true;
  }

  std::int64_t tell(const Object& object, const char* kind, const std::string& detail = "",
                    const std::string& column = "", const std::string& actor = "") {
    store_->write(
        "INSERT INTO asset_events VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        {to_string(++last_event_), to_string(now_ms_), object.database, object.name, kind, column, detail, actor});
    return last_event_;
  }

  void observe(const Facts& found, Harvested& counts) {
    const Object object = found.object();
    const auto stored = list_->entries.find(object);
    Asset asset = stored == list_->entries.end() ? Asset{.is_gone = true} : static_cast<const Asset&>(*stored->second);
    const Facts facts = completed(found, list_->find(object));
    if (std::exchange(asset.is_gone, false)) {
      asset.first_event = tell(object, "added");
      asset.first_seen_ms = now_ms_;
      asset.profile = {};
      ++counts.added;
    } else {
      const std::int64_t before = last_event_;
      compare_columns(asset, facts);
      if (facts.comment != asset.facts.comment) tell(object, "comment_changed");
      counts.changed += last_event_ > before ? 1 : 0;
    }
    asset.facts = facts;
    put(object, asset);
  }

  void finish() {
    if (!has_changed_) return;
    set_fact(*store_, "assets", list_->version + 1);
    set_fact(*store_, "asset_event", last_event_);
    store_->write("DELETE FROM asset_events WHERE number <= ?", {to_string(last_event_ - kKeptEvents)});
  }

 private:
  void compare_columns(Asset& asset, const Facts& facts) {
    const Object object = facts.object();
    for (const AssetColumn& old : asset.facts.columns) {
      const auto now = std::ranges::find(facts.columns, old.name, &AssetColumn::name);
      if (now == facts.columns.end()) {
        tell(object, "column_dropped", old.type, old.name);
        asset.profile.columns.erase(lower(old.name));
      } else if (now->type != old.type) {
        tell(object, "column_retyped", old.type + " to " + now->type, old.name);
      } else if (*now != old) {
        tell(object, "column_changed", "", old.name);
      }
    }
    for (const AssetColumn& column : facts.columns) {
      if (std::ranges::count(asset.facts.columns, column.name, &AssetColumn::name) == 0)
        tell(object, "column_added", column.type, column.name);
    }
  }

  Store* store_;
  std::shared_ptr<const AssetList> list_;
  std::int64_t last_event_;
  std::int64_t now_ms_ = SystemClock().now_ms();
  bool has_changed_ = false;
};

const KnownAsset* AssetList::find(const Object& object) const {
  const auto found = entries.find(object);
  return found == entries.end() || found->second->is_gone ? nullptr : found->second.get();
}

std::shared_ptr<const AssetList> Assets::all() {
  std::unique_lock lock(mutex_);
  std::shared_ptr<const AssetList> known = known_;
  lock.unlock();
  const std::int64_t version = fact(*store_, "assets");
  if (version == known->version) return known;
  // A catalog that was put back from a backup has a lower version.
  auto next = version > known->version ? std::make_shared<AssetList>(*known) : std::make_shared<AssetList>();
  for (const auto& row : store_->read("SELECT * FROM assets WHERE version > ?", {to_string(next->version)})) {
    KnownAsset asset{nlohmann::json::parse(row[3]).get<Asset>(), std::stoll(row[2])};
    asset.words = SearchText::of(asset);
    next->entries[{row[0], row[1]}] = std::make_shared<KnownAsset>(std::move(asset));
  }
  next->version = version;
  lock.lock();
  if (known_ == known) known_ = next;
  return next;
}

void Assets::change(const std::function<void(Batch&)>& body) {
  store_->atomically([&] {
    Batch batch(*store_, all());
    body(batch);
    batch.finish();
  });
}

Harvested Assets::observe(const std::vector<Facts>& found) {
  const auto list = all();
  std::vector<const Facts*> news;
  // Names that differ only in their case have one asset, as they have one set of rules.
  std::set<Object> seen;
  for (const Facts& facts : found) {
    const KnownAsset* known = list->find(facts.object());
    if (seen.insert(facts.object()).second && (known == nullptr || completed(facts, known) != known->facts))
      news.push_back(&facts);
  }
  Harvested counts{std::ssize(seen)};
  for (std::span<const Facts*> rest(news); !rest.empty();) {
    const auto some = rest.first(std::min(rest.size(), kAssetsAtOnce));
    change([&](Batch& batch) {
      for (const Facts* facts : some) batch.observe(*facts, counts);
    });
    rest = rest.subspan(some.size());
  }
  return counts;
}

Harvested Assets::observe_source(const std::string& source, const std::vector<Facts>& found, std::int64_t start) {
  Harvested counts = observe(found);
  std::set<Object> present;
  for (const Facts& facts : found) present.insert(facts.object());
  const auto is_missing = [&](const auto& entry) {
    const KnownAsset& asset = *entry.second;
    return !asset.is_gone && asset.facts.source == source && asset.version <= start && !present.contains(entry.first);
  };
  if (const auto list = all(); std::ranges::none_of(list->entries, is_missing)) return counts;
  change([&](Batch& batch) {
    for (const auto& entry : batch.list().entries) {
      if (!is_missing(entry)) continue;
      Asset asset = static_cast<const Asset&>(*entry.second);
      asset.is_gone = true;
      asset.profile = {};
      batch.put(entry.first, asset);
      batch.tell(entry.first, "removed");
      ++counts.removed;
    }
  });
  return counts;
}

void Assets::edit(const Object& object, const char* event, const std::string& actor,
                  const std::function<std::string(Asset&)>& change) {
  this->change([&](Batch& batch) {
    const Asset* known = batch.list().find(object);
    if (known == nullptr) fail(ErrorKind::NotFound, "no harvest has found {}", object.text());
    Asset asset = *known;
    batch.tell(object, event, change(asset), "", actor);
    batch.put(object, asset);
  });
}

void Assets::forget_profile(const Object& object) {
  const auto list = all();
  if (list->find(object) == nullptr || list->find(object)->profile.time_ms == 0) return;
  edit(object, "profile_dropped", "", [](Asset& asset) {
    asset.profile = {};
    return "";
  });
}

void Assets::move(const Object& from, const std::optional<std::pair<std::string, std::string>>& to) {
  const auto is_covered = [&](const auto& entry) { return from.covers(entry.first); };
  if (const auto list = all(); std::ranges::none_of(list->entries, is_covered)) return;
  change([&](Batch& batch) {
    for (const auto& [object, known] : batch.list().entries) {
      if (!from.covers(object)) continue;
      batch.put(object, {.is_gone = true});
      if (!known->is_gone) batch.tell(object, "removed");
      // A harvest may have missed its folder already.
      if (!to || known->facts.name.empty()) continue;
      Asset asset = static_cast<const Asset&>(*known);
      asset.is_gone = false;
      std::tie(asset.facts.database, asset.facts.name) = *to;
      asset.first_event = batch.tell(asset.facts.object(), "renamed", "from " + object.text());
      batch.put(asset.facts.object(), asset);
    }
  });
}

void Assets::count_reads(Audit& audit) {
  audit.flush();
  while (true) {
    const std::int64_t start = fact(*store_, "counted_reads");
    const std::vector<AuditEvent> events = audit.after(start);
    if (events.empty()) return;
    change([&](Batch& batch) {
      if (fact(*store_, "counted_reads") != start) return;
      set_fact(*store_, "counted_reads", events.back().time_us);
      std::map<Object, Asset> read;
      for (const AuditEvent& event : events) {
        const std::int64_t time_ms = event.time_us / 1000;
        for (const std::string& name : tables_read(event)) {
          const Asset* known = batch.list().find(object_named(name));
          if (known == nullptr) continue;
          Asset& asset = read.try_emplace(object_named(name), *known).first->second;
          ++asset.reads[time_ms / kDayMs];
          asset.readers[event.user] = asset.last_read_ms = time_ms;
        }
      }
      for (auto& [object, asset] : read) {
        const std::int64_t oldest_day = (asset.last_read_ms / kDayMs) - kUsageDays;
        std::erase_if(asset.reads, [&](const auto& day) { return day.first < oldest_day; });
        std::erase_if(asset.readers, [&](const auto& reader) { return reader.second / kDayMs < oldest_day; });
        batch.put(object, asset);
      }
    });
  }
}

std::vector<AssetEvent> Assets::events(std::int64_t after) {
  const auto rows =
      store_->read("SELECT * FROM asset_events WHERE number > ? ORDER BY number LIMIT 2000", {to_string(after)});
  std::vector<AssetEvent> events;
  events.reserve(rows.size());
  for (const auto& row : rows)
    events.push_back({std::stoll(row[0]), std::stoll(row[1]), {row[2], row[3]}, row[4], row[5], row[6], row[7]});
  return events;
}

std::int64_t Assets::last_event() { return fact(*store_, "asset_event"); }

}  // namespace tarn::catalog
