// `tarn demo --serve`: a small telecom lake that keeps changing, behind the console.
#include <fmt/format.h>

#include <array>
#include <chrono>
#include <fstream>
#include <thread>

#include "cli/output.h"
#include "cli/scratch_folder.h"
#include "cli/serve_command.h"
#include "sql/tokens.h"

namespace tarn::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::int64_t kFirstCalls = 300'000;
constexpr std::int64_t kCallsPerFile = 400;
constexpr std::int64_t kKeptFiles = 30;

// Calls from {0} to {1}, which began {2} seconds ago. All else follows from the id.
constexpr auto kCalls = R"(
  SELECT id, subscriber, cell, seconds, (seconds * 0.004 + 0.05)::DECIMAL(10, 2) AS fee, started, started::DATE::VARCHAR AS day
  FROM (SELECT range AS id, (hash(range) % 20000)::BIGINT AS subscriber,
          'cell-' || lpad((hash(range, 1) % 40 * (hash(range, 2) % 100) // 100)::VARCHAR, 2, '0') AS cell,
          (hash(range, 3) % 600 + 5)::INT AS seconds, date_trunc('second', now()) - to_seconds({2}) AS started
        FROM range({0}, {1})))";

constexpr auto kTables = R"(
  CREATE DATABASE crm; CREATE DATABASE network; CREATE DATABASE billing;
  CREATE TABLE crm.plans (plan STRING PRIMARY KEY, monthly_fee DECIMAL(6, 2)) COMMENT 'Tariffs 资费套餐';
  INSERT INTO crm.plans VALUES ('basic', 9), ('family', 29), ('business', 59);
  CREATE TABLE crm.subscribers (id BIGINT PRIMARY KEY, phone STRING COMMENT 'Mobile number 手机号', contact STRING,
    region STRING COMMENT 'Sales region 大区', plan STRING) COMMENT 'One row for each SIM card 用户资料';
  INSERT INTO crm.subscribers SELECT range, '199' || lpad(range::VARCHAR, 8, '0'), 'sim' || range || '@example.com',
    ['north', 'north', 'south', 'east', 'east', 'east', 'west'][range % 7 + 1], ['basic', 'family', 'business'][range % 3 + 1] FROM range(20000);
  CREATE TABLE network.calls (id BIGINT PRIMARY KEY, subscriber BIGINT, cell STRING COMMENT 'Where the call began 基站', seconds INT,
    fee DECIMAL(10, 2), started TIMESTAMP, day STRING) PARTITIONED BY (day) COMMENT 'Call detail records 通话详单')";

constexpr auto kOfferings = R"(
  CREATE MATERIALIZED VIEW billing.revenue COMMENT 'Fees by day and region 每日收入' REFRESH EVERY INTERVAL 20 SECOND AS
    SELECT day, region, count(*) AS calls, sum(fee) AS revenue
    FROM network.calls c JOIN crm.subscribers s ON s.id = c.subscriber GROUP BY ALL;
  CREATE CHECK positive_fee ON network.calls (fee > 0);
  CREATE CHECK has_plan ON crm.subscribers WARN FOREIGN KEY (plan) REFERENCES crm.plans (plan);
  ALTER ASSET network.calls SET (owner = 'network team', tags = 'cdr, realtime', stale_after = '5 minutes',
    description = 'Each finished call, as the switches report it. A file arrives every two seconds.');
  ALTER ASSET crm.subscribers SET (owner = 'customer care', tags = 'personal');
  ALTER ASSET billing.revenue SET (owner = 'finance', tags = 'kpi');
  PROFILE network.calls; PROFILE crm.subscribers; PROFILE crm.plans;
  CREATE ROLE analysts; CREATE USER dashboard; GRANT analysts TO dashboard;
  GRANT SELECT ON DATABASE billing TO analysts; GRANT SELECT ON DATABASE network TO analysts;
  SET TAG phone ON crm.subscribers (phone);
  CREATE MASK last_digits ON TAG phone USING (mask_show_last_n(value, 4));
  CREATE ENDPOINT top_cells (count INT DEFAULT 5) COMMENT 'The busiest cells' WITH (rate = '100/second') AS
    SELECT cell, count(*) AS calls, sum(seconds) // 60 AS minutes FROM network.calls GROUP BY cell ORDER BY calls DESC LIMIT $count;
  GRANT EXECUTE ON ENDPOINT top_cells TO analysts;
  CREATE SHARE roaming COMMENT 'For the roaming partner'; ALTER SHARE roaming ADD TABLE network.calls;
  CREATE RECIPIENT roaming_partner; GRANT SELECT ON SHARE roaming TO RECIPIENT roaming_partner)";

constexpr auto kSteps = std::to_array<std::pair<const char*, const char*>>(
    {{"usage",
      "CREATE TABLE billing.usage AS SELECT subscriber, sum(fee) AS fees FROM network.calls GROUP BY subscriber"},
     {"base_fees",
      "CREATE TABLE billing.base_fees AS SELECT id, region, monthly_fee FROM crm.subscribers JOIN crm.plans USING "
      "(plan)"},
     {"invoices",
      "CREATE TABLE billing.invoices AS SELECT id, region, monthly_fee + coalesce(fees, 0) AS amount FROM "
      "billing.base_fees "
      "LEFT JOIN billing.usage ON subscriber = id; CREATE CHECK never_free ON billing.invoices (amount > 0)"},
     {"receivables",
      "CREATE VIEW billing.receivables AS SELECT region, sum(amount) AS amount FROM billing.invoices GROUP BY "
      "region"}});

void run_script(Connection& connection, const std::string& script) {
  for (const Statement& statement : split_statements(script)) connection.query(statement.text);
}

void build(const Lake& lake, const fs::path& folder) {
  Connection connection = lake.connect();
  run_script(connection, kTables);
  connection.query("INSERT INTO network.calls " +
                   fmt::format(kCalls, 0, kFirstCalls, fmt::format("({} - range) * 2", kFirstCalls)));
  run_script(connection, kOfferings);
  const fs::path pipeline = folder / "invoicing";
  fs::create_directory(pipeline);
  for (const auto& [name, text] : kSteps) std::ofstream(pipeline / fmt::format("{}.sql", name)) << text;
  lake.run_pipeline(pipeline);
  lake.deploy_pipeline(pipeline, {.settings = {{"cron", "* * * * *"}}});
}

void play_switches(const Lake& lake, const fs::path& inbox, const std::stop_token& stop) {
  Connection connection = lake.connect();
  const auto file = [&](std::int64_t number) { return inbox / fmt::format("{:08}.parquet", number); };
  const fs::path draft = inbox / "next.tmp";
  for (std::int64_t number = 0; !stop.stop_requested(); ++number) {
    const std::int64_t first = kFirstCalls + (number * kCallsPerFile);
    connection.query(fmt::format("COPY ({}) TO {} (FORMAT parquet)",
                                 fmt::format(kCalls, first, first + kCallsPerFile, 0),
                                 sql::quote_string(draft.string())));
    fs::rename(draft, file(number));
    // Late discounts, so that there are logs to compact.
    if (number % 5 == 0)
      connection.query(fmt::format("UPDATE network.calls SET fee = 0.05 WHERE id % 5000 = {} AND id < {}",
                                   number % 5000, kFirstCalls));
    fs::remove(file(number - kKeptFiles));
    for (int i = 0; i < 40 && !stop.stop_requested(); ++i) std::this_thread::sleep_for(std::chrono::milliseconds(50));
  }
}

template <class Work>
std::jthread in_background(Work work) {
  return std::jthread([work](const std::stop_token& stop) {
    try {
      work(stop);
    } catch (const std::exception& error) {
      print_error(fmt::format("the demo's calls have stopped: {}", error.what()));
    }
  });
}

}  // namespace

int serve_demo(const server::Options& options, GlobalFlags global) {
  become_server(global);
  const ScratchFolder scratch;
  // TARN_LAKE and TARN_CATALOG may name what matters.
  global.lake = global.lake.value_or(scratch.path() / "lake");
  global.options.catalog.clear();
  if (fs::exists(*global.lake) && !fs::is_empty(*global.lake))
    throw Error(ErrorKind::Invalid, fmt::format("{} is not empty; give another --lake, or none", *global.lake));
  print("Making a demo lake of calls, subscribers and invoices.\n");
  const Lake lake = global.open_lake();
  build(lake, scratch.path());
  const fs::path inbox = scratch.path() / "switches";
  fs::create_directory(inbox);
  const std::jthread switches = in_background([&](const std::stop_token& stop) { play_switches(lake, inbox, stop); });
  const std::jthread ingestion = in_background([&](const std::stop_token& stop) {
    lake.ingest("network.calls", {.from = inbox, .job = "switches", .goes_on = [&] { return !stop.stop_requested(); }});
  });
  return serve(options, global);
}

}  // namespace tarn::cli
