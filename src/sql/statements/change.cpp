#include "sql/statements/change.h"

#include <duckdb/parser/statement/delete_statement.hpp>
#include <duckdb/parser/statement/insert_statement.hpp>
#include <duckdb/parser/statement/merge_into_statement.hpp>
#include <duckdb/parser/statement/update_statement.hpp>
#include <duckdb/parser/tableref/basetableref.hpp>

#include "base/error.h"
#include "sql/statements/change_query.h"
#include "sql/statements/change_rights.h"
#include "sql/statements/change_sink.h"
#include "sql/statements/insert.h"
#include "sql/statements/table_write.h"
#include "sql/trace.h"

namespace tarn::sql {
namespace {

using duckdb::StatementType;

struct Target {
  TableReference table;
  const char* unsupported = nullptr;
};

template <class Statement>
Target target_of(const Statement& statement, const duckdb::TableRef& table) {
  const auto& named = table.Cast<duckdb::BaseTableRef>();
  return {{named.catalog_name, named.schema_name, named.table_name},
          statement.returning_list.empty() ? nullptr : "RETURNING"};
}

std::optional<Target> find_target(const duckdb::SQLStatement& statement) {
  switch (statement.type) {
    case StatementType::INSERT_STATEMENT: {
      const auto& insert = statement.Cast<duckdb::InsertStatement>();
      Target target{{insert.catalog, insert.schema, insert.table}};
      if (!insert.returning_list.empty()) target.unsupported = "RETURNING";
      if (insert.on_conflict_info) target.unsupported = "ON CONFLICT (INSERT is an upsert)";
      if (!insert.select_statement) target.unsupported = "DEFAULT VALUES";
      return target;
    }
    case StatementType::UPDATE_STATEMENT: {
      const auto& update = statement.Cast<duckdb::UpdateStatement>();
      return target_of(update, *update.table);
    }
    case StatementType::DELETE_STATEMENT: {
      const auto& removal = statement.Cast<duckdb::DeleteStatement>();
      return target_of(removal, *removal.table);
    }
    case StatementType::MERGE_INTO_STATEMENT: {
      const auto& merge = statement.Cast<duckdb::MergeIntoStatement>();
      return target_of(merge, *merge.target);
    }
    default:
      return std::nullopt;
  }
}

// See ChangeQuery for its columns. How a statement picks among its own table's rows is no lineage.
std::vector<catalog::Edge> edges_of_change(const Trace& trace, const std::vector<std::string>& columns,
                                           const table::TableName& target) {
  std::vector<Trace::Origin> values = trace.outputs.size() > 2 ? trace.outputs[2].fields : std::vector<Trace::Origin>();
  if (!values.empty()) values.erase(values.begin());
  std::vector<catalog::Edge> edges = trace.edges(columns, values);
  const std::string own = catalog::Object(target.database, target.name).text();
  std::erase_if(edges, [&](const catalog::Edge& edge) {
    return edge.source == own && (edge.field.empty() || edge.field == edge.source_field);
  });
  return edges;
}

}  // namespace

std::shared_ptr<const Change> to_change(const Request& request, const duckdb::SQLStatement& statement,
                                        const SparkClauses& clauses) {
  const auto target = find_target(statement);
  if (!target) return nullptr;
  const auto name = request.resolve(target->table);
  if (!name && (clauses.overwrites || !clauses.partition.empty())) {
    fail(ErrorKind::Unsupported, "OVERWRITE and PARTITION are for the lake's tables, and {} is not one",
         target->table.name);
  }
  if (!name) return nullptr;
  if (target->unsupported != nullptr)
    fail(ErrorKind::Unsupported, "{} is not supported on the lake's tables", target->unsupported);
  return std::make_shared<Change>(statement.Copy(), clauses, *name);
}

Reply run_change(const Request& request, const Change& change) {
  authorize_change(request, change);
  // A pipe, such as /dev/stdin, would be empty the second time.
  const bool can_repeat = change.statement->query.find("/dev/") == std::string::npos;
  const StatementType type = change.statement->type;
  catalog::Derivation derivation{.kind = lower(split(duckdb::StatementTypeToString(type), '_')[0]),
                                 .sql = change.statement->query,
                                 .started_ms = request.names().directory().env()->clock->now_ms()};
  const auto fill = [&](const WriteTarget& target) {
    const Tracing tracing(request.context());
    if (type == StatementType::INSERT_STATEMENT) {
      Filled filled = fill_by_insert(request, change, target);
      derivation.edges = tracing.last().edges(filled.columns);
      return filled;
    }
    ChangeQuery plan = plan_change_query(request, change, *target.snapshot);
    authorize_actions(request, change, plan, *target.snapshot);
    Filled filled = fill_by_changes(request, std::move(plan), target);
    derivation.edges = edges_of_change(tracing.last(), filled.columns, change.target);
    return filled;
  };
  const WriteResult result =
      write_table(request, change.target, fill, {can_repeat, type != StatementType::DELETE_STATEMENT});
  derivation.written = result;
  std::vector<std::string> notices;
  request.record_lineage(change.target, std::move(derivation), notices);
  return report(result, std::move(notices));
}

duckdb::unique_ptr<duckdb::SQLStatement> query_of_change(const Request& request, const Change& change) {
  authorize_change(request, change);
  const auto snapshot = request.open_authorized(change.target)->snapshot();
  if (change.statement->type == StatementType::INSERT_STATEMENT) {
    return insert_query(request, *change.statement, *snapshot->schema->data,
                        partition_values(*snapshot, change.clauses.partition, false));
  }
  return plan_change_query(request, change, *snapshot).query;
}

duckdb::unique_ptr<duckdb::SelectStatement> to_query(duckdb::unique_ptr<duckdb::QueryNode> node,
                                                     const duckdb::SQLStatement& origin) {
  auto query = duckdb::make_uniq<duckdb::SelectStatement>();
  query->node = std::move(node);
  query->named_param_map = origin.named_param_map;
  query->query = origin.query;
  return query;
}

}  // namespace tarn::sql
