// Decides, key by key, what a partition's changes do and where each goes. Only winners are written, so that every
// engine's merge of the result gives the same rows.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "index/bucket.h"
#include "index/delete_ledger.h"
#include "index/key_index.h"
#include "table/footprint.h"
#include "table/partition_changes.h"

namespace tarn::table {

// One key's changes, and the greatest rank at which it was ever deleted.
struct KeyEvents {
  std::span<const slice::HashedRow> events;
  std::optional<slice::Rank> floor;
};

struct Outcome {
  std::optional<slice::Rank> live;   // The rank of the row that is left, if any.
  std::optional<slice::Rank> floor;  // Raised by the deletes that won.
  std::int64_t decisive = -1;        // The change that wrote or deleted the row last; -1 if none did.
};

// The changes that a partial update takes a row's columns from, best first. The stored row is kStoredRow.
using Sources = std::vector<std::uint32_t>;
inline constexpr std::uint32_t kStoredRow = ~std::uint32_t{0};

// Applies the changes one at a time, so the result cannot depend on how they were cut into commits. Edits count only
// if they are of the stored row, which is at `place`.
Outcome apply(const PartitionChanges& changes, const KeyEvents& key, std::optional<slice::Rank> stored,
              Place place = {}, Sources* sources = nullptr);

bool remembers_deletes(const timeline::TableConfig& config);

struct GroupChange {
  struct Touch {
    KeyEvents key;
    bool is_home = false;   // If the group holds no live row of the key, this is where one goes.
    bool has_twin = false;  // The base file holds the key more than once.
  };
  struct Delete {
    std::uint32_t row = 0;
    bool valued = false;
  };

  // A group gets a new base file from `touches`, or else a log of `rows` and `deletes`.
  bool rewrite = false;
  Pooled<Touch> touches;  // By hash.
  std::vector<std::uint32_t> rows;
  std::vector<Delete> deletes;
  std::int64_t inserts = 0;
};

struct WritePlan {
  Pooled<slice::HashedRow> sorted;  // What the events point into.
  Pooled<std::uint32_t> new_rows;   // For new file groups. Rows ascend in all these lists.
  std::map<int, std::vector<std::uint32_t>> new_buckets;
  std::map<std::uint32_t, GroupChange> groups;  // By slice.
  slice::KeyColumns remembered;                 // For the delete ledger.
  WriteResult counts;                           // Of events alone.
  Footprint footprint;
};

struct PlanInput {
  const timeline::TableConfig& config;
  std::span<const timeline::FileSlice> slices;  // Empty for an overwrite.
  const PartitionChanges& changes;
  index::KeyIndex& index;
  index::DeleteLedger* ledger;  // Null where deletes are not remembered.
  bool overwrites = false;
  bool compaction_is_pending = false;
  bool shares_keys = false;  // Whether another writer's rows of the same keys can merge with these in the logs.
};

// The plan points into the index, the ledger and the changes.
WritePlan plan_changes(const PlanInput& input);

// Every row goes to a new group, whether or not its key is stored.
WritePlan plan_inserts(const PlanInput& input);

}  // namespace tarn::table
