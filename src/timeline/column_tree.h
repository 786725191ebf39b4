// A table's columns with their identities, as a tree that can be edited, and written as Hudi's internal schema.
#pragma once

#include <arrow/type_fwd.h>

#include <memory>
#include <string>
#include <vector>

#include "timeline/table_schema.h"

namespace tarn::timeline {

// A list or a map has one child. Of a nested type, `field` gives only the kind.
struct ColumnNode {
  std::shared_ptr<arrow::Field> to_field() const;

  std::shared_ptr<arrow::Field> field;
  int id = -1;
  int key_id = -1;  // Of a map's keys, in its child.
  std::vector<ColumnNode> children;
};

struct ColumnTree {
  // Columns take their identities from `known`, by name, or else new ones in the order in which Hudi gives them.
  ColumnTree(const arrow::Schema& full, const ColumnId* known);

  ColumnNode new_column(const std::shared_ptr<arrow::Field>& field);
  std::string to_json(const std::string& version) const;

  ColumnNode root;  // The meta columns come first.
  int next_id = 0;
};

}  // namespace tarn::timeline
