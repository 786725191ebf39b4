#include "lookup/table_rows.h"

#include <arrow/api.h>

#include <algorithm>
#include <mutex>
#include <unordered_set>

#include "base/error.h"
#include "changes/change_range.h"
#include "changes/slice_changes.h"
#include "table/scan.h"

namespace tarn::lookup {
namespace {

using timeline::Commit;
using timeline::GroupStep;
using Commits = std::span<const Commit* const>;

constexpr std::int64_t kFewRows = 100'000;

// Nothing for a type that conditions cannot list.
std::optional<Condition> is_among(const std::string& name, const arrow::Array& values) {
  Condition condition{name};
  for (std::int64_t row = 0; row < values.length(); ++row) {
    if (arrow::is_binary_like(values.type_id())) {
      condition.values.emplace_back(static_cast<const arrow::BinaryArray&>(values).GetString(row));
    } else if (values.type_id() == arrow::Type::INT64) {
      condition.values.emplace_back(values.data()->GetValues<std::int64_t>(1)[row]);
    } else if (values.type_id() == arrow::Type::INT32 || values.type_id() == arrow::Type::DATE32) {
      condition.values.emplace_back(std::int64_t{values.data()->GetValues<std::int32_t>(1)[row]});
    } else {
      return std::nullopt;
    }
  }
  std::ranges::sort(condition.values);
  condition.values.erase(std::ranges::unique(condition.values).begin(), condition.values.end());
  return condition;
}

// `choose` gives the part's rows that are wanted, or nothing for all.
using Choose = std::function<std::optional<std::vector<std::uint32_t>>(const slice::SliceReader&, int part)>;

void read_scan(const table::Scan& scan, const Layout& layout, const Choose& choose, const RowSink& sink) {
  std::mutex mutex;
  for (std::size_t task = 0; task < scan.tasks().size(); ++task) {
    const table::OpenTask open = scan.open(task);
    scan.env()->cpu.for_each(open.parts.size(), [&](std::size_t i) {
      const auto rows = choose(*open.reader, open.parts[i]);
      if (rows && rows->empty()) return;
      arrow::ArrayVector columns = open.reader->read(open.parts[i], layout.columns())->columns();
      const slice::KeyColumns keys = slice::KeyReader(scan.snapshot()).read_base([&](const std::vector<int>& wanted) {
        arrow::ArrayVector read = open.reader->read(open.parts[i], wanted)->columns();
        for (auto& column : read) column = rows ? slice::take(column, *rows) : column;
        return read;
      });
      for (auto& column : columns) column = rows ? slice::take(column, *rows) : column;
      const PackedRows packed = layout.pack(columns, keys.hashes(), scan.tasks()[task].slice.partition);
      const std::scoped_lock lock(mutex);
      sink(packed);
    });
  }
}

// Each group's way through commits of which none is a service.
std::vector<GroupStep> net_steps(const timeline::History& history, Commits commits) {
  std::map<timeline::GroupId, GroupStep> by_group;
  for (const Commit* commit : commits) {
    for (GroupStep& step : history.steps(*commit)) {
      if (step.lacks_before) fail(ErrorKind::NotFound, "the rows before a commit are not known");
      const auto [known, is_first] =
          by_group.try_emplace((step.after.is_empty() ? step.before : step.after).group(), step);
      if (!is_first) known->second.after = std::move(step.after);
    }
  }
  std::vector<GroupStep> steps;
  for (auto& [group, step] : by_group) {
    if (!step.before.is_empty() || !step.after.is_empty()) steps.push_back(std::move(step));
  }
  return steps;
}

// Rows that a commit brings or takes by the file, or writes to logs. A rewritten file costs less than its rows.
std::int64_t rows_touched(const timeline::History& history, const Commit& commit) {
  std::int64_t rows = 0;
  for (const timeline::WriteStat& stat : commit.metadata.stats)
    rows += stat.is_log() || stat.previous_instant.empty() ? stat.rows : stat.updates;
  if (commit.metadata.replaced.empty()) return rows;
  for (const GroupStep& step : history.steps(commit))
    rows += step.after.is_empty() && step.before.base ? step.before.base->rows : 0;
  return rows;
}

void add_changes(Env& env, const timeline::History& history, Commits commits, const Layout& layout,
                 std::vector<GroupChange>& all) {
  const changes::CompareOptions options{[&](std::string_view instant) {
    return std::ranges::any_of(commits, [&](const Commit* commit) { return commit->instant.time == instant; });
  }};
  for (const GroupStep& step : net_steps(history, commits)) {
    const std::string& partition = (step.after.is_empty() ? step.before : step.after).partition;
    const auto before = history.view(history.position_before(*commits.front()), {{partition, {step.before}}});
    const auto after = history.view(commits.back()->instant.position(), {{partition, {step.after}}});
    changes::Replacement found =
        changes::find_replacement(env, {*before, step.before}, {*after, step.after}, options, layout.columns());
    GroupChange& change = all.emplace_back(partition, std::move(found.removed),
                                           layout.pack(found.added.columns, found.added.keys.hashes(), partition));
    const slice::KeyHash place = slice::hash_key(partition);
    for (slice::KeyHash& key : change.removed) key = identity_of(key, place);
    std::sort(change.removed.begin(), change.removed.end());
  }
}

}  // namespace

std::int64_t estimated_rows(const timeline::Snapshot& snapshot) {
  std::int64_t rows = 0;
  for (const auto& [path, partition] : snapshot.partitions) {
    for (const timeline::FileSlice& slice : partition.slices) rows += (slice.base ? *slice.base : slice.logs[0]).rows;
  }
  return rows;
}

void read_all(const std::shared_ptr<Env>& env, const SnapshotPtr& snapshot, const Layout& layout, const RowSink& sink) {
  read_scan(table::Scan(env, snapshot, {}), layout, [](const slice::SliceReader&, int) { return std::nullopt; }, sink);
}

void read_matching(const std::shared_ptr<Env>& env, const SnapshotPtr& snapshot, const Layout& layout,
                   const arrow::ArrayVector& keys, const RowSink& sink) {
  ScanOptions options;
  for (int i = 0; i < std::ssize(keys); ++i) {
    if (auto condition = is_among(layout.key_schema()->field(i)->name(), *keys[i]))
      options.filter.push_back(std::move(*condition));
  }
  const Packed packed = layout.pack_keys(keys);
  std::unordered_set<std::string_view> wanted;
  for (std::size_t i = 0; i < packed.size(); ++i) wanted.insert(packed[i]);
  const auto choose = [&](const slice::SliceReader& reader, int part) {
    const Packed stored = layout.pack_keys(reader.read(part, layout.key_columns())->columns());
    std::vector<std::uint32_t> rows;
    for (std::uint32_t row = 0; row < stored.size(); ++row) {
      if (wanted.contains(stored[row])) rows.push_back(row);
    }
    return std::optional(rows);
  };
  read_scan(table::Scan(env, snapshot, options), layout, choose, sink);
}

void read_identities(Env& env, const timeline::Snapshot& snapshot, const Layout& layout, const std::string& partition,
                     const std::vector<slice::KeyHash>& identities, const RowSink& sink) {
  std::vector<slice::KeyHash> keys;
  keys.reserve(identities.size());
  for (const slice::KeyHash identity : identities) keys.push_back(identity_of(identity, slice::hash_key(partition)));
  std::sort(keys.begin(), keys.end());
  keys.erase(std::unique(keys.begin(), keys.end()), keys.end());
  for (const timeline::FileSlice& slice : snapshot.slices(partition)) {
    const table::KeyedRows rows = table::fetch_rows(env, snapshot, slice, keys, layout.columns(), {});
    sink(layout.pack(rows.columns, rows.keys.hashes(), partition));
  }
}

std::optional<std::vector<GroupChange>> read_changes(Env& env, const SnapshotPtr& latest, const std::string& position,
                                                     const Layout& layout) {
  try {
    const changes::ChangeRange range(latest, position.empty() ? "earliest" : position, "");
    changes::refuse_other_table(range);
    const timeline::History& history = *range.history;
    if (range.since < history.horizon() || range.until != history.last_position()) return std::nullopt;
    const auto is_service = [](const Commit* commit) { return timeline::is_service(*commit); };
    Commits rest = history.commits(range.since, range.until);
    std::int64_t touched = 0;
    for (const Commit* commit : rest) touched += is_service(commit) ? 0 : rows_touched(history, *commit);
    if (touched > std::clamp<std::int64_t>(estimated_rows(*latest) / 4, kFewRows, 20 * kFewRows)) return std::nullopt;
    std::vector<GroupChange> all;
    while (!rest.empty()) {
      const std::size_t writes = std::ranges::find_if(rest, is_service) - rest.begin();
      if (writes > 0) add_changes(env, history, rest.first(writes), layout, all);
      rest = rest.subspan(std::max<std::size_t>(writes, 1));
    }
    return all;
  } catch (const Error& error) {
    // A restore, or the cleaner, has taken what it needs.
    if (error.kind() == ErrorKind::NotFound || error.kind() == ErrorKind::Corrupt) return std::nullopt;
    throw;
  }
}

}  // namespace tarn::lookup
