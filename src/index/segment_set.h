// The segments of one partition, as one snapshot sees them. Reads are thread safe.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/env.h"
#include "index/segment.h"
#include "timeline/snapshot.h"

namespace tarn::index {

// In the name of a folded source, after that of its newest part.
inline constexpr char kFoldMark = '+';

struct NewSegment {
  std::string folder;
  std::string bytes;
  bool is_durable = false;
};

// These give its path. The second moves a file of the same storage into place.
std::string store_segment(Env& env, const NewSegment& segment);
std::string place_segment(Env& env, const std::string& file, const std::string& folder, bool is_durable);

class SegmentSet {
 public:
  // What a source is to the snapshot: the caller's own number for a live one, or one of these.
  static constexpr std::int64_t kDead = -1;  // Gone for good.
  static constexpr std::int64_t kKept = -2;  // Not live here, but it may be to another snapshot.
  using Classify = std::function<std::int64_t(const std::string& source)>;

  struct Options {
    std::string folder;
    std::string signature;

    // Derived segments are never synced, and a damaged one is passed over. Durable ones are the only copy.
    bool durable = false;
    // Sources that will stay live for as long as the newest of them does. A merge makes them one, named after that.
    std::function<bool(const std::string& source)> can_fold;
  };

  SegmentSet(Env& env, Options options, Classify classify);

  bool covers(std::int64_t source) const;

  // Visits the live entries of these hashes, or only those of the wanted sources. Throws Corrupt on damage.
  using Visit = std::function<void(std::uint32_t key, std::int64_t source, const Segment::Entry& entry)>;
  using Wanted = std::function<bool(std::int64_t source)>;
  void find(std::span<const slice::KeyHash> hashes, const Visit& visit, const Wanted& wanted = {}) const;

  NewSegment encode(const SourceKeys& content) const;
  // This set sees it only after reload().
  void add(const SourceKeys& content) const { store_segment(*env_, encode(content)); }
  void reload();

  // Merges segments of like size once there are many, and removes those of no use.
  void tidy();

  // Removes the derived segments that a read has found damaged.
  void remove_damaged();

 private:
  struct Member {
    std::string path;
    std::shared_ptr<const Segment> segment;  // Null if it is damaged, or from other ordering fields.
    std::vector<std::int64_t> sources;       // A source that a larger segment also lists counts as dead here.
    std::uint64_t live_rows = 0;
    bool is_kept = false;
  };

  bool try_reload();
  void forget_removed() const;
  std::shared_ptr<const Segment> open(const std::string& path) const;
  void merge(const std::vector<const Member*>& members) const;

  Env* env_;
  Options options_;
  Classify classify_;
  std::vector<Member> members_;
  std::vector<std::int32_t> member_of_;  // By source; -1 if none covers it.
};

// Where a partition's segments of one `kind` lie.
std::string segment_folder(const timeline::Snapshot& snapshot, std::string_view kind, const std::string& partition);

}  // namespace tarn::index
