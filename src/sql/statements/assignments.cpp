#include "sql/statements/assignments.h"

#include <arrow/type.h>

#include <algorithm>
#include <duckdb/parser/expression/constant_expression.hpp>

#include "base/error.h"
#include "base/text.h"
#include "slice/key_reader.h"
#include "sql/arrow_import.h"
#include "sql/store_cast.h"
#include "sql/tokens.h"

namespace tarn::sql {
namespace {

bool is_within(const std::vector<int>& path, const std::vector<int>& outer) {
  return path.size() >= outer.size() && std::equal(outer.begin(), outer.end(), path.begin());
}

ExpressionPtr null_value() { return duckdb::make_uniq<duckdb::ConstantExpression>(duckdb::Value()); }

}  // namespace

Assignments::Assignments(duckdb::ClientContext& context, const timeline::Snapshot& snapshot, std::string alias)
    : snapshot_(&snapshot),
      alias_(std::move(alias)),
      types_(ArrowTypes(context, snapshot.schema->data->fields()).types()) {}

Assignments::Path Assignments::locate(const std::string& name) const {
  const arrow::Schema& table = *snapshot_->schema->data;
  auto field = lower(name).starts_with(lower(alias_) + ".")
                   ? slice::FieldRef::find(table, name.substr(alias_.size() + 1))
                   : std::nullopt;
  if (!field) field = slice::FieldRef::find(table, name);
  if (!field) return {};
  field->steps.insert(field->steps.begin(), field->column);
  return field->steps;
}

void Assignments::set(const std::string& name, ExpressionPtr value) {
  const Path path = locate(name);
  if (path.empty())
    fail(ErrorKind::Invalid, "the table has no column {}; its columns are {}", name,
         join(snapshot_->schema->data->field_names(), ", "));
  if (std::ranges::any_of(
          values_, [&](const auto& other) { return is_within(other.first, path) || is_within(path, other.first); })) {
    fail(ErrorKind::Invalid, "the column {} is given twice", name);
  }
  values_[path] = value->GetExpressionType() == duckdb::ExpressionType::VALUE_DEFAULT ? null_value() : std::move(value);
}

std::vector<int> Assignments::columns() const {
  std::vector<int> columns;
  for (const auto& [path, value] : values_) {
    if (columns.empty() || columns.back() != path[0]) columns.push_back(path[0]);
  }
  return columns;
}

const duckdb::ParsedExpression* Assignments::find(const std::string& name) const {
  const auto found = values_.find(locate(name));
  return found == values_.end() ? nullptr : found->second.get();
}

std::string Assignments::copied_column(const std::string& name, const std::string& table) const {
  const duckdb::ParsedExpression* value = find(name);
  if (value == nullptr || value->GetExpressionClass() != duckdb::ExpressionClass::COLUMN_REF) return "";
  const auto& parts = value->Cast<duckdb::ColumnRefExpression>().column_names;
  return parts.size() == 1 || (parts.size() == 2 && equals_ignoring_case(parts[0], table)) ? parts.back() : "";
}

std::string Assignments::sql(int column, bool updates, QueryTemplate& query) const {
  const std::string stored =
      updates ? quote_name(alias_) + "." + quote_name(snapshot_->schema->data->field(column)->name()) : "";
  std::string value = sql_at({column}, types_[column], stored, query);
  if (!updates || snapshot_->config->merge.partial == timeline::PartialMode::Never || value == stored) return value;
  // In a partial-update table, the winner takes its nulls from the loser.
  std::vector<std::string> incoming;
  std::vector<std::string> standing;
  for (const std::string& field : snapshot_->config->ordering_fields) {
    const Path path = locate(field);
    if (path.size() != 1) continue;
    standing.push_back(quote_name(alias_) + "." + quote_name(field));
    incoming.push_back(sql_at(path, types_[path[0]], standing.back(), query));
  }
  if (incoming == standing) return fmt::format("coalesce({}, {})", value, stored);
  return fmt::format("CASE WHEN row({2}) < row({3}) THEN coalesce({1}, {0}) ELSE coalesce({0}, {1}) END", value, stored,
                     join(incoming, ", "), join(standing, ", "));
}

std::string Assignments::sql_at(const Path& path, const duckdb::LogicalType& type, const std::string& stored,
                                QueryTemplate& query) const {
  const auto next = values_.lower_bound(path);
  const bool is_assigned = next != values_.end() && is_within(next->first, path);
  if (!is_assigned && !stored.empty()) return stored;
  if (!is_assigned || next->first == path) {
    return query.hole(store_cast(is_assigned ? next->second->Copy() : null_value(), type));
  }
  std::vector<std::string> members;
  Path inner = path;
  inner.push_back(0);
  for (const auto& [name, member] : duckdb::StructType::GetChildTypes(type)) {
    members.push_back(quote_name(name) +
                      " := " + sql_at(inner, member, stored.empty() ? "" : stored + "." + quote_name(name), query));
    ++inner.back();
  }
  return fmt::format("struct_pack({})", join(members, ", "));
}

}  // namespace tarn::sql
