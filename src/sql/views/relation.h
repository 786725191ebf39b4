// A query as immutable relational algebra, over DuckDB's bound expressions. Unlike DuckDB's plans it can be shared
// and compared, and one spelling of filters, projections and inner joins stands for all.
#pragma once

#include <cstdint>
#include <duckdb.hpp>
#include <duckdb/common/enums/join_type.hpp>
#include <duckdb/planner/column_binding.hpp>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace tarn::sql {
struct ScanBinding;
}

namespace tarn::sql::views {

// In an expression, a column's table index is the number of an input of its relation.
using Expr = std::shared_ptr<const duckdb::Expression>;
using Exprs = std::vector<Expr>;
using Column = duckdb::ColumnBinding;
using Types = duckdb::vector<duckdb::LogicalType>;

struct Relation;
using Rel = std::shared_ptr<const Relation>;

struct Relation {
  enum class Kind : std::uint8_t {
    Table,
    Rows,    // Held in memory, or spilt.
    Select,  // The `outputs` for each combination of the inputs' rows that meets the `conditions`.
    Group,   // The same, grouped by the first `keys` outputs. The others are aggregates.
    Join,    // A left, semi or anti join.
    Union,   // With duplicates.
    Other,   // Any other operator. It can be compared, but not run.
  };

  Kind kind = Kind::Select;
  Types types;
  std::vector<Rel> inputs;
  Exprs conditions;
  Exprs outputs;  // Of Other: null for a column that it makes in its own way.
  std::size_t keys = 0;
  duckdb::JoinType join = duckdb::JoinType::LEFT;

  std::string name;  // A table's `database.name`, or what to call Other.
  std::string path;
  std::vector<std::string> columns;
  std::shared_ptr<const ScanBinding> scan;
  std::shared_ptr<duckdb::ColumnDataCollection> rows;

  std::string detail;  // With the `conditions`, all else that decides what Other does.
  std::string doubt;   // Why its rows can change while its tables do not.
};

Expr column(std::size_t input, std::size_t index, const duckdb::LogicalType& type);
Exprs columns_of(const Rel& relation, std::size_t input = 0);
Expr constant(duckdb::Value value);
Expr cast(duckdb::ClientContext& context, const Expr& value, const duckdb::LogicalType& type);
Expr aggregate(duckdb::ClientContext& context, const std::string& name, const Expr& argument);  // Null for count(*).

std::optional<Column> as_column(const duckdb::Expression& expression);
// The two sides, if it is `a = b`.
std::optional<std::pair<Expr, Expr>> as_equality(const Expr& condition);
void visit_columns(const Expr& expression, const std::function<void(Column)>& visit);
using Substitute = std::function<Expr(Column, const duckdb::LogicalType&)>;
Expr substitute(const duckdb::Expression& expression, const Substitute& replacement);
Exprs substitute(const Exprs& expressions, const Substitute& replacement);
// Whether equal values of the type cannot be told apart, as 0.0 and -0.0 can.
bool is_exact(const duckdb::LogicalType& type);

Rel select(std::vector<Rel> inputs, Exprs conditions, Exprs outputs);
Rel group(std::vector<Rel> inputs, Exprs conditions, Exprs outputs, std::size_t keys);
Rel join(duckdb::JoinType type, Rel left, Rel right, Exprs conditions);
Rel union_of(std::vector<Rel> inputs);  // Null if there are none.
Rel with_inputs(const Rel& relation, std::vector<Rel> inputs);

// Each relation once, inputs first.
void walk(const Rel& root, const std::function<void(const Relation&)>& visit);
Rel map_tables(const Rel& root, const std::function<Rel(const Rel&)>& replacement);

}  // namespace tarn::sql::views
