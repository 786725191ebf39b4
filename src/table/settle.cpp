#include "table/settle.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>

#include <algorithm>

#include "table/stored_rows.h"
#include "table/write_plan.h"

namespace tarn::table {
namespace {

using slice::KeyHash;

// The keys of one round are settled in memory together.
constexpr std::int64_t kRoundBytes = 128 << 20;

struct Stored {
  KeyedRows rows;
  std::vector<Address> addresses;
};

// A row that is left, and where its columns come from.
struct Winner {
  std::uint32_t order = 0;     // Its key's first event.
  std::int64_t replaces = -1;  // Among the stored rows.
  bool is_counted = true;      // False for a key's second copy.
  Sources sources;
};

class Settler {
 public:
  Settler(Env& env, const timeline::Snapshot& snapshot, const std::string& partition, const PartitionChanges& changes,
          bool overwrites, Editor& editor)
      : env_(env),
        snapshot_(snapshot),
        partition_(partition),
        changes_(changes),
        overwrites_(overwrites),
        editor_(editor),
        is_partial_(snapshot.config->merge.partial != timeline::PartialMode::Never) {}

  Settlement run() {
    const auto sorted = slice::sort_by_hash(changes_.keys().hashes());
    const auto& distinct = result_.footprint.keys = slice::distinct_hashes(sorted);
    if (!snapshot_.config->has_global_keys()) result_.footprint.partition = partition_;
    std::optional<index::DeleteLedger> ledger;
    Pooled<std::optional<slice::Rank>> floors;
    if (remembers_deletes(*snapshot_.config) && !overwrites_)
      floors = ledger.emplace(env_, snapshot_, partition_).floors(distinct);
    floors.resize(distinct.size());

    const std::size_t round = std::max<std::int64_t>(1024, kRoundBytes / changes_.bytes_per_row());
    auto event = sorted.begin();
    for (std::size_t first = 0; first < distinct.size(); first += round) {
      const auto hashes = std::span(distinct).subspan(first, std::min(round, distinct.size() - first));
      stored_ = fetch(hashes);
      auto copies = slice::sort_by_hash(stored_.rows.keys.hashes());
      std::erase_if(copies,
                    [&](const slice::HashedRow& row) { return editor_.has_deleted(stored_.addresses[row.row]); });
      auto copy = copies.begin();
      for (std::size_t key = 0; key < hashes.size(); ++key) {
        const auto is_other = [&](const slice::HashedRow& row) { return row.hash != hashes[key]; };
        const auto events_end = std::find_if(event, sorted.end(), is_other);
        const auto copies_end = std::find_if(copy, copies.end(), is_other);
        settle_key({{event, events_end}, floors[first + key]}, {copy, copies_end});
        event = events_end;
        copy = copies_end;
      }
      finish_round();
    }
    return std::move(result_);
  }

 private:
  Stored fetch(std::span<const KeyHash> hashes) {
    std::vector<std::string> partitions;
    for (const auto& [path, partition] : snapshot_.partitions) {
      if (snapshot_.config->has_global_keys() || (path == partition_ && !overwrites_)) partitions.push_back(path);
    }
    const auto columns =
        is_partial_ && !overwrites_ ? key_and_data_columns(*snapshot_.schema) : std::vector<int>{timeline::kRecordKey};
    std::vector<std::map<std::uint32_t, KeyedRows>> found(partitions.size());
    env_.cpu.for_each(partitions.size(), [&](std::size_t i) {
      index::KeyIndex index(env_, snapshot_, partitions[i]);
      for (const index::Hit& hit : index.look_up(hashes)) found[i][hit.slice];
      for (auto& [slice, rows] : found[i]) {
        rows = fetch_rows(env_, snapshot_, snapshot_.slices(partitions[i])[slice], hashes, columns,
                          [&](auto wanted) { return index.find_in_base(slice, wanted); });
      }
    });

    const Addresses addresses(snapshot_);
    KeyedRowsBuilder all(types_of(*snapshot_.schema, columns));
    Stored stored;
    for (std::size_t i = 0; i < partitions.size(); ++i) {
      for (const auto& [slice, rows] : found[i]) {
        result_.footprint.read.emplace(partitions[i], snapshot_.slices(partitions[i])[slice].file_id);
        if (rows.size() == 0) continue;
        if (overwrites_) {
          result_.held.try_emplace(partitions[i], slice::key_text(rows.columns[0])->GetString(0));
          continue;
        }
        all.add(rows);
        const Address first = addresses.first_of(partitions[i], slice);
        for (const std::uint32_t position : rows.positions) stored.addresses.push_back(first + position);
      }
    }
    stored.rows = all.finish();
    return stored;
  }

  // As in Hudi, a key that is held twice has both copies changed.
  void settle_key(const KeyEvents& key, std::span<const slice::HashedRow> copies) {
    for (std::size_t i = 0; i < std::max<std::size_t>(1, copies.size()); ++i) {
      Winner winner{key.events[0].row, copies.empty() ? -1 : std::int64_t{copies[i].row}, i == 0};
      const auto rank = copies.empty() ? std::nullopt : std::optional(stored_.rows.keys.version(copies[i].row).rank);
      const Outcome outcome = apply(changes_, key, rank, {}, &winner.sources);
      if (i == 0) account(key, outcome, !copies.empty());
      if (!outcome.live && !copies.empty()) removed_.push_back(copies[i].row);
      if (!outcome.live) continue;
      if (!is_partial_) winner.sources.resize(1);
      winners_.push_back(std::move(winner));
    }
  }

  void account(const KeyEvents& key, const Outcome& outcome, bool was_live) {
    const std::uint32_t last = key.events.back().row;
    if (remembers_deletes(*snapshot_.config) && outcome.floor > key.floor &&
        (was_live || !changes_.names_no_partition(last))) {
      result_.remembered.append(key.events[0].hash, {*outcome.floor, slice::Effect::Delete});
    }
    if (outcome.live) return;
    WriteResult& counts = result_.counts;
    ++(was_live ? counts.deleted : (changes_.keys().version(last).is_row() ? counts.superseded : counts.not_found));
  }

  // For each column, the rows of the events that count and then the stored rows, if those were read.
  arrow::ArrayVector gather_sources(std::vector<std::uint32_t>& events) const {
    for (const Winner& winner : winners_) {
      std::ranges::copy_if(winner.sources, std::back_inserter(events),
                           [](std::uint32_t row) { return row != kStoredRow; });
    }
    std::ranges::sort(events);
    events.erase(std::ranges::unique(events).begin(), events.end());
    const arrow::FieldVector& fields = snapshot_.schema->data->fields();
    std::vector<arrow::ArrayVector> pieces(fields.size());
    const auto add = [&](const arrow::ArrayVector& columns, std::int64_t /*bytes_per_row*/) {
      for (std::size_t i = 1; i < columns.size(); ++i) pieces[i - 1].push_back(columns[i]);
    };
    changes_.gather(events, add);
    add(stored_.rows.columns, 0);
    arrow::ArrayVector columns;
    for (std::size_t i = 0; i < fields.size(); ++i) columns.push_back(slice::concatenate(pieces[i], fields[i]->type()));
    return columns;
  }

  void finish_round() {
    editor_.edit(edits_of(removed_));
    std::ranges::sort(winners_, {}, &Winner::order);
    std::vector<std::uint32_t> events;
    const arrow::ArrayVector values = gather_sources(events);
    std::vector<Winner*> puts;
    std::vector<Winner*> merges;
    std::vector<Winner*> replacements;
    for (Winner& winner : winners_) {
      const bool stored_won = winner.sources[0] == kStoredRow;
      const bool has_stored = std::ranges::count(winner.sources, kStoredRow) > 0;
      for (std::uint32_t& row : winner.sources) {
        row = row == kStoredRow ? events.size() + winner.replaces
                                : std::ranges::lower_bound(events, row) - events.begin();
      }
      const auto is_filled = [&](const slice::ArrayPtr& column) {
        return choose(*column, winner) != winner.sources[0];
      };
      WriteResult& counts = result_.counts;
      if (stored_won && (winner.sources.size() == 1 || std::ranges::none_of(values, is_filled))) {
        counts.superseded += winner.is_counted ? 1 : 0;
        continue;
      }
      (winner.replaces < 0 ? counts.inserted : counts.updated) += winner.is_counted ? 1 : 0;
      (winner.replaces < 0 ? puts : (has_stored ? merges : replacements)).push_back(&winner);
    }
    editor_.put(assemble(values, puts));
    for (const auto* some : {&merges, &replacements}) {
      std::vector<std::uint32_t> replaced;
      for (const Winner* winner : *some) replaced.push_back(winner->replaces);
      Edits edits = edits_of(replaced);
      edits.rows = assemble(values, *some);
      edits.clears_values = some == &replacements;
      editor_.edit(edits);
    }
    winners_.clear();
    removed_.clear();
  }

  static std::uint32_t choose(const arrow::Array& column, const Winner& winner) {
    const auto valid = std::ranges::find_if(winner.sources, [&](std::uint32_t row) { return column.IsValid(row); });
    return valid == winner.sources.end() ? winner.sources[0] : *valid;
  }

  std::shared_ptr<arrow::RecordBatch> assemble(const arrow::ArrayVector& values,
                                               const std::vector<Winner*>& winners) const {
    arrow::ArrayVector columns;
    std::vector<std::uint32_t> chosen(winners.size());
    for (const auto& column : values) {
      std::ranges::transform(winners, chosen.begin(), [&](const Winner* winner) { return choose(*column, *winner); });
      columns.push_back(slice::take(column, chosen));
    }
    return arrow::RecordBatch::Make(snapshot_.schema->data, std::ssize(winners), std::move(columns));
  }

  Edits edits_of(const std::vector<std::uint32_t>& stored) const {
    Edits edits{.keys = slice::key_text(slice::take(stored_.rows.columns[0], stored))};
    for (const std::uint32_t row : stored) edits.addresses.push_back(stored_.addresses[row]);
    return edits;
  }

  Env& env_;
  const timeline::Snapshot& snapshot_;
  const std::string& partition_;
  const PartitionChanges& changes_;
  const bool overwrites_;
  Editor& editor_;
  const bool is_partial_;
  Settlement result_;

  // Of this round.
  Stored stored_;
  std::vector<Winner> winners_;
  std::vector<std::uint32_t> removed_;
};

}  // namespace

bool needs_settling(const timeline::TableConfig& config) {
  return config.has_global_keys() ||
         (!config.key_fields.empty() && config.merge.partial != timeline::PartialMode::Never);
}

Settlement settle(Env& env, const timeline::Snapshot& snapshot, const std::string& partition,
                  const PartitionChanges& changes, bool overwrites, Editor& editor) {
  return Settler(env, snapshot, partition, changes, overwrites, editor).run();
}

}  // namespace tarn::table
