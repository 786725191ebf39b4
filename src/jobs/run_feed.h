// The loop of an ingestion job: a feed's batches into commits.
#pragma once

#include <string>

#include "connectors/feed.h"
#include "jobs/context.h"

namespace tarn::jobs {

struct FeedRules {
  bool fills_database = false;  // Each source table goes to the table of its name in the target.
  std::string file;             // The fingerprint of the one file that the feed reads, if it does.
};

// Returns when the feed does, or the job is told to end. After an outage or a conflict, it starts the feed again from
// what the tables have stored.
void run_feed(Context& context, connectors::Feed& feed, const FeedRules& rules);

}  // namespace tarn::jobs
