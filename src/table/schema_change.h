// Changes to a table's columns. Readers map old files to the new columns.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "timeline/column_tree.h"
#include "timeline/snapshot.h"

namespace tarn::table {

struct ColumnChange {
  enum class Kind : std::uint8_t { Add, Drop, Rename, Widen, Comment, AllowNulls, Move };

  Kind kind = Kind::Add;
  std::vector<std::string> path;          // With `element` or `value` for what an array or a map holds.
  std::shared_ptr<arrow::DataType> type;  // To add, or to widen to.
  std::string text;                       // The new name, or the comment.
  std::optional<std::string> after;       // The column to follow, or "" to come first.
};

// Immutable.
class SchemaChange {
 public:
  // Throws for a change that stored rows could not follow.
  SchemaChange(const timeline::Snapshot& snapshot, const std::vector<ColumnChange>& changes);

  // Whether columns go by identity from now on, which they did not before.
  bool starts_history() const { return needs_history_ && old_->current_ids() == nullptr; }
  // Spark misreads partial blocks under a schema history, and fails on those with a column that has widened.
  bool outdates_partial_blocks() const { return starts_history() || widens_; }
  std::shared_ptr<const timeline::TableSchema> schema_at(const std::string& instant) const;

 private:
  void apply(const ColumnChange& change);
  void refuse_if_structural(const std::vector<std::string>& path, const char* action, bool keeps_keys = false) const;
  std::string first_history(const timeline::Snapshot& snapshot) const;

  std::shared_ptr<const timeline::TableConfig> config_;
  std::shared_ptr<const timeline::TableSchema> old_;
  timeline::ColumnTree tree_;
  bool needs_history_;
  bool widens_ = false;
  std::string json_;
  std::string earlier_history_;
};

bool has_column(const timeline::TableSchema& schema, const std::vector<std::string>& path);

}  // namespace tarn::table
