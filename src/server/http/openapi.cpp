// The OpenAPI document: openapi.json, and an entry for each endpoint.
#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "catalog/rights.h"
#include "server/http/endpoints.h"
#include "server/http/results.h"

namespace tarn::server::http {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::string_view kFixedRoutes =
#include "openapi.inc"
    ;

Json schema_of(const catalog::Field& field) {
  const std::string& type = field.type;
  const char* name = "string";
  if (type.ends_with(']')) {
    name = "array";
  } else if (type.ends_with(')') && !type.starts_with("DECIMAL")) {
    name = type.starts_with("ENUM") ? "string" : "object";
  } else if (type.ends_with("INT") || type.ends_with("INTEGER")) {
    name = "integer";
  } else if (type == "DOUBLE" || type == "FLOAT" || type.starts_with("DECIMAL")) {
    name = "number";
  } else if (type == "BOOLEAN") {
    name = "boolean";
  }
  Json schema = {{"type", name}, {"description", type}};
  if (type == "DATE") schema["format"] = "date";
  return schema;
}

Json parameters_of(const catalog::EndpointVersion& version) {
  Json all = Json::array();
  const auto add = [&](const std::string& name, bool is_required, const Json& schema) {
    all.push_back({{"name", name}, {"in", "query"}, {"required", is_required}, {"schema", schema}});
  };
  for (const catalog::Field& parameter : version.parameters) {
    Json schema = schema_of(parameter);
    // A list comes as its text, such as [1,2].
    if (schema["type"] == "array" || schema["type"] == "object") schema["type"] = "string";
    if (!parameter.is_required && !parameter.is_null)
      schema["description"] = fmt::format("{}, by default {}", parameter.type, parameter.fallback);
    add(parameter.name, parameter.is_required, schema);
  }
  add("limit", false, {{"type", "integer"}, {"minimum", 1}, {"maximum", version.page_rows}});
  add("offset", false, {{"type", "integer"}, {"minimum", 0}});
  add("format", false, {{"type", "string"}, {"enum", {"json", "jsonl", "csv", "arrow"}}});
  add("escape_formulas", false, {{"type", "boolean"}});
  return all;
}

Json operation_of(const std::string& id, const catalog::EndpointVersion& version) {
  Json columns = Json::object();
  for (const catalog::Field& column : version.columns) {
    Json& schema = columns[column.name] = schema_of(column);
    schema["type"] = Json::array({schema["type"], "null"});
    if (column.type == "JSON") schema.erase("type");
  }
  Json rows = {{"description", "One page. If it is full, the header Link names the next"}};
  rows["content"]["application/json"]["schema"] = {{"type", "array"},
                                                   {"items", {{"type", "object"}, {"properties", columns}}}};
  for (const char* type : {"application/x-ndjson", "text/csv", kArrowType}) rows["content"][type] = Json::object();
  Json operation = {{"operationId", id}, {"summary", version.comment}, {"parameters", parameters_of(version)}};
  operation["responses"]["200"] = rows;
  operation["responses"]["default"]["$ref"] = "#/components/responses/Error";
  return operation;
}

}  // namespace

std::string document_of(const std::vector<catalog::Endpoint>& endpoints, bool with_fixed_routes) {
  if (endpoints.empty()) return std::string(kFixedRoutes);
  Json document = Json::parse(kFixedRoutes);
  if (!with_fixed_routes) document["paths"] = Json::object();
  for (const catalog::Endpoint& endpoint : endpoints) {
    const std::string path = std::string(kEndpointsPath) + endpoint.name;
    document["paths"][path]["get"] = operation_of("endpoint." + endpoint.name, endpoint.versions.back());
    for (const catalog::EndpointVersion& version : endpoint.versions) {
      document["paths"][fmt::format("{}/v{}", path, version.number)]["get"] =
          operation_of(fmt::format("endpoint.{}.v{}", endpoint.name, version.number), version);
    }
  }
  return document.dump(1) + "\n";
}

std::vector<catalog::Endpoint> callable_endpoints(const catalog::Account& account) {
  const catalog::Rights rights(account.realm.access().rules(), account.user);
  auto endpoints = catalog::Definitions<catalog::Endpoint>(account.realm.store()).list();
  std::erase_if(endpoints,
                [&](const auto& each) { return !rights.has_on_name(catalog::Privilege::Execute, each.name); });
  return endpoints;
}

}  // namespace tarn::server::http
