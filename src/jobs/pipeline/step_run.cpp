#include "jobs/pipeline/step_run.h"

#include <algorithm>
#include <map>
#include <ranges>

#include "base/error.h"
#include "jobs/pipeline/ingestion.h"
#include "jobs/pipeline/on_spark.h"
#include "sql/feed_access.h"
#include "sql/quality/checks.h"
#include "sql/table_access.h"
#include "sql/tokens.h"

namespace tarn::jobs {
namespace {

using catalog::Check;
using catalog::Object;
using Kind = Usage::Kind;

constexpr std::size_t kMaxLogBytes = 64 << 10;

class StepRun {
 public:
  StepRun(const RunContext& context, const Step& step, catalog::RunStep& record)
      : context_(context),
        step_(step),
        record_(record),
        names_(*context.realm.names),
        label_(context.pipeline.name + "." + step.name),
        checks_(names_.catalog().store()) {}

  // Goes on from the statement that last failed.
  void proceed() {
    if (!session_) prepare();
    for (; next_ < step_.statements.size(); ++next_) run(step_.statements[next_]);
    finish();
  }

  std::string place() const {
    return session_ && next_ < step_.statements.size()
               ? fmt::format("{}, line {}", step_.file, step_.statements[next_].line)
               : step_.file;
  }

  void log(const std::string& line) {
    const std::scoped_lock lock(mutex_);
    if (record_.log.size() < kMaxLogBytes) record_.log += line + "\n";
  }

  // A transaction that has failed cannot be taken up where it stopped.
  bool can_retry() const { return !session_ || !session_->is_in_transaction(); }

  void announce(catalog::Derivation derivation) {
    std::vector<std::string> notices;
    derivation.job = label_;
    derivation.started_ms = record_.started_ms;
    catalog::record_lineage(names_, std::move(derivation), notices);
    for (const std::string& notice : notices) log(notice);
  }

 private:
  ProgressCallback progress() const {
    return [this](const Progress& /*state*/) { return context_.goes_on(); };
  }

  std::shared_ptr<table::Table> find(const Object& table) const {
    return table::is_legal_name(table.database) && table::is_legal_name(table.name)
               ? names_.directory().find(names_.directory().resolve_in(table.database, table.name))
               : nullptr;
  }

  std::string position_of(const Object& table) const {
    const auto found = find(table);
    return found ? found->snapshot()->last_position() : "";
  }

  void prepare() {
    const auto session = context_.engines.connect(context_.realm, context_.pipeline.author);
    session->settings().step = label_;
    session->run("SET SESSION TimeZone = " + sql::quote_string(context_.pipeline.schedule.zone));
    std::set<std::pair<Object, std::string>> declared;
    for (const auto& [text, line, usage] : step_.statements) {
      if (!usage.target) continue;
      positions_[*usage.target] = position_of(*usage.target);
      declared.emplace(*usage.target, usage.check);
      if (usage.creates() && !names_.find_database(usage.target->database)) create_database(*session, *usage.target);
    }
    for (const Check& check : checks_.list()) {
      if (check.step != label_ || declared.contains({check.object, lower(check.name)})) continue;
      session->run(fmt::format("DROP CHECK {} ON {}", sql::quote_name(check.name), quoted(check.object)));
    }
    session_ = session;
  }

  void create_database(sql::Session& session, const Object& table) const {
    try {
      session.run("CREATE DATABASE " + sql::quote_name(table.database));
    } catch (const Error&) {
      if (!names_.find_database(table.database)) throw;  // Else a step beside this one has made it.
    }
  }

  // $since is where the step last left the table whose changes it asks for.
  std::string with_positions(const StepStatement& statement) {
    const bool is_new =
        std::ranges::any_of(step_.targets, [&](const Object& target) { return positions_[target].empty(); });
    std::string text = statement.text;
    const std::vector<Placeholder> places = find_placeholders(text);
    for (const Placeholder& place : places | std::views::reverse) {
      const Mention* source = nullptr;
      for (const Mention& read : statement.usage.reads) {
        if (read.is_argument && read.offset < place.offset) source = &read;
      }
      const auto table = source == nullptr ? nullptr : find(source->table);
      if (!table)
        fail(ErrorKind::Invalid, "$since belongs in hudi_table_changes() or tarn_changes() of a table that exists");
      followed_.try_emplace(source->table, table->snapshot()->last_position());
      const std::string since =
          is_new || context_.is_full ? "" : names_.catalog().position(table->path(), label_).value_or("");
      text.replace(place.offset, place.size, sql::quote_string(since.empty() ? "earliest" : since));
    }
    return text;
  }

  void run(const StepStatement& statement) {
    const Usage& usage = statement.usage;
    if (!context_.goes_on()) fail(ErrorKind::Cancelled, "cancelled");
    if (usage.kind == Kind::Ingestion) return ingest(statement);
    if (step_.is_on_spark && (usage.kind == Kind::TableAs || usage.kind == Kind::Merge)) {
      sql::require_root_administrator(*session_, "run a step on Spark");
      catalog::Derivation done = run_on_spark(*session_, statement, context_, progress());
      log(fmt::format("inserted {}, updated {}", done.written.value_or(WriteResult()).inserted,
                      done.written.value_or(WriteResult()).updated));
      return announce(std::move(done));
    }
    const auto rows = session_->run(with_positions(statement), {}, progress());
    while (!rows->next_text(TextStyle::Plain).empty()) {
    }
    for (const std::string& notice : rows->notices()) log(notice);
  }

  void ingest(const StepStatement& statement) {
    // It reads the machine's files and reaches its network.
    sql::require_root_administrator(*session_, "run an ingestion");
    if (!statement.usage.target) fail(ErrorKind::Invalid, "an ingestion fills one of the lake's tables");
    const Object& target = *statement.usage.target;
    IngestOptions options = parse_ingestion(statement.text, context_.pipeline.parameters.at("folder"));
    sql::quality::mark_if_checked(names_, {target.database, target.name}, options.properties);
    std::atomic<std::int64_t> events = 0;
    options.goes_on = context_.goes_on;
    options.on_notice = [&](const std::string& notice) { log(notice); };
    options.on_commit = [&](const IngestCommit& commit) { events += commit.events; };
    context_.tools.ingest(target.text(), options, label_);
    if (!context_.goes_on()) fail(ErrorKind::Cancelled, "cancelled");
    log(fmt::format("read {}", events.load()));
  }

  // A commit has been through the blocking checks already.
  void check(const Object& table, bool has_committed) {
    catalog::Derivation checked{.target = table.text()};
    std::vector<catalog::CheckResult> results;
    for (const Check& each : checks_.list(table)) {
      if (!each.is_blocking || !has_committed)
        results.push_back(
            sql::quality::run_check(context_.engines.connect(context_.realm, each.author), each, nullptr, progress()));
      checked.assertions.push_back({each.name, (each.is_blocking && has_committed) || results.back().has_passed()});
    }
    catalog::add_check_results(names_.catalog().store(), results);
    if (!checked.assertions.empty()) announce(std::move(checked));
    for (const catalog::CheckResult& result : results) {
      if (result.has_passed()) continue;
      const std::string text = sql::quality::describe(result, sql::is_administrator(*session_));
      if (result.severity == "blocking") throw Error(ErrorKind::Invalid, text);
      log("Warning: " + text);
    }
  }

  void finish() {
    if (session_->is_in_transaction()) fail(ErrorKind::Invalid, "the step ends within a transaction; add COMMIT");
    for (const auto& [table, position] : positions_) {
      if (names_.is_taken(names_.directory().resolve_in(table.database, table.name)))
        check(table, step_.targets.contains(table) && position_of(table) != position);
    }
    for (const auto& [table, position] : followed_) {
      session_->run_as_statement(
          "move a consumer",
          [&] { sql::move_consumer(*session_, table.text(), label_, position.empty() ? "earliest" : position); },
          /*logs_success=*/false);
    }
  }

  const RunContext& context_;
  const Step& step_;
  catalog::RunStep& record_;
  catalog::Names& names_;
  const std::string label_;
  const catalog::Definitions<Check> checks_;
  std::mutex mutex_;
  std::shared_ptr<sql::Session> session_;
  std::size_t next_ = 0;
  std::map<Object, std::string> positions_;  // Of what it writes or checks, before it ran.
  std::map<Object, std::string> followed_;   // Of what it reads by $since.
};

}  // namespace

std::string run_step(const RunContext& context, const Step& step, std::int64_t retries, catalog::RunStep& record) {
  StepRun run(context, step, record);
  Clock& clock = *context.realm.names->directory().env()->clock;
  for (record.attempts = 1;; ++record.attempts) {
    ErrorKind kind = ErrorKind::Internal;
    std::string failure;
    try {
      run.proceed();
      record.state = "done";
      return "";
    } catch (const std::exception& error) {
      if (const auto* own = dynamic_cast<const Error*>(&error)) kind = own->kind();
      failure = fmt::format("{}: {}", run.place(), error.what());
    }
    run.log(failure);
    if (record.attempts > step.retries.value_or(retries) || kind == ErrorKind::Cancelled ||
        kind == ErrorKind::CommitUnknown || !run.can_retry()) {
      record.state = "failed";
      run.announce({.target = step.targets.empty() ? "" : step.targets.begin()->text(), .failure = failure});
      return failure;
    }
    const std::int64_t end_ms = clock.now_ms() + (std::int64_t{500} << std::min<std::int64_t>(record.attempts, 7));
    while (clock.now_ms() < end_ms && context.goes_on()) clock.sleep_ms(20);
  }
}

}  // namespace tarn::jobs
