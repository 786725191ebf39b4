#include "server/endpoints.h"

#include <fmt/format.h>

#include <algorithm>

#include "catalog/crypto.h"

namespace tarn::server {
namespace {

using namespace std::chrono_literals;
using catalog::Object;

constexpr std::int64_t kUsageDays = 90;

// A file system's times are coarse, so a recent one may yet stand for another change.
bool is_settled(std::int64_t modified_ms, std::int64_t now_ms) {
  return now_ms - modified_ms > (modified_ms % 1000 == 0 ? 2500 : 50);
}

}  // namespace

Endpoints::Endpoints(catalog::Estate& estate)
    : estate_(&estate), cache_(std::min<std::size_t>(estate.env().memory_bytes / 32, std::size_t{256} << 20)) {}

// Empty for what lies outside the lake, which is cached by time alone.
std::string Endpoints::state_of(catalog::Names& names, const Object& object) {
  if (!table::is_legal_name(object.database) || !table::is_legal_name(object.name)) return "";
  if (const auto table = names.directory().find(names.directory().resolve_in(object.database, object.name)))
    return state_of(*table);
  const auto view = names.catalog().find_view(object.database, object.name);
  return view ? view->home + view->query + join(view->columns, ",") + join(view->outputs, ",") : "";
}

// Listing the timeline would be most of a request's work.
std::string Endpoints::state_of(table::Table& table) {
  Env& env = *table.env();
  std::unique_lock lock(mutex_);
  const Settled known = settled_[table.path()];
  lock.unlock();
  const std::int64_t now_ms = env.clock->now_ms();
  const auto info = known.folder.empty() ? std::nullopt : env.storage->stat(known.folder);
  if (info && info->modified_ms == known.modified_ms) return known.state;
  const auto snapshot = table.snapshot();
  // In version 6 a commit can complete behind the last, and a purge changes the past.
  const timeline::Instant* clean = snapshot->timeline->last_completed("clean");
  Settled seen{.state =
                   fmt::format("{} {} {} {} {}", snapshot->path, snapshot->last_position(), snapshot->commits.size(),
                               clean != nullptr ? clean->time : "", snapshot->schema->fingerprint)};
  if (!storage::is_remote_path(table.path()))
    seen.folder = storage::join_path(table.path(), snapshot->config->timeline_folder);
  seen.modified_ms =
      info && seen.folder == known.folder && is_settled(info->modified_ms, now_ms) ? info->modified_ms : -1;
  lock.lock();
  return (settled_[table.path()] = seen).state;
}

Endpoints::Sources Endpoints::sources_of(const catalog::Realm& realm, const catalog::EndpointVersion& version) {
  Sources sources;
  {
    const std::scoped_lock lock(mutex_);
    if (const auto known = learned_.find(version.id); known != learned_.end()) sources.objects = known->second;
  }
  for (const std::string& name : version.sources) sources.objects.insert(catalog::object_named(name));
  std::string states;
  for (const Object& object : sources.objects) states += state_of(*realm.names, object) + '\0';
  sources.state = catalog::short_digest(states);
  return sources;
}

bool Endpoints::learn(const catalog::EndpointVersion& version, const Sources& before, const std::set<Object>& reads) {
  if (std::ranges::includes(before.objects, reads)) return true;
  const std::scoped_lock lock(mutex_);
  learned_[version.id].insert(reads.begin(), reads.end());
  return false;
}

std::int64_t Endpoints::take_turn(const catalog::Account& account, const catalog::EndpointVersion& version) {
  if (version.rate == 0) return 0;
  const std::chrono::nanoseconds span = std::chrono::seconds(version.rate_seconds);
  const SteadyTime now = steady_now();
  const std::scoped_lock lock(mutex_);
  SteadyTime& free_at = callers_[account.user_id + version.id].free_at;
  const SteadyTime then = std::max(free_at, now) + (span / version.rate);
  if (then - now > span) return std::chrono::ceil<std::chrono::seconds>(then - now - span).count();
  free_at = then;
  return 0;
}

bool Endpoints::is_due_for_audit(const catalog::Account& account, const catalog::EndpointVersion& version) {
  const std::scoped_lock lock(mutex_);
  SteadyTime& last = callers_[account.user_id + version.id].audited;
  if (last != SteadyTime() && steady_now() - last < 1min) return false;
  last = steady_now();
  return true;
}

void Endpoints::count(const catalog::Realm& realm, const catalog::EndpointUse& use) {
  const std::scoped_lock lock(mutex_);
  const auto [entry, is_new] = uses_.try_emplace({realm.tenant.id, use.endpoint, use.version, use.user}, use);
  if (is_new) return;
  catalog::EndpointUse& sum = entry->second;
  sum.requests += use.requests;
  sum.hits += use.hits;
  sum.limited += use.limited;
  sum.failed += use.failed;
  sum.time_us += use.time_us;
}

void Endpoints::store_counts() {
  std::unique_lock lock(mutex_);
  const auto uses = std::exchange(uses_, {});
  std::erase_if(callers_, [now = steady_now()](const auto& entry) {
    return entry.second.free_at < now && now - entry.second.audited > 1min;
  });
  lock.unlock();
  if (uses.empty()) return;
  const std::int64_t now_ms = estate_->env().clock->now_ms();
  const catalog::Schedule utc;
  for (const catalog::Realm& realm : estate_->realms()) {
    std::vector<catalog::EndpointUse> own;
    for (const auto& [key, use] : uses) {
      if (std::get<0>(key) == realm.tenant.id) own.emplace_back(use).day = utc.day_at(now_ms);
    }
    if (!own.empty()) catalog::add_uses(realm.store(), own, utc.day_at(now_ms - (kUsageDays * catalog::kDayMs)));
  }
}

}  // namespace tarn::server
