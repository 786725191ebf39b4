#include "catalog/activity.h"

namespace tarn::catalog {

using std::stoll;
using std::to_string;

void put_status(Store& store, const IngestionStatus& status) {
  store.write(
      "INSERT INTO ingestions VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8) ON CONFLICT (database, object, job) "
      "DO UPDATE SET source = ?4, time_ms = ?5, lag_ms = ?6, behind = ?7, failure = ?8",
      {status.table.database, status.table.name, status.job, status.source, to_string(status.time_ms),
       to_string(status.lag_ms), to_string(status.behind), status.failure});
}

std::vector<IngestionStatus> ingestion_statuses(Store& store) {
  const auto rows = store.read("SELECT * FROM ingestions ORDER BY 1, 2, 3");
  std::vector<IngestionStatus> all;
  all.reserve(rows.size());
  for (const auto& row : rows)
    all.push_back({{row[0], row[1]}, row[2], row[3], stoll(row[4]), stoll(row[5]), stoll(row[6]), row[7]});
  return all;
}

void add_uses(Store& store, const std::vector<EndpointUse>& uses, const std::string& oldest_day) {
  store.atomically([&] {
    for (const EndpointUse& use : uses) {
      store.write(
          "INSERT INTO endpoint_uses AS had VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9) "
          "ON CONFLICT (endpoint, version, day, actor) DO UPDATE SET requests = had.requests + ?5, "
          "hits = had.hits + ?6, limited = had.limited + ?7, failed = had.failed + ?8, time_us = had.time_us + ?9",
          {use.endpoint, to_string(use.version), use.day, use.user, to_string(use.requests), to_string(use.hits),
           to_string(use.limited), to_string(use.failed), to_string(use.time_us)});
    }
    store.write("DELETE FROM endpoint_uses WHERE day < ?", {oldest_day});
  });
}

std::vector<EndpointUse> endpoint_uses(Store& store) {
  const auto rows = store.read("SELECT * FROM endpoint_uses ORDER BY 1, 2, 3, 4");
  std::vector<EndpointUse> all;
  all.reserve(rows.size());
  for (const auto& row : rows) {
    all.push_back({row[0], stoll(row[1]), row[2], row[3], stoll(row[4]), stoll(row[5]), stoll(row[6]), stoll(row[7]),
                   stoll(row[8])});
  }
  return all;
}

void forget_uses(Store& store, const std::string& endpoint) {
  store.change("DELETE FROM endpoint_uses WHERE endpoint = ?", {endpoint});
}

}  // namespace tarn::catalog
