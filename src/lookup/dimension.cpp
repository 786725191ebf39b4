#include "lookup/dimension.h"

#include <arrow/api.h>

#include <algorithm>

#include "base/error.h"
#include "slice/columns.h"

namespace tarn::lookup {
namespace {

constexpr std::int64_t kPollMs = 100;
// After so long without a refresh, an error is better than old rows.
constexpr std::int64_t kMostStaleMs = 60'000;

// A reload or a copy holds the rows twice for a while, so a table must fit twice.
std::size_t store_limit_bytes(const Env& env) { return env.memory_bytes / 2; }
std::size_t cache_limit_bytes(const Env& env) {
  return std::min<std::size_t>(env.memory_bytes / 8, std::size_t{1} << 30);
}

// `entries` keeps the rows.
Matches find_through(RowCache& cache, const std::shared_ptr<Env>& env, const Layout& layout, const Probes& probes,
                     const std::function<void(std::size_t rows)>& check, std::vector<RowCache::EntryPtr>& entries,
                     std::string& position) {
  const auto version = cache.find(probes.keys, entries);
  position = version->snapshot->last_position();
  std::unordered_map<std::string_view, std::shared_ptr<RowCache::Entry>> read;
  std::vector<std::uint32_t> missing;
  for (std::uint32_t i = 0; i < entries.size(); ++i) {
    if (entries[i]) continue;
    auto& entry = read[probes.keys[i]];
    if (!entry) missing.push_back(i);
    entries[i] = entry ? entry : entry = std::make_shared<RowCache::Entry>();
  }
  if (!missing.empty()) {
    arrow::ArrayVector keys;
    for (const auto& column : probes.columns) keys.push_back(slice::take(column, missing));
    std::size_t count = 0;
    read_matching(env, version->snapshot, layout, keys, [&](const PackedRows& found) {
      check(count += found.rows.size());
      for (std::size_t i = 0; i < found.rows.size(); ++i) {
        RowCache::Entry& entry = *read.at(layout.key_of(found.rows[i]));
        entry.rows.emplace_back(found.rows[i]);
        entry.identities.push_back(+found.identities[i].high);
      }
    });
    for (const auto& [key, entry] : read) cache.put(*version, std::string(key), entry);
  }
  Matches matches;
  for (std::uint32_t i = 0; i < entries.size(); ++i) {
    matches.rows.insert(matches.rows.end(), entries[i]->rows.begin(), entries[i]->rows.end());
    matches.probes.resize(matches.rows.size(), i);
    if (entries[i]->rows.size() > 1) check(matches.rows.size());
  }
  return matches;
}

// Only a store knows a removed row's key, unless that is the table's own and an added row has it too.
bool loses_unknown_key(const GroupChange& change, const Layout& layout, const timeline::TableConfig& config) {
  std::vector<slice::KeyHash> added;
  if (layout.key_schema()->field_names() == config.key_fields) added = change.added.identities;
  std::sort(added.begin(), added.end());
  return !std::includes(added.begin(), added.end(), change.removed.begin(), change.removed.end());
}

}  // namespace

Dimension::Dimension(std::shared_ptr<table::Table> table, LookupOptions options)
    : table_(std::move(table)), options_(std::move(options)) {
  load(options_.progress);
  if (options_.follows) watcher_ = table_->env()->clock->repeat(kPollMs, [this] { follow(); });
}

std::shared_ptr<const Dimension::State> Dimension::current() const {
  const std::scoped_lock lock(mutex_);
  if (problem_ && table_->env()->clock->now_ms() >= refused_from_ms_) throw Error(*problem_);
  return state_;
}

void Dimension::publish(State state) {
  auto next = std::make_shared<const State>(std::move(state));
  const std::scoped_lock lock(mutex_);
  state_.swap(next);
}

Found Dimension::find(const arrow::RecordBatch& keys, const ProgressCallback& progress, std::size_t most_rows) const {
  const auto state = current();
  const Probes probes = state->layout->to_probes(keys);
  const auto check = [&](std::size_t rows) {
    if (rows > most_rows)
      fail(ErrorKind::Invalid, "these keys have more than {} rows; ask for fewer at once", most_rows);
    if (progress && !progress({.stage = "reading"})) fail(ErrorKind::Cancelled, "cancelled");
  };
  Found found{.position = state->position, .version = state->log.version()};
  std::vector<RowCache::EntryPtr> entries;
  const Matches matches =
      state->store ? state->store->find(probes.keys, *state->version, most_rows)
                   : find_through(*state->cache, table_->env(), *state->layout, probes, check, entries, found.position);
  check(matches.rows.size());
  found.rows = state->layout->unpack(matches, probes);
  return found;
}

ChangedKeys Dimension::changed_since(const std::string& version) const {
  const auto state = current();
  const auto keys = state->log.since(version);
  const auto rows = state->layout->unpack_keys(keys.value_or(std::vector<std::string_view>()));
  return {{rows, state->position, state->log.version()}, !keys};
}

std::shared_ptr<RowStore> Dimension::fill(const SnapshotPtr& snapshot, const std::shared_ptr<const Layout>& layout,
                                          const ProgressCallback& progress) {
  const std::size_t limit = store_limit_bytes(*table_->env());
  const std::size_t others = RowStore::held_bytes() - (state_ && state_->store ? state_->store->size_bytes() : 0);
  const std::size_t room = (limit - std::min(limit, others)) / 2;
  const std::size_t expected = estimated_rows(*snapshot);
  if (expected * RowStore::kRowOverheadBytes > room) throw DoesNotFit();
  auto store = std::make_shared<RowStore>(layout, limit);
  std::size_t bytes = 0;
  read_all(table_->env(), snapshot, *layout, [&](const PackedRows& some) {
    for (std::size_t i = 0; i < some.rows.size(); ++i) store->add(some.rows[i], some.identities[i]);
    bytes += some.rows.bytes.size() + (some.rows.size() * (RowStore::kRowOverheadBytes - 4));
    const std::size_t rows = store->live_rows();
    // The first rows tell how large the rest will be.
    if (bytes > room || (rows > 10'000 && bytes / rows * expected > room)) throw DoesNotFit();
    const double fraction = static_cast<double>(rows) / static_cast<double>(std::max({expected, rows, std::size_t{1}}));
    if (is_closing_ || (progress && !progress({.stage = "reading", .fraction = fraction})))
      fail(ErrorKind::Cancelled, "cancelled");
  });
  return store;
}

void Dimension::load(const ProgressCallback& progress) {
  const SnapshotPtr snapshot = table_->pinned_snapshot();
  State state{std::make_shared<Layout>(*snapshot, options_), snapshot->last_position()};
  state.log = KeyLog(table_->env()->random->nonce());
  try {
    if (options_.holds_rows) {
      state.store = fill(snapshot, state.layout, progress);
      state.version = state.store->publish();
      ++loads_;
    }
  } catch (const DoesNotFit&) {
    state.store.reset();
  }
  if (!state.store) state.cache = std::make_shared<RowCache>(snapshot, cache_limit_bytes(*table_->env()));
  publish(std::move(state));
  seen_ = {snapshot->schema, snapshot->config, {}};
}

// A key that several file groups hold does not tell which of its rows has gone, so all of them are read again.
void Dimension::apply_to_store(State& state, const timeline::Snapshot& snapshot,
                               const std::vector<GroupChange>& changes, KeyLog::Keys& changed) {
  RowStore& store = *state.store;
  const auto add = [&](const PackedRows& some) {
    for (std::size_t i = 0; i < some.rows.size(); ++i) store.add(some.rows[i], some.identities[i]);
  };
  std::map<std::string, std::vector<slice::KeyHash>> doubtful;
  for (const GroupChange& change : changes) {
    for (auto first = change.removed.begin(), end = first; first != change.removed.end(); first = end) {
      end = std::upper_bound(first, change.removed.end(), *first);
      if (store.count(*first) != static_cast<std::size_t>(end - first)) doubtful[change.partition].push_back(*first);
      store.remove_all(*first, [&](std::string_view row) { changed.add(state.layout->key_of(row)); });
    }
    add(change.added);
  }
  for (const auto& [partition, identities] : doubtful) {
    for (const slice::KeyHash identity : identities) store.remove_all(identity, [](std::string_view /*row*/) {});
    read_identities(*table_->env(), snapshot, *state.layout, partition, identities, add);
  }
  state.version = store.publish();
}

// Returns false if the table must be loaded instead.
bool Dimension::apply(const SnapshotPtr& snapshot) {
  if (!seen_.schema || snapshot->schema->fingerprint != seen_.schema->fingerprint ||
      snapshot->config->version != seen_.config->version || snapshot->config->key_fields != seen_.config->key_fields)
    return false;
  State state = *state_;
  const auto changes = read_changes(*table_->env(), snapshot, state.position, *state.layout);
  if (!changes) return false;
  state.position = snapshot->last_position();
  seen_ = {};  // A failure from here on leaves the store half changed.
  try {
    KeyLog::Keys changed;
    for (const GroupChange& change : *changes) {
      for (std::size_t i = 0; i < change.added.rows.size(); ++i)
        changed.add(state.layout->key_of(change.added.rows[i]));
      if (state.cache && loses_unknown_key(change, *state.layout, *snapshot->config)) changed.add_unknown();
    }
    if (state.store) apply_to_store(state, *snapshot, *changes, changed);
    state.log.append(std::move(changed));
    if (state.cache) state.cache->advance(snapshot, *changes, *state.layout);
    for (const GroupChange& change : *changes)
      rows_applied_ += std::ssize(change.removed) + std::ssize(change.added.identities);
    publish(state);
    if (state.store && state.store->is_worn()) {
      state.store = state.store->copy();
      state.version = state.store->publish();
      publish(std::move(state));
    }
  } catch (const DoesNotFit&) {
    return false;
  }
  seen_ = {snapshot->schema, snapshot->config, {}};
  return true;
}

void Dimension::refresh() {
  const std::scoped_lock alone(refreshing_);
  try {
    const SnapshotPtr snapshot = table_->snapshot();
    if (snapshot != seen_.snapshot.lock()) {
      // Only lookups through the cache read its files later.
      if (!apply(state_->cache ? table_->pinned_snapshot() : snapshot)) load({});
      seen_.snapshot = snapshot;
    }
    const std::scoped_lock lock(mutex_);
    problem_.reset();
  } catch (const std::exception& any) {
    const auto* own = dynamic_cast<const Error*>(&any);
    const Error error = own != nullptr ? *own : Error(ErrorKind::Internal, any.what());
    const std::int64_t now_ms = table_->env()->clock->now_ms();
    const std::scoped_lock lock(mutex_);
    const bool is_lasting = error.kind() == ErrorKind::Invalid || error.kind() == ErrorKind::Unsupported;
    if (!problem_ || is_lasting) refused_from_ms_ = now_ms + (is_lasting ? 0 : kMostStaleMs);
    if (error.kind() == ErrorKind::NotFound) refused_from_ms_ = std::min(refused_from_ms_, now_ms + 1000);
    problem_ = error;
    throw;
  }
}

void Dimension::follow() {
  try {
    refresh();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): lookups and the status tell of it.
  }
}

LookupStatus Dimension::status() const {
  const std::scoped_lock lock(mutex_);
  const std::size_t bytes = state_->store ? state_->store->size_bytes() : state_->cache->size_bytes();
  return {state_->position, state_->store != nullptr,        static_cast<std::int64_t>(bytes), loads_,
          rows_applied_,    problem_ ? problem_->what() : ""};
}

}  // namespace tarn::lookup
