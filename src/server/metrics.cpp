#include "server/metrics.h"

#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <fstream>
#include <limits>

namespace tarn::server {
namespace {

struct Family {
  const char* name;
  const char* type;
  const char* help;
};

constexpr auto kFamilies = std::to_array<Family>({
    {"tarn_connections", "gauge", "Open connections, and for Flight SQL open calls"},
    {"tarn_logins_total", "counter", "Checks of a password or token"},
    {"tarn_statements_running", "gauge", "Statements that are running or being read"},
    {"tarn_statements_total", "counter", "Statements that have ended"},
    {"tarn_lookup_keys_total", "counter", "Keys that were looked up"},
    {"tarn_jobs_waiting", "gauge", "Table service jobs that are queued or running"},
    {"tarn_jobs_total", "counter", "Attempts at a table service job by this server"},
    {"tarn_view_refreshes_total", "counter", "Refreshes of materialized views that this server started by itself"},
    {"tarn_pipeline_runs_total", "counter", "Runs of deployed pipelines by this server"},
    {"tarn_memory_bytes", "gauge", "Resident memory, apart from mapped files"},
});
constexpr std::array kBucketSeconds = {0.005, 0.025, 0.1,  0.5,
                                       2.5,   10.0,  60.0, std::numeric_limits<double>::infinity()};

std::string bucket(double seconds) {
  return fmt::format(R"(tarn_statement_seconds_bucket{{le="{}"}})", seconds > 1e9 ? "+Inf" : fmt::to_string(seconds));
}

}  // namespace

std::size_t anonymous_memory_bytes() {
  std::size_t size = 0;
  std::size_t resident = 0;
  std::size_t shared = 0;
  std::ifstream("/proc/self/statm") >> size >> resident >> shared;
  return (resident - shared) * static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
}

void Metrics::add(const std::string& series, double amount) {
  const std::scoped_lock lock(mutex_);
  values_[series] += amount;
}

void Metrics::set(const std::string& series, double value) {
  const std::scoped_lock lock(mutex_);
  values_[series] = value;
}

void Metrics::observe_statement(const std::string& protocol, const char* outcome, double seconds) {
  const std::scoped_lock lock(mutex_);
  ++values_[fmt::format(R"(tarn_statements_total{{protocol="{}",outcome="{}"}})", protocol, outcome)];
  values_["tarn_statement_seconds_sum"] += seconds;
  ++values_["tarn_statement_seconds_count"];
  for (const double limit : kBucketSeconds) values_[bucket(limit)] += seconds <= limit ? 1 : 0;
}

std::string Metrics::text() const {
  std::unique_lock lock(mutex_);
  auto values = values_;
  lock.unlock();
  values["tarn_memory_bytes"] = static_cast<double>(anonymous_memory_bytes());
  std::string text;
  const auto show = [&](const std::string& series) { text += fmt::format("{} {}\n", series, values[series]); };
  for (const Family& family : kFamilies) {
    text += fmt::format("# HELP {0} {1}.\n# TYPE {0} {2}\n", family.name, family.help, family.type);
    for (const auto& [series, value] : values) {
      if (series.substr(0, series.find('{')) == family.name) show(series);
    }
  }
  text +=
      "# HELP tarn_statement_seconds From a statement's start to its last row.\n# TYPE tarn_statement_seconds "
      "histogram\n";
  for (const double limit : kBucketSeconds) show(bucket(limit));
  show("tarn_statement_seconds_sum");
  show("tarn_statement_seconds_count");
  return text;
}

}  // namespace tarn::server
