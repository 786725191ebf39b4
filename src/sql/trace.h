// Follows a bound plan's columns back to the columns of what it reads.
#pragma once

#include <duckdb/main/client_context.hpp>
#include <duckdb/optimizer/optimizer_extension.hpp>
#include <set>
#include <string>
#include <vector>

#include "catalog/lineage.h"

namespace tarn::sql {

struct Trace {
  using Columns = std::set<std::pair<std::string, std::string>>;  // Each with its source first.
  struct Origin {
    void add(const Origin& other);
    Columns all() const;

    Columns columns;
    std::vector<Origin> fields;  // Of a struct that the query makes.
  };

  // `names` are the columns that `values` go to.
  std::vector<catalog::Edge> edges(const std::vector<std::string>& names, const std::vector<Origin>& values) const;
  std::vector<catalog::Edge> edges(const std::vector<std::string>& names) const { return edges(names, outputs); }

  std::vector<Origin> outputs;
  Columns deciding;  // Those that choose, join, group or order rows.
  std::set<std::string> sources;
};

Trace trace(duckdb::ClientContext& context, duckdb::LogicalOperator& plan);

// Traces the queries that a connection plans while this lives.
class Tracing {
 public:
  explicit Tracing(duckdb::ClientContext& context);
  ~Tracing();
  Tracing(const Tracing&) = delete;
  Tracing& operator=(const Tracing&) = delete;

  const Trace& last() const { return last_; }

  // Register it before any that changes plans.
  static duckdb::OptimizerExtension extension();

 private:
  struct Hook;

  duckdb::ClientContext* context_;
  Trace last_;
};

}  // namespace tarn::sql
