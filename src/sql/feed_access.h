// A table's change feed, for work that is no statement. Call these within Session::run_as_statement.
#pragma once

#include <memory>
#include <string>

#include "sql/session.h"
#include "timeline/snapshot.h"

namespace tarn::sql {

struct FeedRange {
  std::string since;  // As positions. Either is empty before the first commit.
  std::string until;
};

// From `since`, which may be "earliest", "latest" or a time too, to the table's last commit.
// Throws if that history is lost. With `is_kept`, `since` came from here, and this throws if the table is another.
FeedRange feed_range(Env& env, const std::shared_ptr<const timeline::Snapshot>& snapshot, const std::string& since,
                     bool is_kept);
// Makes the consumer if it is new.
void move_consumer(Session& session, const std::string& table, const std::string& name, const std::string& position);

}  // namespace tarn::sql
