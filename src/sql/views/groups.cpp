#include "sql/views/groups.h"

#include <fmt/format.h>

#include "sql/views/aggregates.h"
#include "sql/views/delta.h"
#include "sql/views/narrow.h"

namespace tarn::sql::views {
namespace {

// SQL for one aggregate. The stored group is `old`, and what the delta says of it is `new`.
struct Merge {
  std::string summary;  // Over the delta's rows. Each item ends in a comma, as does each of their names.
  std::string names;
  std::string value;
  std::string is_unknown = "false";
};

class Merger {
 public:
  Merger(duckdb::ClientContext& context, const Grouping& grouping)
      : context_(&context), outputs_(grouping.outputs), weight_(fmt::format("c{}", grouping.body->types.size())) {}

  // The new value of count(argument).
  std::string count(const Expr& argument) {
    return fmt::format("(coalesce(old.c{0}, 0) + coalesce(new.came{0}, 0))",
                       add_once(outputs_, aggregate(*context_, "count", argument)));
  }

  Merge merge(std::size_t index) {
    const Role role = role_of(outputs_[index]);
    if (role == Role::Other) return {"", "", "NULL", "true"};
    const Expr argument = argument_of(outputs_[index]);
    const std::string value = argument ? fmt::format("c{}", as_column(*argument).value_or(Column()).column_index) : "1";
    if (role == Role::Count) {
      return {fmt::format("sum({}) FILTER ({} IS NOT NULL),", weight_, value), fmt::format("came{},", index),
              count(argument)};
    }
    const char* function = role == Role::Min ? "min" : (role == Role::Max ? "max" : "sum");
    Merge made{fmt::format("{0}({1}) FILTER ({2} > 0), {0}({1}) FILTER ({2} < 0),", function, value, weight_),
               fmt::format("came{0},went{0},", index)};
    if (role == Role::Min || role == Role::Max) {
      made.value =
          fmt::format("CASE WHEN old.c{0} IS NULL OR new.came{0} {1} old.c{0} THEN new.came{0} ELSE old.c{0} END",
                      index, role == Role::Min ? "<" : ">");
      made.is_unknown = fmt::format("new.went{} {}= {}", index, role == Role::Min ? "<" : ">", made.value);
      return made;
    }
    made.value = fmt::format(
        "CASE WHEN {0} > 0 THEN coalesce(old.c{1}, 0) + coalesce(new.came{1}, 0) - coalesce(new.went{1}, 0) END",
        count(argument), index);
    // Taking a large number away again would not bring back the digits that adding it lost.
    if (role == Role::FloatSum) made.is_unknown = fmt::format("new.went{} IS NOT NULL", index);
    return made;
  }

 private:
  duckdb::ClientContext* context_;
  Exprs outputs_;
  std::string weight_;
};

}  // namespace

Rel with_counts(duckdb::ClientContext& context, const Rel& group) {
  Exprs outputs = group->outputs;
  add_once(outputs, aggregate(context, "count", nullptr));
  for (std::size_t i = group->keys; i < group->outputs.size(); ++i) {
    const Role role = role_of(group->outputs[i]);
    if (role == Role::ExactSum || role == Role::FloatSum)
      add_once(outputs, aggregate(context, "count", argument_of(group->outputs[i])));
  }
  return views::group(group->inputs, group->conditions, std::move(outputs), group->keys);
}

GroupChanges merge_groups(Workspace& workspace, const Rel& group, const Rel& stored, const Rel& changed) {
  const Grouping grouping(group);
  const std::size_t keys = group->keys;
  const std::size_t width = group->types.size();
  Merger merger(workspace.context(), grouping);
  std::string summaries;
  std::string names = for_columns("c{},", 0, keys);
  std::string values;
  std::string is_unknown = "false";
  for (std::size_t i = keys; i < width; ++i) {
    const Merge merge = merger.merge(i);
    summaries += merge.summary;
    names += merge.names;
    values += merge.value + ",";
    is_unknown += " OR " + merge.is_unknown;
  }
  const Rel summary = workspace.hold(fmt::format("SELECT {} {} FROM {} GROUP BY ALL", for_columns("c{},", 0, keys),
                                                 summaries, workspace.name(changed)));
  names.pop_back();
  const Rel old = workspace.hold(rows_with_keys(workspace, stored, summary, keys));
  const Rel merged = workspace.hold(fmt::format(
      "SELECT {} {} coalesce({}, false) FROM (FROM {}) AS new ({}) LEFT JOIN (FROM {}) AS old ON true {} WHERE {}",
      for_columns("new.c{},", 0, keys), values, is_unknown, workspace.name(summary), names, workspace.name(old),
      for_columns(" AND new.c{0} IS NOT DISTINCT FROM old.c{0}", 0, keys),
      keys == 0 ? "true" : merger.count(nullptr) + " > 0"));

  const Exprs columns = columns_of(merged);
  Exprs known;
  for (std::size_t i = 0; i < width; ++i) known.push_back(cast(workspace.context(), columns[i], group->types[i]));
  const Rel settled = workspace.hold(fmt::format("FROM {} WHERE NOT c{}", workspace.name(merged), width));
  std::vector<Rel> parts = {weighted(old, -1), weighted(select({settled}, {}, known), 1)};
  const std::uint64_t unknown = count_of(merged) - count_of(settled);
  if (unknown > 0) {
    const Rel touched = workspace.hold(select({merged}, {columns.back()}, columns));
    parts.push_back(weighted(grouping.over(rows_with_keys(workspace, grouping.body, touched, keys)), 1));
  }
  return {workspace.hold(union_of(std::move(parts))), unknown};
}

}  // namespace tarn::sql::views
