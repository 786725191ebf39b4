#include "sql/statements/change_rights.h"

#include <arrow/type.h>

#include <algorithm>

#include "base/error.h"
#include "sql/access/row_rules.h"

namespace tarn::sql {
namespace {

// The change could take the row out of the user's sight, or put it in the place of one that they cannot see.
bool decides_sight(const std::string& column, const std::vector<std::string>& policies,
                   const timeline::TableConfig& config) {
  const auto is_in = [&](const std::vector<std::string>& texts) {
    return std::ranges::any_of(texts, [&](const std::string& text) {
      return equals_ignoring_case(text, column) || mentions_column(text, column);
    });
  };
  return is_in(policies) || is_in(config.key_fields) || is_in(config.partition_fields);
}

}  // namespace

void authorize_insert(const Guard& guard, const catalog::Object& table) {
  guard.require(Privilege::Insert, table);
  if (guard.restriction(table).policies) guard.require_whole(Privilege::Insert, table);
}

void authorize_change(const Request& request, const Change& change) {
  const Guard& guard = request.guard();
  const auto table = guard.identify(change.target, Privilege::Insert);
  if (!table) return;
  if (change.statement->type == duckdb::StatementType::INSERT_STATEMENT) {
    authorize_insert(guard, *table);
    if (change.clauses.overwrites) guard.require_whole(Privilege::Delete, *table);
  } else if (guard.require_reading(*table).alters_columns()) {
    // It writes back what it reads.
    guard.require_whole(Privilege::Select, *table);
  }
}

void authorize_actions(const Request& request, const Change& change, const ChangeQuery& plan,
                       const timeline::Snapshot& snapshot) {
  const Guard& guard = request.guard();
  const auto table = guard.identify(change.target, Privilege::Update);
  if (!table || guard.is_administrator()) return;
  const auto policies = guard.restriction(*table).policies;
  for (const Action& action : plan.actions) {
    if (action.kind == Action::Kind::Delete) {
      guard.require(Privilege::Delete, *table);
      continue;
    }
    if (action.kind == Action::Kind::Insert) {
      authorize_insert(guard, *table);
      continue;
    }
    for (const int position : action.assigned) {
      const std::string& column = snapshot.schema->data->field(position)->name();
      guard.require(Privilege::Update, *table, column);
      if (policies && decides_sight(column, *policies, *snapshot.config))
        fail(ErrorKind::Denied, "permission denied: under a row policy, {} cannot be changed", column);
    }
  }
}

}  // namespace tarn::sql
