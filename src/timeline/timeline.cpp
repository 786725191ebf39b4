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
  std::vector<std::string> parts = split(name, '.');
  // A pending copy-on-write commit is the one file that leaves out its action.
  if (parts.size() == 2 && parts[1] == "inflight") parts.insert(parts.begin() + 1, "commit");
  if (parts.size() < 2 || parts.size() > 3 || std::ranges::find(kActions, parts[1]) == kActions.end()) return {};
  const std::vector<std::string> times = split(parts[0], '_');
  if (times.size() > 2 || !std::ranges::all_of(times, all_digits)) return {};
  Instant instant{times[0], times.size() == 2 ? times[1] : "", parts[1], State::Completed};
  if (parts.size() == 2) return instant;
  if (parts[2] != "requested" && parts[2] != "inflight") return {};
  instant.state = parts[2] == "requested" ? State::Requested : State::Inflight;
  return instant;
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
  std::vector<Instant> files;
  for (const auto& entry : storage.list(folder)) {
    if (auto instant = parse_name(entry.name)) files.push_back(std::move(*instant));
  }
  std::ranges::sort(files, {}, [](const Instant& file) {
    return std::tuple<const std::string&, bool, int>(file.time, is_savepoint(file), -static_cast<int>(file.state));
  });
  const auto lesser_states = std::ranges::unique(
      files, [](const Instant& a, const Instant& b) { return a.time == b.time && is_savepoint(a) == is_savepoint(b); });
  files.erase(lesser_states.begin(), lesser_states.end());
  return Timeline(std::move(files));
}

Timeline Timeline::cut_to(const Timeline& earlier) const {
  std::vector<Instant> instants = instants_;
  for (Instant& instant : instants) {
    if (instant.completed > earlier.last_time_) {
      instant.completed.clear();
      instant.state = State::Inflight;
    }
  }
  Timeline cut(std::move(instants));
  cut.complete_until_ = earlier.last_time_;
  return cut;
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
