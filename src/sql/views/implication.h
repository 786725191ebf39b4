// Whether one comparison with constants follows from another.
#pragma once

#include "sql/views/terms.h"

namespace tarn::sql::views {

// `subject` is compared with one value, or is among several, or is not null.
struct Bound {
  static std::optional<Bound> of(const duckdb::Expression& condition, Terms& terms, const Terms::Resolve& resolve);
  bool implies(const Bound& other) const;

  Term subject = 0;
  duckdb::ExpressionType comparison = duckdb::ExpressionType::COMPARE_EQUAL;
  std::vector<duckdb::Value> values;
};

}  // namespace tarn::sql::views
