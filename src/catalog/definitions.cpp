#include "catalog/definitions.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "catalog/offerings.h"

namespace tarn::catalog {

NLOHMANN_JSON_SERIALIZE_ENUM(Schedule::Kind, {{Schedule::Kind::OnDemand, "demand"},
                                              {Schedule::Kind::OnCommit, "commit"},
                                              {Schedule::Kind::Every, "every"},
                                              {Schedule::Kind::Cron, "cron"}})
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Schedule, kind, period_ms, cron, zone)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Author, user, user_id)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(MaterializedView, id, query, home, outputs, zone, schedule, author,
                                                sources, once_read, outlived_rules, due_ms, failure)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Check, name, rule, home, zone, is_blocking, step, author)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Pipeline, name, files, parameters, settings, schedule, watched, author,
                                                due_ms, seen)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Field, name, type, is_required, is_null, fallback)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(EndpointVersion, number, id, parameters, columns, query, home, zone,
                                                comment, sources, lost, cache_seconds, page_rows, rate, rate_seconds,
                                                created_ms)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Endpoint, name, versions, last_number)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(SharedTable, table, schema, name)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Share, name, comment, tables)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Source, name, folder, schedule, profiles, author, due_ms, harvested_ms,
                                                failure)

namespace {

template <class T>
constexpr const char* kKind = nullptr;
template <>
constexpr const char* kKind<MaterializedView> = "materialized view";
template <>
constexpr const char* kKind<Check> = "check";
template <>
constexpr const char* kKind<Pipeline> = "pipeline";
template <>
constexpr const char* kKind<Endpoint> = "endpoint";
template <>
constexpr const char* kKind<Share> = "share";
template <>
constexpr const char* kKind<Source> = "source";

constexpr const char* kOfKey = "database = ? AND object = ? AND name = ?";

}  // namespace

template <class T>
std::vector<T> Definitions<T>::select(const std::string& condition, Store::Row values) const {
  values.emplace_back(kKind<T>);
  std::vector<T> found;
  for (const auto& row :
       store_->read(fmt::format("SELECT database, object, body FROM definitions WHERE {} AND kind = ? "
                                "ORDER BY database, object, name",
                                condition),
                    values)) {
    T& definition = found.emplace_back(nlohmann::json::parse(row[2]).template get<T>());
    if constexpr (requires { definition.object; }) definition.object = {row[0], row[1]};
  }
  return found;
}

template <class T>
std::vector<T> Definitions<T>::list(const Object& within) const {
  if (within.database.empty()) return select("1 = 1", {});
  if (within.name.empty()) return select("database = ?", {within.database});
  return select("database = ? AND object = ?", {within.database, within.name});
}

template <class T>
std::optional<T> Definitions<T>::find(const Object& object, const std::string& name) const {
  std::vector<T> found = select(kOfKey, {object.database, object.name, lower(name)});
  return found.empty() ? std::nullopt : std::optional(std::move(found[0]));
}

template <class T>
void Definitions<T>::put(const T& definition) const {
  Object object;
  std::string name;
  if constexpr (requires { definition.object; }) object = definition.object;
  if constexpr (requires { definition.name; }) name = lower(definition.name);
  store_->write(
      "INSERT INTO definitions VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT (kind, database, object, name) "
      "DO UPDATE SET body = ?5",
      {kKind<T>, object.database, object.name, name,
       nlohmann::json(definition).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace)});
}

template <class T>
bool Definitions<T>::edit(const Object& object, const std::string& name, const std::function<bool(T&)>& change) const {
  bool has_changed = false;
  store_->atomically([&] {
    std::optional<T> stored = find(object, name);
    if (!stored || !change(*stored)) return;
    put(*stored);
    has_changed = true;
  });
  return has_changed;
}

template <class T>
bool Definitions<T>::remove(const Object& object, const std::string& name) const {
  return store_->change(fmt::format("DELETE FROM definitions WHERE {} AND kind = ?", kOfKey),
                        {object.database, object.name, lower(name), kKind<T>}) > 0;
}

template class Definitions<MaterializedView>;
template class Definitions<Check>;
template class Definitions<Pipeline>;
template class Definitions<Endpoint>;
template class Definitions<Share>;
template class Definitions<Source>;

void move_definitions(Store& store, const Object& from, const std::optional<Object>& to) {
  if (to) move_definitions(store, *to, std::nullopt);
  for (const char* table : {"definitions", "check_results", "ingestions"}) {
    if (to) {
      store.change(fmt::format("UPDATE {} SET database = ?, object = ? WHERE database = ? AND object = ?", table),
                   {to->database, to->name, from.database, from.name});
    } else {
      store.change(fmt::format("DELETE FROM {} WHERE database = ? AND object = ?", table), {from.database, from.name});
    }
  }
  // A later namesake of a dropped table must not be shared.
  const Definitions<Share> shares(store);
  for (const Share& each : shares.list()) {
    if (std::ranges::count(each.tables, from.text(), &SharedTable::table) == 0) continue;
    shares.edit({}, each.name, [&](Share& share) {
      for (SharedTable& shared : share.tables) {
        if (shared.table == from.text()) shared.table = to ? to->text() : "";
      }
      std::erase_if(share.tables, [](const SharedTable& shared) { return shared.table.empty(); });
      return true;
    });
  }
  // Nor must an endpoint lend it.
  const Definitions<Endpoint> endpoints(store);
  for (const Endpoint& each : endpoints.list()) {
    endpoints.edit({}, each.name, [&](Endpoint& endpoint) {
      bool has_changed = false;
      for (EndpointVersion& version : endpoint.versions) {
        if (std::ranges::count(version.sources, from.text()) > 0)
          has_changed |= version.lost.insert(from.text()).second;
      }
      return has_changed;
    });
  }
  for (const char* end : {"source", "target"}) {
    if (to) {
      store.change(fmt::format("UPDATE lineage SET {0} = ? WHERE {0} = ?", end), {to->text(), from.text()});
    } else {
      store.change(fmt::format("DELETE FROM lineage WHERE {} = ?", end), {from.text()});
    }
  }
}

std::set<std::string> MaterializedView::origins() const {
  std::set<std::string> names = once_read;
  names.insert(sources.begin(), sources.end());
  return names;
}

void hand_down(Store& store, const Object& from, const std::optional<Object>& to, bool has_rules) {
  const Definitions<MaterializedView> views(store);
  const MaterializedView own = views.find(from).value_or(MaterializedView());
  for (const MaterializedView& heir : views.list()) {
    if (!heir.origins().contains(from.text())) continue;
    views.edit(heir.object, "", [&](MaterializedView& view) {
      view.once_read.merge(to ? std::set{to->text()} : own.origins());
      view.outlived_rules = view.outlived_rules || (!to && (has_rules || own.outlived_rules));
      return true;
    });
  }
}

Object object_named(const std::string& text) {
  const std::size_t dot = text.find('.');
  return {text.substr(0, dot), dot == std::string::npos ? "" : text.substr(dot + 1)};
}

}  // namespace tarn::catalog
