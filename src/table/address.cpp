#include "table/address.h"

namespace tarn::table {

Addresses::Addresses(const timeline::Snapshot& snapshot) {
  for (const auto& [path, partition] : snapshot.partitions) {
    first_slices_[path] = std::ssize(slices_);
    for (std::uint32_t slice = 0; slice < partition.slices.size(); ++slice) slices_.emplace_back(&path, slice);
  }
}

Address Addresses::first_of(const std::string& partition, std::uint32_t slice) const {
  return (first_slices_.at(partition) + slice) << 32;
}

}  // namespace tarn::table
