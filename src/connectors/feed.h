// A source of changes that can be read again from a stored position.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "connectors/outlet.h"
#include "tarn/ingest.h"

namespace tarn::connectors {

// What the lake has of one source table.
struct Progress {
  Offsets offsets;
  std::optional<std::vector<std::string>> columns;  // Unknown for a new table, and behind a transform.
  std::optional<std::vector<std::string>> key;      // Unknown if it is to be the source's, and behind a transform.
};

// What a feed needs of its job. Called from the feed's thread.
struct FeedHost {
  // Also makes the table one of the job's, whose position holds acknowledgements back.
  std::function<Progress(const TablePath&)> follow;
  std::function<void()> connected;  // From now on an outage is waited out.
  std::function<void(const std::string&)> notice;
};

class Feed {
 public:
  virtual ~Feed() = default;

  // Returns when it has caught up, if the job is to end there. It may be called again after it has thrown.
  virtual void run(const FeedHost& host, Outlet& outlet) = 0;

  // For a message.
  virtual std::string locate(const Event& event) const = 0;
};

// The feed must read the catalog again.
class Reopen : public std::exception {};

// `name` is the job's own in the source: its slot, or its consumer group. The options must outlive the feed.
std::unique_ptr<Feed> postgres_feed(const IngestOptions& options, const std::string& name);
std::unique_ptr<Feed> mysql_feed(const IngestOptions& options);
std::unique_ptr<Feed> kafka_feed(const IngestOptions& options, const std::string& name);

// Whether a comma list of names or patterns, with or without schemas, means this table. An empty `home` is any schema.
bool matches(const std::string& patterns, const TablePath& table, const std::string& home);
inline bool names_many(const std::string& patterns) { return patterns.find_first_of("*,") != std::string::npos; }

}  // namespace tarn::connectors
