#include "sql/views/delta.h"

#include <arrow/array.h>
#include <arrow/array/util.h>
#include <arrow/record_batch.h>
#include <arrow/scalar.h>

#include <algorithm>
#include <deque>

#include "base/error.h"
#include "changes/change_feed.h"
#include "sql/arrow_import.h"
#include "sql/scan_function.h"
#include "sql/views/aggregates.h"
#include "sql/views/join_walk.h"
#include "sql/views/narrow.h"

namespace tarn::sql::views {
namespace {

using duckdb::JoinType;
using Kind = Relation::Kind;

// The feed's rows as they were and as they are, each with its weight.
std::deque<std::shared_ptr<arrow::RecordBatch>> images_of(const arrow::RecordBatch& changes,
                                                          const std::shared_ptr<arrow::Schema>& schema) {
  std::deque<std::shared_ptr<arrow::RecordBatch>> images;
  for (const auto& [name, weight] : {std::pair("before", -1), std::pair("after", 1)}) {
    const auto image = std::static_pointer_cast<arrow::StructArray>(changes.GetColumnByName(name));
    if (image->null_count() > 0) continue;
    arrow::ArrayVector columns = image->fields();
    columns.resize(schema->num_fields() - 1);
    columns.push_back(unwrap(arrow::MakeArrayFromScalar(arrow::Int64Scalar(weight), image->length())));
    images.push_back(arrow::RecordBatch::Make(schema, image->length(), std::move(columns)));
  }
  return images;
}

// One side of a join, narrowed to what can match these rows of its other side.
Rel matching(Workspace& workspace, const Relation& join, std::size_t side, Rel relation, const Rel& held) {
  const auto is_only_of = [](const Expr& expression, std::size_t input) {
    bool is_its = true;
    visit_columns(expression, [&](Column at) { is_its = is_its && at.table_index == input; });
    return is_its;
  };
  const auto as_first = [](Column at, const auto& type) { return column(0, at.column_index, type); };
  for (const Expr& condition : join.conditions) {
    auto sides = as_equality(condition);
    if (!sides) continue;
    if (!is_only_of(sides->first, side)) std::swap(sides->first, sides->second);
    if (is_only_of(sides->first, side) && is_only_of(sides->second, 1 - side)) {
      relation = narrow(workspace, relation, substitute(*sides->first, as_first), held,
                        substitute(*sides->second, as_first), false);
    }
  }
  return relation;
}

}  // namespace

std::string obstacle_in(const Rel& relation) {
  std::string obstacle;
  walk(relation, [&](const Relation& part) {
    if (part.kind == Kind::Other) obstacle = part.doubt.empty() ? "it uses " + part.name : part.doubt;
    if (part.kind != Kind::Group) return;
    if (part.keys == 0) obstacle = "a subquery aggregates all of its rows";
    for (std::size_t i = part.keys; i < part.outputs.size(); ++i) {
      // A stored row is found by its values, so the old ones must come out the same again.
      if (!is_repeatable(part.outputs[i])) obstacle = "a subquery has an aggregate that depends on the order of rows";
    }
  });
  return obstacle;
}

Rel weighted(const Rel& rows, std::int64_t weight) {
  Exprs outputs = columns_of(rows);
  outputs.push_back(constant(duckdb::Value::BIGINT(weight)));
  return select({rows}, {}, std::move(outputs));
}

Rel select_changes(const Relation& relation, const Rel& delta) {
  Exprs outputs = relation.outputs;
  outputs.push_back(columns_of(delta).back());
  return select({delta}, relation.conditions, std::move(outputs));
}

Rel Deltas::of(const Rel& relation) {
  if (const auto known = known_.find(relation); known != known_.end()) return known->second;
  Rel delta;
  if (relation->kind == Kind::Table) delta = of_table(*relation);
  if (relation->kind == Kind::Select) delta = of_select(*relation);
  if (relation->kind == Kind::Join) delta = of_join(*relation);
  if (relation->kind == Kind::Group) delta = of_group(relation);
  if (relation->kind == Kind::Union) {
    std::vector<Rel> parts = relation->inputs;
    for (Rel& part : parts) part = of(part);
    delta = union_of(std::move(parts));
  }
  if (delta) delta = workspace_->hold(delta);
  return known_[relation] = count_of(delta) > 0 ? delta : nullptr;
}

Rel Deltas::before(const Rel& relation) {
  return map_tables(relation, [&](const Rel& table) -> Rel {
    const auto range = ranges_.find(table->path);
    if (range == ranges_.end()) return table;
    const auto& [history, since, until] = range->second;
    auto& snapshot = earlier_[table->path];
    if (!snapshot) snapshot = history->view(since, history->groups().all_at(since));
    auto scan = std::make_shared<ScanBinding>(*table->scan);
    scan->snapshot = snapshot;
    auto copy = std::make_shared<Relation>(*table);
    copy->scan = std::move(scan);
    return copy;
  });
}

Rel Deltas::of_table(const Relation& table) {
  const auto range = ranges_.find(table.path);
  if (range == ranges_.end()) return nullptr;
  const arrow::Schema& full = *table.scan->snapshot->schema->full;
  std::vector<int> positions;
  arrow::FieldVector fields;
  for (const std::string& name : table.columns)
    fields.push_back(full.field(positions.emplace_back(full.GetFieldIndex(name))));
  if (positions.empty()) positions.push_back(timeline::kMetaColumnCount);
  fields.push_back(arrow::field("_hoodie_weight", arrow::int64()));
  const auto schema = arrow::schema(fields);
  const ArrowTypes types(workspace_->context(), fields);
  const auto feed = changes::read_changes_of(table.scan->env, range->second, positions);
  std::deque<std::shared_ptr<arrow::RecordBatch>> images;
  std::optional<BatchCursor> cursor;
  return workspace_->hold(types.types(), [&](duckdb::DataChunk& chunk) {
    while (!cursor || !cursor->next(chunk)) {
      if (images.empty()) {
        const auto changes = unwrap(feed->Next());
        if (!changes) return false;
        images = images_of(*changes, schema);
      }
      cursor.emplace(workspace_->context(), types, *images.front());
      images.pop_front();
    }
    return true;
  });
}

// The inputs change one at a time, so each one's delta meets those before it as they are, and the rest as they were.
Rel Deltas::of_select(const Relation& relation) {
  std::vector<Rel> parts;
  for (std::size_t changed = 0; changed < relation.inputs.size(); ++changed) {
    std::vector<Rel> inputs = relation.inputs;
    inputs[changed] = of(inputs[changed]);
    if (!inputs[changed]) continue;
    for (std::size_t i = changed + 1; i < inputs.size(); ++i) inputs[i] = before(inputs[i]);
    parts.push_back(join_outwards(*workspace_, relation, inputs, changed));
  }
  return union_of(std::move(parts));
}

// Left rows that came or went meet the right side as it is. The earlier ones that match a changed right row are joined
// again, as they were and as they are.
Rel Deltas::of_join(const Relation& relation) {
  const auto meet = [&](const Rel& held, const Rel& right) {
    return join(relation.join, held, matching(*workspace_, relation, 1, right, held), relation.conditions);
  };
  const Rel& left = relation.inputs[0];
  const Rel& right = relation.inputs[1];
  std::vector<Rel> parts;
  if (const Rel changed = of(left)) {
    const Rel joined = meet(changed, right);
    Exprs outputs = columns_of(joined);
    const auto weight = outputs.begin() + std::ssize(left->types);
    std::rotate(weight, weight + 1, outputs.end());
    parts.push_back(select({joined}, {}, std::move(outputs)));
  }
  if (const Rel changed = of(right)) {
    const Rel touched = workspace_->hold(
        join(JoinType::SEMI, matching(*workspace_, relation, 0, before(left), changed), changed, relation.conditions));
    if (count_of(touched) == 0) return union_of(std::move(parts));
    parts.push_back(weighted(meet(touched, right), 1));
    parts.push_back(weighted(meet(touched, before(right)), -1));
  }
  return union_of(std::move(parts));
}

Rel Deltas::of_group(const Rel& relation) {
  const Grouping grouping(relation);
  const Rel changed = of(grouping.body);
  if (!changed) return nullptr;
  const auto recomputed = [&](const Rel& body) {
    return grouping.over(rows_with_keys(*workspace_, body, changed, grouping.keys));
  };
  return union_of({weighted(recomputed(grouping.body), 1), weighted(recomputed(before(grouping.body)), -1)});
}

}  // namespace tarn::sql::views
