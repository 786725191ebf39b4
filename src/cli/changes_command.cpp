// `tarn changes`: a table's change feed as lines of JSON.
#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <chrono>
#include <nlohmann/json.hpp>
#include <thread>

#include "cli/command.h"
#include "cli/interrupt.h"
#include "cli/output.h"
#include "tarn/error.h"
#include "timeline/config.h"
#include "timeline/instant_time.h"

namespace tarn::cli {
namespace {

constexpr auto kExamples = R"(Examples:
  tarn changes orders --since 20260301020000123
  tarn changes orders --consumer warehouse --follow --format debezium-json)";

constexpr auto kPollPause = std::chrono::milliseconds(100);

struct ChangesFlags {
  std::string table;
  ChangeOptions options;
  bool follow = false;
  std::string format = "jsonl";
};

// Each part is JSON.
struct ChangeRow {
  explicit ChangeRow(const TextRows::value_type& cells)
      : op(cells[0].value_or("")),
        instant(cells[1].value_or("")),
        position(cells[2].value_or("")),
        before(cells[3].value_or("null")),
        after(cells[4].value_or("null")) {}

  std::string op;
  std::string instant;
  std::string position;
  std::string before;
  std::string after;
};

std::string unquoted(const std::string& json) { return json.substr(1, json.size() - 2); }

class FeedPrinter {
 public:
  FeedPrinter(const ChangesFlags& flags, const timeline::TableConfig& config, ChangeReader& reader)
      : as_debezium_(flags.format == "debezium-json"),
        zone_(config.timeline_zone()),
        reader_(reader),
        source_(fmt::format(R"("connector":"tarn","db":{},"table":{})",
                            nlohmann::json(config.get(timeline::key::kDatabase)).dump(),
                            nlohmann::json(config.get(timeline::key::kName)).dump())) {}

  void print_all(Result& result) {
    std::string position;
    for (TextRows rows = result.next_text(TextStyle::Json); !rows.empty(); rows = result.next_text(TextStyle::Json)) {
      Interrupt::throw_if_requested();
      std::string text;
      for (const auto& cells : rows) {
        const ChangeRow row(cells);
        if (row.position != position && !position.empty()) {
          print(std::exchange(text, ""));
          reader_.acknowledge(unquoted(position));
        }
        position = row.position;
        text += as_debezium_ ? debezium_line(row) : own_line(row);
      }
      print(text);
    }
  }

 private:
  static std::string own_line(const ChangeRow& row) {
    return fmt::format(R"({{"op":{},"ts_ms":{},"position":{},"before":{},"after":{}}})"
                       "\n",
                       row.op, row.instant, row.position, row.before, row.after);
  }

  std::string debezium_line(const ChangeRow& row) const {
    const std::int64_t wall_ms = timeline::parse_instant(unquoted(row.instant)).value_or(0);
    const std::int64_t time_ms = zone_.empty() ? wall_ms : timeline::to_utc_ms(wall_ms, zone_);
    return fmt::format(
        R"({{"before":{},"after":{},"source":{{{},"instant":{},"position":{},"ts_ms":{}}},"op":{},"ts_ms":{}}})"
        "\n",
        row.before, row.after, source_, row.instant, row.position, time_ms, row.op == R"("i")" ? R"("c")" : row.op,
        time_ms);
  }

  const bool as_debezium_;
  const std::string zone_;
  ChangeReader& reader_;
  const std::string source_;
};

int run_changes(const ChangesFlags& flags, const GlobalFlags& global) {
  const Lake lake = global.open_lake();
  ChangeReader reader = lake.changes(flags.table, flags.options);
  FeedPrinter printer(flags, timeline::TableConfig(lake.table(flags.table).properties()), reader);
  const Interrupt interrupt([&reader] { reader.cancel(); });
  try {
    while (true) {
      if (auto changes = reader.poll()) printer.print_all(*changes);
      reader.acknowledge(reader.position());
      if (!flags.follow || Interrupt::requested()) return kSuccess;
      std::this_thread::sleep_for(kPollPause);
    }
  } catch (const Error& error) {
    // An interrupt is how following ends.
    if (flags.follow && error.kind() == ErrorKind::Cancelled) return kSuccess;
    throw;
  }
}

}  // namespace

Command add_changes(CLI::App& tarn) {
  const auto flags = std::make_shared<ChangesFlags>();
  CLI::App* app =
      tarn.add_subcommand("changes", "Print a table's inserts, updates and deletes as JSON Lines")->footer(kExamples);
  // An unset shell variable must not mean the start of history.
  const CLI::Validator not_empty([](const std::string& value) { return value.empty() ? "the value is empty" : ""; },
                                 "");
  app->add_option("TABLE", flags->table, "name, database.name, or a table's path")->required()->type_name("");
  app->add_option("--since", flags->options.since, "Start after this instant or time; also earliest or latest")
      ->check(not_empty)
      ->type_name("INSTANT");
  app->add_option("--consumer", flags->options.consumer, "Go on from this name's position, and save it")
      ->check(not_empty)
      ->type_name("NAME");
  app->add_flag("--follow", flags->follow, "Keep printing new commits until interrupted");
  app->add_option("--format", flags->format, "jsonl (the default) or debezium-json")
      ->transform(CLI::IsMember({"jsonl", "debezium-json"}, CLI::ignore_case).description(""))
      ->type_name("FORMAT");
  return {app, [flags](const GlobalFlags& global) { return run_changes(*flags, global); }};
}

}  // namespace tarn::cli
