#include "table/write_plan.h"

#include <algorithm>
#include <numeric>

#include "base/error.h"

namespace tarn::table {
namespace {

using index::Hit;
using slice::Effect;
using slice::later_wins;
using slice::Rank;
using slice::Version;

// What one file group holds of one key.
struct Holding {
  explicit Holding(std::span<const Hit> hits) : slice(hits[0].slice) {
    for (const Hit& hit : hits) {
      if (hit.file != 0) {
        logs.add(hit.version);
      } else if (!base) {
        base = hit.version;
      } else {
        twin = hit.version.rank;
      }
    }
  }

  std::optional<Rank> live() const {
    const std::optional<Version>& current = base && !logs.beats_base(*base) ? base : logs.survivor();
    return current && current->is_row() ? std::optional(current->rank) : twin;
  }

  // Whether Hudi's own merge, which does not remember unconditional deletes, would let this log record win.
  bool log_would_win(const Version& record, bool has_ordering) const {
    const auto loses_to = [&](const std::optional<Version>& stored) {
      // Releases differ on stored nulls, so none is left for them to compare with.
      const bool is_null = has_ordering && stored && stored->is_row() && slice::is_null(stored->rank);
      return is_null || (stored && !later_wins(*stored, record));
    };
    return !loses_to(base) && !loses_to(logs.survivor());
  }

  std::uint32_t slice;
  std::optional<Version> base;
  std::optional<Rank> twin;  // A second row of the key in the base file, which no log record would reach.
  slice::LogFold logs;
};

using Hits = Pooled<Hit>::const_iterator;

Hits holding_end(Hits first, Hits end) {
  return std::find_if(first, end, [&](const Hit& hit) { return hit.key != first->key || hit.slice != first->slice; });
}

bool is_at(Place target, Place place) {
  return target.slice == place.slice && (place.position == Place::kAny || target.position == place.position);
}

// A live row was accepted over every remembered delete, even if another engine wrote it beneath one.
bool loses(const Version& change, const Outcome& state) {
  if (state.live) return !later_wins({*state.live}, change);
  return change.is_row() && state.floor && !later_wins({*state.floor, Effect::Delete}, change);
}

class Planner {
 public:
  explicit Planner(const PlanInput& input)
      : input_(input),
        keys_(input.changes.keys()),
        buckets_(index::Buckets::of(input.config)),
        groups_(input.slices.size()),
        is_read_(input.slices.size()),
        is_new_(keys_.size()) {
    for (std::uint32_t i = 0; i < input.slices.size() && buckets_; ++i) {
      const auto bucket = index::Buckets::bucket_of_file(input.slices[i].file_id);
      if (!bucket || *bucket >= buckets_->count() || !slice_of_bucket_.emplace(*bucket, i).second) {
        fail(ErrorKind::Unsupported, "the file group {} in '{}' does not fit an index of {} buckets",
             input.slices[i].file_id, input.slices[i].partition, buckets_->count());
      }
    }
  }

  WritePlan run() {
    plan_.sorted = slice::sort_by_hash(keys_.hashes());
    const auto& distinct = plan_.footprint.keys = slice::distinct_hashes(plan_.sorted);
    const Pooled<Hit> hits = input_.overwrites ? Pooled<Hit>() : input_.index.look_up(distinct);
    Pooled<std::optional<Rank>> floors;
    if (input_.ledger != nullptr && !input_.overwrites) floors = input_.ledger->floors(distinct);

    auto event = plan_.sorted.cbegin();
    auto hit = hits.begin();
    for (std::uint32_t key = 0; key < distinct.size(); ++key) {
      const auto events_end =
          std::find_if(event, plan_.sorted.cend(), [&](const auto& e) { return e.hash != distinct[key]; });
      holdings_.clear();
      while (hit != hits.end() && hit->key == key) {
        const auto end = holding_end(hit, hits.end());
        holdings_.emplace_back(std::span(hit, end));
        hit = end;
      }
      plan_key({{event, events_end}, floors.empty() ? std::nullopt : floors[key]});
      event = events_end;
    }
    return finish();
  }

 private:
  void plan_key(KeyEvents key) {
    // Most keys of a load: new, and given once. Nothing is compared, so their ranks need not be fetched.
    const std::uint32_t only = key.events[0].row;
    if (key.events.size() == 1 && holdings_.empty() && !key.floor && !buckets_ && keys_.effect(only) == Effect::Row) {
      is_new_[only] = 1;
      plan_.counts.inserted += input_.changes.role(only) == Role::Event ? 1 : 0;
      return;
    }
    const std::optional<Rank> remembered = key.floor;
    logged_in_ = Footprint::kDropped;
    for (const Holding& holding : holdings_) {
      is_read_[holding.slice] = true;
      const auto& survivor = holding.logs.survivor();
      if (!holding.live() && survivor && survivor->effect == Effect::Delete)
        key.floor = std::max(key.floor, std::optional(survivor->rank));
    }
    // As in Hudi, a key that is held twice has both copies changed.
    std::optional<Outcome> first;
    for (const Holding& holding : holdings_) {
      if (!holding.live()) continue;
      const Outcome outcome = apply(input_.changes, key, holding.live(), {holding.slice});
      if (outcome.decisive >= 0 || holding.twin) change_group(holding.slice, &holding, key, outcome, !first);
      if (!first || first->decisive < 0) first = outcome;
    }
    const bool was_live = first.has_value();
    const Outcome outcome = was_live ? *first : apply(input_.changes, key, std::nullopt);
    if (!was_live && outcome.live) place_new(key, outcome);
    // A delete that is tried in every partition would otherwise be remembered in every one.
    if (outcome.floor > remembered && outcome.floor != key.floor &&
        (was_live || !input_.changes.names_no_partition(key.events.back().row)))
      plan_.remembered.append(key.events[0].hash, {*outcome.floor, Effect::Delete});
    count_events(key, was_live, outcome);
    if (input_.shares_keys) share(key, outcome);
  }

  // Plain rows of one key in one group's logs merge to the same winner in any order.
  void share(const KeyEvents& key, const Outcome& outcome) {
    if (holdings_.size() > 1 || (outcome.decisive >= 0 && logged_in_ == Footprint::kDropped)) return;
    Rank best;
    for (const slice::HashedRow& event : key.events) {
      const Version version = keys_.version(event.row);
      if (!version.is_row()) return;
      best = std::max(best, version.rank);
    }
    plan_.footprint.shared.append(key.events[0].hash, {best});
    plan_.footprint.shared_in.push_back(logged_in_);
  }

  // Spark's default index reads only base files, so a key that comes back must return to the one that still has it.
  void place_new(const KeyEvents& key, const Outcome& outcome) {
    const auto row = static_cast<std::uint32_t>(outcome.decisive);
    const auto home = std::ranges::find_if(holdings_, [&](const Holding& holding) { return holding.base || buckets_; });
    if (home != holdings_.end()) {
      // A compaction that is already planned would take the key out of the base file and leave it in a log alone.
      if (input_.compaction_is_pending && !buckets_) groups_[home->slice].rewrite = true;
      if (!buckets_) plan_.footprint.revived.insert(input_.slices[home->slice].group());
      return change_group(home->slice, &*home, key, outcome, true);
    }
    if (!buckets_) {
      is_new_[row] = 1;
      return;
    }
    const int bucket = buckets_->bucket_of_key(input_.changes.record_key(row));
    if (const auto existing = slice_of_bucket_.find(bucket); existing != slice_of_bucket_.end()) {
      change_group(existing->second, nullptr, key, outcome, true);
    } else {
      plan_.new_buckets[bucket].push_back(row);
    }
  }

  void change_group(std::uint32_t slice, const Holding* holding, const KeyEvents& key, const Outcome& outcome,
                    bool is_home) {
    GroupChange& group = groups_[slice];
    group.touches.push_back({key, is_home, holding != nullptr && holding->twin});
    group.rewrite =
        group.rewrite || input_.config.type == TableType::CopyOnWrite || (holding != nullptr && holding->twin);
    if (outcome.decisive < 0) return;
    const auto row = static_cast<std::uint32_t>(outcome.decisive);
    const Version version = keys_.version(row);
    const bool wins = holding == nullptr || holding->log_would_win(version, !input_.config.ordering_fields.empty());
    if (outcome.live) {
      group.rows.push_back(row);
      logged_in_ = slice;
      group.inserts += holding == nullptr || !holding->live() ? 1 : 0;
      // From a log, a partial update would take its nulls from the row that it must replace, even a deleted one.
      const bool would_be_filled =
          input_.config.merge.partial != timeline::PartialMode::Never && holding != nullptr &&
          (!holding->live() || input_.changes.kind(row).clears_values || input_.changes.role(row) == Role::Put);
      group.rewrite = group.rewrite || !wins || would_be_filled;
    } else {
      group.deletes.push_back({row, wins && version.effect == Effect::Delete});
    }
  }

  // Edits come first, and are counted by whoever made them. Events meet what they left.
  void count_events(const KeyEvents& key, bool was_live, Outcome outcome) {
    const PartitionChanges& changes = input_.changes;
    std::size_t edits = 0;
    for (; edits < key.events.size() && changes.role(key.events[edits].row) != Role::Event; ++edits)
      was_live = keys_.version(key.events[edits].row).is_row();
    if (edits == key.events.size()) return;
    if (outcome.decisive >= 0 && changes.role(outcome.decisive) != Role::Event) outcome.decisive = -1;
    count(key, was_live, outcome);
  }

  void count(const KeyEvents& key, bool was_live, const Outcome& outcome) {
    WriteResult& counts = plan_.counts;
    if (outcome.decisive >= 0 && outcome.live) {
      ++(was_live ? counts.updated : counts.inserted);
    } else if (outcome.decisive >= 0 && was_live) {
      ++counts.deleted;
    } else if (!was_live && !keys_.version(key.events.back().row).is_row()) {
      ++counts.not_found;
    } else {
      ++counts.superseded;  // Whole keys only; the transaction adds the rows that lost within the write.
    }
  }

  WritePlan finish() {
    plan_.new_rows.reserve(plan_.counts.inserted);
    for (std::uint32_t row = 0; row < is_new_.size(); ++row) {
      if (is_new_[row] != 0) plan_.new_rows.push_back(row);
    }
    for (auto& [bucket, rows] : plan_.new_buckets) std::ranges::sort(rows);
    for (std::uint32_t i = 0; i < groups_.size(); ++i) {
      if (is_read_[i]) plan_.footprint.read.emplace(input_.slices[i].partition, input_.slices[i].file_id);
      if (groups_[i].touches.empty()) continue;
      if (groups_[i].rewrite) plan_.footprint.revived.erase(input_.slices[i].group());
      std::ranges::sort(groups_[i].rows);
      std::ranges::sort(groups_[i].deletes, {}, &GroupChange::Delete::row);
      plan_.groups.emplace(i, std::move(groups_[i]));
    }
    return std::move(plan_);
  }

  const PlanInput& input_;
  const slice::KeyColumns& keys_;
  const std::optional<index::Buckets> buckets_;
  std::map<int, std::uint32_t> slice_of_bucket_;
  std::vector<GroupChange> groups_;
  std::vector<bool> is_read_;                      // By slice.
  std::uint32_t logged_in_ = Footprint::kDropped;  // Where the present key has gone.
  Pooled<std::uint8_t> is_new_;
  std::vector<Holding> holdings_;
  WritePlan plan_;
};

}  // namespace

Outcome apply(const PartitionChanges& changes, const KeyEvents& key, std::optional<Rank> stored, Place place,
              Sources* sources) {
  Outcome outcome{stored, key.floor};
  if (sources != nullptr && stored) *sources = {kStoredRow};
  for (const slice::HashedRow& event : key.events) {
    const Version change = changes.keys().version(event.row);
    const Role role = changes.role(event.row);
    if (role == Role::Edit && !is_at(changes.target(event.row), place)) continue;
    if (role == Role::Event && loses(change, outcome)) {
      if (sources != nullptr && outcome.live && change.is_row()) sources->push_back(event.row);
    } else if (change.is_row()) {
      outcome.live = change.rank;
      outcome.decisive = event.row;
      if (sources != nullptr) sources->insert(sources->begin(), event.row);
    } else {
      if (change.effect == Effect::Delete) outcome.floor = std::max(outcome.floor, std::optional(change.rank));
      if (outcome.live) outcome.decisive = event.row;
      outcome.live.reset();
      if (sources != nullptr) sources->clear();
    }
  }
  return outcome;
}

bool remembers_deletes(const timeline::TableConfig& config) {
  return !config.ordering_fields.empty() && config.flag(timeline::key::kRememberDeletes, true);
}

WritePlan plan_changes(const PlanInput& input) { return Planner(input).run(); }

WritePlan plan_inserts(const PlanInput& input) {
  const PartitionChanges& changes = input.changes;
  WritePlan plan;
  plan.new_rows.resize(changes.size());
  std::iota(plan.new_rows.begin(), plan.new_rows.end(), 0);
  plan.counts.inserted = changes.event_count();

  // Spark would find a deleted key in its old base file as well as in the new one, and revive it there.
  const auto has_deletes = [](const timeline::FileSlice& slice) {
    return std::ranges::any_of(slice.logs, &timeline::DataFile::may_have_deletes);
  };
  if (changes.keys().size() == 0 || std::ranges::none_of(input.slices, has_deletes)) return plan;
  const Pooled<Hit> hits = input.index.look_up(slice::distinct_hashes(slice::sort_by_hash(changes.keys().hashes())));
  for (auto hit = hits.begin(); hit != hits.end(); hit = holding_end(hit, hits.end())) {
    const Holding holding(std::span(hit, holding_end(hit, hits.end())));
    if (holding.base && !holding.live()) plan.groups[holding.slice].rewrite = true;
  }
  return plan;
}

}  // namespace tarn::table
