// The conflict rules. A write's window is the commits that it did not see, or that completed after it began. It may
// commit only if the table is then as if it had run alone after them. docs/concurrency.md argues each rule.
#pragma once

#include <memory>
#include <set>
#include <string>
#include <vector>

#include "base/env.h"
#include "table/footprint.h"
#include "timeline/snapshot.h"

namespace tarn::table {

// In a commit's metadata, before the path of each partition whose delete ledger it adds to.
inline constexpr std::string_view kLedgerKey = "tarn.remembered:";

struct Reliance {
  std::vector<Footprint> footprints;
  std::set<std::string> replaced;  // Partitions.
  bool needs_whole_table = false;  // It replaces every partition, or changes the columns.
  bool is_service = false;
};

// For one thread at a time.
class Window {
 public:
  Window(Env& env, std::shared_ptr<const timeline::Snapshot> planned_on, std::string instant, Reliance reliance);

  // Throws LostRace. Each commit is looked at once.
  void check(const timeline::Snapshot& now);
  // Whether check() would find no new commit.
  bool has_checked(const timeline::Timeline& timeline) const;

 private:
  using Commits = std::vector<const timeline::Commit*>;

  bool is_new(const timeline::Instant& instant) const;
  void require(bool holds, const char* rule, const std::string& rival, const char* deed) const;
  void check_archive(const timeline::Snapshot& now) const;
  void check_compaction(const std::string& rival, const std::set<GroupId>& groups) const;
  void check_service(const timeline::Commit& commit) const;
  void check_replacements(const timeline::Commit& commit) const;
  void check_groups(const Footprint& footprint, const timeline::Commit& commit) const;
  void check_keys(const Footprint& footprint, const timeline::Snapshot& written, const std::string& partition) const;
  void check_footprint(const Footprint& footprint, const timeline::Snapshot& written, const Commits& commits) const;

  Env& env_;
  const std::shared_ptr<const timeline::Snapshot> planned_on_;
  const std::string instant_;
  const Reliance reliance_;
  std::set<std::string> checked_;
};

}  // namespace tarn::table
