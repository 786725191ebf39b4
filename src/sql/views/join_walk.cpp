#include "sql/views/join_walk.h"

#include <algorithm>
#include <map>
#include <set>

#include "sql/scan_function.h"
#include "sql/views/delta.h"
#include "sql/views/narrow.h"

namespace tarn::sql::views {
namespace {

using Inputs = std::set<std::size_t>;
using Sides = std::vector<std::pair<Expr, Expr>>;

Inputs inputs_of(const Expr& expression) {
  Inputs found;
  visit_columns(expression, [&](Column at) { found.insert(at.table_index); });
  return found;
}

class Walk {
 public:
  Walk(Workspace& workspace, const Relation& select, const std::vector<Rel>& inputs, std::size_t first)
      : workspace_(workspace),
        select_(select),
        inputs_(inputs),
        joined_({first}),
        waiting_(select.conditions),
        rows_(inputs[first]) {
    for (std::size_t i = 0; i < select.inputs[first]->types.size(); ++i) places_[{first, i}] = i;
  }

  Rel run() {
    while (true) {
      Rel next = join_in(nearest());
      if (joined_.size() == inputs_.size()) return next;
      rows_ = workspace_.hold(next);
      if (count_of(rows_) == 0) return nullptr;
    }
  }

 private:
  // The equalities between this input, which comes first, and those joined so far.
  Sides links_to(std::size_t input) const {
    Sides links;
    for (const Expr& condition : waiting_) {
      auto sides = as_equality(condition);
      if (!sides) continue;
      if (inputs_of(sides->first) != Inputs{input}) std::swap(sides->first, sides->second);
      const Inputs known = inputs_of(sides->second);
      if (inputs_of(sides->first) == Inputs{input} && !known.empty() && std::ranges::includes(joined_, known))
        links.push_back(*sides);
    }
    return links;
  }

  // Lower for a join that multiplies rows less: by a whole key, by part of one, by anything else, or by nothing.
  int fan_out(std::size_t input) const {
    const Sides links = links_to(input);
    const Relation& relation = *inputs_[input];
    if (links.empty() || !relation.scan) return links.empty() ? 3 : 2;
    std::set<std::string> linked;
    for (const auto& [own, known] : links)
      visit_columns(own, [&](Column at) { linked.insert(relation.columns[at.column_index]); });
    const std::vector<std::string>& key = relation.scan->snapshot->config->key_fields;
    const auto count = std::ranges::count_if(key, [&](const std::string& field) { return linked.contains(field); });
    return count == 0 ? 2 : (count == std::ssize(key) ? 0 : 1);
  }

  std::size_t nearest() const {
    std::map<std::pair<int, std::int64_t>, std::size_t> ranked;
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      if (!joined_.contains(i)) ranked.try_emplace({fan_out(i), estimate_rows(inputs_[i])}, i);
    }
    return ranked.begin()->second;
  }

  Rel join_in(std::size_t input) {
    const auto over = [&](std::size_t new_input) -> Substitute {
      return [&, new_input](Column at, const auto& type) {
        return at.table_index == input ? column(new_input, at.column_index, type)
                                       : column(0, places_.at({at.table_index, at.column_index}), type);
      };
    };
    Rel other = inputs_[input];
    for (const auto& [own, known] : links_to(input))
      other = narrow(workspace_, other, substitute(*own, over(0)), rows_, substitute(*known, over(0)), false);
    joined_.insert(input);
    const auto later = std::ranges::stable_partition(
        waiting_, [&](const Expr& condition) { return std::ranges::includes(joined_, inputs_of(condition)); });
    const Exprs conditions = substitute(Exprs(waiting_.begin(), later.begin()), over(1));
    waiting_.erase(waiting_.begin(), later.begin());

    Exprs kept = select_.outputs;
    decltype(places_) places;
    if (joined_.size() < inputs_.size()) {
      kept.clear();
      const auto keep = [&](Column at) {
        if (joined_.contains(at.table_index) &&
            places.try_emplace({at.table_index, at.column_index}, kept.size()).second)
          kept.push_back(column(at.table_index, at.column_index, inputs_[at.table_index]->types[at.column_index]));
      };
      for (const Expr& output : select_.outputs) visit_columns(output, keep);
      for (const Expr& condition : waiting_) visit_columns(condition, keep);
    }
    Exprs outputs = substitute(kept, over(1));
    outputs.push_back(columns_of(rows_).back());
    places_ = std::move(places);
    return select({rows_, other}, conditions, std::move(outputs));
  }

  Workspace& workspace_;
  const Relation& select_;
  const std::vector<Rel>& inputs_;
  Inputs joined_;
  Exprs waiting_;
  Rel rows_;
  std::map<std::pair<std::size_t, std::size_t>, std::size_t> places_;  // Where `rows_` has each input's columns.
};

}  // namespace

Rel join_outwards(Workspace& workspace, const Relation& select, const std::vector<Rel>& inputs, std::size_t first) {
  return inputs.size() == 1 ? select_changes(select, inputs[0]) : Walk(workspace, select, inputs, first).run();
}

}  // namespace tarn::sql::views
