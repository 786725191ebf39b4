#include "catalog/check_results.h"

namespace tarn::catalog {

void add_check_results(Store& store, const std::vector<CheckResult>& results) {
  if (results.empty()) return;
  store.atomically([&] {
    for (const CheckResult& result : results) {
      store.write("INSERT INTO check_results VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
                  {result.object.database, result.object.name, result.name, std::to_string(result.time_ms),
                   result.severity, result.outcome, std::to_string(result.failures), result.instant, result.detail});
      store.write(
          "DELETE FROM check_results WHERE database = ?1 AND object = ?2 AND name = ?3 AND time_ms <= (SELECT time_ms "
          "FROM check_results WHERE database = ?1 AND object = ?2 AND name = ?3 ORDER BY time_ms DESC LIMIT 1 OFFSET "
          "1000)",
          {result.object.database, result.object.name, result.name});
    }
  });
}

std::vector<CheckResult> check_results(Store& store) {
  std::vector<CheckResult> results;
  for (const auto& row : store.read("SELECT * FROM check_results ORDER BY time_ms DESC"))
    results.push_back(
        {{row[0], row[1]}, row[2], std::stoll(row[3]), row[4], row[5], std::stoll(row[6]), row[7], row[8]});
  return results;
}

}  // namespace tarn::catalog
