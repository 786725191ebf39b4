// What a write's plan relied on, to hold against the commits that complete meanwhile.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "slice/key_columns.h"
#include "timeline/snapshot.h"

namespace tarn::table {

using timeline::GroupId;

struct Footprint {
  static constexpr std::uint32_t kDropped = ~std::uint32_t{0};

  // `keys`, `shared` and `shared_in`, for a process on a like machine.
  std::string pack_keys() const;
  void unpack_keys(std::string_view bytes);

  std::optional<std::string> partition;  // Empty for every partition, those yet to come too.
  Pooled<slice::KeyHash> keys;           // All that it looked up, sorted.

  // Those of the keys that another writer may log a row of too, sorted, each with its best version. That was logged
  // to one of `logged`, or else lost to what was stored.
  slice::KeyColumns shared;
  Pooled<std::uint32_t> shared_in;
  std::map<std::uint32_t, std::string> logged;  // File ids by slice.

  std::set<GroupId> read;       // They hold a key or get a log, so they must get no new base file.
  std::set<GroupId> rewritten;  // They get a base file, so they must get nothing else.
  std::set<GroupId> revived;    // A deleted key comes back in a log, so its base row must not be compacted away.

  std::string keys_file;  // If set, the packed keys lie there, to be read only if a rival has written the partition.
};

}  // namespace tarn::table
