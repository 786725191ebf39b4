// Finds a table's rows by key, and follows its commits. docs/lookups.md describes it.
// Cheap to copy and safe to share between threads. The last copy to go stops the following.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tarn/options.h"
#include "tarn/progress.h"

struct ArrowArrayStream;
struct ArrowSchema;

namespace tarn {

namespace lookup {
class Dimension;
}

// The last column of an answer: which of the keys the row is for, from 0.
inline constexpr const char* kKeyIndexColumn = "_key_index";

struct LookupOptions {
  std::vector<std::string> by;                      // Default: the table's key.
  std::optional<std::vector<std::string>> columns;  // Default: all.
  std::vector<Condition> filter;                    // All must hold.
  bool follows = true;                              // Without this, only refresh() shows later commits.
  bool holds_rows = true;                           // In memory, if they fit.
  ProgressCallback progress;                        // Of the first load.
};

struct LookupStatus {
  std::string position;  // Of the last commit that lookups see.
  bool is_in_memory = false;
  std::int64_t memory_bytes = 0;
  std::int64_t loads = 0;         // How often the whole table was read.
  std::int64_t rows_applied = 0;  // Added and removed by refreshes.
  std::string problem;            // Why the last refresh failed, if it did.
};

class Lookup {
 public:
  // The columns that keys have. The caller releases `out`.
  void key_schema(ArrowSchema* out) const;
  // Reads `keys` to the end and releases it. Its columns match by name, or else by position. All rows come from one
  // snapshot, whose position this returns, in the order of the keys. A key with a null matches nothing.
  std::string find(ArrowArrayStream* keys, ArrowArrayStream* out) const;
  // Returns once lookups see every commit that had completed.
  void refresh() const;
  LookupStatus status() const;

 private:
  friend class Table;
  explicit Lookup(std::shared_ptr<lookup::Dimension> dimension) : dimension_(std::move(dimension)) {}

  std::shared_ptr<lookup::Dimension> dimension_;
};

}  // namespace tarn
