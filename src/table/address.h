// Numbers for the rows of one snapshot. Unlike a key, an address tells apart two copies of a row.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "timeline/snapshot.h"

namespace tarn::table {

using Address = std::int64_t;

// A row within its partition.
struct Place {
  static constexpr std::uint32_t kAny = ~std::uint32_t{0};

  std::uint32_t slice = kAny;
  std::uint32_t position = kAny;  // See SliceReader::positions().
};

// Immutable. The snapshot must outlive this.
class Addresses {
 public:
  explicit Addresses(const timeline::Snapshot& snapshot);

  // That of the slice's position 0. The others follow on from it.
  Address first_of(const std::string& partition, std::uint32_t slice) const;
  const std::string& partition(Address address) const { return *slices_.at(address >> 32).first; }
  Place place(Address address) const { return {slices_.at(address >> 32).second, static_cast<std::uint32_t>(address)}; }

 private:
  std::vector<std::pair<const std::string*, std::uint32_t>> slices_;
  std::map<std::string, Address> first_slices_;
};

}  // namespace tarn::table
