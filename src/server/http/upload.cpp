// POST /v1/tables/{table}/rows: a load from the request's body.
#include <algorithm>

#include "api/load.h"
#include "base/error.h"
#include "server/http/results.h"
#include "server/http/routes.h"
#include "server/spool.h"
#include "sql/table_access.h"
#include "sql/tokens.h"
#include "table/inbox.h"

namespace tarn::server::http {
namespace {

LoadOptions to_options(const Request& request) {
  static const std::map<std::string, Operation> kOperations = {{"upsert", Operation::Upsert},
                                                               {"insert", Operation::Insert},
                                                               {"delete", Operation::Delete},
                                                               {"overwrite", Operation::Overwrite},
                                                               {"overwrite-table", Operation::OverwriteTable}};
  static const Properties kFormats = {{"text/csv", "csv"},
                                      {"text/tab-separated-values", "tsv"},
                                      {"application/json", "json"},
                                      {"application/x-ndjson", "jsonl"},
                                      {"application/vnd.apache.parquet", "parquet"}};
  const std::string operation = request.parameter("op", "upsert");
  if (!kOperations.contains(operation))
    fail(ErrorKind::Invalid, "op is upsert, insert, delete, overwrite or overwrite-table, and not {}", operation);
  const std::string type = lower(split(request.header("content-type") + ";", ';')[0]);
  LoadOptions options{
      .operation = kOperations.at(operation),
      .key = split_list(request.parameter("key")),
      .order_by = split_list(request.parameter("order_by")),
      .partition_by = split_list(request.parameter("partition_by")),
      .input_format = request.parameter("input_format", kFormats.contains(type) ? kFormats.at(type) : ""),
      .encoding = request.parameter("encoding"),
      .delimiter = request.parameter("delimiter"),
      .header = request.parameter("header") != "false",
      .columns = split_list(request.parameter("columns")),
      .timezone = request.parameter("timezone")};
  if (request.parameters.contains("null")) options.null_text = request.parameter("null");
  return options;
}

// The loader speaks of a file, and of the command's flags.
std::string reworded(std::string message, const std::string& path) {
  const Properties words = {{path, "the upload"},
                            {"--no-header", "header=false"},
                            {"--input-format", "input_format"},
                            {"--order-by", "order_by"},
                            {"--partition-by", "partition_by"}};
  for (const auto& [from, to] : words) {
    for (std::size_t at = message.find(from); at != std::string::npos; at = message.find(from, at))
      message.replace(at, from.size(), to);
  }
  return message;
}

}  // namespace

Reply upload_rows(const Call& call) {
  LoadOptions options = to_options(call.request);
  if (wants_spark(call.request.parameter("engine"))) options.spark_submit = call.hub.options.required_spark_submit();
  sql::Session& session = call.client->session();
  const std::string table = call.request.parameter("table");
  const std::string statement =
      fmt::format("LOAD {} INTO {}", call.request.parameter("op", "upsert"), sql::quote_string(table));
  // Before the body too, so that a user without the right cannot fill the disk.
  try {
    sql::authorize_load(session, table, options.operation, 0);
  } catch (const Error& error) {
    session.record(statement, &error);
    throw;
  }
  Spool spool(call.hub.options.max_upload_bytes);
  call.request.read_body(call.hub.options.max_upload_bytes, [&](std::string_view piece) { spool.append(piece); });
  LoadResult result;
  sources::FoundFile file{spool.path()};
  call.client->perform(statement, [&](const ProgressCallback& goes_on) {
    options.progress = goes_on;
    const table::TableName name = sql::authorize_load(session, table, options.operation, spool.size_bytes());
    // Executors cannot read the server's own disk.
    std::optional<table::Inbox> shared;
    if (!options.spark_submit.empty()) {
      const table::Directory& lake = call.client->visitor().account.realm.names->directory();
      file.path = storage::join_path(shared.emplace(lake.env(), lake.path() + "/.tarn/uploads").folder(), "upload");
      spool.copy_to(*lake.env()->storage, file.path);
      if (storage::is_remote_path(file.path)) file.remote = lake.env()->storage;
    }
    try {
      result = api::load(*call.client->visitor().account.realm.names, {}, name.database + "." + name.name,
                         [&] { return std::vector<sources::FoundFile>{file}; }, options, /*can_repeat=*/true,
                         {.source = "local://upload"});
    } catch (const Error& error) {
      throw Error(error.kind(), reworded(error.what(), file.path));
    }
    if (result.created) sql::adopt_table(session, name);
  });
  std::vector<std::string> notices;
  notices.reserve(result.notices.size());
  for (const std::string& notice : result.notices) notices.push_back(json_text(reworded(notice, file.path)));
  return {.body = fmt::format("{{\"read\":{},\"created\":{},{},\"notices\":[{}]}}\n", result.read, result.created,
                              json_counts(result.write), join(notices, ","))};
}

}  // namespace tarn::server::http
