// `tarn lookup`: rows by key.
#include <arrow/api.h>
#include <arrow/c/bridge.h>

#include <CLI/CLI.hpp>

#include "base/error.h"
#include "cli/flags.h"
#include "cli/row_printer.h"

namespace tarn::cli {
namespace {

constexpr auto kExamples =
    R"(A key of several columns has commas between its values. Put -- before a key that starts with a minus.

Examples:
  tarn lookup orders 7 12
  tarn lookup calls --by cell,day c1,2026-03-01 --columns id,fee --format jsonl)";

struct LookupFlags {
  std::string table;
  std::vector<std::string> keys;
  LookupOptions options{.follows = false, .holds_rows = false};
  std::vector<std::string> columns;
  Format format = Format::Table;
};

// As text, which takes the columns' types.
std::shared_ptr<arrow::RecordBatch> to_batch(const std::vector<std::string>& keys,
                                             const std::vector<std::string>& names) {
  std::vector<arrow::StringBuilder> builders(names.size());
  for (const std::string& key : keys) {
    const std::vector<std::string> parts = names.size() == 1 ? std::vector{key} : split(key, ',');
    if (parts.size() != names.size())
      fail(ErrorKind::Invalid, "'{}' is not a key of the form {}", key, join(names, ","));
    for (std::size_t i = 0; i < parts.size(); ++i) check(builders[i].Append(parts[i]));
  }
  arrow::ArrayVector columns;
  for (auto& builder : builders) columns.push_back(unwrap(builder.Finish()));
  return unwrap(arrow::RecordBatch::FromStructArray(unwrap(arrow::StructArray::Make(columns, names))));
}

int run_lookup(LookupFlags& flags, const GlobalFlags& global) {
  const Lake lake = global.open_lake();
  if (!flags.columns.empty()) flags.options.columns = flags.columns;
  const Lookup lookup = lake.table(flags.table).open_lookup(flags.options);
  ArrowSchema key{};
  lookup.key_schema(&key);
  ArrowArrayStream keys{};
  const auto batch = to_batch(flags.keys, unwrap(arrow::ImportSchema(&key))->field_names());
  check(arrow::ExportRecordBatchReader(unwrap(arrow::RecordBatchReader::Make({batch})), &keys));
  ArrowArrayStream found{};
  lookup.find(&keys, &found);

  Result result =
      lake.connect().query_over(&found, fmt::format("SELECT * EXCLUDE ({}) FROM tarn_input()", kKeyIndexColumn));
  const auto printer = make_row_printer(result.columns(), {flags.format});
  for (TextRows rows; !(rows = result.next_text(printer->style())).empty();) printer->add(std::move(rows));
  printer->finish();
  return kSuccess;
}

}  // namespace

Command add_lookup(CLI::App& tarn) {
  const auto flags = std::make_shared<LookupFlags>();
  CLI::App* app = tarn.add_subcommand("lookup", "Print rows by key")->footer(kExamples);
  app->add_option("TABLE", flags->table, "name, database.name, or a table's path")->required()->type_name("");
  app->add_option("KEY", flags->keys, "The keys")->required()->type_name("");
  add_columns(*app, "--by", flags->options.by, "The columns that a key is of (default: the table's key)");
  add_columns(*app, "--columns", flags->columns, "The columns to print (default: all)");
  add_choice(*app, "--format", flags->format, formats(), "table (the default), csv, json or jsonl")
      ->type_name("FORMAT");
  return {app, [flags](const GlobalFlags& global) { return run_lookup(*flags, global); }};
}

}  // namespace tarn::cli
