// Reads a table's rows for a lookup: all of them, those of some keys, or those that commits have changed.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "base/env.h"
#include "lookup/layout.h"

namespace tarn::lookup {

using SnapshotPtr = std::shared_ptr<const timeline::Snapshot>;
// It is called by one thread at a time.
using RowSink = std::function<void(const PackedRows&)>;

void read_all(const std::shared_ptr<Env>& env, const SnapshotPtr& snapshot, const Layout& layout, const RowSink& sink);
// Through the key index where that can tell, or else by a scan.
void read_matching(const std::shared_ptr<Env>& env, const SnapshotPtr& snapshot, const Layout& layout,
                   const arrow::ArrayVector& keys, const RowSink& sink);
void read_identities(Env& env, const timeline::Snapshot& snapshot, const Layout& layout, const std::string& partition,
                     const std::vector<slice::KeyHash>& identities, const RowSink& sink);

// What some commits did to one file group.
struct GroupChange {
  std::string partition;
  std::vector<slice::KeyHash> removed;  // An identity for each row, sorted.
  PackedRows added;
};

// In order. Nothing where reading the whole table is cheaper, or the way from `position` is lost.
std::optional<std::vector<GroupChange>> read_changes(Env& env, const SnapshotPtr& latest, const std::string& position,
                                                     const Layout& layout);

std::int64_t estimated_rows(const timeline::Snapshot& snapshot);

}  // namespace tarn::lookup
