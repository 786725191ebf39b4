// Lets the lake's blocking checks look at a commit before anyone else can.
#pragma once

#include <memory>
#include <string>

#include "base/env.h"
#include "timeline/snapshot.h"

namespace tarn::table {

// A table property. Every writer sees it, so one that cannot run the checks refuses to write.
inline constexpr const char* kChecksSetting = "tarn.checks";
// A table property, which names the materialized view that the table holds. Only a refresh may write it.
inline constexpr const char* kViewSetting = "tarn.view";

// A table as it would be after a commit.
struct Candidate {
  std::shared_ptr<Env> env;
  std::shared_ptr<const timeline::Snapshot> snapshot;
  std::string instant;
};

// Thread safe.
class Reviewer {
 public:
  virtual ~Reviewer() = default;
  // Throws to refuse the commit. Returns whether its verdict rests on rows that the commit did not write.
  virtual bool review(const Candidate& candidate) = 0;
};

// The commit's files must have their real names.
Candidate make_candidate(std::shared_ptr<Env> env, const timeline::Snapshot& latest, timeline::Commit commit,
                         std::shared_ptr<const timeline::TableSchema> schema);

// Has the environment's reviewer judge it, and throws if there is none.
bool review(const Candidate& candidate);

}  // namespace tarn::table
