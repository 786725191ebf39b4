#include "catalog/open_lineage.h"

#include <arrow/type.h>
#include <fmt/chrono.h>

#include <atomic>
#include <chrono>
#include <nlohmann/json.hpp>
#include <set>

#include "base/error.h"
#include "base/variables.h"
#include "catalog/names.h"
#include "catalog/webhook.h"

namespace tarn::catalog {
namespace {

using Json = nlohmann::json;

constexpr const char* kProducer = "urn:tarn:" TARN_VERSION;
constexpr const char* kSpecification = "https://openlineage.io/spec";
// A receiver that is down must not slow every commit.
constexpr std::int64_t kRestMs = 30'000;

Json facet(const char* version, const char* type, Json fields) {
  fields["_producer"] = kProducer;
  fields["_schemaURL"] = fmt::format("{0}/facets/{1}/{2}.json#/$defs/{2}", kSpecification, version, type);
  return fields;
}

std::string time_text(std::int64_t time_ms) {
  return fmt::format("{:%FT%T}.{:03}Z", std::chrono::sys_seconds(std::chrono::seconds(time_ms / 1000)), time_ms % 1000);
}

class Event {
 public:
  Event(Names& names, const Derivation& work)
      : names_(&names), work_(&work), lake_(address_source(names.directory().path())) {}

  Json dataset(const std::string& source) const {
    const std::size_t scheme = source.find("://");
    if (scheme == std::string::npos) return {{"namespace", lake_}, {"name", source}};
    if (source.starts_with("file://")) return {{"namespace", "file"}, {"name", source.substr(scheme + 3)}};
    const std::size_t slash = std::min(source.find('/', scheme + 3), source.size());
    std::string name = source.substr(std::min(slash + 1, source.size()));
    std::string system = source.substr(0, slash);
    if (system.starts_with("postgresql:")) system.erase(std::string_view("postgres").size(), 2);
    if (system.starts_with("postgres:") || system.starts_with("mysql:")) std::ranges::replace(name, '/', '.');
    return {{"namespace", system}, {"name", name}};
  }

  Json inputs() const {
    Json all = Json::array();
    std::set<std::string> seen;
    for (const Edge& edge : work_->edges) {
      if (seen.insert(edge.source).second) all.push_back(dataset(edge.source));
    }
    if (work_->assertions.empty()) return all;
    Json results = Json::array();
    for (const Assertion& each : work_->assertions)
      results.push_back({{"assertion", each.name}, {"success", each.holds}});
    Json& checked = all.emplace_back(dataset(work_->target));
    checked["inputFacets"]["dataQualityAssertions"] =
        facet("1-1-0", "DataQualityAssertionsDatasetFacet", {{"assertions", results}});
    return all;
  }

  Json outputs() const {
    if (!work_->assertions.empty() || work_->target.empty()) return Json::array();
    Json output = dataset(work_->target);
    output["facets"]["columnLineage"] = facet("1-2-0", "ColumnLineageDatasetFacet", columns());
    table::Directory& directory = names_->directory();
    if (const auto table = is_in_lake(work_->target) ? directory.find(directory.resolve(work_->target)) : nullptr) {
      Json fields = Json::array();
      const auto snapshot = table->snapshot();
      for (const auto& field : snapshot->schema->data->fields())
        fields.push_back({{"name", field->name()}, {"type", field->type()->ToString()}});
      output["facets"]["schema"] = facet("1-2-0", "SchemaDatasetFacet", {{"fields", fields}});
    }
    if (const auto& written = work_->written) {
      output["outputFacets"]["outputStatistics"] = facet("1-0-2", "OutputStatisticsOutputDatasetFacet",
                                                         {{"rowCount", written->inserted + written->updated},
                                                          {"size", written->bytes_written},
                                                          {"fileCount", written->files_written}});
    }
    return Json::array({output});
  }

 private:
  Json columns() const {
    Json lineage = {{"fields", Json::object()}, {"dataset", Json::array()}};
    for (const Edge& edge : std::set<Edge>(work_->edges.begin(), work_->edges.end())) {
      if (edge.source_field.empty()) continue;
      Json input = dataset(edge.source);
      input["field"] = edge.source_field;
      input["transformations"].push_back({{"type", edge.field.empty() ? "INDIRECT" : "DIRECT"}});
      (edge.field.empty() ? lineage["dataset"] : lineage["fields"][edge.field]["inputFields"]).push_back(input);
    }
    return lineage;
  }

  Names* names_;
  const Derivation* work_;
  std::string lake_;
};

}  // namespace

std::string send_events(Names& names, const Derivation& derivation) {
  static std::atomic<std::int64_t> resting_until_ms = 0;
  std::string url = variable("OPENLINEAGE_URL");
  if (url.empty()) return "";
  // A URL that has a path is taken to be whole.
  const std::size_t path = url.find('/', url.find("://") + 3);
  const std::string endpoint = variable("OPENLINEAGE_ENDPOINT", path >= url.size() - 1 ? "api/v1/lineage" : "");
  if (!endpoint.empty()) url += (url.ends_with('/') || endpoint.starts_with('/') ? "" : "/") + endpoint;
  Env& env = *names.directory().env();
  const std::int64_t now_ms = env.clock->now_ms();
  if (now_ms < resting_until_ms) return "the receiver failed a moment ago";

  const Event parts(names, derivation);
  Json event = {{"producer", kProducer},
                {"schemaURL", fmt::format("{}/2-0-2/OpenLineage.json#/$defs/RunEvent", kSpecification)},
                {"run", {{"runId", env.random->uuid()}}},
                {"job",
                 {{"namespace", variable("OPENLINEAGE_NAMESPACE", "tarn")},
                  {"name", derivation.job.empty() ? derivation.kind + "." + derivation.target : derivation.job}}}};
  if (!derivation.sql.empty())
    event["job"]["facets"]["sql"] = facet("1-1-0", "SQLJobFacet", {{"query", derivation.sql}});
  const auto send = [&](const char* type, std::int64_t time_ms) {
    event["eventType"] = type;
    event["eventTime"] = time_text(time_ms);
    return post_json(url, event.dump(-1, ' ', false, Json::error_handler_t::replace), variable("OPENLINEAGE_API_KEY"));
  };
  std::string problem = send("START", derivation.started_ms == 0 ? now_ms : derivation.started_ms);
  event["inputs"] = parts.inputs();
  event["outputs"] = parts.outputs();
  if (!derivation.failure.empty()) {
    event["run"]["facets"]["errorMessage"] =
        facet("1-0-1", "ErrorMessageRunFacet", {{"message", derivation.failure}, {"programmingLanguage", "SQL"}});
  }
  if (problem.empty()) problem = send(derivation.failure.empty() ? "COMPLETE" : "FAIL", now_ms);
  if (!problem.empty()) resting_until_ms = env.clock->now_ms() + kRestMs;
  return problem;
}

}  // namespace tarn::catalog
