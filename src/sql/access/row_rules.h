// A user's restriction on a table, bound to the table's columns.
#pragma once

#include <arrow/type_fwd.h>

#include <duckdb.hpp>
#include <duckdb/execution/expression_executor.hpp>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "catalog/rights.h"

namespace tarn::sql {

struct Columns {
  duckdb::vector<std::string> names;
  duckdb::vector<duckdb::LogicalType> types;
};

Columns columns_of(duckdb::ClientContext& context, const arrow::FieldVector& fields);

// Throws unless it is one expression over the columns, with no subquery. It refers to a column by its position.
duckdb::unique_ptr<duckdb::Expression> bind_rule(duckdb::ClientContext& context, const std::string& text,
                                                 const Columns& columns);

bool mentions_column(const std::string& expression, const std::string& column);

// Immutable.
class RowRules {
 public:
  // Null where nothing is restricted. Throws Denied if a rule does not fit the columns.
  static std::shared_ptr<const RowRules> bind(duckdb::ClientContext& context, const std::string& table,
                                              const catalog::Restriction& restriction, const Columns& stored);

  // Call in a catch block. The cause of a failure could show what the rules hide, so this throws another.
  [[noreturn]] void rethrow_discreetly(duckdb::ClientContext& context) const;
  // Adds the stored columns that the filter needs, or that a shown column does.
  void add_filter_inputs(std::set<duckdb::idx_t>& inputs) const;
  void add_inputs(duckdb::idx_t column, std::set<duckdb::idx_t>& inputs) const;
  bool is_masked(duckdb::idx_t column) const;

  std::string table;
  catalog::Restriction restriction;
  Columns stored;
  Columns shown;
  std::vector<duckdb::idx_t> sources;  // For each shown column, the stored one.

 private:
  friend class RuleExecutor;

  duckdb::unique_ptr<duckdb::Expression> filter_;
  std::vector<duckdb::unique_ptr<duckdb::Expression>> values_;
};

// For one thread at a time. Chunks have every stored column, though only the needed ones have values.
class RuleExecutor {
 public:
  RuleExecutor(duckdb::ClientContext& context, const RowRules& rules);

  // Leaves the rows that the user may see, and returns which they were.
  duckdb::SelectionVector filter(duckdb::DataChunk& stored);
  void show(duckdb::DataChunk& stored, duckdb::idx_t column, duckdb::Vector& shown);

 private:
  duckdb::ExpressionExecutor filter_;
  std::vector<std::unique_ptr<duckdb::ExpressionExecutor>> values_;
};

}  // namespace tarn::sql
