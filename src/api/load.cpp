// Lake::load: files to one commit.
#include "api/load.h"

#include <arrow/api.h>

#include <algorithm>
#include <optional>
#include <set>

#include "api/lake_state.h"
#include "api/load_feed.h"
#include "api/load_files.h"
#include "api/load_on_cluster.h"
#include "api/load_transform.h"
#include "api/on_spark.h"
#include "base/env.h"
#include "base/error.h"
#include "base/text.h"
#include "jobs/agreement.h"
#include "services/upkeep.h"
#include "sources/input_schema.h"
#include "sources/names.h"
#include "table/consent.h"
#include "table/directory.h"
#include "table/settings.h"
#include "table/table.h"
#include "table/transaction.h"
#include "tarn/lake.h"
#include "timeline/config.h"
#include "timeline/snapshot.h"

namespace tarn {
namespace {

using api::BadRows;
using api::FeedTarget;
using api::top_columns;
using timeline::TableConfig;
using Names = std::vector<std::string>;

// The nulls that a transaction would refuse, for a table that cannot have one yet.
std::vector<table::BadRow> forbidden_nulls(const table::ChangeBatch& batch, const TableConfig& config) {
  const bool is_delete = batch.operation == Operation::Delete;
  const Names needed = is_delete ? config.key_fields : top_columns({&config.key_fields, &config.ordering_fields});
  std::map<std::int64_t, table::BadRow> found;
  for (int i = 0; i < batch.rows->num_columns(); ++i) {
    const auto& field = batch.rows->schema()->field(i);
    const auto column = batch.rows->column(i);
    if ((field->nullable() || is_delete) && std::ranges::count(needed, field->name()) == 0) continue;
    for (std::int64_t row = 0; column->null_count() > 0 && row < column->length(); ++row) {
      if (column->IsNull(row)) found.try_emplace(row, table::BadRow{row, field->name(), "", "it may not be null"});
    }
  }
  std::vector<table::BadRow> rows;
  rows.reserve(found.size());
  for (auto& [row, bad] : found) rows.push_back(std::move(bad));
  return rows;
}

std::string common_folder(std::string first, const std::string& last) {
  while (!(last + "/").starts_with(first + "/") && first.find('/') != std::string::npos) first.erase(first.rfind('/'));
  return first;
}

class Load {
 public:
  Load(catalog::Names& names, std::function<sql::Engine&()> engine, const std::string& table,
       const LoadOptions& options)
      : env_(names.directory().env()),
        engine_(std::move(engine)),
        options_(options),
        zone_(options.timezone),
        name_(names.directory().resolve(table)),
        table_(names.directory().find(name_)),
        is_new_(table_ == nullptr) {
    if (table_) {
      jobs::check_agreement(options, *table_->snapshot()->config, table);
    } else if (options.operation == Operation::Delete) {
      throw Error(ErrorKind::NotFound, fmt::format("there is no table {} to delete from", table), {.table = table});
    } else {
      names.require_creatable(name_);
    }
  }

  LoadResult run(std::vector<sources::FoundFile> found) {
    if (!options_.spark_submit.empty()) return run_on_spark(found);
    files_ = api::choose_files(std::move(found), options_, table_.get(), *env_);
    result_.files_skipped = files_.skipped;
    if (storage::is_remote_path(options_.rejects))
      fail(ErrorKind::Unsupported, "the rejects file must be on a local disk");
    std::optional<sources::RejectFile> rejects;
    if (!options_.rejects.empty() && !files_.sources.empty()) rejects.emplace(options_.rejects, env_->random->nonce());
    if (changes_properties()) {
      if (!files_.sources.empty()) rehearse();
      result_.notices = table_->set_properties(options_.properties);
    }
    if (files_.sources.empty()) return result_;

    std::optional<table::Transaction> transaction;
    if (table_ && !adds_columns()) transaction.emplace(table_, transaction_options());
    BadRows bad_rows(rejects.has_value(), rejects ? &*rejects : nullptr);
    read(bad_rows, result_, [&] {
      if (!transaction) transaction.emplace(table_, transaction_options());
      return target(transaction->schema(), [&](const table::ChangeBatch& batch) { return transaction->add(batch); });
    });
    result_.rejected = bad_rows.count();

    const bool overwrites =
        options_.operation == Operation::Overwrite || options_.operation == Operation::OverwriteTable;
    if (overwrites && result_.rejected > 0 && result_.rejected >= result_.read) {
      fail(ErrorKind::Invalid,
           "every row was bad, so nothing was overwritten; load without --rejects to see the first");
    }
    if (options_.operation == Operation::Upsert && table_->snapshot()->config->key_fields.empty()) {
      result_.notices.emplace_back("The table has no key, so rows are added and never replaced.");
    }
    commit(*transaction, rejects ? &*rejects : nullptr);
    result_.write.upkeep_problem = services::keep_up_after(table_, result_.write.instant, options_.progress);
    if (!result_.write.upkeep_problem.empty()) result_.notices.push_back(result_.write.upkeep_problem);
    return result_;
  }

  void record_lineage(catalog::Names& names, const std::vector<sources::FoundFile>& found,
                      const api::Provenance& provenance, LoadResult& result) const {
    if (result.write.instant.empty() || !names.is_named(name_)) return;
    std::set<std::string> sources;
    for (const sources::FoundFile& file : found) {
      const std::string folder =
          file.path == "-" ? "local://stdin" : storage::parent_path(catalog::address_source(file.path));
      sources.insert(provenance.source.empty() ? folder : provenance.source);
    }
    catalog::Derivation derivation{.target = catalog::Object(name_.database, name_.name).text(),
                                   .kind = provenance.kind,
                                   .job = provenance.job,
                                   .sql = options_.transform,
                                   .started_ms = started_ms_,
                                   .written = result.write};
    const Names columns = table_->snapshot()->schema->data->field_names();
    // Many folders are partitions of one.
    if (sources.size() > 8) sources = {common_folder(*sources.begin(), *sources.rbegin())};
    for (const std::string& source : sources)
      std::ranges::move(catalog::copied_edges(source, columns, transform_edges_), std::back_inserter(derivation.edges));
    catalog::record_lineage(names, std::move(derivation), result.notices);
  }

 private:
  LoadResult run_on_spark(const std::vector<sources::FoundFile>& found) {
    api::check_spreadable(options_, found);
    if (changes_properties()) fail(ErrorKind::Unsupported, "a load on Spark cannot set properties; use ALTER TABLE");
    if (is_new_) {
      ProgressMeter meter(options_.progress, "reading", 0);
      define(sources::input_columns(api::typed_sources(found, options_), env_->cpu, meter, /*local_dates=*/true));
      result_.created = table_->create(/*shares=*/true);
    }
    LoadResult result = api::load_on_spark(*table_, found, options_);
    result.created = result_.created;
    result.notices.insert(result.notices.begin(), result_.notices.begin(), result_.notices.end());
    return result;
  }

  table::TransactionOptions transaction_options() const {
    table::TransactionOptions options{.column_changes = additions_};
    if (options_.skip_loaded)
      options.guard = [this](const timeline::Snapshot& now) { api::refuse_loaded(files_, now); };
    return options;
  }

  bool changes_properties() const {
    if (is_new_ || options_.properties.empty()) return false;
    const auto config = table_->snapshot()->config;
    // Consent given again drops indexes that another engine has built since.
    const bool renews_consent = options_.properties.contains(timeline::key::kWriters) && table::lists_indexes(*config);
    return renews_consent || !std::ranges::includes(config->properties, options_.properties);
  }

  // Properties must be set before the transaction starts, and a refused load must leave them alone. So the input is
  // read once to no effect.
  void rehearse() {
    const auto snapshot = table_->snapshot();
    std::optional<table::Transaction> trial;
    try {
      trial.emplace(table_);
    } catch (const Error&) {
      if (!table::gives_consent(options_.properties)) throw;
    }
    BadRows bad_rows(!options_.rejects.empty(), nullptr);
    LoadResult ignored;
    read(bad_rows, ignored, [&] {
      arrow::FieldVector fields = snapshot->schema->data->fields();
      for (const auto& addition : additions_) fields.push_back(arrow::field(addition.path[0], addition.type));
      return target(arrow::schema(std::move(fields)), [&](const table::ChangeBatch& batch) {
        return trial ? trial->add(batch) : forbidden_nulls(batch, *snapshot->config);
      });
    });
  }

  FeedTarget target(std::shared_ptr<arrow::Schema> schema, decltype(FeedTarget::add) add) const {
    return api::feed_target(std::move(schema), *table_->snapshot()->config, options_, zone_, std::move(add));
  }

  // The key and partition columns.
  std::vector<std::string> identity() const {
    const auto config = table_ ? table_->snapshot()->config : nullptr;
    std::vector<std::string> names = config ? config->key_fields : options_.key;
    std::ranges::copy(config ? config->partition_fields : options_.partition_by, std::back_inserter(names));
    return names;
  }

  // Defines the table if it is new, and then calls `make_target`.
  void read(BadRows& bad_rows, LoadResult& result, const std::function<FeedTarget()>& make_target) {
    const bool transforms = !options_.transform.empty();
    const bool infers = is_new_ || transforms || adds_columns();
    std::int64_t work = 0;
    for (const auto& source : files_.sources)
      work += source->file().size_bytes() * (infers && !source->is_typed() ? 2 : 1);
    ProgressMeter meter(options_.progress, "reading", work);
    std::vector<sources::InputColumn> columns;
    // A query that parses dates such as 01/02/2024 must get text from every file, ambiguous or not.
    if (infers) columns = sources::input_columns(files_.sources, env_->cpu, meter, /*local_dates=*/!transforms);
    sources::SourceChain chain(files_.sources, env_->cpu);
    if (infers && columns.empty()) return read_without_columns(chain, bad_rows, make_target, result);
    if (transforms) {
      const auto stored = table_ ? table_->snapshot()->schema->data : nullptr;
      api::Transform transform(engine_(), options_, api::view_schema(columns, stored.get(), identity()), chain,
                               bad_rows, meter);
      transform_edges_ = transform.edges();
      fit_table(transform.columns(), result);
      Executor alone(1);  // The SQL engine has the threads.
      api::feed(alone, [&] { return transform.next(); }, make_target(), bad_rows, nullptr);
      result.read = transform.rows_read();
    } else {
      fit_table(columns, result);
      result.read = api::feed(env_->cpu, [&] { return chain.next(); }, make_target(), bad_rows, &meter);
    }
    finish_reading(chain, result);
  }

  // Every row is bad, or there is none.
  void read_without_columns(sources::SourceChain& chain, BadRows& bad_rows,
                            const std::function<FeedTarget()>& make_target, LoadResult& result) const {
    if (!is_new_) {
      result.read = api::feed(env_->cpu, [&] { return chain.next(); }, make_target(), bad_rows, nullptr);
      return finish_reading(chain, result);
    }
    BadRows first_is_error(false, nullptr);
    for (auto task = chain.next(); task.piece; task = chain.next()) {
      while (const auto rows = task.piece()) first_is_error.add(task.source, rows->malformed);
    }
    fail(ErrorKind::Invalid, "{} is empty, so there are no columns to create the table from",
         files_.sources.front()->file().name());
  }

  void finish_reading(const sources::SourceChain& chain, LoadResult& result) const {
    if (options_.operation == Operation::OverwriteTable && chain.empty_files() == files_.sources.size())
      api::refuse_empty_overwrite(files_.sources.front()->file().name());
    result.notices.insert(result.notices.end(), chain.notices().begin(), chain.notices().end());
  }

  bool adds_columns() const { return options_.add_columns && !is_new_ && options_.operation != Operation::Delete; }

  void fit_table(const std::vector<sources::InputColumn>& columns, LoadResult& result) {
    if (is_new_) return define(columns);
    if (!adds_columns()) return;
    const Names known = table_->snapshot()->schema->data->field_names();
    std::vector<sources::InputColumn> fresh;
    std::ranges::copy_if(columns, std::back_inserter(fresh), [&](const sources::InputColumn& column) {
      return !sources::find_name(known, column.name) && !sources::is_meta_column(column.name) &&
             column.name != sources::kDeletedColumn;
    });
    additions_.clear();
    if (fresh.empty()) return;
    TableOptions none;
    const auto schema = sources::new_table_schema(fresh, none, result.notices);
    for (const auto& field : schema->fields()) {
      additions_.push_back({.path = {field->name()}, .type = field->type()});
      result.notices.push_back(
          fmt::format("Added the column {} {}.", field->name(), sources::type_name(*field->type())));
    }
  }

  void define(const std::vector<sources::InputColumn>& columns) {
    TableOptions options{options_.key, options_.order_by, options_.partition_by,
                         options_.type.value_or(TableType::MergeOnRead), options_.properties};
    const auto schema = sources::new_table_schema(columns, options, result_.notices);
    table_ = table::Table::define(env_, name_, *schema, options);
    std::ranges::move(table::ignored_settings(options.properties), std::back_inserter(result_.notices));
  }

  void commit(table::Transaction& transaction, sources::RejectFile* rejects) {
    if (rejects != nullptr) rejects->finish();
    transaction.set_metadata(api::kLoadedFilesKey, files_.fingerprints);
    if (options_.source) transaction.set_source(*options_.source);
    try {
      result_.created = table_->create(/*shares=*/true);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::Conflict) throw;
      throw api::StartAgain(error.what());
    }
    try {
      result_.write = transaction.commit(options_.progress);
    } catch (const LostRace& error) {
      throw api::StartAgain(error.what());
    } catch (const Error& error) {
      if (rejects != nullptr && error.kind() == ErrorKind::CommitUnknown) rejects->publish();
      throw;
    }
    try {
      if (rejects != nullptr) rejects->publish();
    } catch (const Error& error) {
      result_.notices.emplace_back(error.what());  // An error would say that nothing was committed.
    }
  }

  const std::shared_ptr<Env> env_;
  const std::function<sql::Engine&()> engine_;  // Starts it, so it is called only for a transform.
  const LoadOptions& options_;
  const sources::TimeZone zone_;
  const table::TableName name_;
  std::shared_ptr<table::Table> table_;
  const bool is_new_;
  api::LoadFiles files_;
  std::vector<table::ColumnChange> additions_;
  LoadResult result_;
  std::vector<catalog::Edge> transform_edges_;
  const std::int64_t started_ms_ = env_->clock->now_ms();
};

}  // namespace

LoadResult api::load(catalog::Names& names, const std::function<sql::Engine&()>& engine, const std::string& table,
                     const FindFiles& find, const LoadOptions& options, bool can_repeat, const Provenance& provenance) {
  while (true) {
    try {
      Load attempt(names, engine, table, options);
      const std::vector<sources::FoundFile> found = find();
      LoadResult result = attempt.run(found);
      attempt.record_lineage(names, found, provenance, result);
      return result;
    } catch (const api::StartAgain&) {
      if (!can_repeat) throw;
    }
  }
}

LoadResult Lake::load(const std::string& table, const std::vector<std::string>& files,
                      const LoadOptions& options) const {
  const auto find = [&] {
    return sources::find_inputs(files, sources::parse_format(options.input_format).has_value(),
                                state_->directory().env()->storage);
  };
  return api::load(
      *state_->names, [&]() -> sql::Engine& { return state_->engine(); }, table, find, options,
      std::ranges::all_of(files, api::can_read_twice));
}

}  // namespace tarn
