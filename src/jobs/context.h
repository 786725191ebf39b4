// What the parts of an ingestion job share.
#pragma once

#include <functional>
#include <mutex>
#include <set>
#include <string>

#include "catalog/lineage.h"
#include "catalog/names.h"
#include "sources/time_zone.h"
#include "tarn/ingest.h"

namespace tarn::sql {
class Engine;
}

namespace tarn::jobs {

struct Context {
  Env& env() const { return *names.directory().env(); }
  bool goes_on() const { return !options.goes_on || options.goes_on(); }
  // False if the job was told to end meanwhile.
  bool pause(std::int64_t duration_ms) const;
  // Thread safe. Each text is passed on once, unless it `may_repeat`.
  void notice(const std::string& text, bool may_repeat = false);

  catalog::Names& names;
  std::function<sql::Engine&()> engine;  // Starts it, so it is called only for a transform.
  std::string target;
  IngestOptions options;
  sources::TimeZone zone;
  std::string step;  // The pipeline's, if it is one.
  std::vector<catalog::Edge> transform_edges;

  std::mutex notice_mutex;
  std::set<std::string> noticed;
};

// An event that the table cannot take.
struct BadEvent {
  std::size_t event = 0;
  std::string reason;
  bool is_fatal = false;  // No dead letter will do.
};

}  // namespace tarn::jobs
