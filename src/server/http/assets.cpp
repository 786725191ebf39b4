// The catalog of assets: lists, search, lineage and the feed of events.
#include <map>
#include <thread>

#include "base/error.h"
#include "server/http/results.h"
#include "server/http/routes.h"
#include "server/json_requests.h"
#include "sql/tokens.h"

namespace tarn::server::http {
namespace {

Reply page(const Call& call, const std::string& query, Parameters parameters) {
  parameters["limit"] = call.request.parameter("limit", "1000");
  parameters["offset"] = call.request.parameter("offset", "0");
  return list(call, query + " LIMIT $limit::BIGINT OFFSET $offset::BIGINT", parameters);
}

}  // namespace

Reply list_assets(const Call& call) {
  static const Properties kFilters = {
      {"", "true"}, {"stale", "is_stale"}, {"unused", "is_unused"}, {"unowned", "is_unowned"}};
  const auto filter = kFilters.find(call.request.parameter("only"));
  if (filter == kFilters.end()) fail(ErrorKind::Invalid, "only is stale, unused or unowned");
  return page(
      call,
      "FROM tarn_assets() WHERE $source IN ('', source) AND $database IN ('', lower(database)) AND " + filter->second,
      {{"source", lower(call.request.parameter("source"))}, {"database", lower(call.request.parameter("database"))}});
}

Reply show_asset(const Call& call) {
  return one(call,
             "SELECT *, (SELECT coalesce(list(c ORDER BY position), []) FROM (SELECT * EXCLUDE (asset) FROM "
             "tarn_asset_columns($1)) c) AS columns, "
             "(SELECT coalesce(list(r ORDER BY name), []) FROM (SELECT DISTINCT ON (name) name, severity, outcome, "
             "failures, time "
             "FROM tarn_check_results() WHERE database || '.' || table_name = (SELECT asset FROM tarn_assets($1)) "
             "ORDER BY name, time DESC) r) AS checks FROM tarn_assets($1)",
             {{"1", call.request.parameter("asset")}}, "asset " + call.request.parameter("asset"));
}

Reply describe_asset(const Call& call) {
  const nlohmann::json body = parse_object(call.body());
  std::vector<std::string> settings;
  for (const auto& [name, value] : body.items()) {
    const std::string text = value.is_array() ? join(text_list(body, name.c_str()), ",")
                                              : (value.is_null() ? "" : text_member(body, name.c_str()));
    settings.push_back(sql::quote_string(name) + " = " + sql::quote_string(text));
  }
  if (settings.empty()) fail(ErrorKind::Invalid, "give an owner, description, tags or stale_after");
  call.client->run(
      fmt::format("ALTER ASSET {} SET ({})", sql::quote_string(call.request.parameter("asset")), join(settings, ", ")));
  return show_asset(call);
}

Reply profile_asset(const Call& call) {
  return list(call, "PROFILE " + sql::quote_string(call.request.parameter("asset")));
}

Reply show_lineage(const Call& call) {
  const char* arguments = call.request.parameter("column").empty() ? "$1" : "$1, $2";
  return list(call,
              fmt::format("SELECT 'upstream' AS direction, * FROM tarn_upstream({0}) UNION ALL SELECT 'downstream', * "
                          "FROM tarn_downstream({0})",
                          arguments),
              {{"1", call.request.parameter("asset")}, {"2", call.request.parameter("column")}});
}

Reply search_assets(const Call& call) {
  return page(call, "FROM tarn_search($words)", {{"words", call.request.parameter("q")}});
}

Reply read_events(const Call& call) {
  const auto after = parse_integer(call.request.parameter("after", "0"));
  if (!after) fail(ErrorKind::Invalid, "after is the number of the last event that was read");
  catalog::Assets& assets = call.client->visitor().account.realm.names->catalog().assets();
  const auto goes_on = call.patience();
  for (std::int64_t seen = assets.last_event();; seen = assets.last_event()) {
    Answer first = call.client->run("SELECT 1 FROM tarn_asset_events($1) LIMIT 1", {{"1", *after}});
    if (!first.next_text(TextStyle::Plain, TextStyle::Plain).empty()) break;
    while (assets.last_event() == seen && goes_on()) std::this_thread::sleep_for(std::chrono::milliseconds(100));
    if (!goes_on()) break;
  }
  return page(call, "FROM tarn_asset_events($after)", {{"after", *after}});
}

Reply harvest(const Call& call) {
  const std::string source = call.request.parameter("source");
  const std::string statement = fmt::format("HARVEST {}{}", source.empty() ? "" : sql::quote_name(source),
                                            call.request.parameter("profiles") == "true" ? " WITH PROFILES" : "");
  return to_reply(call.client, call.client->run(statement), Format::Result);
}

}  // namespace tarn::server::http
