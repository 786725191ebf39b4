#include "sql/statements/change_query.h"

#include <arrow/type.h>

#include <algorithm>
#include <duckdb/parser/expression/constant_expression.hpp>
#include <duckdb/parser/expression/function_expression.hpp>
#include <duckdb/parser/expression/lambda_expression.hpp>
#include <duckdb/parser/statement/delete_statement.hpp>
#include <duckdb/parser/statement/merge_into_statement.hpp>
#include <duckdb/parser/statement/update_statement.hpp>
#include <duckdb/parser/tableref/list.hpp>
#include <numeric>
#include <ranges>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "slice/key_reader.h"
#include "sql/lake_context.h"
#include "sql/scan_function.h"
#include "sql/statements/assignments.h"
#include "sql/statements/query_template.h"

namespace tarn::sql {
namespace {

using duckdb::MergeActionCondition;
using duckdb::MergeActionType;
using duckdb::StatementType;
using Kind = Action::Kind;
using TableRefPtr = duckdb::unique_ptr<duckdb::TableRef>;

constexpr const char* kSourceRow = "tarn source row";

struct Branch {
  std::string condition;
  std::optional<Kind> kind;  // Empty to do nothing.
  Assignments values;
};

TableRefPtr join_tables(TableRefPtr left, TableRefPtr right, duckdb::JoinRefType type) {
  auto joined = duckdb::make_uniq<duckdb::JoinRef>(type);
  joined->left = std::move(left);
  joined->right = std::move(right);
  return joined;
}

std::string alias_of(const duckdb::TableRef& table) {
  if (!table.alias.empty() || table.type != duckdb::TableReferenceType::BASE_TABLE) return table.alias;
  return table.Cast<duckdb::BaseTableRef>().table_name;
}

class Planner {
 public:
  Planner(const Request& request, const Change& change, const timeline::Snapshot& snapshot)
      : request_(request), change_(change), snapshot_(snapshot), ordering_(slice::KeyReader(snapshot).ordering()) {}

  ChangeQuery plan(const duckdb::UpdateStatement& update) {
    TableRefPtr from = target(*update.table);
    if (update.from_table) from = join_tables(std::move(from), update.from_table->Copy(), duckdb::JoinRefType::CROSS);
    branches_.push_back({"true", Kind::Update, updates(*update.set_info, "")});
    return finish(std::move(from), update.set_info->condition.get(), update.cte_map);
  }

  ChangeQuery plan(const duckdb::DeleteStatement& removal) {
    TableRefPtr from = target(*removal.table);
    for (const auto& other : removal.using_clauses)
      from = join_tables(std::move(from), other->Copy(), duckdb::JoinRefType::CROSS);
    may_repeat_ = !removal.using_clauses.empty();
    branches_.push_back({"true", Kind::Delete, no_values()});
    return finish(std::move(from), removal.condition.get(), removal.cte_map);
  }

  ChangeQuery plan(const duckdb::MergeIntoStatement& merge) {
    TableRefPtr stored = target(*merge.target);
    TableRefPtr source = merge.source->Copy();
    if (alias_of(*source).empty() && source->type != duckdb::TableReferenceType::JOIN) source->alias = "source";
    source_ = alias_of(*source);
    const bool inserts = merge.actions.contains(MergeActionCondition::WHEN_NOT_MATCHED_BY_TARGET);
    const bool sees_unmatched = merge.actions.contains(MergeActionCondition::WHEN_NOT_MATCHED_BY_SOURCE);
    if (source->type == duckdb::TableReferenceType::BASE_TABLE)
      source_database_ = source->Cast<duckdb::BaseTableRef>().schema_name;
    if (!source_.empty()) source_columns_ = column_names(merge, *source);
    for (const auto& [when, actions] : merge.actions) {
      for (const auto& action : actions) add_branch(when, *action, sees_unmatched);
    }
    const std::vector<std::string> order = source_ordering();
    if (!order.empty() || sees_unmatched)
      source = numbered(std::move(source), !order.empty(), !merge.cte_map.map.empty());

    TableRefPtr from = join_tables(std::move(source), std::move(stored), duckdb::JoinRefType::REGULAR);
    auto& joined = from->Cast<duckdb::JoinRef>();
    if (inserts) joined.type = duckdb::JoinType::LEFT;
    if (sees_unmatched) joined.type = inserts ? duckdb::JoinType::OUTER : duckdb::JoinType::RIGHT;
    joined.condition = merge.join_condition ? qualified(*merge.join_condition, "") : nullptr;
    joined.using_columns = merge.using_columns;
    may_repeat_ = order.empty();
    if (!order.empty()) outdone_ = is_outdone(order);
    return finish(std::move(from), nullptr, merge.cte_map);
  }

 private:
  // Named in full, so that no CTE or temporary table can stand in for it.
  TableRefPtr target(const duckdb::TableRef& typed) {
    alias_ = alias_of(typed);
    TableRefPtr table;
    if (typed.Cast<duckdb::BaseTableRef>().table_name.find('/') == std::string::npos) {
      table = duckdb::make_uniq<duckdb::BaseTableRef>(
          duckdb::TableDescription(kCatalogName, change_.target.database, change_.target.name));
      table->alias = typed.alias;
    } else {
      table = std::move(
          QueryTemplate().parse(fmt::format("FROM hudi_query({})", quote_string(change_.target.path)))->from_table);
      table->alias = alias_;
    }
    return table;
  }

  std::string stored(std::string_view column) const { return quote_name(alias_) + "." + quote_name(column); }
  std::string incoming(std::string_view column) const {
    return (source_.empty() ? "" : quote_name(source_) + ".") + quote_name(column);
  }
  const arrow::Schema& table() const { return *snapshot_.schema->data; }
  Assignments no_values() { return {request_.context(), snapshot_, alias_}; }

  // Where only one side has a row, a bare name means that side's column.
  ExpressionPtr qualified(const duckdb::ParsedExpression& typed, const std::string& side) const {
    ExpressionPtr copy = typed.Copy();
    std::set<std::string> parameters;
    duckdb::ParsedExpressionIterator::VisitExpression<duckdb::LambdaExpression>(*copy, [&](const auto& lambda) {
      duckdb::ParsedExpressionIterator::VisitExpression<duckdb::ColumnRefExpression>(
          *lambda.lhs, [&](const auto& name) { parameters.insert(name.column_names[0]); });
    });
    duckdb::ParsedExpressionIterator::VisitExpressionMutable<duckdb::ColumnRefExpression>(*copy, [&](auto& column) {
      auto& parts = column.column_names;
      // The source may be wrapped in a query, which has no database.
      if (parts.size() > 2 && equals_ignoring_case(parts[0], source_database_) &&
          equals_ignoring_case(parts[1], source_))
        parts.erase(parts.begin());
      const bool is_shared = slice::find_source(column.column_names[0], table().fields(), {}).index >= 0;
      if (!side.empty() && is_shared && parts.size() == 1 && !parameters.contains(parts[0]))
        column.column_names.insert(column.column_names.begin(), side);
    });
    return copy;
  }

  Assignments updates(const duckdb::UpdateSetInfo& set, const std::string& side) {
    Assignments values = no_values();
    for (std::size_t i = 0; i < set.columns.size(); ++i)
      values.set(set.columns[i], qualified(*set.expressions[i], side));
    return values;
  }

  Assignments merge_values(const duckdb::MergeIntoAction& action, const std::string& side) {
    if (action.update_info) return updates(*action.update_info, side);
    if (action.default_values || !action.exclude_columns.empty())
      fail(ErrorKind::Unsupported, "DEFAULT VALUES and EXCLUDE are not supported in MERGE");
    Assignments values = no_values();
    if (action.action_type == MergeActionType::MERGE_DELETE || action.action_type == MergeActionType::MERGE_DO_NOTHING)
      return values;
    std::vector<std::string> names = table().field_names();
    if (!action.insert_columns.empty()) names = action.insert_columns;
    if (!action.expressions.empty() && action.expressions.size() != names.size()) {
      fail(ErrorKind::Invalid, "{} values are given for {} columns ({})", action.expressions.size(), names.size(),
           join(names, ", "));
    }
    for (std::size_t i = 0; i < names.size(); ++i) {
      if (action.expressions.empty() && !source_.empty() && std::ranges::count(source_columns_, lower(names[i])) == 0) {
        fail(ErrorKind::Invalid, "* needs every column of the table, and the source has no column {}", names[i]);
      }
      values.set(names[i], action.expressions.empty() ? qualified(duckdb::ColumnRefExpression(names[i]), source_)
                                                      : qualified(*action.expressions[i], side));
    }
    return values;
  }

  void add_branch(MergeActionCondition when, const duckdb::MergeIntoAction& action, bool sees_unmatched) {
    static const std::map<MergeActionType, std::optional<Kind>> kKinds = {
        {MergeActionType::MERGE_INSERT, Kind::Insert},
        {MergeActionType::MERGE_UPDATE, Kind::Update},
        {MergeActionType::MERGE_DELETE, Kind::Delete},
        {MergeActionType::MERGE_DO_NOTHING, std::nullopt}};
    if (!kKinds.contains(action.action_type)) fail(ErrorKind::Unsupported, "THEN ERROR is not supported in MERGE");
    const std::optional<Kind> kind = kKinds.at(action.action_type);
    const bool is_new = when == MergeActionCondition::WHEN_NOT_MATCHED_BY_TARGET;
    const bool lacks_source = when == MergeActionCondition::WHEN_NOT_MATCHED_BY_SOURCE;
    if (kind && is_new != (kind == Kind::Insert))
      fail(ErrorKind::Invalid, "WHEN NOT MATCHED can only INSERT, and no other clause can");
    if (lacks_source && kind == Kind::Update && !action.update_info)
      fail(ErrorKind::Invalid, "WHEN NOT MATCHED BY SOURCE has no row for SET *");
    const std::string side = is_new ? source_ : (lacks_source ? alias_ : "");
    std::string condition = fmt::format("{} IS {} NULL", stored(kAddressColumn), is_new ? "" : "NOT");
    if (sees_unmatched) condition += fmt::format(" AND {} IS {} NULL", incoming(kSourceRow), lacks_source ? "" : "NOT");
    if (action.condition) condition += " AND " + template_.hole(qualified(*action.condition, side));
    // `*` takes the source's delete mark too, whether or not the table stores it.
    const bool is_star =
        (kind == Kind::Insert || kind == Kind::Update) && !action.update_info && action.expressions.empty();
    if (is_star && std::ranges::count(source_columns_, timeline::kIsDeletedColumn) > 0) {
      branches_.push_back({condition + " AND " + incoming(timeline::kIsDeletedColumn),
                           is_new ? std::nullopt : std::optional(Kind::Delete), no_values()});
    }
    branches_.push_back({condition, kind, merge_values(action, side)});
  }

  std::vector<std::string> column_names(const duckdb::MergeIntoStatement& merge, duckdb::TableRef& source) const {
    auto node = QueryTemplate().parse("SELECT * LIMIT 0");
    node->from_table = source.Copy();
    node->cte_map = merge.cte_map.Copy();
    const Reply rows = request_.run(to_query(std::move(node), merge));
    std::vector<std::string> names;
    for (const ResultColumn& column : rows->columns()) names.push_back(lower(column.name));
    return names;
  }

  // The source's column for each ordering field, as SQL, or nothing if it lacks one. Deletes are given them to compete
  // with.
  std::vector<std::string> source_ordering() {
    if (ordering_.empty() || source_.empty()) return {};

    std::vector<std::string> columns;
    for (const slice::FieldRef& field : ordering_) {
      std::string name = lower(field.name);
      for (const Branch& branch : branches_ | std::views::reverse) {
        const std::string copied = lower(branch.values.copied_column(field.name, source_));
        if (std::ranges::count(source_columns_, copied) > 0) name = copied;
      }
      if (!field.steps.empty() || std::ranges::count(source_columns_, name) == 0) return {};
      columns.push_back(name);
    }
    std::vector<std::string> order;
    for (std::size_t i = 0; i < ordering_.size(); ++i) {
      const duckdb::ColumnRefExpression column(columns[i], source_);
      for (Branch& branch : branches_) {
        if (branch.kind == Kind::Delete) branch.values.set(ordering_[i].name, column.Copy());
      }
      const duckdb::LogicalType type = no_values().type(ordering_[i].column - timeline::kMetaColumnCount);
      order.push_back(
          template_.hole(duckdb::make_uniq<duckdb::CastExpression>(type, column.Copy(), /*try_cast=*/true)));
    }
    return order;
  }

  TableRefPtr numbered(TableRefPtr source, bool in_order, bool has_ctes) const {
    std::string hidden;
    if (source->type == duckdb::TableReferenceType::BASE_TABLE && !has_ctes) {
      const auto& named = source->Cast<duckdb::BaseTableRef>();
      const auto name = table::is_legal_name(named.table_name)
                            ? request_.resolve({named.catalog_name, named.schema_name, named.table_name})
                            : std::nullopt;
      if (name && request_.names().has_table(*name))
        hidden = ", " + join({timeline::kMetaColumns.begin(), timeline::kMetaColumns.end()}, ", ");
    }
    auto node = QueryTemplate().parse(
        fmt::format("SELECT *{}, {} AS {}", hidden, in_order ? "row_number() OVER ()" : "1", quote_name(kSourceRow)));
    node->from_table = std::move(source);
    return duckdb::make_uniq<duckdb::SubqueryRef>(to_query(std::move(node), *change_.statement), source_);
  }

  // Rows that match nothing are rivals if every INSERT would give them one key.
  std::string is_outdone(const std::vector<std::string>& order) {
    const timeline::TableConfig& config = *snapshot_.config;
    std::vector<std::string> identity = config.key_fields;
    if (!config.has_global_keys())
      identity.insert(identity.end(), config.partition_fields.begin(), config.partition_fields.end());
    std::string rivals = stored(kAddressColumn);
    for (const std::string& name : identity) {
      const duckdb::ParsedExpression* value = nullptr;
      bool is_agreed = true;
      for (const Branch& branch : branches_) {
        if (branch.kind != Kind::Insert) continue;
        const duckdb::ParsedExpression* own = branch.values.find(name);
        is_agreed = is_agreed && own != nullptr && (value == nullptr || own->Equals(*value));
        value = own;
      }
      rivals += fmt::format(", CASE WHEN {} IS NULL THEN {} END", stored(kAddressColumn),
                            is_agreed && value != nullptr ? template_.hole(value->Copy()) : incoming(kSourceRow));
    }
    return fmt::format("row_number() OVER (PARTITION BY {} ORDER BY {} DESC NULLS LAST, {} DESC) > 1", rivals,
                       join(order, " DESC NULLS LAST, "), incoming(kSourceRow));
  }

  ChangeQuery finish(TableRefPtr from, const duckdb::ParsedExpression* where,
                     const duckdb::CommonTableExpressionMap& ctes) {
    ChangeQuery plan{.refuses_repeats = may_repeat_};
    const bool only_deletes = std::ranges::all_of(
        branches_, [](const Branch& branch) { return branch.kind.value_or(Kind::Delete) == Kind::Delete; });
    std::set<int> columns;
    std::string stored_ordering;
    for (const slice::FieldRef& field : ordering_) {
      columns.insert(field.column - timeline::kMetaColumnCount);
      stored_ordering += ", " + stored(snapshot_.schema->full->field(field.column)->name());
    }
    for (int column = 0; column < table().num_fields() && !only_deletes; ++column) columns.insert(column);
    plan.columns.assign(columns.begin(), columns.end());

    std::string cases;
    const auto add_case = [&](const Branch& branch, std::int64_t number) {
      std::string values = fmt::format("a := {}", number);
      for (const int column : plan.columns)
        values += fmt::format(", c{} := {}", column, branch.values.sql(column, branch.kind == Kind::Update, template_));
      cases += fmt::format(" WHEN {} THEN struct_pack({})", branch.condition, values);
    };
    if (!outdone_.empty()) add_case({outdone_, std::nullopt, no_values()}, ChangeQuery::kOutdone);
    for (const Branch& branch : branches_) {
      add_case(branch, branch.kind ? std::ssize(plan.actions) : ChangeQuery::kNothing);
      if (branch.kind) plan.actions.push_back({*branch.kind, branch.values.columns()});
    }
    auto node = template_.parse(fmt::format(
        "SELECT {} {}, {}, CASE {} END{}", only_deletes && may_repeat_ ? "DISTINCT" : "", stored(kAddressColumn),
        stored(timeline::kMetaColumns[timeline::kRecordKey]), cases, stored_ordering));
    node->from_table = std::move(from);
    node->where_clause = where != nullptr ? where->Copy() : nullptr;
    node->cte_map = ctes.Copy();
    plan.query = to_query(std::move(node), *change_.statement);
    return plan;
  }

  const Request& request_;
  const Change& change_;
  const timeline::Snapshot& snapshot_;
  const std::vector<slice::FieldRef> ordering_;
  std::string alias_;
  std::string source_;  // Empty for a join, whose tables keep their own.
  std::string source_database_;
  std::vector<std::string> source_columns_;  // In lower case.
  bool may_repeat_ = false;
  std::string outdone_;  // Whether another source row acts in this one's place.
  std::vector<Branch> branches_;
  QueryTemplate template_;
};

}  // namespace

ChangeQuery plan_change_query(const Request& request, const Change& change, const timeline::Snapshot& snapshot) {
  Planner planner(request, change, snapshot);
  const duckdb::SQLStatement& statement = *change.statement;
  if (statement.type == StatementType::UPDATE_STATEMENT) return planner.plan(statement.Cast<duckdb::UpdateStatement>());
  if (statement.type == StatementType::DELETE_STATEMENT) return planner.plan(statement.Cast<duckdb::DeleteStatement>());
  return planner.plan(statement.Cast<duckdb::MergeIntoStatement>());
}

}  // namespace tarn::sql
