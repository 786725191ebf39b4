// What still matters of the archived timeline, so that opening a table costs the same however old it is, and needs no
// listing of its folders. It is derived from Hudi's archive. docs/format.md gives the layout.
#pragma once

#include <optional>
#include <string>

#include "storage/storage.h"
#include "timeline/archive.h"

namespace tarn::timeline {

inline constexpr const char* kCheckpointFile = ".hoodie/.tarn/checkpoint";

struct Checkpoint {
  // Whether the timeline goes on from here. Another engine may have archived more, or the listing may be too old.
  bool fits(const Timeline& timeline) const {
    const Instant* next = timeline.find(next_write);
    return next != nullptr && next->is_completed();
  }

  std::string until;       // Every instant up to this time is archived.
  std::string next_write;  // The first that is not.
  Archive archive;
  Listing unnamed;  // Data files that no known commit names.
};

// Nothing if it is absent, damaged or from a newer tarn. Before version 8, commits have no completion times.
std::optional<Checkpoint> read_checkpoint(storage::Storage& storage, const std::string& table_path, int table_version);
std::string format_checkpoint(const Checkpoint& checkpoint);

}  // namespace tarn::timeline
