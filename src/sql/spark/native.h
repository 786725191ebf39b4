// Makes a DuckDB function of a C++ function over one row, casting its arguments as Spark would.
#pragma once

#include <array>
#include <duckdb/function/scalar_function.hpp>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "sql/spark/casts.h"
#include "sql/spark/time_pattern.h"

namespace tarn::sql::spark {

using Expression = duckdb::unique_ptr<duckdb::Expression>;
using Expressions = duckdb::vector<Expression>;

// What a function takes. A null argument, or one that casts to null, makes the result null.
enum class Parameter : std::uint8_t {
  Any,     // Not cast.
  Number,  // Text becomes a double.
  Text,
  Bytes,
  Int,
  Position,  // An Int, but null makes the result 0. It must be last.
  BigInt,
  Date,
  Instant,
};

// One thread's calls of a function.
struct Call {
  explicit Call(std::string zone) : zones(std::move(zone)) {}

  const Scalar& operator[](std::size_t index) const { return arguments[index]; }

  // The argument as a date pattern, or Spark's default if the call has too few.
  const TimePattern& pattern(std::size_t index);

  std::array<Scalar, 3> arguments;
  std::size_t size = 0;
  int precision = 0;  // Of the result, if that is a decimal.
  Zones zones;

 private:
  TimePattern pattern_;
};

// An integer also stands for a boolean, a decimal's digits, a date or a timestamp, as the function's type demands.
struct Result {
  Result(std::nullopt_t /*null*/) {}
  Result(std::integral auto integer) : value(Wide{integer}) {}
  Result(Wide integer) : value(integer) {}
  Result(double real) : value(real) {}
  Result(std::string text) : value(std::move(text)) {}
  template <class T>
  Result(std::optional<T> maybe) : Result(maybe ? Result(std::move(*maybe)) : Result(std::nullopt)) {}

  std::variant<std::monostate, Wide, double, std::string> value;
};

struct Native {
  const char* name;
  std::vector<Parameter> parameters;
  duckdb::LogicalTypeId type;
  Result (*compute)(Call&);
  std::size_t optional = 0;  // How many of the last parameters may be left out.
  duckdb::LogicalType (*choose_type)(duckdb::ClientContext&, const Expressions&) = nullptr;  // Overrides `type`.
};

// One for each number of arguments, which may be of any type. They point to `native`.
std::vector<duckdb::ScalarFunction> overloads_of(const Native& native);

// Makes DuckDB bind again once the values of parameters are known.
void require_known_types(const Expressions& arguments);

const std::vector<Native>& date_functions();
const std::vector<Native>& number_functions();
const std::vector<Native>& text_functions();

}  // namespace tarn::sql::spark
