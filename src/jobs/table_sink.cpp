#include "jobs/table_sink.h"

#include <arrow/api.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "jobs/agreement.h"
#include "jobs/gaps.h"
#include "slice/columns.h"
#include "sources/conform.h"
#include "sources/names.h"
#include "table/offsets.h"
#include "table/settings.h"

namespace tarn::jobs {
namespace {

using connectors::Change;
using connectors::EventBatch;

void append(Names& names, const Names& more) { names.insert(names.end(), more.begin(), more.end()); }

}  // namespace

TableSink::TableSink(Context& context, table::TableName name, std::string file)
    : context_(context), name_(std::move(name)), file_(std::move(file)), table_(context.names.directory().find(name_)) {
  if (!table_) {
    context.names.require_creatable(name_);
    return;
  }
  const IngestOptions& options = context.options;
  const auto config = table_->snapshot()->config;
  timeline::TableConfig as_given = *config;
  if (std::ranges::count(options.order_by, kPositionColumn) == 0) std::erase(as_given.ordering_fields, kPositionColumn);
  check_agreement(options, as_given, label());
  if (!std::ranges::includes(config->properties, options.properties)) {
    for (const std::string& notice : table_->set_properties(options.properties)) context.notice(notice);
  }
  offsets_ = table::stored_offsets(*table_->snapshot(), options.job);
}

connectors::Progress TableSink::progress() const {
  const IngestOptions& options = context_.options;
  if (!options.transform.empty()) return {offsets_};
  if (!table_) return {.key = options.key.empty() ? std::nullopt : std::optional(options.key)};
  const auto snapshot = table_->snapshot();
  return {offsets_, snapshot->schema->data->field_names(), snapshot->config->key_fields};
}

void TableSink::apply_truncates(const EventBatch& batch, std::vector<std::uint32_t>& events,
                                std::vector<BadEvent>& bad) {
  std::optional<std::uint32_t> last;
  for (const std::uint32_t index : events) {
    const connectors::Event& event = batch.events[index];
    if (event.change == Change::Unreadable) bad.push_back({index, std::string(event.problem)});
    if (event.change != Change::Truncate) continue;
    if (context_.options.allow_truncate) {
      last = index;
    } else {
      bad.push_back(
          {index, fmt::format("{} emptied the source; to empty {} too, give --allow-truncate", event.problem, label()),
           true});
    }
  }
  std::erase_if(events, [&](std::uint32_t index) {
    const Change change = batch.events[index].change;
    return change == Change::Unreadable || change == Change::Truncate ||
           (last && index < *last && change != Change::Describe);
  });
  if (!last) return;
  transaction_.reset();
  parts_ = 0;
  has_upserts_ = false;
  overwrites_ = true;
}

void TableSink::stage(const EventBatch& batch, std::vector<std::uint32_t> events, std::vector<BadEvent>& bad) {
  events_ += std::ranges::count_if(events, [&](std::uint32_t i) { return batch.events[i].change != Change::Describe; });
  apply_truncates(batch, events, bad);
  if (events.empty()) {
    if (!overwrites_ || !table_ || transaction_) return;
    begin({});
    return stage_rows(batch, {}, bad);
  }
  // Another row may have taken that key in an earlier part.
  const Names& key = context_.options.key;
  if (has_upserts_ && !key.empty() && vacates_key(batch, events, key)) throw NeedsWholeTransaction();
  has_upserts_ |=
      std::ranges::any_of(events, [&](std::uint32_t i) { return batch.events[i].change == Change::Upsert; });
  const auto stored = table_ ? table_->snapshot()->schema->data : nullptr;
  if (context_.options.transform.empty()) {
    source_.see(batch, events, stored.get());
    if (!table_) define(source_.columns(), source_.has_positions());
    begin(source_.columns());
    return stage_rows(batch, std::move(events), bad);
  }
  source_.see(batch, events, nullptr);
  const Names& named = table_ ? table_->snapshot()->config->key_fields : key;
  const Transformed result = transform(context_, batch, std::move(events), source_,
                                       source_.key().empty() ? named : source_.key(), stored.get(), bad);
  if (!table_) define(result.columns, false);
  Columns columns = result.columns;
  for (auto& column : columns) column.inferred = true;  // A query's types are no reason to widen the table's.
  begin(columns);
  stage_transformed(result);
}

void TableSink::define(Columns columns, bool has_positions) {
  const IngestOptions& given = context_.options;
  TableOptions options{given.key.empty() ? source_.key() : given.key, given.order_by, given.partition_by,
                       given.type.value_or(TableType::MergeOnRead), given.properties};
  if (has_positions) columns.push_back({kPositionColumn, arrow::int64()});
  if (std::ranges::count(columns, kPositionColumn, &sources::InputColumn::name) > 0 &&
      std::ranges::count(options.order_by, kPositionColumn) == 0)
    options.order_by.emplace_back(kPositionColumn);
  if (options.key.empty() && source_.has_positions())
    fail(ErrorKind::Invalid, "the events do not say which columns identify a row of {}; give --key", label());
  // As in the source, a row whose partition value changes stays one row.
  if (!options.partition_by.empty() && !options.key.empty())
    options.properties.try_emplace(timeline::key::kIndexType, "GLOBAL_SIMPLE");
  for (sources::InputColumn& column : columns) {
    if (!column.inferred && sources::find_name(options.key, column.name)) fit_for_key(column, notices_);
  }
  const auto schema = sources::new_table_schema(columns, options, notices_);
  table_ = table::Table::define(context_.names.directory().env(), name_, *schema, options);
  append(notices_, table::ignored_settings(options.properties));
  notices_.emplace_back(options.key.empty() ? "created the table, without a key, so rows are only added"
                                            : "created the table");
  is_new_ = true;
}

void TableSink::begin(const Columns& columns) {
  if (source_.tables().size() > 1 && context_.options.source_table.empty()) {
    context_.notice(fmt::format("{}: it is getting the rows of both {} and {}; choose with --source-table", label(),
                                *source_.tables().begin(), *source_.tables().rbegin()));
  }
  if (transaction_) {
    Names ignored;
    if (!column_changes(columns, *transaction_->schema(), transaction_->config(), ignored).empty())
      throw NeedsWholeTransaction();
    return;
  }
  const auto snapshot = table_->snapshot();
  transaction_ = std::make_unique<table::Transaction>(
      table_, table::TransactionOptions{
                  .column_changes = column_changes(columns, *snapshot->schema->data, *snapshot->config, notices_),
                  .guard = [this](const timeline::Snapshot& now) { guard(now); }});
  if (source_.has_positions() && std::ranges::none_of(transaction_->config().ordering_fields, is_position_column)) {
    context_.notice(fmt::format(
        "{}: it is not ordered by {}, so an event that comes again undoes later ones until they come again too",
        label(), kPositionColumn));
  }
}

void TableSink::guard(const timeline::Snapshot& now) const {
  if (file_.empty() ? table::stored_offsets(now, context_.options.job) != offsets_
                    : table::loaded_files(now).contains(file_))
    fail(ErrorKind::Conflict, "{}: another copy of the job has committed", label());
}

RowRules TableSink::row_rules() const {
  const timeline::TableConfig& config = transaction_->config();
  RowRules rules{transaction_->schema(), config.key_fields, {}, config.key_fields};
  if (!config.has_global_keys()) rules.delete_gaps = rules.partition = config.partition_fields;
  // A delete with a position cannot be unconditional, and so needs the other ordering values too.
  if (std::ranges::any_of(config.ordering_fields, is_position_column))
    std::ranges::remove_copy_if(config.ordering_fields, std::back_inserter(rules.delete_gaps), is_position_column);
  std::erase_if(rules.delete_gaps,
                [&](const std::string& name) { return std::ranges::count(config.key_fields, name) > 0; });
  append(rules.delete_columns, config.ordering_fields);
  append(rules.delete_columns, config.partition_fields);
  for (std::string& name : rules.delete_columns) name = name.substr(0, name.find('.'));
  return rules;
}

void TableSink::stage_rows(const EventBatch& batch, std::vector<std::uint32_t> events, std::vector<BadEvent>& bad) {
  const Names& key = transaction_->config().key_fields;
  if (key.empty()) {
    std::erase_if(events, [&](std::uint32_t index) {
      const connectors::Event& event = batch.events[index];
      const bool needs_key = event.change == Change::Delete || event.before >= 0 || event.position >= 0;
      if (needs_key)
        bad.push_back(
            {index, fmt::format("it changes a row, and {} has no key; make the table with --key", label()), true});
      return needs_key;
    });
  }
  EventRows all = to_rows(context_, batch, std::move(events), row_rules(), bad);
  std::vector<std::uint32_t> orphans;
  if (!all.gaps.empty() && !key.empty()) {
    if (parts_ > 0) throw NeedsWholeTransaction();
    orphans = fill_gaps(all, key, table_->env(), overwrites_ ? nullptr : table_->pinned_snapshot());
  }
  if (std::ranges::any_of(orphans, [&](std::uint32_t row) {
        return !all.rows[row].is_delete && all.event(row).position != connectors::kAsStored;
      }))
    context_.notice(label() + ": an update left out unchanged values of a row that the table lacks, so they are null");
  arrow::BooleanBuilder deleted;
  check(deleted.Reserve(std::ssize(all.rows)));
  for (const Row& row : all.rows) deleted.UnsafeAppend(row.is_delete);
  auto rows = arrow::RecordBatch::Make(all.schema, std::ssize(all.rows), all.columns);
  const std::string flag(sources::kDeletedColumn);
  if (const int stored = all.schema->GetFieldIndex(flag); stored >= 0) rows = unwrap(rows->RemoveColumn(stored));
  rows = unwrap(rows->AddColumn(rows->num_columns(), flag, unwrap(deleted.Finish())));
  for (const table::BadRow& row :
       transaction_->add({overwrites_ ? Operation::OverwriteTable : Operation::Upsert, rows, parts_++})) {
    const bool deletes_nothing =
        all.rows[row.row].is_delete && !row.key.empty() && std::ranges::binary_search(orphans, row.row);
    if (!deletes_nothing)
      bad.push_back({all.rows[row.row].event, fmt::format("column {}: {}", row.column, row.reason)});
  }
}

void TableSink::stage_transformed(const Transformed& result) {
  if (overwrites_ && parts_ > 0 && !result.deletes.empty()) throw NeedsWholeTransaction();
  if (!overwrites_) {
    for (const auto& rows : result.deletes) add_transformed(Operation::Delete, *rows);
  } else if (result.upserts.empty()) {
    transaction_->add(
        {Operation::OverwriteTable, unwrap(arrow::RecordBatch::MakeEmpty(transaction_->schema())), parts_++});
  }
  for (const auto& rows : result.upserts)
    add_transformed(overwrites_ ? Operation::OverwriteTable : Operation::Upsert, *rows);
}

void TableSink::add_transformed(Operation operation, const arrow::RecordBatch& rows) {
  const timeline::TableConfig& config = transaction_->config();
  arrow::FieldVector fields = transaction_->schema()->fields();
  if (operation == Operation::Delete) {
    // Of a delete only the key and the position can be relied on. It applies in every partition.
    Names used = config.key_fields;
    if (config.ordering_fields.size() == 1 && is_position_column(config.ordering_fields[0]))
      append(used, config.ordering_fields);
    if (std::ranges::all_of(config.partition_fields,
                            [&](const auto& name) { return std::ranges::count(used, name) > 0; }))
      append(used, config.partition_fields);
    std::erase_if(fields, [&](const auto& field) { return std::ranges::count(used, field->name()) == 0; });
  }
  const sources::Conformed fitted = sources::conform(
      rows, *arrow::schema(std::move(fields)),
      {.operation = operation, .rules = {.zone = context_.zone}, .key = config.key_fields, .null_leaves_alone = true});
  if (!fitted.bad.empty())
    fail(ErrorKind::Invalid, "--transform, column {}: {}", fitted.bad[0].column, fitted.bad[0].reason);
  const std::vector<table::BadRow> refused = transaction_->add({operation, fitted.rows, parts_++});
  if (!refused.empty()) fail(ErrorKind::Invalid, "--transform, column {}: {}", refused[0].column, refused[0].reason);
}

void TableSink::abandon() {
  transaction_.reset();
  if (std::exchange(is_new_, false)) table_.reset();
  source_ = {};
  overwrites_ = false;
  has_upserts_ = false;
  parts_ = 0;
  events_ = 0;
  notices_.clear();
}

std::optional<IngestCommit> TableSink::commit(const Offsets& ends, std::chrono::milliseconds patience) {
  SourceBatch batch{context_.options.job};
  bool is_due = std::chrono::steady_clock::now() - committed_at_ >= patience;
  for (const auto& [part, end] : ends) {
    const auto stored = offsets_.find(part);
    const std::int64_t from = stored == offsets_.end() ? -1 : stored->second;
    if (end > from) batch.ranges[part] = {from, end};
    is_due = is_due || from < 0;
  }
  const bool has_news = !batch.ranges.empty() || !file_.empty();
  if (!table_ || (!transaction_ && !(has_news && (is_due || events_ > 0)))) return std::nullopt;
  begin({});
  if (!batch.ranges.empty()) transaction_->set_source(batch);
  if (!file_.empty()) {
    // An overwrite ends the list of loaded files, which would then all be taken again.
    std::set<std::string> files = overwrites_ ? table::loaded_files(*table_->snapshot()) : std::set<std::string>();
    files.insert(file_);
    transaction_->set_metadata(table::kLoadedFilesKey, join({files.begin(), files.end()}, ","));
  }
  table_->create(/*shares=*/true);
  is_new_ = false;
  IngestCommit done{.table = label(), .events = events_, .write = transaction_->commit()};
  if (done.write.already_applied) fail(ErrorKind::Conflict, "{}: another copy of the job has committed", label());
  for (const auto& [part, range] : batch.ranges) offsets_[part] = range.to;
  committed_at_ = std::chrono::steady_clock::now();
  for (const std::string& notice : notices_) context_.notice(label() + ": " + notice);
  SourceColumns source = std::move(source_);
  abandon();
  // The query must go on finding its columns. Without one, a column that the user drops stays dropped while no event
  // has it.
  if (!context_.options.transform.empty()) source_ = std::move(source);
  return done;
}

void TableSink::record_lineage(const std::string& source_table, const IngestCommit& commit) {
  if (commit.events == 0 || !context_.names.is_named(name_)) return;
  const auto schema = table_->snapshot()->schema;
  if (std::exchange(traced_columns_, schema->fingerprint) == schema->fingerprint) return;
  const std::string& from = context_.options.from;
  const std::string source = file_.empty()
                                 ? catalog::address_source(from) + (source_table.empty() ? "" : "/" + source_table)
                                 : catalog::folder_source(from);
  std::vector<std::string> notices;
  catalog::record_lineage(
      context_.names,
      {.target = catalog::Object(name_.database, name_.name).text(),
       .kind = "ingestion",
       .job = context_.step,
       .sql = context_.options.transform,
       .edges = catalog::copied_edges(source, schema->data->field_names(), context_.transform_edges),
       .written = commit.write},
      notices);
  for (const std::string& notice : notices) context_.notice(notice);
}

void TableSink::keep_up(const IngestCommit& commit) {
  if (!upkeep_)
    upkeep_.emplace(table_, [this](const std::string& problem) { context_.notice(label() + ": " + problem); });
  upkeep_->after(commit.write.instant);
}

}  // namespace tarn::jobs
