// A partition's remembered deletes. Base files hold no deletes, so without this a late, older event would bring a
// deleted row back once its group was rewritten. Entries belong to their commit, so a restore rewinds them, and they
// last until the partition is overwritten. Only writers consult it.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "index/segment_set.h"

namespace tarn::index {

// The snapshot must outlive this.
class DeleteLedger {
 public:
  DeleteLedger(Env& env, const timeline::Snapshot& snapshot, const std::string& partition);
  DeleteLedger(const DeleteLedger&) = delete;
  DeleteLedger& operator=(const DeleteLedger&) = delete;

  // For each hash, the greatest rank that it was deleted at; nothing at all if none was. Ranks point into the ledger.
  Pooled<std::optional<slice::Rank>> floors(std::span<const slice::KeyHash> hashes);

  // One of these instants that deleted any of the keys; empty if none did.
  std::string deleter_of_any(std::span<const slice::KeyHash> hashes, const std::set<std::string>& instants) const;

  // Whether any entries still go by this instant. Those of archived commits are folded together in time.
  bool names(const std::string& instant) const;

  // In force once `instant` commits. Each of its tasks has a number of its own, and 0 is for a write without any.
  NewSegment encode(const std::string& instant, std::size_t task, const slice::KeyColumns& deletes) const;

 private:
  std::int64_t classify(const std::string& source);

  const timeline::Snapshot* snapshot_;
  std::string overwritten_at_;
  std::map<std::string, std::int64_t> numbers_;
  SegmentSet segments_;
};

}  // namespace tarn::index
