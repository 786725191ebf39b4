// The active timeline: what the names of its files say. Immutable.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "storage/storage.h"

namespace tarn::timeline {

enum class State : std::uint8_t { Requested, Inflight, Completed };

struct Instant {
  std::string time;
  std::string completed;  // Empty while pending, and in version 6.
  std::string action;     // Of its most advanced file: a compaction completes as "commit".
  State state = State::Requested;

  bool is_completed() const { return state == State::Completed; }
  const std::string& position() const { return completed > time ? completed : time; }  // In completion order.
  bool is_write() const;  // Whether it adds or replaces data files.
  std::string file_name() const { return file_name(state); }
  std::string file_name(State in_state) const;

  bool operator==(const Instant&) const = default;
};

class Timeline {
 public:
  Timeline() = default;

  // One listing. Right for a writer, whose step then fails if anything changed meanwhile.
  static Timeline list(storage::Storage& storage, const std::string& folder);

  // A listing can miss one commit and show a later one. Given an earlier listing, this one keeps only the commits
  // completed up to that one's last, which is a whole prefix of history.
  Timeline cut_to(const Timeline& earlier) const;
  // Whether an instant that had completed has gone since, so that this listing may have gaps.
  bool has_lost_any_of(const Timeline& earlier) const;
  // Without the instants that `is_gone` picks.
  Timeline without(const std::function<bool(const Instant&)>& is_gone) const;
  // With this instant in place of the one of its time.
  Timeline with(const Instant& instant) const;

  // By time. A savepoint shares its time with a commit.
  const std::vector<Instant>& instants() const { return instants_; }
  const Instant* find(std::string_view time) const;  // Never the savepoint.
  bool is_savepointed(std::string_view time) const;
  const Instant* last_completed(std::string_view action) const;
  // The oldest pending write's time; empty if there is none.
  std::string first_pending_write() const;

  // Hudi takes whatever is older than the active timeline as committed.
  bool is_before_start(std::string_view time) const { return time < first_write_ && find(time) == nullptr; }
  bool is_committed(std::string_view time) const;
  const std::string& first_write() const { return first_write_; }

  // The greatest requested or completion time.
  const std::string& last_time() const { return last_time_; }
  // Every instant that began up to this time is here, unless it was taken off the timeline.
  const std::string& complete_until() const { return complete_until_; }

  bool operator==(const Timeline& other) const { return instants_ == other.instants_; }

 private:
  explicit Timeline(std::vector<Instant> instants);

  std::vector<Instant> instants_;
  std::string first_write_;
  std::string last_time_;
  std::string complete_until_;
};

}  // namespace tarn::timeline
