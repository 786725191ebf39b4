// `tarn demo`: load, change and query a table of generated orders.
#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <chrono>
#include <filesystem>
#include <memory>
#include <string>
#include <utility>

#include "cli/command.h"
#include "cli/display_text.h"
#include "cli/interrupt.h"
#include "cli/output.h"
#include "cli/progress_line.h"
#include "cli/scratch_folder.h"
#include "cli/script.h"
#include "cli/serve_command.h"
#include "sql/tokens.h"

namespace tarn::cli {
namespace {

namespace fs = std::filesystem;
using std::chrono::steady_clock;

constexpr auto kExamples =
    R"(The lake is a scratch folder, removed afterwards. With --lake, the table demo_orders stays.

Examples:
  tarn demo
  tarn demo --rows 10000000 --lake ./lake
  tarn demo --serve)";

constexpr auto kTable = "demo_orders";

// Every column but `version` and `status` follows from the id.
constexpr auto kOrderColumns = R"(id, version::BIGINT AS version, status,
  'customer-' || (hash(id) % 50000) AS customer,
  ((hash(id, 1) % 20000 + 100)::BIGINT * 0.01)::DECIMAL(10, 2) AS amount,
  '2026-03-0' || (id % 7 + 1) AS day)";

constexpr auto kFirstOrders = "SELECT range AS id, 1 AS version, 'placed' AS status FROM range({0})";

constexpr auto kChanges = R"(
  SELECT range AS id, 2 AS version, 'shipped' AS status, false AS _hoodie_is_deleted FROM range(0, {0}, 10)
  UNION ALL SELECT range, 0, 'draft', false FROM range(1, {0}, 100)
  UNION ALL SELECT range, 2, 'cancelled', true FROM range(2, {0}, 50)
  UNION ALL SELECT range, 1, 'placed', false FROM range({0}, {0} + {0} // 20))";

class Demo {
 public:
  Demo(Lake lake, fs::path input_folder)
      : lake_(std::move(lake)), connection_(lake_.connect()), input_folder_(std::move(input_folder)) {}

  void run(std::int64_t rows) {
    const Interrupt interrupt([this] { connection_.cancel(); });
    print(fmt::format("1. Load {} generated orders into a new Hudi table.\n", display_count(rows)));
    generate("orders.parquet", kOrderColumns, fmt::format(kFirstOrders, rows));
    print(fmt::format("   $ tarn load {} orders.parquet --key id --order-by version --partition-by day\n", kTable));
    const std::string first_commit = load("orders.parquet");

    print("\n2. Apply new orders, updates, deletes and late updates in one commit. The late ones lose.\n");
    generate("changes.parquet", fmt::format("{}, _hoodie_is_deleted", kOrderColumns), fmt::format(kChanges, rows));
    print(fmt::format("   $ tarn load {} changes.parquet\n", kTable));
    load("changes.parquet");

    print("\n3. Query the table as it is now.\n");
    query(totals(kTable));
    print("\n4. Look orders up by key: 10 was updated, 101 ignored a late update, 102 was deleted.\n");
    query(fmt::format("SELECT id, version, status, amount FROM {} WHERE id IN (10, 101, 102) ORDER BY id", kTable));
    print("\n5. Travel back to the first commit.\n");
    query(totals(fmt::format("hudi_query('{}', as_of => '{}')", kTable, first_commit)));
  }

 private:
  static std::string totals(const std::string& source) {
    return fmt::format(
        "SELECT status, count(*) AS orders, sum(amount) AS amount\n     FROM {} GROUP BY status ORDER BY status",
        source);
  }

  void generate(const std::string& file, const std::string& columns, const std::string& source) {
    const std::string path = sql::quote_string((input_folder_ / file).string());
    ProgressLine progress;
    connection_.query(fmt::format("COPY (SELECT {} FROM ({})) TO {}", columns, source, path), progress.callback());
  }

  // Returns the commit's instant.
  std::string load(const std::string& file) {
    ProgressLine progress;
    const LoadOptions options{
        .key = {"id"}, .order_by = {"version"}, .partition_by = {"day"}, .progress = progress.callback()};
    const auto start = steady_clock::now();
    const WriteResult write = lake_.load(kTable, {input_folder_ / file}, options).write;
    progress.finish();
    print(fmt::format("   inserted {}, updated {}, deleted {}, superseded {} in {}\n", display_count(write.inserted),
                      display_count(write.updated), display_count(write.deleted), display_count(write.superseded),
                      display_time_since(start)));
    return write.instant;
  }

  void query(const std::string& statement) {
    print(fmt::format("   > {};\n\n", statement));
    const auto start = steady_clock::now();
    run_statement(connection_, statement, {});
    print(fmt::format("Time: {}\n", display_time_since(start)));
  }

  Lake lake_;
  Connection connection_;
  fs::path input_folder_;
};

int run_demo(std::int64_t rows, const GlobalFlags& global) {
  const ScratchFolder scratch;
  // TARN_LAKE is left alone: it may name a lake that matters.
  const std::string path = global.lake.value_or(scratch.path() / "lake");
  const Lake lake = Lake::open(path, global.options);
  if (lake.find_table(kTable)) {
    throw Error(ErrorKind::Invalid,
                fmt::format("{} already has a table {}; give another --lake, or none", path, kTable));
  }
  Demo(lake, scratch.path()).run(rows);
  print(global.lake ? fmt::format("\nThe table {} stays in {}. Explore it with 'tarn sql'.\n", kTable, path)
                    : "\nThat lake was temporary. Next, your own data: tarn load TABLE FILE --key COLUMN\n");
  return kSuccess;
}

}  // namespace

Command add_demo(CLI::App& tarn) {
  const auto rows = std::make_shared<std::int64_t>(1'000'000);
  CLI::App* app = tarn.add_subcommand("demo", "Load, change and query generated data")->footer(kExamples);
  app->add_option("--rows", *rows, "How many orders to load (default: 1000000)")
      ->check(CLI::Range(std::int64_t{1000}, std::int64_t{1'000'000'000}).description(""))
      ->type_name("N");
  const auto options = std::make_shared<server::Options>();
  CLI::Option* serves = app->add_flag("--serve", "Serve the console on a lake that keeps changing")->excludes("--rows");
  for (const auto& [name, port] : {std::pair("--http-port", &options->http_port),
                                   {"--pg-port", &options->pg_port},
                                   {"--flight-port", &options->flight_port}})
    app->add_option(name, *port, "As for tarn serve")
        ->check(CLI::Range(0, 65535).description(""))
        ->type_name("PORT")
        ->needs(serves);
  return {app, [=](const GlobalFlags& global) {
            return serves->count() > 0 ? serve_demo(*options, global) : run_demo(*rows, global);
          }};
}

}  // namespace tarn::cli
