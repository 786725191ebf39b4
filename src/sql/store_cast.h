// The cast of a value to its column's type. DuckDB's own would drop a struct's unknown fields without a word.
#pragma once

#include <duckdb.hpp>
#include <duckdb/parser/parsed_expression.hpp>

namespace tarn::sql {

// Throws Invalid if `from` has a field, at any depth, that `to` lacks.
void refuse_lost_fields(const duckdb::LogicalType& from, const duckdb::LogicalType& to);

duckdb::unique_ptr<duckdb::ParsedExpression> store_cast(duckdb::unique_ptr<duckdb::ParsedExpression> value,
                                                        const duckdb::LogicalType& type);

// What store_cast() calls for nested types, to register.
duckdb::ScalarFunction store_cast_function();

}  // namespace tarn::sql
