#include "table/upkeep_settings.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/text.h"
#include "table/write_rules.h"

namespace tarn::table {
namespace {

constexpr std::array kFlags = {"hoodie.compact.inline", "hoodie.clustering.inline", "hoodie.clean.automatic",
                               "hoodie.archive.automatic"};
constexpr std::array kPolicies = {"KEEP_LATEST_COMMITS", "KEEP_LATEST_BY_HOURS", "KEEP_LATEST_FILE_VERSIONS"};
constexpr std::array kRetentions = {"hoodie.clean.commits.retained", "hoodie.clean.hours.retained",
                                    "hoodie.clean.fileversions.retained"};
constexpr std::array<std::int64_t, 3> kHudisRetentions = {10, 24, 3};

constexpr const char* kPolicy = "hoodie.clean.policy";
constexpr const char* kSmallFile = "hoodie.parquet.small.file.limit";
constexpr const char* kCompactionLogs = "hoodie.compact.inline.max.delta.commits";
constexpr const char* kSortColumns = "hoodie.clustering.plan.strategy.sort.columns";
constexpr const char* kMinCommits = "hoodie.keep.min.commits";
constexpr const char* kMaxCommits = "hoodie.keep.max.commits";
constexpr const char* kPartitionDays = "hoodie.partition.ttl.strategy.days.retain";

constexpr std::string_view kPrefix = "hoodie.clean.";
// As Hudi spelt it before 1.0.
constexpr std::string_view kOldPrefix = "hoodie.cleaner.";

std::string present_name(const std::string& name) {
  return name.starts_with(kOldPrefix) ? std::string(kPrefix) + name.substr(kOldPrefix.size()) : name;
}

bool is_one_of(const std::string& name, const auto& names) { return std::ranges::count(names, name) > 0; }

bool is_count(const std::string& name) {
  return is_one_of(name, kRetentions) ||
         is_one_of(name, std::array{kSmallFile, kCompactionLogs, kMinCommits, kMaxCommits, kPartitionDays});
}

std::string stored(const timeline::TableConfig& config, const std::string& name) {
  const std::string old_name = name.starts_with(kPrefix) ? std::string(kOldPrefix) + name.substr(kPrefix.size()) : name;
  const std::string value = config.get(name, config.get(old_name));
  return value.empty() ? value : check_upkeep_setting(name, value);
}

}  // namespace

UpkeepSettings::UpkeepSettings(const timeline::TableConfig& config)
    : compacts(config.flag(kFlags[0], true)),
      clusters(config.flag(kFlags[1], true)),
      cleans(config.flag(kFlags[2], true)),
      archives(config.flag(kFlags[3], true)),
      max_file_bytes(config.number(timeline::key::kMaxFileSize, kDefaultMaxFileBytes)),
      // A file that was closed for being full must not count as small.
      small_file_bytes(std::min(config.number(kSmallFile, 100 << 20), max_file_bytes / 6 * 5)),
      compaction_logs(parse_integer(stored(config, kCompactionLogs))),
      sort_columns(split_list(config.get(kSortColumns))),
      min_active_commits(parse_integer(stored(config, kMinCommits)).value_or(100)),
      max_active_commits(parse_integer(stored(config, kMaxCommits)).value_or(min_active_commits * 3 / 2)),
      partition_days(parse_integer(stored(config, kPartitionDays))) {
  min_active_commits = std::min(min_active_commits, max_active_commits);
  const std::string policy = stored(config, kPolicy);
  const std::array targets = {&retained_commits, &retained_hours, &retained_versions};
  for (std::size_t i = 0; i < targets.size(); ++i) {
    const auto value = parse_integer(stored(config, kRetentions.at(i)));
    if (policy.empty()) *targets.at(i) = value;
    if (policy == kPolicies.at(i)) *targets.at(i) = value.value_or(kHudisRetentions.at(i));
  }
}

bool is_upkeep_setting(const std::string& name) {
  const std::string present = present_name(name);
  return is_one_of(present, kFlags) || is_count(present) || present == kPolicy || present == kSortColumns;
}

std::string check_upkeep_setting(const std::string& name, const std::string& value) {
  const std::string present = present_name(name);
  if (is_count(present)) {
    constexpr std::int64_t kMost = 1'000'000'000;
    const std::int64_t least = present == kSmallFile || present == kRetentions[1] ? 0 : 1;
    const std::int64_t number = parse_integer(trim(value)).value_or(-1);
    if (number < least || (number > kMost && present != kSmallFile))
      fail(ErrorKind::Invalid, "{} must be a whole number from {} to {}, not '{}'", name, least, kMost, value);
    return std::to_string(number);
  }
  if (present == kSortColumns) return value;
  std::vector<std::string> choices = {"true", "false"};
  if (present == kPolicy) choices.assign(kPolicies.begin(), kPolicies.end());
  for (const std::string& choice : choices) {
    if (equals_ignoring_case(trim(value), choice)) return choice;
  }
  fail(ErrorKind::Invalid, "{} cannot be '{}': choose from {}", name, value, join(choices, ", "));
}

}  // namespace tarn::table
