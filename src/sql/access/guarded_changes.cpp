#include "sql/access/guarded_changes.h"

#include <algorithm>

namespace tarn::sql {

using duckdb::idx_t;

duckdb::vector<duckdb::LogicalType> shown_change_types(duckdb::vector<duckdb::LogicalType> types,
                                                       const RowRules& rules) {
  duckdb::child_list_t<duckdb::LogicalType> members;
  for (idx_t i = 0; i < rules.sources.size(); ++i) members.emplace_back(rules.shown.names[i], rules.shown.types[i]);
  std::ranges::replace_if(types, &duckdb::LogicalType::IsNested, duckdb::LogicalType::STRUCT(members));
  return types;
}

GuardedChanges::GuardedChanges(duckdb::ClientContext& context, const RowRules& rules, std::vector<std::string> names,
                               const duckdb::vector<duckdb::LogicalType>& types)
    : rules_(&rules), names_(std::move(names)), executor_(context, rules) {
  shown_.Initialize(context, shown_change_types(types, rules));
}

idx_t GuardedChanges::place_of(const char* name) const { return std::ranges::find(names_, name) - names_.begin(); }

// Returns for each change whether this side of it is shown.
std::vector<bool> GuardedChanges::show_side(duckdb::DataChunk& changes, const char* side) {
  duckdb::Vector& whole = changes.data[place_of(side)];
  whole.Flatten(changes.size());
  duckdb::SelectionVector present(changes.size());
  idx_t count = 0;
  for (idx_t row = 0; row < changes.size(); ++row) {
    if (!duckdb::FlatVector::IsNull(whole, row)) present.set_index(count++, row);
  }
  duckdb::DataChunk stored;
  stored.InitializeEmpty(rules_->stored.types);
  for (idx_t i = 0; i < stored.ColumnCount(); ++i)
    stored.data[i].Slice(*duckdb::StructVector::GetEntries(whole)[i], present, count);
  stored.SetCardinality(count);
  const duckdb::SelectionVector kept = count > 0 ? executor_.filter(stored) : duckdb::SelectionVector();

  std::vector<bool> is_shown(changes.size());
  duckdb::SelectionVector back(changes.size());
  for (idx_t row = 0; row < changes.size(); ++row) back.set_index(row, 0);
  for (idx_t i = 0; i < stored.size(); ++i) {
    is_shown[present.get_index(kept.get_index(i))] = true;
    back.set_index(present.get_index(kept.get_index(i)), i);
  }
  duckdb::Vector& result = shown_.data[place_of(side)];
  for (idx_t column = 0; column < rules_->sources.size() && stored.size() > 0; ++column) {
    duckdb::Vector values(rules_->shown.types[column]);
    executor_.show(stored, column, values);
    duckdb::VectorOperations::Copy(values, *duckdb::StructVector::GetEntries(result)[column], back, changes.size(), 0,
                                   0);
  }
  for (idx_t row = 0; row < changes.size(); ++row) {
    if (!is_shown[row]) duckdb::FlatVector::SetNull(result, row, true);
  }
  return is_shown;
}

duckdb::DataChunk& GuardedChanges::apply(duckdb::DataChunk& changes) {
  shown_.Reset();
  for (const char* name : {"ts_ms", "position"}) shown_.data[place_of(name)].Reference(changes.data[place_of(name)]);
  const std::vector<bool> before = show_side(changes, "before");
  const std::vector<bool> after = show_side(changes, "after");
  auto* operations = duckdb::FlatVector::GetData<duckdb::string_t>(shown_.data[place_of("op")]);
  duckdb::SelectionVector kept(changes.size());
  idx_t count = 0;
  for (idx_t row = 0; row < changes.size(); ++row) {
    operations[row] = before[row] && after[row] ? "u" : (after[row] ? "i" : "d");
    if (before[row] || after[row]) kept.set_index(count++, row);
  }
  shown_.SetCardinality(changes.size());
  shown_.Slice(kept, count);
  return shown_;
}

}  // namespace tarn::sql
