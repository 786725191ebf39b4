#include "index/delete_ledger.h"

#include "index/key_index.h"

namespace tarn::index {
namespace {

// A source is named INSTANT, or INSTANT-TASK. A folded one has more after that.
std::string instant_of(const std::string& source) { return source.substr(0, source.find_first_not_of("0123456789")); }
bool is_folded(const std::string& source) { return source.find(kFoldMark) != std::string::npos; }

}  // namespace

DeleteLedger::DeleteLedger(Env& env, const timeline::Snapshot& snapshot, const std::string& partition)
    : snapshot_(&snapshot),
      overwritten_at_(snapshot.overwritten_at(partition)),
      segments_(
          env,
          {segment_folder(snapshot, "deletes", partition), slice::KeyReader(snapshot).signature(), true,
           [this](const std::string& source) { return snapshot_->timeline->is_before_start(instant_of(source)); }},
          [this](const std::string& source) { return classify(source); }) {}

std::int64_t DeleteLedger::classify(const std::string& source) {
  const std::string instant = instant_of(source);
  // Until it is archived, a restore can undo the overwrite.
  if (instant < overwritten_at_)
    return snapshot_->timeline->is_before_start(overwritten_at_) ? SegmentSet::kDead : SegmentSet::kKept;
  if (is_undecided(*snapshot_, instant)) return SegmentSet::kKept;
  if (!is_folded(source) && snapshot_->timeline->find(instant) == nullptr && !snapshot_->archive->has(instant))
    return SegmentSet::kDead;
  return numbers_.try_emplace(source, std::ssize(numbers_)).first->second;
}

Pooled<std::optional<slice::Rank>> DeleteLedger::floors(std::span<const slice::KeyHash> hashes) {
  segments_.tidy();
  Pooled<std::optional<slice::Rank>> floors;
  segments_.find(hashes, [&](std::uint32_t key, std::int64_t /*source*/, const Segment::Entry& entry) {
    floors.resize(hashes.size());
    floors[key] = std::max(floors[key], std::optional(entry.version.rank));
  });
  return floors;
}

std::string DeleteLedger::deleter_of_any(std::span<const slice::KeyHash> hashes,
                                         const std::set<std::string>& instants) const {
  std::map<std::int64_t, std::string> wanted;
  for (const auto& [source, number] : numbers_) {
    if (!is_folded(source) && instants.contains(instant_of(source))) wanted[number] = instant_of(source);
  }
  std::string deleter;
  segments_.find(
      hashes,
      [&](std::uint32_t /*key*/, std::int64_t source, const Segment::Entry& /*entry*/) { deleter = wanted.at(source); },
      [&](std::int64_t source) { return wanted.contains(source); });
  return deleter;
}

bool DeleteLedger::names(const std::string& instant) const {
  for (auto source = numbers_.lower_bound(instant); source != numbers_.end() && source->first.starts_with(instant);
       ++source) {
    if (!is_folded(source->first)) return true;
  }
  return false;
}

NewSegment DeleteLedger::encode(const std::string& instant, std::size_t task, const slice::KeyColumns& deletes) const {
  SourceKeys content;
  content.add(task == 0 ? instant : instant + "-" + std::to_string(task), deletes);
  return segments_.encode(content);
}

}  // namespace tarn::index
