#include "server/http/routes.h"

#include <array>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "server/http/console.h"
#include "server/http/endpoints.h"
#include "server/http/results.h"
#include "server/http/sharing.h"
#include "server/json_requests.h"
#include "sql/table_access.h"
#include "sql/tokens.h"

namespace tarn::server::http {
namespace {

using nlohmann::json;

constexpr std::int64_t kMaxWaitSeconds = 60;

Parameters to_parameters(const json& given) {
  if (!given.is_null() && !given.is_structured()) fail(ErrorKind::Invalid, "\"params\" must be an array or an object");
  Parameters parameters;
  for (const auto& [key, value] : given.items())
    parameters[given.is_array() ? std::to_string(std::stoll(key) + 1) : key] = to_literal(value);
  return parameters;
}

// The last statement's answer is the reply.
bool begins_transaction(const std::string& statement) {
  const std::vector<sql::Token> tokens = sql::tokenize(statement);
  return !tokens.empty() && (tokens[0].is("BEGIN") || tokens[0].is("START"));
}

Reply run_sql(const Call& call) {
  const json body = parse_object(call.body());
  const std::vector<Statement> statements = split_statements(text_member(body, "sql"));
  if (statements.empty()) fail(ErrorKind::Invalid, "\"sql\" has no statement");
  const Format format = wanted_format(call.request, Format::Result);
  const Parameters parameters = to_parameters(body.value("params", json()));
  if (body.contains("database")) call.client->run("USE " + sql::quote_name(text_member(body, "database")));
  const json max_rows = body.value("max_rows", json());
  if (!max_rows.is_null() && (!max_rows.is_number_unsigned() || format != Format::Result))
    fail(ErrorKind::Invalid, "\"max_rows\" is a number, for a result in JSON");
  const bool is_read_only = body.value("read_only", json(false)) == true;
  const auto run = [&](const Statement& statement) {
    sql::Session& session = call.client->session();
    if (is_read_only && !session.is_in_transaction()) session.begin(/*is_read_only=*/true);
    return call.client->run(statement.text, parameters);
  };
  for (std::size_t i = 0; i + 1 < statements.size(); ++i) {
    if (!is_read_only || !begins_transaction(statements[i].text)) run(statements[i]);
  }
  Answer answer = run(statements.back());
  if (call.client->session().is_in_transaction() && !is_read_only)
    fail(ErrorKind::Invalid, "a transaction must end in the request that begins it; it was rolled back");
  return to_reply(call.client, std::move(answer), format, call.request.parameter("escape_formulas") == "true",
                  max_rows.is_null() ? std::nullopt : std::optional(max_rows.get<std::int64_t>()));
}

Reply list_databases(const Call& call) {
  return list(call, "SELECT database AS name, comment FROM tarn_databases() ORDER BY 1");
}

Reply list_tables(const Call& call) {
  return list(
      call,
      "SELECT database, table_name AS name, kind FROM tarn_tables() WHERE $1 IN ('', lower(database)) ORDER BY 1, 2",
      {{"1", lower(call.request.parameter("database"))}});
}

Reply describe_table(const Call& call) {
  const auto [database, name] = sql::split_table_name(call.request.parameter("table"));
  return one(call,
             "SELECT database, table_name AS name, table_comment AS comment, list({'name': column_name, 'type': type, "
             "'is_nullable': is_nullable, 'key_position': key_position, 'is_identifying': is_identifying, 'comment': "
             "comment} ORDER BY position) AS columns "
             "FROM tarn_columns() WHERE lower(database) = lower($1) AND lower(table_name) = lower($2) GROUP BY 1, 2, 3",
             {{"1", database}, {"2", name}}, "table " + call.request.parameter("table"));
}

Reply show_job(const Call& call, const std::string& id) {
  return one(call, "FROM tarn_jobs() WHERE id = $1", {{"1", id}}, "job " + id);
}

Reply list_jobs(const Call& call) {
  return list(call, "FROM tarn_jobs() WHERE $1 IN ('', state) LIMIT $2::BIGINT",
              {{"1", call.request.parameter("state")}, {"2", call.request.parameter("limit", "1000")}});
}

Reply submit_job(const Call& call) {
  const json body = parse_object(call.body());
  const auto [database, name] = sql::split_table_name(text_member(body, "table"));
  const std::string engine = body.contains("engine") ? text_member(body, "engine") : "";
  if (wants_spark(engine)) call.hub.options.required_spark_submit();
  const std::string statement =
      fmt::format("MAINTAIN TABLE {}.{}{}{}", sql::quote_name(database), sql::quote_name(name),
                  body.value("full", json(false)) == true ? " FULL" : "", engine.empty() ? "" : " ENGINE " + engine);
  const std::string id = call.client->run(statement).next_text(TextStyle::Plain, TextStyle::Plain).at(0).at(0).value();
  Reply reply = show_job(call, id);
  reply.status = 202;
  reply.headers["Location"] = "/v1/jobs/" + id;
  return reply;
}

Reply cancel_job(const Call& call) {
  call.client->run("CANCEL JOB " + sql::quote_string(call.request.parameter("id")));
  return show_job(call, call.request.parameter("id"));
}

struct Route {
  const char* method;
  const char* path;
  Reply (*run)(const Call&);
};

constexpr auto kRoutes = std::to_array<Route>({
    {"POST", "/v1/sql", run_sql},
    {"GET", "/v1/databases", list_databases},
    {"GET", "/v1/tables", list_tables},
    {"GET", "/v1/tables/{table}", describe_table},
    {"POST", "/v1/tables/{table}/rows", upload_rows},
    {"POST", "/v1/tables/{table}/parts", add_part},
    {"POST", "/v1/tables/{table}/commits", commit_parts},
    {"POST", "/v1/tables/{table}/lookup", look_up},
    {"GET", "/v1/tables/{table}/lookup/changes", read_changed_keys},
    {"GET", "/v1/tables/{table}/changes", read_changes},
    {"GET", "/v1/tables/{table}/position", read_position},
    {"POST", "/v1/tables/{table}/consumers", move_consumer},
    {"GET", "/v1/assets", list_assets},
    {"GET", "/v1/assets/{asset}", show_asset},
    {"POST", "/v1/assets/{asset}", describe_asset},
    {"POST", "/v1/assets/{asset}/profile", profile_asset},
    {"GET", "/v1/assets/{asset}/lineage", show_lineage},
    {"GET", "/v1/search", search_assets},
    {"GET", "/v1/events", read_events},
    {"POST", "/v1/harvest", harvest},
    {"GET", "/v1/endpoints", [](const Call& call) { return list(call, "FROM tarn_endpoints()"); }},
    {"GET", "/v1/jobs", list_jobs},
    {"POST", "/v1/jobs", submit_job},
    {"GET", "/v1/jobs/{id}", [](const Call& call) { return show_job(call, call.request.parameter("id")); }},
    {"DELETE", "/v1/jobs/{id}", cancel_job},
});

// The values of the pattern's parts in braces.
std::optional<Properties> match(const char* pattern, const std::string& path) {
  const std::vector<std::string> wanted = split(pattern, '/');
  const std::vector<std::string> parts = split(path, '/');
  if (wanted.size() != parts.size()) return std::nullopt;
  Properties values;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    if (wanted[i].starts_with('{')) {
      values[wanted[i].substr(1, wanted[i].size() - 2)] = parts[i];
    } else if (wanted[i] != parts[i]) {
      return std::nullopt;
    }
  }
  return values;
}

// A browser repeats Basic credentials for any site that asks it to.
void refuse_other_sites(const Request& request) {
  const std::string origin = request.header("origin");
  if (!origin.empty() && !origin.ends_with("://" + request.header("host")) &&
      lower(request.header("authorization")).starts_with("basic"))
    fail(ErrorKind::Denied, "permission denied: a page of another site must use a token");
}

sql::Visitor log_in(Hub& hub, const Request& request) {
  refuse_other_sites(request);
  return hub.logins.by_header(request.header("authorization"), {"http", request.address});
}

// What needs no login.
std::optional<Reply> open_route(Hub& hub, const Request& request) {
  if (request.path == "/healthz") {
    try {
      hub.estate->root().access().rules();
    } catch (const Error&) {
      fail(ErrorKind::Unavailable, "the catalog cannot be read");
    }
    return Reply{.body = "{\"status\":\"ok\"}\n"};
  }
  if (request.path == "/metrics") return Reply{.type = "text/plain; version=0.0.4", .body = hub.metrics.text()};
  if (request.path != "/v1/openapi.json") return serve_console(request.path);
  const bool has_login = !request.header("authorization").empty();
  return Reply{
      .body = document_of(
          has_login ? callable_endpoints(log_in(hub, request).account) : std::vector<catalog::Endpoint>(), true)};
}

}  // namespace

Reply list(const Call& call, const std::string& query, const Parameters& parameters) {
  return to_reply(call.client, call.client->run(query, parameters), wanted_format(call.request, Format::Objects));
}

Reply one(const Call& call, const std::string& query, const Parameters& parameters, const std::string& what) {
  Reply reply = to_reply(call.client, call.client->run(query, parameters), Format::Lines);
  if (reply.body.empty()) fail(ErrorKind::NotFound, "there is no {}", what);
  reply.type = "application/json";
  return reply;
}

bool wants_spark(const std::string& engine) {
  if (!engine.empty() && engine != "local" && engine != "spark") fail(ErrorKind::Invalid, "engine is local or spark");
  return engine == "spark";
}

std::string Call::body() const {
  std::string text;
  request.read_body(hub.options.max_request_bytes, [&](std::string_view piece) { text += piece; });
  return text;
}

std::function<bool()> Call::patience() const {
  const std::int64_t wait_seconds = parse_integer(request.parameter("wait", "0")).value_or(-1);
  if (wait_seconds < 0 || wait_seconds > kMaxWaitSeconds)
    fail(ErrorKind::Invalid, "wait is from 0 to {} seconds", kMaxWaitSeconds);
  return [this, end = steady_now() + std::chrono::seconds(wait_seconds)] {
    return steady_now() < end && !request.is_gone() && !hub.admission.is_closed();
  };
}

Reply route(Hub& hub, Request& request) {
  if (hub.admission.is_closed()) throw Refusal(Refusal::Cause::Stopping, "the server is shutting down");
  if (auto reply = request.method == "GET" ? open_route(hub, request) : std::nullopt) return *reply;
  if (request.method == "GET" || request.method == "POST") {
    if (request.path.starts_with(kEndpointsPath)) return call_endpoint(hub, request, log_in(hub, request));
    if (request.path.starts_with(kSharingPath)) return serve_sharing(hub, request);
  }
  std::vector<std::string> allowed;
  for (const Route& known : kRoutes) {
    const auto values = match(known.path, request.path);
    if (!values) continue;
    allowed.emplace_back(known.method);
    if (request.method != known.method) continue;
    for (const auto& [name, value] : *values) request.parameters[name] = value;
    const auto client = std::make_shared<Client>(hub, log_in(hub, request));
    client->is_gone = request.is_gone;
    return known.run({hub, request, client});
  }
  if (allowed.empty()) fail(ErrorKind::NotFound, "there is no route {}; /v1/openapi.json lists them", request.path);
  Reply reply = to_reply(Error(ErrorKind::Invalid, fmt::format("{} takes {}", request.path, join(allowed, " and "))));
  reply.status = 405;
  reply.headers["Allow"] = join(allowed, ", ");
  return reply;
}

}  // namespace tarn::server::http
