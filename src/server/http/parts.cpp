// POST /v1/tables/{table}/parts and /commits.
#include "server/parts.h"

#include "base/error.h"
#include "server/http/results.h"
#include "server/http/routes.h"
#include "server/json_requests.h"
#include "sql/table_access.h"

namespace tarn::server::http {
namespace {

Parts parts_of(const Call& call, std::int64_t size_bytes) {
  return {sql::authorize_upsert(call.client->session(), call.request.parameter("table"), size_bytes),
          call.client->visitor().account.user_id};
}

}  // namespace

Reply add_part(const Call& call) {
  const Request& request = call.request;
  const std::string statement = "SEND A PART TO " + request.parameter("table");
  // Before the body too, so that a user without the right cannot fill the disk.
  call.client->session().run_as_statement(statement, [&] { parts_of(call, 0); }, /*logs_success=*/false);
  Spool spool(call.hub.options.max_upload_bytes);
  request.read_body(call.hub.options.max_upload_bytes, [&](std::string_view piece) { spool.append(piece); });
  std::string id;
  const auto add = [&](const ProgressCallback& /*goes_on*/) {
    id = parts_of(call, spool.size_bytes())
             .add(spool, request.parameter("job"), request.parameter("source"),
                  parse_integer(request.parameter("offset")).value_or(-1));
  };
  call.client->perform(statement, add, /*logs_success=*/false);
  return {.body = fmt::format("{{\"id\":\"{}\"}}\n", id)};
}

Reply commit_parts(const Call& call) {
  const nlohmann::json body = parse_object(call.body());
  const std::vector<std::string> ids = text_list(body, "parts");
  WriteResult result;
  call.client->perform("COMMIT PARTS TO " + call.request.parameter("table"), [&](const ProgressCallback& goes_on) {
    result = parts_of(call, 0).commit(text_member(body, "job"), ids, goes_on);
  });
  if (!result.upkeep_problem.empty()) call.hub.log(result.upkeep_problem);
  return {.body = fmt::format("{{{},\"already_applied\":{}}}\n", json_counts(result), result.already_applied)};
}

}  // namespace tarn::server::http
