#include "table/task_format.h"

#include "base/error.h"

namespace tarn::timeline {

void to_json(nlohmann::json& json, const FileSlice& slice) {
  json = {{"partition", slice.partition}, {"file_id", slice.file_id}, {"logs", slice.logs}};
  if (slice.base) json["base"] = *slice.base;
}

void from_json(const nlohmann::json& json, FileSlice& slice) {
  slice = {json.at("partition"), json.at("file_id"), std::nullopt, json.at("logs")};
  if (json.contains("base")) slice.base = json.at("base").get<DataFile>();
}

}  // namespace tarn::timeline

namespace tarn::table {

std::string to_message(Json value) {
  value["version"] = TARN_VERSION;
  std::string bytes;
  Json::to_cbor(value, bytes);
  return bytes;
}

Json from_message(const std::string& bytes) {
  Json value = Json::from_cbor(bytes, /*strict=*/true, /*allow_exceptions=*/false);
  if (!value.is_object() || !value.contains("version")) fail(ErrorKind::Invalid, "these bytes did not come from tarn");
  if (value["version"] != TARN_VERSION) {
    fail(ErrorKind::Unsupported, "the other process runs tarn {}, and this one {}", value["version"].dump(),
         TARN_VERSION);
  }
  if (!value.contains("error")) return value;
  if (value["is_race"] == true) throw LostRace(value["error"].get<std::string>());
  throw Error(value["error_kind"], value["error"], value["context"]);
}

std::string answer(const std::function<Json()>& work, bool is_repeatable) {
  try {
    return to_message(work());
  } catch (const Error& error) {
    if (is_repeatable && error.kind() == ErrorKind::Unavailable) throw;
    return to_message({{"error", error.what()},
                       {"error_kind", error.kind()},
                       {"context", error.context()},
                       {"is_race", dynamic_cast<const LostRace*>(&error) != nullptr}});
  }
}

void run_tasks(const Cluster& cluster, std::vector<Json> tasks, const std::function<void(const Json&)>& take) {
  if (tasks.empty()) return;
  std::vector<std::string> messages;
  messages.reserve(tasks.size());
  for (Json& task : tasks) messages.push_back(to_message(std::move(task)));
  const std::vector<std::string> results = cluster.run(messages);
  if (results.size() != messages.size())
    fail(ErrorKind::Invalid, "the cluster gave {} results for {} tasks", results.size(), messages.size());
  for (const std::string& result : results) take(from_message(result));
}

}  // namespace tarn::table
