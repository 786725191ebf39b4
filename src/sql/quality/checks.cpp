#include "sql/quality/checks.h"

#include <algorithm>
#include <set>

#include "base/error.h"
#include "sql/engine.h"
#include "sql/errors.h"
#include "sql/lake_transaction.h"
#include "sql/quality/rule.h"
#include "sql/side_session.h"

namespace tarn::sql::quality {
namespace {

using catalog::Check;
using catalog::CheckResult;
using catalog::Object;

constexpr const char* kWrittenFiles = "_tarn_written";

// Just the file groups that the commit wrote.
std::shared_ptr<const timeline::Snapshot> written_part(const table::Candidate& candidate) {
  std::set<timeline::GroupId> written;
  for (const auto& stat : candidate.snapshot->commits.at(candidate.instant)->metadata.stats)
    written.emplace(stat.partition, stat.file_id);
  auto part = std::make_shared<timeline::Snapshot>(*candidate.snapshot);
  for (auto& [path, partition] : part->partitions)
    std::erase_if(partition.slices, [&](const timeline::FileSlice& slice) { return !written.contains(slice.group()); });
  return part;
}

// What the realm calls the table. One that is being made lies in a folder of another name.
std::vector<Object> names_of(catalog::Names& names, const timeline::Snapshot& table) {
  std::vector<Object> found;
  const std::string folder = storage::parent_path(table.path);
  if (storage::parent_path(folder) == names.directory().path()) {
    const std::string name(storage::file_name(table.path));
    found.emplace_back(storage::file_name(folder),
                       name.starts_with('.') ? table.config->get(timeline::key::kName) : name);
  }
  for (const table::TableName& attached : names.catalog().attached_within(table.path)) {
    if (attached.path == table.path) found.emplace_back(attached.database, attached.name);
  }
  return found;
}

class Reviewer : public table::Reviewer {
 public:
  Reviewer(std::string lake_path, std::string catalog_url, std::weak_ptr<Engines> engines)
      : lake_path_(std::move(lake_path)), catalog_url_(std::move(catalog_url)), engines_(std::move(engines)) {}

  bool review(const table::Candidate& candidate) override {
    const auto open = [&](const std::string& path, const std::string& url) {
      return std::make_shared<Engines>(
          std::make_shared<catalog::Estate>(std::make_shared<catalog::Names>(candidate.env, path, url)));
    };
    const auto own = engines_.lock();
    auto verdict = judge(own ? *own : *open(lake_path_, catalog_url_), candidate);
    // A writer that has only the table's path.
    const std::string& path = candidate.snapshot->path;
    if (!verdict) verdict = judge(*open(storage::parent_path(storage::parent_path(path)), ""), candidate);
    if (verdict) return *verdict;
    fail(ErrorKind::Denied,
         "{} has blocking checks, and this lake's catalog does not hold them. Write it through the lake that does, or "
         "unset {}",
         path, table::kChecksSetting);
  }

 private:
  // Nothing if no check of the table is known there.
  static std::optional<bool> judge(Engines& engines, const table::Candidate& candidate) {
    std::optional<bool> needs_all;
    for (const catalog::Realm& realm : engines.estate().realms()) {
      catalog::Store& store = realm.store();
      std::vector<CheckResult> results;
      for (const Object& object : names_of(*realm.names, *candidate.snapshot)) {
        for (const Check& check : catalog::Definitions<Check>(store).list(object)) {
          needs_all = needs_all.value_or(false) || (check.is_blocking && !Rule(check.rule).is_of_rows());
          if (check.is_blocking) results.push_back(run_check(engines.connect(realm, check.author), check, &candidate));
        }
      }
      catalog::add_check_results(store, results);
      const auto failed = std::ranges::find_if_not(results, &CheckResult::has_passed);
      // Only where there are no users is it sure that the writer may see the row.
      if (failed != results.end())
        fail(ErrorKind::Invalid, "{}; nothing was written",
             describe(*failed, realm.access().rules()->principals.empty()));
    }
    return needs_all;
  }

  const std::string lake_path_;
  const std::string catalog_url_;
  const std::weak_ptr<Engines> engines_;
};

}  // namespace

CheckResult run_check(std::shared_ptr<Session> session, const Check& check, const table::Candidate* candidate,
                      const ProgressCallback& progress) {
  CheckResult result{.object = check.object,
                     .name = check.name,
                     .time_ms = session->lake().directory().env()->clock->now_ms(),
                     .severity = check.is_blocking ? "blocking" : "warning",
                     .instant = candidate == nullptr ? "" : candidate->instant};
  try {
    calling_duckdb([&] {
      const SideSession side(std::move(session), check.home, check.zone, progress);
      side.request().guard().require_whole(Privilege::Select, check.object);
      const Rule rule(check.rule);
      const auto named = [&](const std::string& name) {
        return fmt::format("{}.{}.{}", kCatalogName, quote_name(check.object.database), quote_name(name));
      };
      std::string rows = named(check.object.name);
      if (candidate != nullptr) {
        LakeTransaction& transaction = LakeTransaction::of(side.context());
        transaction.stand_in(check.object, {candidate->env, candidate->snapshot});
        transaction.stand_in({check.object.database, kWrittenFiles}, {candidate->env, written_part(*candidate)});
        if (rule.is_of_rows())
          rows = fmt::format("(FROM {} WHERE _hoodie_commit_time = '{}')", named(kWrittenFiles), candidate->instant);
      }
      auto query = side.request().parse(
          fmt::format("SELECT count(*), left(any_value(_tarn_failed::VARCHAR), 500) FROM ({}\n) AS _tarn_failed",
                      rule.failures(rows, check.object.name)));
      if (query.size() != 1) fail(ErrorKind::Invalid, "a check must be one SELECT");
      const TextRows found = side.request().run(std::move(query[0]))->next_text(TextStyle::Plain);
      result.failures = std::stoll(found.at(0).at(0).value_or(""));
      result.detail = found[0].at(1).value_or("");
    });
    result.outcome = result.failures == 0 ? "passed" : "failed";
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::Cancelled || error.kind() == ErrorKind::Unavailable) throw;
    result.outcome = "error";
    result.detail = error.what();
  }
  std::ranges::replace(result.detail, '\0', ' ');
  return result;
}

std::string describe(const CheckResult& result, bool with_detail) {
  const std::string check = fmt::format("the check {} on {}", result.name, result.object.text());
  if (result.has_passed()) return check + " passed";
  const std::string detail = with_detail ? ": " + result.detail : " (see tarn_check_results())";
  if (result.outcome == "error") return check + " could not run" + detail;
  const char* rows = result.failures == 1 ? "row" : (with_detail ? "rows, such as" : "rows");
  return fmt::format("{} failed for {} {}{}", check, result.failures, rows, detail);
}

void mark_if_checked(catalog::Names& names, const table::TableName& name, Properties& properties) {
  const auto checks = catalog::Definitions<Check>(names.catalog().store()).list({name.database, name.name});
  if (std::ranges::any_of(checks, &Check::is_blocking)) properties[table::kChecksSetting] = "blocking";
}

std::shared_ptr<table::Reviewer> reviewer(const catalog::Estate& estate, std::weak_ptr<Engines> engines) {
  catalog::Names& names = *estate.root().names;
  return std::make_shared<Reviewer>(names.directory().path(), names.catalog().home().url, std::move(engines));
}

}  // namespace tarn::sql::quality
