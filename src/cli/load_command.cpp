// `tarn load`: files into a table, as one commit.
#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/text.h"
#include "cli/command.h"
#include "cli/display_text.h"
#include "cli/flags.h"
#include "cli/interrupt.h"
#include "cli/output.h"
#include "cli/progress_line.h"

namespace tarn::cli {
namespace {

constexpr auto kExamples = R"(Examples:
  tarn load orders orders.csv --key id --order-by updated_at --partition-by day
  tarn load orders 'changes/*.json.gz' --rejects bad.jsonl --skip-loaded
  tarn load orders cancelled_ids.csv --op delete)";

struct LoadFlags {
  std::string table;
  std::vector<std::string> files;
  LoadOptions options;
  EngineFlags engine;
};

void add_offsets(const std::string& text, LoadOptions& options) {
  const std::size_t start = text.rfind('=') + 1;
  const std::vector<std::string> ends = split(text.substr(start), '-');
  const auto from = parse_integer(ends.front());
  const auto to = parse_integer(ends.back());
  if (ends.size() != 2 || !from || !to)
    throw CLI::ValidationError("--offsets", "write it as FROM-TO or PARTITION=FROM-TO");
  SourceBatch& batch = options.source ? *options.source : options.source.emplace();
  if (!batch.ranges.try_emplace(text.substr(0, start == 0 ? 0 : start - 1), *from, *to).second)
    throw CLI::ValidationError("--offsets", "give each partition once");
}

void add_write_flags(CLI::App& app, LoadOptions& options) {
  const std::map<std::string, Operation> operations = {{"upsert", Operation::Upsert},
                                                       {"insert", Operation::Insert},
                                                       {"delete", Operation::Delete},
                                                       {"overwrite", Operation::Overwrite},
                                                       {"overwrite-table", Operation::OverwriteTable}};
  add_choice(app, "--op", options.operation, operations,
             "upsert (the default), insert, delete, overwrite (the input's partitions) or overwrite-table")
      ->type_name("OP");
  app.add_option("--transform", options.transform, "Load this query over the view `input`")->type_name("SQL");
  app.add_option("--rejects", options.rejects, "Put bad rows in this file and load the rest")->type_name("FILE");
  app.add_flag("--skip-loaded", options.skip_loaded, "Leave out files that were already committed");
  app.add_flag("--add-columns", options.add_columns, "Add the input's new columns to the table");
  const auto set_job = [&options](const std::string& name) {
    (options.source ? *options.source : options.source.emplace()).job = name;
  };
  CLI::Option* job = app.add_option_function<std::string>("--job", set_job, "The name under which --offsets are kept")
                         ->type_name("NAME");
  CLI::Option* offsets = add_repeatable(
                             app, "--offsets", [&options](const std::string& text) { add_offsets(text, options); },
                             "The input's offsets in its source; a batch that is sent again is left out")
                             ->type_name("[PART=]FROM-TO")
                             ->needs(job);
  job->needs(offsets);
}

void add_input_flags(CLI::App& app, LoadOptions& options) {
  const std::vector<std::string> input_formats = {"csv", "tsv", "json", "jsonl", "parquet", "orc", "xlsx"};
  app.add_option("--input-format", options.input_format, join(input_formats, ", ") + " (default: detected)")
      ->transform(CLI::IsMember(input_formats, CLI::ignore_case).description(""))
      ->type_name("FORMAT");
  app.add_option("--encoding", options.encoding, "Such as windows-1252 or gbk (default: detected)")->type_name("NAME");
  app.add_option("--delimiter", options.delimiter, "Between fields (default: detected)")->type_name("CHAR");
  app.add_flag_callback("--no-header", [&options] { options.header = false; }, "The first line is a row");
  add_columns(app, "--columns", options.columns, "Names for the input's columns, in order");
  app.add_option_function<std::string>(
         "--null", [&options](const std::string& text) { options.null_text = text; }, "The text that means null")
      ->type_name("TEXT");
  app.add_option("--timezone", options.timezone, "For times without a zone (default: UTC)")->type_name("ZONE");
}

std::string describe(const std::string& table, const LoadResult& result) {
  const WriteResult& write = result.write;
  std::string text;
  for (const std::string& notice : result.notices) text += display_lines(notice);
  if (result.created) text += display_lines("created table " + table);
  text += fmt::format("read {}, inserted {}, updated {}, deleted {}, superseded {}, rejected {}", result.read,
                      write.inserted, write.updated, write.deleted, write.superseded, result.rejected);
  if (write.not_found > 0) text += fmt::format(", not found {}", write.not_found);
  if (write.partitions_replaced > 0) text += fmt::format(", partitions replaced {}", write.partitions_replaced);
  if (result.files_skipped > 0) text += fmt::format(", files skipped {}", result.files_skipped);
  if (write.retries > 0) text += fmt::format(", retries {}", write.retries);
  if (write.already_applied) text += "\nthe table has these offsets already";
  return text + (write.instant.empty() ? "\nnothing to commit\n" : "\ncommitted " + write.instant + "\n");
}

LoadResult load(const Lake& lake, const LoadFlags& flags) {
  Interrupt::also_cut_standard_input();
  const Interrupt interrupt;
  ProgressLine progress;
  LoadOptions options = flags.options;
  options.progress = progress.callback();
  options.spark_submit = flags.engine.spark_submit();
  try {
    return lake.load(flags.table, flags.files, options);
  } catch (const Error& error) {
    if (!Interrupt::requested() || error.kind() != ErrorKind::Unavailable) throw;
    throw Error(ErrorKind::Cancelled, "cancelled; nothing was written");  // By way of the cut input.
  }
}

int run_load(const LoadFlags& flags, const GlobalFlags& global) {
  const LoadResult result = load(global.open_lake(), flags);
  try {
    print(describe(flags.table, result));
  } catch (const Error& error) {
    if (result.write.instant.empty()) throw;
    // Whoever sees the failure must not load the rows again.
    throw Error(error.kind(), fmt::format("committed {}, but {}", result.write.instant, error.what()));
  }
  return kSuccess;
}

}  // namespace

Command add_load(CLI::App& tarn) {
  const auto flags = std::make_shared<LoadFlags>();
  CLI::App* app = tarn.add_subcommand("load", "Load files into a table, as one atomic commit")->footer(kExamples);
  app->add_option("TABLE", flags->table, "name, database.name, or a table's path")->required()->type_name("");
  app->add_option("FILE", flags->files, "Files, globs, or - for standard input")->required()->type_name("");
  add_write_flags(*app, flags->options);
  flags->engine.add_to(*app);
  app->option_defaults()->group("TO CREATE A MISSING TABLE");
  add_table_flags(*app, flags->options);
  app->option_defaults()->group("TO READ THE INPUT");
  add_input_flags(*app, flags->options);
  return {app, [flags](const GlobalFlags& global) { return run_load(*flags, global); }};
}

}  // namespace tarn::cli
