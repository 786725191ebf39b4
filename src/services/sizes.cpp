#include "services/sizes.h"

namespace tarn::services {

using timeline::FileSlice;

std::vector<FileSlice> sized_slices(const Job& job, const timeline::Snapshot& snapshot, const std::string& partition,
                                    const std::set<timeline::GroupId>& busy) {
  const auto look_up = [&](timeline::DataFile& file) {
    if (file.size_bytes >= 0) return;
    if (const auto info = job.storage().stat(snapshot.file_path(partition, file))) file.size_bytes = info->size_bytes;
  };
  std::vector<FileSlice> slices;
  for (const FileSlice& slice : snapshot.slices(partition)) {
    if (!busy.empty() && busy.contains(slice.group())) continue;
    FileSlice& sized = slices.emplace_back(slice);
    // A log's size also says how much of it is committed, so that is left as it is.
    if (sized.base) look_up(*sized.base);
  }
  return slices;
}

std::int64_t total_bytes(const std::vector<FileSlice>& slices) {
  std::int64_t bytes = 0;
  for (const FileSlice& slice : slices) bytes += slice.base_bytes() + slice.log_bytes();
  return bytes;
}

}  // namespace tarn::services
