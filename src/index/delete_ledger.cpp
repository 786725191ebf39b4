#include "index/delete_ledger.h"

#include "index/key_index.h"

namespace tarn::index {
namespace {

std::string instant_of(const std::string& source) { return source.substr(0, source.find(kFoldMark)); }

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
  if (instant == source && snapshot_->timeline->find(instant) == nullptr && !snapshot_->archive->has(instant))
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
  for (const std::string& instant : instants) {
    if (const auto number = numbers_.find(instant); number != numbers_.end()) wanted[number->second] = instant;
  }
  std::string deleter;
  segments_.find(
      hashes,
      [&](std::uint32_t /*key*/, std::int64_t source, const Segment::Entry& /*entry*/) { deleter = wanted.at(source); },
      [&](std::int64_t source) { return wanted.contains(source); });
  return deleter;
}

std::string DeleteLedger::add(const std::string& instant, const slice::KeyColumns& deletes) const {
  SourceKeys content;
  content.add(instant, deletes);
  return segments_.add(content);
}

}  // namespace tarn::index
