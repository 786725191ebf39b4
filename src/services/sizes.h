// The sizes by which services choose their work.
#pragma once

#include <vector>

#include "services/job.h"

namespace tarn::services {

// How much a service takes on.
enum class Reach : std::uint8_t {
  Inline,  // What is due, up to kMaxInlineBytes.
  Due,
  All,
};

inline constexpr std::int64_t kMaxInlineBytes = std::int64_t{1} << 30;

// The partition's slices that no plan has taken, with the sizes that the timeline does not know looked up.
std::vector<timeline::FileSlice> sized_slices(const Job& job, const timeline::Snapshot& snapshot,
                                              const std::string& partition,
                                              const std::set<timeline::GroupId>& busy = {});

std::int64_t total_bytes(const std::vector<timeline::FileSlice>& slices);

}  // namespace tarn::services
