#include "sql/views/refresh.h"

#include <arrow/type.h>
#include <arrow/type_traits.h>

#include <algorithm>
#include <duckdb/parser/query_node/select_node.hpp>
#include <duckdb/parser/tableref/subqueryref.hpp>
#include <numeric>
#include <set>

#include "base/error.h"
#include "format/avro_schema.h"
#include "services/upkeep.h"
#include "sources/convert.h"
#include "sources/names.h"
#include "sql/errors.h"
#include "sql/lake_context.h"
#include "sql/lake_transaction.h"
#include "sql/scan_function.h"
#include "sql/statements/insert.h"
#include "sql/statements/type_syntax.h"
#include "sql/views/aggregates.h"
#include "sql/views/delta.h"
#include "sql/views/edit.h"
#include "sql/views/groups.h"
#include "sql/views/lower.h"
#include "sql/views/meaning.h"
#include "sql/views/narrow.h"
#include "sql/views/record.h"
#include "table/pins.h"

namespace tarn::sql::views {
namespace {

using catalog::MaterializedView;
using Ranges = std::map<std::string, changes::ChangeRange>;

// Reading a change costs several times what scanning a row does, and so does opening each commit.
constexpr std::int64_t kMaxChangedPercent = 25;
constexpr std::int64_t kFewRows = 1000;
constexpr std::int64_t kFewCommits = 200;
constexpr std::int64_t kRowsPerCommit = 5000;
constexpr std::int64_t kLeastHeldRows = 1'000'000;

arrow::FieldVector storable_fields(const Request& request, duckdb::unique_ptr<duckdb::SQLStatement> query) {
  auto outer = std::move(request.parse("SELECT * LIMIT 0")[0]);
  outer->Cast<duckdb::SelectStatement>().node->Cast<duckdb::SelectNode>().from_table =
      duckdb::make_uniq<duckdb::SubqueryRef>(
          duckdb::unique_ptr_cast<duckdb::SQLStatement, duckdb::SelectStatement>(std::move(query)));
  const auto schema = request.run(std::move(outer))->schema();
  arrow::FieldVector fields;
  std::set<std::string> taken;
  for (const auto& field : schema->fields()) {
    std::string name = sources::avro_name(field->name());
    if (name.empty() || !taken.insert(lower(name)).second) name += fmt::format("_c{}", fields.size());
    try {
      fields.push_back(format::avro::as_stored(*arrow::field(name, sources::table_type(field->type()))));
    } catch (const Error&) {
      fail(ErrorKind::Invalid, "a table cannot hold {}, which is a {}; cast it", name, field->type()->ToString());
    }
  }
  return fields;
}

std::vector<std::string> lake_sources(const Trace& trace) {
  std::vector<std::string> names;
  std::ranges::copy_if(trace.sources, std::back_inserter(names), catalog::is_in_lake);
  return names;
}

// One of the two tables that a refresh writes.
struct Target {
  Target() = default;
  Target(std::shared_ptr<table::Table> opened, const std::string& view_id)
      : table(std::move(opened)), snapshot(table->pinned_snapshot()), record(Record::of(*snapshot, view_id)) {}

  std::shared_ptr<table::Table> table;
  std::shared_ptr<const timeline::Snapshot> snapshot;
  std::optional<Record> record;
};

// One try at a refresh. Its tables are read before its sources, so that it cannot take them back in time.
class Refresh {
 public:
  Refresh(const LakeContext& lake, const MaterializedView& view, const std::shared_ptr<table::Table>& table,
          const RefreshOptions& options)
      : lake_(lake),
        view_(view),
        options_(options),
        env_(table->env()),
        started_ms_(env_->clock->now_ms()),
        rows_(table, view.id),
        groups_(rows_.record ? find_groups(rows_.record->plan) : Target()),
        workspace_(lake, view, options.progress),
        meaning_(workspace_, view),
        record_{.view_id = view.id, .plan = meaning_.digest, .doubt = meaning_.doubt} {
    for (const auto& [name, scan] : meaning_.sources) record_.sources[name] = SourceMark::of(*scan->snapshot);
    if (!rows_.snapshot->commits.empty() && (!rows_.record || rows_.record->plan != record_.plan)) check_columns();
  }

  // With a reason, it is recomputed.
  Refreshed run(std::string reason) {
    result_.view = view_.object;
    if (reason.empty() && is_current()) return result_;
    if (reason.empty()) reason = why_not_incremental();
    record_.method = reason.empty() ? "incremental" : "full";
    record_.reason = reason;
    reason.empty() ? follow_changes() : recompute();
    result_.method = record_.method;
    result_.reason = record_.reason;
    note_lineage();
    return result_;
  }

  bool is_following() const { return record_.method == "incremental"; }

 private:
  // A cast to the stored type could round a value. One between integers fails instead.
  void check_columns() const {
    const arrow::FieldVector& stored = rows_.snapshot->schema->data->fields();
    const arrow::FieldVector now = storable_fields(workspace_.request(), meaning_.query->Copy());
    if (now.size() != stored.size())
      fail(ErrorKind::Invalid, "the query of {} gives other columns now; create the view again", view_.object.text());
    for (std::size_t i = 0; i < now.size(); ++i) {
      const arrow::DataType& type = *now[i]->type();
      const arrow::DataType& held = *stored[i]->type();
      if (type.Equals(held) || (arrow::is_integer(type) && arrow::is_integer(held))) continue;
      fail(ErrorKind::Invalid, "the query of {} now gives {}, and the view holds {}; create the view again",
           view_.object.text(), spell_column(*stored[i]->WithType(now[i]->type())), spell_column(*stored[i]));
    }
  }

  Target find_groups(const std::string& digest) const {
    auto table = lake_.directory().find({.path = storage::join_path(groups_folder(rows_.table->path()), digest)});
    return table ? Target(std::move(table), view_.id) : Target();
  }

  ScanBinding scan_of(const std::shared_ptr<const timeline::Snapshot>& snapshot) const {
    return {workspace_.request().session.shared_lake(), {env_, snapshot}};
  }

  Rel stored_groups(const std::shared_ptr<const timeline::Snapshot>& snapshot) const {
    const Rel table = table_relation(workspace_.context(), scan_of(snapshot));
    return select({table}, {}, stored_values(workspace_.context(), meaning_.groups, table));
  }

  bool is_current() const {
    const auto& last = rows_.record;
    return last && last->plan == record_.plan && meaning_.doubt.empty() && (!meaning_.groups || groups_.record) &&
           std::ranges::all_of(meaning_.sources, [&](const auto& source) {
             return Lag(source.second->snapshot, last->sources.at(source.first)).is_none();
           });
  }

  std::string why_not_incremental() {
    if (!meaning_.obstacle.empty()) return meaning_.obstacle;
    if (!rows_.record) return rows_.snapshot->commits.empty() ? "it is new" : "something other than a refresh wrote it";
    if (rows_.record->plan != record_.plan) return "its query, or a view or column that it reads, has changed";
    const auto& last = meaning_.groups ? groups_.record : rows_.record;
    if (!last) return "the table of its groups is missing";
    std::int64_t rows = 0;
    std::int64_t commits = 0;
    for (const auto& [name, scan] : meaning_.sources) {
      const Lag lag(scan->snapshot, last->sources.at(name));
      if (!lag.break_reason.empty()) return fmt::format("{} {}", name, lag.break_reason);
      if (!lag.range) continue;
      ranges_.emplace(scan->snapshot->path, *lag.range);
      pins_.push_back(table::pin_reader(*env_, *scan->snapshot, lag.range->since));
      rows += lag.rows;
      commits += lag.commits;
    }
    const std::int64_t total = estimate_rows(meaning_.whole);
    workspace_.limit_rows(std::max(kLeastHeldRows, total / 2));
    if (rows >= kFewRows && rows * 100 > total * kMaxChangedPercent)
      return fmt::format("about {} of {} source rows changed, so recomputing is cheaper", rows, total);
    if (commits > kFewCommits && commits * kRowsPerCommit > total)
      return fmt::format("it is {} commits behind, so recomputing is cheaper", commits);
    return "";
  }

  WriteResult commit(const Target& target, const std::function<void(table::Transaction&)>& fill) {
    const auto refuse_rival = [&](const timeline::Snapshot& now) {
      if (Record::of(now, view_.id).value_or(Record()).text() != target.record.value_or(Record()).text())
        throw LostRace(fmt::format("{} was refreshed meanwhile", view_.object.text()));
    };
    auto transaction = std::make_unique<table::Transaction>(
        target.table,
        table::TransactionOptions{.read = target.snapshot, .guard = refuse_rival, .refreshes_view = true});
    fill(*transaction);
    record_.time_ms = env_->clock->now_ms();
    record_.duration_ms = record_.time_ms - started_ms_;
    transaction->set_metadata(kRecordKey, record_.text());
    check_quota(workspace_.request(), *transaction, *rows_.table);
    const WriteResult written = transaction->commit(options_.progress);
    transaction.reset();
    const std::string problem = services::keep_up_after(target.table, written.instant, options_.progress);
    if (!problem.empty()) result_.problems.push_back(problem);
    return written;
  }

  WriteResult overwrite(const Target& target, duckdb::unique_ptr<duckdb::SQLStatement> query) {
    return commit(target, [&](table::Transaction& transaction) {
      add_rows(workspace_.request(), *workspace_.request().run(std::move(query)), transaction.schema()->fields(), {},
               Operation::OverwriteTable, transaction);
    });
  }

  duckdb::unique_ptr<duckdb::SQLStatement> query_of(const Rel& relation) {
    return std::move(workspace_.request().parse("FROM " + workspace_.name(relation))[0]);
  }

  WriteResult apply(const Target& target, const Rel& delta, const Identity& identity) {
    return commit(target, [&](table::Transaction& transaction) {
      if (delta) apply_delta(workspace_, scan_of(target.snapshot), delta, identity, transaction);
    });
  }

  void overwrite_from_groups() {
    const auto snapshot = groups_.table->pinned_snapshot();
    if (Record::of(*snapshot, view_.id).value_or(Record()).sources != record_.sources)
      throw LostRace(fmt::format("{} was refreshed meanwhile", view_.object.text()));
    result_.write = overwrite(rows_, query_of(with_inputs(meaning_.whole, {stored_groups(snapshot)})));
  }

  void recompute() {
    const std::string folder = groups_folder(rows_.table->path());
    if (meaning_.groups) {
      const arrow::Schema schema(storable_fields(workspace_.request(), query_of(meaning_.groups)));
      table::Table::define(env_, {view_.object.database, "groups", storage::join_path(folder, record_.plan)}, schema,
                           {})
          ->create(/*shares=*/true);
      groups_ = find_groups(record_.plan);
      overwrite(groups_, query_of(meaning_.groups));
      overwrite_from_groups();
    } else {
      result_.write = overwrite(rows_, meaning_.query->Copy());
    }
    for (const storage::Entry& entry : env_->storage->list(folder)) {
      if (entry.name != record_.plan) env_->storage->remove(storage::join_path(folder, entry.name));
    }
  }

  void follow_changes() {
    Deltas deltas(workspace_, ranges_);
    if (!meaning_.groups) {
      result_.write = apply(rows_, deltas.of(meaning_.whole), std::nullopt);
      return;
    }
    const std::size_t keys = meaning_.groups->keys;
    GroupChanges changes;
    if (const Rel changed = deltas.of(Grouping(meaning_.groups).body))
      changes = merge_groups(workspace_, meaning_.groups, stored_groups(groups_.snapshot), changed);
    if (changes.recomputed > 0) record_.reason = fmt::format("groups recomputed: {}", changes.recomputed);
    std::vector<std::size_t> identity(keys);
    std::iota(identity.begin(), identity.end(), 0);
    apply(groups_, changes.delta, identity);
    // A refresh that ended between its two commits has left the groups ahead of the rows.
    if (rows_.record.value_or(Record()).sources != groups_.record.value_or(Record()).sources)
      return overwrite_from_groups();
    identity.clear();
    for (std::size_t i = 0; i < meaning_.whole->outputs.size(); ++i) {
      bool is_of_keys = true;
      visit_columns(meaning_.whole->outputs[i], [&](Column at) { is_of_keys = is_of_keys && at.column_index < keys; });
      if (is_of_keys) identity.push_back(i);
    }
    result_.write = apply(rows_, changes.delta ? select_changes(*meaning_.whole, changes.delta) : nullptr, identity);
  }

  void note_lineage() {
    const std::vector<std::string> sources = lake_sources(meaning_.trace);
    if (sources != view_.sources) {
      catalog::Definitions<MaterializedView>(lake_.names->catalog().store()).edit(view_.object, "", [&](auto& stored) {
        stored.once_read = stored.origins();
        return std::exchange(stored.sources, sources) != sources;
      });
    }
    catalog::record_lineage(*lake_.names,
                            {.target = view_.object.text(),
                             .kind = catalog::kViewKind,
                             .job = options_.job,
                             .sql = view_.query,
                             .edges = meaning_.trace.edges(rows_.snapshot->schema->data->field_names()),
                             .started_ms = started_ms_,
                             .written = result_.write},
                            result_.problems);
  }

  const LakeContext& lake_;
  const MaterializedView& view_;
  const RefreshOptions& options_;
  const std::shared_ptr<Env> env_;
  const std::int64_t started_ms_;
  const Target rows_;
  Target groups_;
  Workspace workspace_;
  const Meaning meaning_;
  Record record_;
  Ranges ranges_;
  std::vector<std::shared_ptr<void>> pins_;
  Refreshed result_;
};

}  // namespace

std::string Refreshed::text() const {
  if (method.empty()) return view.text() + ": already current";
  const std::string why = reason.empty() ? "" : fmt::format(" ({})", reason);
  if (method == "full") return fmt::format("{}: full refresh{}, rows {}", view.text(), why, write.inserted);
  return fmt::format("{}: incremental refresh{}, inserted {}, updated {}, deleted {}", view.text(), why, write.inserted,
                     write.updated, write.deleted);
}

Refreshed refresh(const LakeContext& lake, const MaterializedView& view, const std::shared_ptr<table::Table>& table,
                  const RefreshOptions& options) {
  std::string reason = options.is_full ? "it was asked for" : "";
  while (true) {
    std::optional<Refresh> attempt;
    try {
      return calling_duckdb([&] {
        attempt.emplace(lake, view, table, options);
        try {
          return attempt->run(reason);
        } catch (const Recompute& why) {
          reason = why.what();
          throw LostRace(reason);
        }
      });
    } catch (const LostRace&) {
      if (options.progress && !options.progress({.stage = "refreshing"}))
        fail(ErrorKind::Cancelled, "the refresh was cancelled");
    } catch (const Error& error) {
      // An expression can fail on a row that came and went again. If it fails on one that is there, so will the rest.
      const bool is_lost = error.kind() == ErrorKind::NotFound;
      if (!attempt || !attempt->is_following() || (!is_lost && error.kind() != ErrorKind::Invalid)) throw;
      reason = is_lost ? "the changes since its last refresh were cleaned away" : "its query failed on a changed row";
    }
  }
}

Refreshed refresh(const LakeContext& lake, const MaterializedView& view, const RefreshOptions& options) {
  const auto table = table_of(lake.directory(), view);
  if (!table) fail(ErrorKind::NotFound, "there is no materialized view {}", view.object.text());
  return refresh(lake, view, table, options);
}

arrow::FieldVector describe_view(const LakeContext& lake, MaterializedView& view) {
  const Workspace workspace(lake, view, {});
  const Meaning meaning(workspace, view);
  view.outputs = meaning.names;
  view.sources = lake_sources(meaning.trace);
  return storable_fields(workspace.request(), meaning.query->Copy());
}

std::vector<MaterializedView> with_upstream(const std::vector<MaterializedView>& all,
                                            const std::vector<catalog::Object>& chosen) {
  std::vector<MaterializedView> ordered;
  std::vector<std::string> path;
  const std::function<void(const catalog::Object&)> visit = [&](const catalog::Object& object) {
    const auto view = std::ranges::find(all, object, &MaterializedView::object);
    if (view == all.end() || std::ranges::count(ordered, object, &MaterializedView::object) > 0) return;
    if (std::ranges::count(path, object.text()) > 0)
      fail(ErrorKind::Invalid, "views cannot read themselves: {} -> {}", tarn::join(path, " -> "), object.text());
    path.push_back(object.text());
    for (const std::string& source : view->sources) visit(catalog::object_named(source));
    path.pop_back();
    ordered.push_back(*view);
  };
  for (const catalog::Object& object : chosen) visit(object);
  return ordered;
}

}  // namespace tarn::sql::views
