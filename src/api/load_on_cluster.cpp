#include "api/load_on_cluster.h"

#include <filesystem>

#include "api/load_feed.h"
#include "api/load_files.h"
#include "base/error.h"
#include "base/text.h"
#include "spread/spread_stage.h"

namespace tarn {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SourceBatch::Range, from, to)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SourceBatch, job, ranges)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(LoadOptions, operation, input_format, encoding, delimiter, header, columns, timezone)

namespace api {

using table::Json;

void check_spreadable(const LoadOptions& options, const std::vector<sources::FoundFile>& files) {
  const std::map<std::string, bool> given = {{"--transform", !options.transform.empty()},
                                             {"--rejects", !options.rejects.empty()},
                                             {"--skip-loaded", options.skip_loaded},
                                             {"--add-columns", options.add_columns}};
  for (const auto& [flag, is_given] : given) {
    if (is_given) fail(ErrorKind::Unsupported, "a load on Spark cannot take {}", flag);
  }
  for (const sources::FoundFile& file : files) {
    if (!can_read_twice(file.path)) fail(ErrorKind::Unsupported, "Spark's executors cannot read {}, a pipe", file.path);
  }
}

Json describe_load(const std::vector<sources::FoundFile>& files, const LoadOptions& options) {
  Json load = {{"options", options}, {"source", options.source}, {"files", Json::array()}};
  if (options.null_text) load["options"]["null_text"] = *options.null_text;
  for (const sources::FoundFile& file : files) {
    load["files"].push_back({{"path", file.remote ? file.path : std::filesystem::absolute(file.path).string()},
                             {"folder_values", file.folder_values}});
  }
  return load;
}

LoadResult load_on_cluster(const std::shared_ptr<table::Table>& table, const Json& load, const Cluster& cluster,
                           const ProgressCallback& progress) {
  const Operation operation = load.at("options").at("operation");
  spread::SpreadStage stage(table, operation);
  std::vector<Json> tasks;
  for (const Json& file : load.at("files")) {
    tasks.push_back({{"kind", "send"},
                     {"path", table->path()},
                     {"ticket", stage.ticket()},
                     {"file", file},
                     {"options", load.at("options")}});
  }
  LoadResult result;
  std::vector<std::string> fingerprints;
  bool are_all_empty = true;
  table::run_tasks(cluster, std::move(tasks), [&](const Json& sent) {
    stage.add(sent.at("receipt"));
    result.read += sent.at("read").get<std::int64_t>();
    for (const Json& notice : sent.at("notices")) result.notices.push_back(notice);
    fingerprints.push_back(sent.at("fingerprint"));
    are_all_empty = are_all_empty && sent.at("is_empty") == true;
  });
  if (operation == Operation::OverwriteTable && are_all_empty)
    refuse_empty_overwrite(load.at("files").at(0).at("path"));
  result.write = stage.commit(cluster, progress, [&](table::Transaction& transaction) {
    transaction.set_metadata(kLoadedFilesKey, join(fingerprints, ","));
    if (!load.at("source").is_null()) transaction.set_source(load.at("source"));
  });
  if (!result.write.upkeep_problem.empty()) result.notices.push_back(result.write.upkeep_problem);
  return result;
}

Json run_sending_task(table::Table& table, const Json& task, const ProgressCallback& progress) {
  Env& env = *table.env();
  LoadOptions options = task.at("options");
  if (task.at("options").contains("null_text")) options.null_text = task["options"]["null_text"].get<std::string>();
  sources::FoundFile found{task.at("file").at("path")};
  if (storage::is_remote_path(found.path)) found.remote = env.storage;
  for (const Json& pair : task.at("file").at("folder_values")) {
    auto& value = found.folder_values.emplace_back(pair.at(0), std::nullopt).second;
    if (!pair.at(1).is_null()) value = pair.at(1).get<std::string>();
  }
  const LoadFiles files = choose_files({found}, options, &table, env);
  spread::Sender sender(table, task.at("ticket"));
  const sources::TimeZone zone(options.timezone);
  const FeedTarget target = feed_target(sender.snapshot().schema->data, *sender.snapshot().config, options, zone,
                                        [&](const table::ChangeBatch& batch) { return sender.add(batch.rows); });
  // The sender takes the rows in order.
  Executor alone(1);
  sources::SourceChain chain(files.sources, alone);
  BadRows first_is_error(false, nullptr);
  ProgressMeter meter(progress, "reading", 0);
  const std::int64_t read = feed(alone, [&] { return chain.next(); }, target, first_is_error, &meter);
  return {{"receipt", sender.finish()},
          {"read", read},
          {"notices", chain.notices()},
          {"fingerprint", files.fingerprints},
          {"is_empty", chain.empty_files() > 0}};
}

}  // namespace api
}  // namespace tarn
