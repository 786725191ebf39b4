#include "timeline/timeline.h"

#include <algorithm>
#include <array>
#include <optional>
#include <tuple>

#include "base/text.h"

namespace tarn::timeline {
namespace {

constexpr std::array<std::string_view, 12> kActions = {
    "commit", "deltacommit", "replacecommit", "compaction", "logcompaction", "clustering",  // The writes.
    "clean",  "rollback",    "restore",       "savepoint",  "indexing",      "schemacommit"};

bool is_savepoint(const Instant& instant) { return instant.action == "savepoint"; }

std::optional<Instant> parse_name(std::string_view name) {
  const auto take = [](std::string_view& text, char end) {
    const std::string_view part = text.substr(0, text.find(end));
    text.remove_prefix(std::min(text.size(), part.size() + 1));
    return part;
  };
  std::string_view completed = take(name, '.');
  const std::string_view time = take(completed, '_');
  // A pending copy-on-write commit is the one file that leaves out its action.
  const std::string_view action = name == "inflight" ? "commit" : take(name, '.');
  if (!all_digits(time) || !(completed.empty() || all_digits(completed)) ||
      std::ranges::find(kActions, action) == kActions.end() ||
      !(name.empty() || name == "requested" || name == "inflight"))
    return {};
  const State state = name == "requested" ? State::Requested : State::Inflight;
  return Instant{std::string(time), std::string(completed), std::string(action),
                 name.empty() ? State::Completed : state};
}

}  // namespace

bool Instant::is_write() const { return std::ranges::find(kActions, action) < kActions.begin() + 6; }

std::string Instant::file_name(State in_state) const {
  if (in_state == State::Completed) return time + (completed.empty() ? "" : "_" + completed) + "." + action;
  if (in_state == State::Requested) return time + "." + action + ".requested";
  return time + (action == "commit" ? "" : "." + action) + ".inflight";
}

Timeline::Timeline(std::vector<Instant> instants) : instants_(std::move(instants)) {
  std::string first_savepointed;
  for (const Instant& instant : instants_) {
    last_time_ = std::max({last_time_, instant.time, instant.completed});
    if (!instant.is_write() || !instant.is_completed()) continue;
    // Archival may pass a savepoint, which so says nothing of where the timeline starts.
    std::string& first = is_savepointed(instant.time) ? first_savepointed : first_write_;
    if (first.empty()) first = instant.time;
  }
  if (first_write_.empty()) first_write_ = first_savepointed;
}

Timeline Timeline::list(storage::Storage& storage, const std::string& folder) {
  std::vector<Instant> instants;
  const auto order = [](const Instant& instant) {
    return std::pair(std::string_view(instant.time), is_savepoint(instant));
  };
  for (const auto& entry : storage.list(folder)) {
    auto file = parse_name(entry.name);
    if (!file) continue;
    // The files come by name, so an instant's place is at or near the end.
    auto place = instants.end();
    while (place != instants.begin() && order(*std::prev(place)) >= order(*file)) --place;
    if (place == instants.end() || order(*place) != order(*file)) {
      instants.insert(place, std::move(*file));
    } else if (file->state > place->state) {
      *place = std::move(*file);
    }
  }
  return Timeline(std::move(instants));
}

Timeline Timeline::cut_to(const Timeline& earlier) const {
  // Version 6 has no completion times. There tarn's writes complete in the order in which they began.
  std::string last_write;
  for (const Instant& instant : earlier.instants_) {
    if (instant.is_write() && instant.is_completed()) last_write = instant.time;
  }
  std::vector<Instant> instants = instants_;
  for (Instant& instant : instants) {
    const bool is_old_write = instant.is_completed() && instant.completed.empty() && instant.is_write();
    if (is_old_write ? instant.time > last_write : instant.completed > earlier.last_time_) {
      instant.completed.clear();
      instant.state = State::Inflight;
    }
  }
  Timeline cut(std::move(instants));
  cut.complete_until_ = earlier.last_time_;
  return cut;
}

bool Timeline::has_lost_any_of(const Timeline& earlier) const {
  return std::ranges::any_of(earlier.instants_, [&](const Instant& instant) {
    const Instant* now = find(instant.time);
    return instant.is_write() && instant.is_completed() && (now == nullptr || !now->is_completed());
  });
}

Timeline Timeline::with(const Instant& instant) const {
  std::vector<Instant> all = instants_;
  std::erase_if(all, [&](const Instant& other) { return other.time == instant.time; });
  all.insert(std::ranges::upper_bound(all, instant.time, {}, &Instant::time), instant);
  return Timeline(std::move(all));
}

Timeline Timeline::without(const std::function<bool(const Instant&)>& is_gone) const {
  std::vector<Instant> instants = instants_;
  std::erase_if(instants, is_gone);
  Timeline rest(std::move(instants));
  rest.complete_until_ = complete_until_;
  return rest;
}

const Instant* Timeline::last_completed(std::string_view action) const {
  const auto found = std::find_if(instants_.rbegin(), instants_.rend(), [&](const Instant& instant) {
    return instant.action == action && instant.is_completed();
  });
  return found == instants_.rend() ? nullptr : &*found;
}

std::string Timeline::first_pending_write() const {
  const auto found = std::ranges::find_if(
      instants_, [](const Instant& instant) { return instant.is_write() && !instant.is_completed(); });
  return found == instants_.end() ? "" : found->time;
}

const Instant* Timeline::find(std::string_view time) const {
  const auto found = std::ranges::lower_bound(instants_, time, std::less<>(), &Instant::time);
  return found != instants_.end() && found->time == time && !is_savepoint(*found) ? &*found : nullptr;
}

bool Timeline::is_savepointed(std::string_view time) const {
  return std::ranges::any_of(std::ranges::equal_range(instants_, time, std::less<>(), &Instant::time), is_savepoint);
}

bool Timeline::is_committed(std::string_view time) const {
  const Instant* instant = find(time);
  return instant != nullptr ? instant->is_completed() && instant->is_write() : time < first_write_;
}

}  // namespace tarn::timeline
