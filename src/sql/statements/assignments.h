// The values that one SET or INSERT clause gives to a table's columns, or to fields within them.
#pragma once

#include <duckdb.hpp>
#include <map>
#include <string>
#include <vector>

#include "sql/statements/query_template.h"
#include "timeline/snapshot.h"

namespace tarn::sql {

// Columns are positions among the table's own. The snapshot must outlive this.
class Assignments {
 public:
  // `alias` names the stored row.
  Assignments(duckdb::ClientContext& context, const timeline::Snapshot& snapshot, std::string alias);

  // The name may start with the alias, and reach into structs.
  void set(const std::string& name, ExpressionPtr value);

  std::vector<int> columns() const;
  const duckdb::LogicalType& type(int column) const { return types_[column]; }
  const duckdb::ParsedExpression* find(const std::string& name) const;  // Null if it has no value.
  // Empty unless the value is a plain column, bare or of `table`.
  std::string copied_column(const std::string& name, const std::string& table) const;

  // The column's new value. What is not assigned stays as stored if it `updates`, and is otherwise null.
  std::string sql(int column, bool updates, QueryTemplate& query) const;

 private:
  using Path = std::vector<int>;

  Path locate(const std::string& name) const;  // Empty if there is no such column.
  std::string sql_at(const Path& path, const duckdb::LogicalType& type, const std::string& stored,
                     QueryTemplate& query) const;

  const timeline::Snapshot* snapshot_;
  std::string alias_;
  duckdb::vector<duckdb::LogicalType> types_;
  std::map<Path, std::shared_ptr<const duckdb::ParsedExpression>> values_;
};

}  // namespace tarn::sql
