// A table's changes, its position, and its consumers.
#include <thread>

#include "base/error.h"
#include "server/http/results.h"
#include "server/http/routes.h"
#include "server/json_requests.h"
#include "sql/feed_access.h"
#include "sql/table_access.h"
#include "sql/tokens.h"

namespace tarn::server::http {
namespace {

std::string shown(const std::string& position) { return position.empty() ? "earliest" : position; }

sql::FeedRange wait_for_commit(const Call& call, const std::string& since, bool is_kept) {
  const std::string table = call.request.parameter("table");
  const auto goes_on = call.patience();
  std::shared_ptr<table::Table> followed;
  std::shared_ptr<const timeline::Snapshot> seen;
  sql::FeedRange range;
  const auto begin = [&](const ProgressCallback& /*goes_on*/) {
    followed = sql::authorize_reading(call.client->session(), table).table;
    seen = followed->snapshot();
    range = sql::feed_range(*followed->env(), seen, since, is_kept);
  };
  call.client->perform("FOLLOW " + table, begin, /*logs_success=*/false);
  while (range.until <= range.since && goes_on()) {
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
    if (const auto now = followed->snapshot(); std::exchange(seen, now) != now)
      range = sql::feed_range(*followed->env(), seen, shown(range.since), is_kept);
  }
  return range;
}

}  // namespace

Reply read_position(const Call& call) {
  const std::string after = call.request.parameter("after");
  const sql::FeedRange range =
      wait_for_commit(call, after.empty() ? call.request.parameter("since", "latest") : after, !after.empty());
  return {.body = fmt::format("{{\"since\":\"{}\",\"position\":\"{}\"}}\n", shown(range.since), shown(range.until))};
}

Reply read_changes(const Call& call) {
  const Format format = wanted_format(call.request, Format::Lines);
  const sql::FeedRange range = wait_for_commit(call, call.request.parameter("since", "earliest"), false);
  const auto [database, name] = sql::split_table_name(call.request.parameter("table"));
  const std::string query = fmt::format("FROM tarn_changes({}, '{}', '{}')", sql::quote_string(database + "." + name),
                                        shown(range.since), shown(range.until));
  Reply reply = to_reply(call.client, call.client->run(query), format);
  reply.headers["Tarn-Position"] = shown(range.until);
  return reply;
}

Reply move_consumer(const Call& call) {
  const nlohmann::json body = parse_object(call.body());
  const std::string table = call.request.parameter("table");
  // So that no one can move another's.
  const std::string name = call.client->visitor().account.user + "/" + text_member(body, "name");
  call.client->perform(fmt::format("MOVE THE CONSUMER {} OF {}", name, table), [&](const ProgressCallback&) {
    sql::move_consumer(call.client->session(), table, name, text_member(body, "position"));
  });
  return {.body = fmt::format("{{\"name\":{}}}\n", json_text(name))};
}

}  // namespace tarn::server::http
