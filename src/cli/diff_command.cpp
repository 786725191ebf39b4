// `tarn diff`: two tables, row by row.
#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>

#include "base/text.h"
#include "cli/command.h"
#include "cli/display_text.h"
#include "cli/interrupt.h"
#include "cli/output.h"
#include "cli/progress_line.h"
#include "sql/tokens.h"
#include "tarn/error.h"
#include "timeline/config.h"

namespace tarn::cli {
namespace {

using Names = std::vector<std::string>;
using sql::quote_name;
using sql::quote_string;

constexpr auto kExamples = R"(Exits with 1 if the tables differ.

Examples:
  tarn diff orders /data/hudi/orders)";

constexpr int kExamplesShown = 5;

// Equal rows cancel out first, copy for copy, so a key that is held twice shows too.
constexpr auto kQuery = R"(
  WITH a AS NOT MATERIALIZED (SELECT {0} FROM hudi_query($a)), b AS NOT MATERIALIZED (SELECT {0} FROM hudi_query($b)),
    x AS (SELECT *, {1} AS "tarn key", row_number() OVER (PARTITION BY {1}) AS "tarn copy" FROM (FROM a EXCEPT ALL FROM b)),
    y AS (SELECT *, {1} AS "tarn key", row_number() OVER (PARTITION BY {1}) AS "tarn copy" FROM (FROM b EXCEPT ALL FROM a)),
    pairs AS (
      SELECT CASE WHEN y."tarn copy" IS NULL THEN 0 WHEN x."tarn copy" IS NULL THEN 1 ELSE 2 END AS kind,
        coalesce(x."tarn key", y."tarn key") AS key, concat_ws(', ', NULL, {2}) AS columns
      FROM x FULL JOIN y ON x."tarn key" = y."tarn key" AND x."tarn copy" = y."tarn copy")
  SELECT kind, count(*) OVER (PARTITION BY kind), key, columns FROM pairs
  QUALIFY row_number() OVER (PARTITION BY kind ORDER BY key) <= {3} ORDER BY kind, key)";

struct Side {
  Side(const Lake& lake, Connection& connection, std::string typed) : name(std::move(typed)), table(lake.table(name)) {
    columns = connection.execute("FROM hudi_query($a) LIMIT 0", {{"a", table.path()}}).columns();
  }

  const ResultColumn* find(const std::string& column) const {
    const auto found =
        std::ranges::find_if(columns, [&](const ResultColumn& own) { return equals_ignoring_case(own.name, column); });
    return found == columns.end() ? nullptr : &*found;
  }

  std::string name;
  Table table;
  std::vector<ResultColumn> columns;
};

// Returns those that both have. Two types are compared as the wider number, or else as text.
Names compare_columns(const Side& a, const Side& b, Names& selected, std::string& report) {
  Names shared;
  for (const ResultColumn& column : a.columns) {
    const ResultColumn* other = b.find(column.name);
    if (other == nullptr) {
      report += fmt::format("column {} is only in {}\n", column.name, a.name);
      continue;
    }
    const bool is_alike = other->type == column.type;
    if (!is_alike)
      report +=
          fmt::format("column {} is {} in {}, and {} in {}\n", column.name, column.type, a.name, other->type, b.name);
    const bool as_text = !is_alike && (column.kind != ColumnKind::Number || other->kind != ColumnKind::Number);
    selected.push_back(fmt::format("{0}{1} AS {0}", quote_name(column.name), as_text ? "::VARCHAR" : ""));
    shared.push_back(column.name);
  }
  for (const ResultColumn& column : b.columns) {
    if (a.find(column.name) == nullptr) report += fmt::format("column {} is only in {}\n", column.name, b.name);
  }
  return shared;
}

// Empty if the rows cannot be matched.
Names identity_of(const Table& table, const Names& shared) {
  const timeline::TableConfig config(table.properties());
  if (config.key_fields.empty()) return shared;
  Names fields = config.key_fields;
  for (const std::string& field : config.has_global_keys() ? Names() : config.partition_fields) {
    if (std::ranges::count(fields, field) == 0) fields.push_back(field);
  }
  const auto is_shared = [&](const std::string& field) { return std::ranges::count(shared, split(field, '.')[0]) > 0; };
  return std::ranges::all_of(fields, is_shared) ? fields : Names();
}

std::string row_query(const Names& shared, const Names& selected, const Names& identity) {
  Names differences;
  for (const std::string& name : shared) {
    differences.push_back(
        fmt::format("CASE WHEN x.{0} IS DISTINCT FROM y.{0} THEN concat({1}, ' is ', coalesce(x.{0}::VARCHAR, 'NULL'), "
                    "' and ', coalesce(y.{0}::VARCHAR, 'NULL')) END",
                    quote_name(name), quote_string(name)));
  }
  Names key;
  for (const std::string& field : identity) {
    Names path = split(field, '.');
    std::ranges::transform(path, path.begin(), quote_name);
    key.push_back(fmt::format("{} := {}", quote_name(field), join(path, ".")));
  }
  return fmt::format(kQuery, join(selected, ", "), fmt::format("struct_pack({})", join(key, ", ")),
                     join(differences, ", "), kExamplesShown);
}

// Returns whether any differ.
bool compare_rows(Connection& connection, const Side& a, const Side& b, const std::string& query, std::string& report) {
  ProgressLine progress;
  Result result = connection.execute(query, {{"a", a.table.path()}, {"b", b.table.path()}}, progress.callback());
  const Names labels = {"only in " + a.name, "only in " + b.name, "different"};
  Names counts(labels.size(), "0");
  Names examples(labels.size());
  for (TextRows rows = result.next_text(); !rows.empty(); rows = result.next_text()) {
    for (const auto& row : rows) {
      const std::size_t kind = std::stoul(row[0].value_or(""));
      counts[kind] = row[1].value_or("");
      examples[kind] +=
          fmt::format("  {}\n", display(row[2].value_or("") + (kind == 2 ? ": " + row[3].value_or("") : "")).text);
    }
  }
  for (std::size_t kind = 0; kind < labels.size(); ++kind)
    report += fmt::format("{}: {}\n{}", labels[kind], counts[kind], examples[kind]);
  return counts != Names(labels.size(), "0");
}

int run_diff(const Names& tables, const GlobalFlags& global) {
  const Lake lake = global.open_lake();
  Connection connection = lake.connect();
  const Interrupt interrupt([&connection] { connection.cancel(); });
  const Side a(lake, connection, tables[0]);
  const Side b(lake, connection, tables[1]);
  std::string report;
  Names selected;
  const Names shared = compare_columns(a, b, selected, report);
  bool differs = !report.empty();
  const Names identity = identity_of(a.table, shared);
  if (identity.empty()) {
    report += "the rows cannot be matched, since the columns that identify them differ\n";
  } else {
    differs = compare_rows(connection, a, b, row_query(shared, selected, identity), report) || differs;
  }
  report.pop_back();
  print(display_lines(report));
  return differs ? kFailure : kSuccess;
}

}  // namespace

Command add_diff(CLI::App& tarn) {
  const auto tables = std::make_shared<Names>();
  CLI::App* app = tarn.add_subcommand("diff", "Compare two tables by key")->footer(kExamples);
  app->add_option("TABLE", *tables, "Two of: name, database.name, or a table's path")
      ->required()
      ->expected(2)
      ->type_name("");
  return {app, [tables](const GlobalFlags& global) { return run_diff(*tables, global); }};
}

}  // namespace tarn::cli
