#include "sql/remote/remote_filter.h"

#include <fmt/format.h>

#include <duckdb/planner/expression/list.hpp>

#include "base/text.h"
#include "connectors/spelling.h"
#include "sources/utf8.h"

namespace tarn::sql {
namespace {

using connectors::Compares;
using connectors::Dialect;
using connectors::SourceColumn;
using duckdb::Expression;
using duckdb::ExpressionClass;
using duckdb::ExpressionType;
using Id = duckdb::LogicalTypeId;
using Filter = std::optional<RemoteFilter>;
using Values = std::vector<const Expression*>;

// The years 1 and 9999 are left out, since infinities are read as those.
bool is_ordinary_day(std::int64_t days) { return days > -718'797 && days < 2'932'532; }

class Translator {
 public:
  Translator(const duckdb::LogicalGet& scan, const connectors::Shape& shape, const connectors::Database& database)
      : scan_(scan), shape_(shape), database_(database), dialect_(database.address().dialect) {}

  Filter translate(const Expression& filter) const {
    switch (filter.GetExpressionClass()) {
      case ExpressionClass::BOUND_COMPARISON: {
        const auto& test = filter.Cast<duckdb::BoundComparisonExpression>();
        if (column_of(*test.left) != nullptr) return compare(*test.left, test.GetExpressionType(), {test.right.get()});
        return compare(*test.right, duckdb::FlipComparisonExpression(test.GetExpressionType()), {test.left.get()});
      }
      case ExpressionClass::BOUND_BETWEEN: {
        const auto& test = filter.Cast<duckdb::BoundBetweenExpression>();
        return combine({compare(*test.input, test.LowerComparisonType(), {test.lower.get()}),
                        compare(*test.input, test.UpperComparisonType(), {test.upper.get()})},
                       true);
      }
      case ExpressionClass::BOUND_CONJUNCTION: {
        std::vector<Filter> parts;
        for (const auto& child : filter.Cast<duckdb::BoundConjunctionExpression>().children)
          parts.push_back(translate(*child));
        return combine(parts, filter.GetExpressionType() == ExpressionType::CONJUNCTION_AND);
      }
      case ExpressionClass::BOUND_OPERATOR:
        return translate_operator(filter.Cast<duckdb::BoundOperatorExpression>());
      default:
        return std::nullopt;
    }
  }

 private:
  const SourceColumn* column_of(const Expression& expression) const {
    if (expression.GetExpressionClass() != ExpressionClass::BOUND_COLUMN_REF) return nullptr;
    const auto& binding = expression.Cast<duckdb::BoundColumnRefExpression>().binding;
    if (binding.table_index != scan_.table_index) return nullptr;
    const duckdb::column_t index = scan_.GetColumnIds().at(binding.column_index).GetPrimaryIndex();
    return index < shape_.columns.size() && shape_.columns[index].compares != Compares::Not ? &shape_.columns[index]
                                                                                            : nullptr;
  }

  // MySQL's zero dates, and empty text in a number column of SQLite's, are nulls only here.
  bool has_hidden_nulls(const SourceColumn& column) const {
    return column.spelling == connectors::Spelling::MysqlMoment ||
           column.spelling == connectors::Spelling::MysqlInstant ||
           (dialect_ == Dialect::Sqlite && column.compares == Compares::Fully);
  }

  static Filter combine(const std::vector<Filter>& parts, bool needs_all) {
    std::vector<std::string> texts;
    bool is_exact = true;
    for (const Filter& part : parts) {
      if (!part && !needs_all) return std::nullopt;
      if (part) texts.push_back(part->sql);
      is_exact = is_exact && part && part->is_exact;
    }
    if (texts.empty()) return std::nullopt;
    return RemoteFilter{"(" + join(texts, needs_all ? " AND " : " OR ") + ")", is_exact};
  }

  Filter translate_operator(const duckdb::BoundOperatorExpression& test) const {
    const ExpressionType type = test.GetExpressionType();
    if (type == ExpressionType::OPERATOR_NOT) {
      const Filter inner = translate(*test.children[0]);
      return inner && inner->is_exact ? Filter({"NOT (" + inner->sql + ")"}) : std::nullopt;
    }
    if (type == ExpressionType::COMPARE_IN || type == ExpressionType::COMPARE_NOT_IN) {
      Values values;
      for (std::size_t i = 1; i < test.children.size(); ++i) values.push_back(test.children[i].get());
      return compare(*test.children[0], type, values);
    }
    const bool is_null = type == ExpressionType::OPERATOR_IS_NULL;
    const SourceColumn* column =
        is_null || type == ExpressionType::OPERATOR_IS_NOT_NULL ? column_of(*test.children[0]) : nullptr;
    if (column == nullptr || (is_null && has_hidden_nulls(*column))) return std::nullopt;
    return RemoteFilter{database_.quote_name(column->name) + (is_null ? " IS NULL" : " IS NOT NULL"),
                        !has_hidden_nulls(*column)};
  }

  Filter compare(const Expression& subject, ExpressionType type, const Values& values) const {
    static const std::map<ExpressionType, std::string> signs = {
        {ExpressionType::COMPARE_EQUAL, "="},       {ExpressionType::COMPARE_NOTEQUAL, "<>"},
        {ExpressionType::COMPARE_IN, "IN"},         {ExpressionType::COMPARE_NOT_IN, "NOT IN"},
        {ExpressionType::COMPARE_LESSTHAN, "<"},    {ExpressionType::COMPARE_LESSTHANOREQUALTO, "<="},
        {ExpressionType::COMPARE_GREATERTHAN, ">"}, {ExpressionType::COMPARE_GREATERTHANOREQUALTO, ">="}};
    constexpr std::size_t kMaxValues = 1000;  // Oracle's limit.
    const SourceColumn* column = column_of(subject);
    if (column == nullptr || !signs.contains(type) || values.size() > kMaxValues) return std::nullopt;
    const std::string& sign = signs.at(type);
    const bool is_loose = column->compares == Compares::Loosely;
    if (is_loose && sign != "=" && sign != "IN") return std::nullopt;
    std::vector<std::string> literals;
    for (const Expression* value : values) {
      if (value->GetExpressionClass() != ExpressionClass::BOUND_CONSTANT) return std::nullopt;
      literals.push_back(literal(value->Cast<duckdb::BoundConstantExpression>().value));
      if (literals.back().empty()) return std::nullopt;
    }
    const std::string list = join(literals, ", ");
    std::string name = database_.quote_name(column->name);
    if (column->compares == Compares::FullyAsBytes && sign != "<>" && (sign[0] == '<' || sign[0] == '>'))
      name += " COLLATE \"C\"";
    // MySQL refuses a constant that the column's character set cannot hold.
    if (dialect_ == Dialect::Mysql && !sources::is_ascii(list)) name = "CONVERT(" + name + " USING utf8mb4)";
    return RemoteFilter{fmt::format("{} {} {}", name, sign, sign.ends_with("IN") ? "(" + list + ")" : list),
                        !is_loose && !has_hidden_nulls(*column)};
  }

  // Empty for a value that is not safe to send.
  std::string literal(const duckdb::Value& value) const {
    if (value.IsNull()) return "";
    switch (value.type().id()) {
      case Id::BOOLEAN:
      case Id::INTEGER:
      case Id::BIGINT:
      case Id::DECIMAL:
        return value.ToString();
      case Id::DOUBLE:
        return std::isfinite(value.GetValue<double>()) ? fmt::format("{:.16e}", value.GetValue<double>()) : "";
      case Id::VARCHAR: {
        const std::string& text = duckdb::StringValue::Get(value);
        return text.find('\0') == std::string::npos ? database_.quote_text(text) : "";
      }
      case Id::DATE:
        if (!is_ordinary_day(value.GetValueUnsafe<std::int32_t>())) return "";
        return dialect_ == Dialect::Odbc ? "{d '" + value.ToString() + "'}" : "'" + value.ToString() + "'";
      case Id::TIMESTAMP:
      case Id::TIMESTAMP_TZ: {  // The source's session is in UTC.
        const auto microseconds = value.GetValueUnsafe<std::int64_t>();
        if (!is_ordinary_day(microseconds / duckdb::Interval::MICROS_PER_DAY)) return "";
        std::string text = "'";
        connectors::append_moment(microseconds, text);
        return text + "'";
      }
      default:
        return "";
    }
  }

  const duckdb::LogicalGet& scan_;
  const connectors::Shape& shape_;
  const connectors::Database& database_;
  const Dialect dialect_;
};

}  // namespace

std::optional<RemoteFilter> to_remote_filter(const Expression& filter, const duckdb::LogicalGet& scan,
                                             const connectors::Shape& shape, const connectors::Database& database) {
  return Translator(scan, shape, database).translate(filter);
}

}  // namespace tarn::sql
