// `tarn ingest`: keeps a table current from a source.
#include <fmt/format.h>

#include <chrono>
#include <fstream>
#include <memory>
#include <mutex>

#include "base/error.h"
#include "cli/display_text.h"
#include "cli/flags.h"
#include "cli/interrupt.h"
#include "cli/output.h"
#include "sources/script_text.h"

namespace tarn::cli {
namespace {

using Clock = std::chrono::steady_clock;

constexpr auto kExamples = R"(Examples:
  tarn ingest orders --from postgresql://app@db/shop --source-table public.orders
  tarn ingest shop --from mysql://app@db/shop --source-table '*' --password-file secret
  tarn ingest orders --from kafka://broker:9092/shop.orders --input-format debezium-json
  tarn ingest orders --from incoming/ --key id --once)";

struct IngestFlags {
  std::string table;
  std::string kafka_file;
  double report_seconds = 10;
  IngestOptions options;
};

// Sums the commits up, a line for each table and period. Thread safe.
class Report {
 public:
  explicit Report(double period_seconds) : period_(period_seconds) {}

  void add(const IngestCommit& commit) {
    const std::scoped_lock lock(mutex_);
    if (commit.events == 0) return;
    IngestCommit& sum = sums_[commit.table];
    sum.events += commit.events;
    sum.dead_letters += commit.dead_letters;
    sum.write.inserted += commit.write.inserted;
    sum.write.updated += commit.write.updated;
    sum.write.deleted += commit.write.deleted;
    sum.write.superseded += commit.write.superseded;
    sum.lag_ms = std::max(sum.lag_ms, commit.lag_ms);
    sum.behind = commit.behind;
  }

  void print_if_due() {
    const std::scoped_lock lock(mutex_);
    if (!sums_.empty() && Clock::now() - printed_at_ >= period_) print_sums();
  }

  void finish() {
    const std::scoped_lock lock(mutex_);
    if (sums_.empty() && printed_at_ == Clock::time_point()) print("nothing new\n");
    print_sums();
  }

 private:
  void print_sums() {
    for (const auto& [table, sum] : std::exchange(sums_, {})) {
      const WriteResult& write = sum.write;
      std::string text = fmt::format("{}: read {}, inserted {}, updated {}, deleted {}, superseded {}", table,
                                     sum.events, write.inserted, write.updated, write.deleted, write.superseded);
      if (sum.dead_letters > 0) text += fmt::format(", dead letters {}", sum.dead_letters);
      if (sum.lag_ms) text += fmt::format(", lag {:.2f} s", static_cast<double>(*sum.lag_ms) / 1000);
      if (sum.behind > 0) text += fmt::format(", behind {}", sum.behind.value_or(0));
      print(display_lines(text));
    }
    printed_at_ = Clock::now();
  }

  const std::chrono::duration<double> period_;
  std::mutex mutex_;
  std::map<std::string, IngestCommit> sums_;
  Clock::time_point printed_at_;
};

void read_settings(const std::string& path, Properties& settings) {
  std::ifstream file(path);
  if (!file) fail(ErrorKind::NotFound, "cannot read {}", path);
  sources::read_settings(sources::script_text({std::istreambuf_iterator<char>(file), {}}, path), path,
                         [&](const std::string& name, const std::string& value) { settings.emplace(name, value); });
}

int run_ingest(const IngestFlags& flags, const GlobalFlags& global) {
  IngestOptions options = flags.options;
  if (!flags.kafka_file.empty()) read_settings(flags.kafka_file, options.kafka);
  const Interrupt interrupt;
  Report report(flags.report_seconds);
  options.goes_on = [&] {
    if (Interrupt::requested()) return false;
    if (!flags.options.once || flags.report_seconds == 0) report.print_if_due();
    return true;
  };
  options.on_commit = [&](const IngestCommit& commit) { report.add(commit); };
  options.on_notice = [](const std::string& text) { print_aside(display_lines(text)); };
  global.open_lake().ingest(flags.table, options);
  if (!Interrupt::requested()) report.finish();
  if (options.once) Interrupt::throw_if_requested();  // It has not caught up.
  return kSuccess;
}

void add_job_flags(CLI::App& app, IngestFlags& flags) {
  IngestOptions& options = flags.options;
  app.add_option("--from", options.from, "kafka://host:port/topic, postgresql://..., mysql://..., or a file or folder")
      ->required()
      ->type_name("URL");
  app.add_option("--source-table", options.source_table,
                 "Default: TABLE's name. From a database, a list or a pattern with * makes TABLE a database")
      ->type_name("NAME");
  app.add_option("--input-format", options.input_format,
                 "debezium-json, canal-json or json, or one of load's (default: detected)")
      ->type_name("FORMAT");
  app.add_flag("--once", options.once, "Catch up and exit");
  app.add_option("--start", options.start,
                 "For a new job: earliest (the default), latest, offsets such as 0:15,1:20, or hudi-checkpoint")
      ->type_name("WHERE");
  app.add_option("--job", options.job, "The name under which positions are kept (default: ingest)")->type_name("NAME");
  app.add_option("--transform", options.transform, "Store this query over the view `input`")->type_name("SQL");
  app.add_option("--timezone", options.timezone, "For times without a zone (default: UTC)")->type_name("ZONE");
  app.add_option("--dead-letters", options.dead_letters, "Put unreadable events in this table and go on")
      ->type_name("TABLE");
  app.add_flag("--allow-truncate", options.allow_truncate, "Empty the table when the source is truncated");
  app.add_option("--interval", options.interval_ms, "The least time between commits (default: 200)")
      ->check(CLI::Range(0, 3'600'000).description(""))
      ->type_name("MS");
  app.add_option("--report", flags.report_seconds, "The time between lines of counts and lag (default: 10)")
      ->check(CLI::NonNegativeNumber.description(""))
      ->type_name("SECONDS");
}

void add_source_flags(CLI::App& app, IngestFlags& flags) {
  const auto set = [&flags](const std::string& pair) {
    const auto [name, value] = split_assignment("--kafka", pair);
    flags.options.kafka[name] = value;
  };
  app.add_option("--password-file", flags.options.password_file, "Holds the database's or Kafka's password")
      ->type_name("FILE");
  app.add_option("--slot", flags.options.slot, "PostgreSQL's slot and publication (default: from TABLE)")
      ->type_name("NAME");
  add_repeatable(app, "--kafka", set, "One of librdkafka's settings; repeatable")->type_name("NAME=VALUE");
  app.add_option("--kafka-config", flags.kafka_file, "A file of them, one on each line")->type_name("FILE");
}

}  // namespace

Command add_ingest(CLI::App& tarn) {
  const auto flags = std::make_shared<IngestFlags>();
  CLI::App* app =
      tarn.add_subcommand("ingest", "Keep a table current from a database, Kafka or a folder")->footer(kExamples);
  app->add_option("TABLE", flags->table, "name, database.name, or a table's path")->required()->type_name("");
  add_job_flags(*app, *flags);
  app->option_defaults()->group("TO CREATE A MISSING TABLE");
  add_table_flags(*app, flags->options);
  app->option_defaults()->group("TO REACH THE SOURCE");
  add_source_flags(*app, *flags);
  return {app, [flags](const GlobalFlags& global) { return run_ingest(*flags, global); }};
}

}  // namespace tarn::cli
