// What views know of aggregate functions: which are made of others, and which can be added up.
#pragma once

#include <cstdint>

#include "sql/views/relation.h"

namespace tarn::sql::views {

enum class Role : std::uint8_t { Count, ExactSum, FloatSum, Min, Max, Other };

Role role_of(const Expr& aggregate);
Expr argument_of(const Expr& aggregate);  // Null for count(*).
// Whether the same rows in any order give the very same value.
bool is_repeatable(const Expr& aggregate);
// Whether a row counts once however often it comes.
bool ignores_repeats(const Expr& aggregate);

// Its position there, where it is added if it is new.
std::size_t add_once(Exprs& outputs, const Expr& output);

// Adds the plainest aggregates that give this one to a group's outputs, and returns it in terms of those columns.
Expr take_apart(duckdb::ClientContext& context, const Expr& aggregate, Exprs& outputs);

// A group, as the rows that it reads and what it makes of them.
struct Grouping {
  explicit Grouping(const Rel& whole);
  Rel over(Rel rows) const { return group({std::move(rows)}, {}, outputs, keys); }

  Rel body;  // The keys, and then the aggregates' arguments.
  Exprs outputs;
  std::size_t keys;
};

// Divides a sum by a count as avg() does, to the last bit.
duckdb::ScalarFunction average_function();

}  // namespace tarn::sql::views
