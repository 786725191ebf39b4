#include "sql/offerings/endpoint_query.h"

#include <algorithm>
#include <duckdb.hpp>
#include <ranges>

#include "base/error.h"
#include "sql/errors.h"

namespace tarn::sql {
namespace {

using catalog::EndpointVersion;
using catalog::Field;

std::string with_casts(const EndpointVersion& endpoint, bool has_arguments) {
  std::string text = endpoint.query;
  const std::vector<Placeholder> places = find_placeholders(text);
  for (const Placeholder& place : places | std::views::reverse) {
    const auto parameter = std::ranges::find(endpoint.parameters, lower(place.name), &Field::name);
    if (parameter == endpoint.parameters.end())
      fail(ErrorKind::Invalid, "${0} is not declared; write CREATE ENDPOINT name ({0} TYPE) AS ...", place.name);
    text.replace(place.offset, place.size,
                 fmt::format("CAST({} AS {})", has_arguments ? "$" + parameter->name : "NULL", parameter->type));
  }
  return text;
}

}  // namespace

std::string query_without_arguments(const EndpointVersion& endpoint) { return with_casts(endpoint, false); }

std::string page_query(const EndpointVersion& endpoint, std::int64_t limit, std::int64_t offset) {
  return fmt::format("FROM ({}\n) LIMIT {} OFFSET {}", with_casts(endpoint, true), limit, offset);
}

// A plain cast would round 1.5 to an integer.
void check_argument(Session& session, const Field& parameter, const std::string& text) {
  duckdb::ClientContext& context = *session.connection().context;
  bool fits = duckdb::Value::StringIsValid(text);
  calling_duckdb([&] {
    context.RunFunctionInTransaction([&] {
      const duckdb::LogicalType type = duckdb::TransformStringToLogicalType(parameter.type, context);
      duckdb::Value value;
      std::string why;
      fits = fits && duckdb::Value(text).TryCastAs(context, type, value, &why, /*strict=*/type.IsIntegral());
    });
  });
  if (!fits) fail(ErrorKind::Invalid, "the parameter {} must be of the type {}", parameter.name, parameter.type);
}

Parameters to_arguments(Session& session, const EndpointVersion& endpoint, const Properties& given) {
  for (const auto& [name, text] : given) {
    if (std::ranges::count(endpoint.parameters, name, &Field::name) == 0)
      fail(ErrorKind::Invalid, "the endpoint has no parameter {}", name);
  }
  Parameters arguments;
  for (const Field& parameter : endpoint.parameters) {
    if (given.contains(parameter.name)) {
      check_argument(session, parameter, given.at(parameter.name));
      arguments[parameter.name] = given.at(parameter.name);
    } else if (parameter.is_required) {
      fail(ErrorKind::Invalid, "the parameter {} is missing", parameter.name);
    } else {
      arguments[parameter.name] = parameter.is_null ? std::nullopt : std::optional<Literal>(parameter.fallback);
    }
  }
  return arguments;
}

}  // namespace tarn::sql
