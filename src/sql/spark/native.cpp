#include "sql/spark/native.h"

#include <duckdb/execution/expression_executor_state.hpp>
#include <duckdb/main/client_context.hpp>
#include <duckdb/planner/expression/bound_function_expression.hpp>
#include <limits>

#include "base/error.h"
#include "sql/errors.h"

namespace tarn::sql::spark {
namespace {

using duckdb::LogicalType;
using duckdb::PhysicalType;
using Type = duckdb::LogicalTypeId;

struct Definition : duckdb::ScalarFunctionInfo {
  explicit Definition(const Native& native) : native(native) {}
  const Native& native;
};

struct Bound : duckdb::FunctionData {
  Bound(const Native& native, std::string zone) : native(native), zone(std::move(zone)) {}

  duckdb::unique_ptr<duckdb::FunctionData> Copy() const override { return duckdb::make_uniq<Bound>(native, zone); }
  bool Equals(const duckdb::FunctionData& other) const override {
    return &native == &other.Cast<Bound>().native && zone == other.Cast<Bound>().zone;
  }

  const Native& native;
  std::string zone;
};

struct Local : duckdb::FunctionLocalState {
  explicit Local(const Bound& bound) : native(bound.native), call(bound.zone) {}

  const Native& native;
  Call call;
  std::array<std::string, 3> texts;  // Of arguments that were cast to text.
};

// The type in which DuckDB is to hand over an argument.
LogicalType carrier_of(const LogicalType& type) {
  switch (type.id()) {
    case Type::BOOLEAN:
    case Type::TINYINT:
    case Type::SMALLINT:
    case Type::INTEGER:
    case Type::BIGINT:
    case Type::HUGEINT:
    case Type::DECIMAL:
    case Type::FLOAT:
    case Type::DOUBLE:
    case Type::DATE:
    case Type::TIMESTAMP_TZ:
    case Type::BLOB:
      return type;
    case Type::TIMESTAMP:
    case Type::TIMESTAMP_SEC:
    case Type::TIMESTAMP_MS:
    case Type::TIMESTAMP_NS:
      return Type::TIMESTAMP;
    default:
      return type.IsIntegral() ? Type::HUGEINT : Type::VARCHAR;
  }
}

Kind kind_of(const LogicalType& carrier) {
  switch (carrier.id()) {
    case Type::BOOLEAN:
      return Kind::Boolean;
    case Type::FLOAT:
      return Kind::Float;
    case Type::DOUBLE:
      return Kind::Double;
    case Type::VARCHAR:
    case Type::BLOB:
      return Kind::Text;
    case Type::DATE:
      return Kind::Date;
    case Type::TIMESTAMP:
      return Kind::WallTime;
    case Type::TIMESTAMP_TZ:
      return Kind::Instant;
    default:
      return Kind::Exact;
  }
}

bool accepts(Parameter parameter, const LogicalType& type) {
  if (type.IsNested()) return false;
  if (parameter == Parameter::Any || parameter == Parameter::Text) return true;
  if (type.id() == Type::VARCHAR || type.id() == Type::ENUM || type.id() == Type::SQLNULL) return true;
  if (parameter == Parameter::Bytes) return type.id() == Type::BLOB;
  if (parameter == Parameter::Date || parameter == Parameter::Instant) {
    return Scalar{kind_of(carrier_of(type))}.is_time();
  }
  return type.IsNumeric();
}

duckdb::unique_ptr<duckdb::FunctionData> bind(duckdb::ClientContext& context, duckdb::ScalarFunction& function,
                                              Expressions& arguments) {
  require_known_types(arguments);
  const Native& native = function.GetExtraFunctionInfo().Cast<Definition>().native;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const LogicalType& type = arguments[i]->return_type;
    if (!accepts(native.parameters[i], type)) {
      throw duckdb::BinderException("argument %d of %s cannot be %s", i + 1, native.name, type.ToString());
    }
    function.arguments[i] = carrier_of(type);
  }
  if (native.choose_type != nullptr) function.SetReturnType(native.choose_type(context, arguments));
  duckdb::Value zone("UTC");
  context.TryGetCurrentSetting("TimeZone", zone);
  return duckdb::make_uniq<Bound>(native, zone.ToString());
}

duckdb::unique_ptr<duckdb::FunctionLocalState> start(duckdb::ExpressionState& /*state*/,
                                                     const duckdb::BoundFunctionExpression& /*expression*/,
                                                     duckdb::FunctionData* bound) {
  return duckdb::make_uniq<Local>(bound->Cast<Bound>());
}

// One argument of a batch of calls.
class Column {
 public:
  void open(duckdb::Vector& vector, std::size_t rows) {
    const LogicalType& type = vector.GetType();
    vector.ToUnifiedFormat(rows, format_);
    physical_ = type.InternalType();
    kind_ = kind_of(type);
    scale_ = type.id() == Type::DECIMAL ? duckdb::DecimalType::GetScale(type) : 0;
  }

  // False for null, and for the infinite dates that Spark does not have.
  bool read(std::size_t row, Scalar& value) const {
    const std::size_t index = format_.sel->get_index(row);
    if (!format_.validity.RowIsValid(index)) return false;
    value = {kind_, scale_};
    if (kind_ == Kind::Text) {
      value.text = {at<duckdb::string_t>(index).GetData(), at<duckdb::string_t>(index).GetSize()};
    } else if (value.is_real()) {
      value.real = kind_ == Kind::Float ? at<float>(index) : at<double>(index);
    } else {
      value.integer = integer_at(index);
    }
    if (kind_ == Kind::Date) return duckdb::Date::IsFinite(at<duckdb::date_t>(index));
    if (!value.is_time()) return true;
    if (!duckdb::Timestamp::IsFinite(at<duckdb::timestamp_t>(index))) return false;
    checked_time(value.integer);
    return true;
  }

 private:
  template <class T>
  const T& at(std::size_t index) const {
    return reinterpret_cast<const T*>(format_.data)[index];
  }

  Wide integer_at(std::size_t index) const {
    switch (physical_) {
      case PhysicalType::INT16:
        return at<std::int16_t>(index);
      case PhysicalType::INT32:
        return at<std::int32_t>(index);
      case PhysicalType::INT64:
        return at<std::int64_t>(index);
      case PhysicalType::INT128:
        return (Wide{at<duckdb::hugeint_t>(index).upper} << 64) | at<duckdb::hugeint_t>(index).lower;
      default:
        return at<std::int8_t>(index);
    }
  }

  duckdb::UnifiedVectorFormat format_;
  PhysicalType physical_ = PhysicalType::INVALID;
  Kind kind_ = Kind::Exact;
  int scale_ = 0;
};

// False if the value becomes null.
bool cast(Scalar& value, Parameter parameter, Zones& zones, std::string& text) {
  const auto become = [&](Kind kind, std::optional<std::int64_t> integer) {
    value = {.kind = kind, .integer = integer.value_or(0)};
    return integer.has_value();
  };
  switch (parameter) {
    case Parameter::Number: {
      if (value.kind != Kind::Text) return true;
      const auto real = to_double(value, zones);
      value = {.kind = Kind::Double, .real = real.value_or(0)};
      return real.has_value();
    }
    case Parameter::Text:
      if (value.kind != Kind::Text) value = {.kind = Kind::Text, .text = text = to_text(value, zones)};
      return true;
    case Parameter::Int:
    case Parameter::Position:
      return become(Kind::Exact, to_int(value, zones));
    case Parameter::BigInt:
      return become(Kind::Exact, to_bigint(value, zones));
    case Parameter::Date:
      return become(Kind::Date, to_date(value, zones));
    case Parameter::Instant:
      return become(Kind::Instant, to_instant(value, zones));
    default:
      return true;
  }
}

template <class T, class From>
void put(duckdb::Vector& vector, std::size_t row, const From& value) {
  reinterpret_cast<T*>(vector.GetData())[row] = static_cast<T>(value);
}

void write_integer(duckdb::Vector& vector, std::size_t row, Wide value) {
  constexpr std::int32_t kInfiniteDate = std::numeric_limits<std::int32_t>::max();
  if (vector.GetType().id() == Type::TIMESTAMP_TZ) checked_time(value);
  if (vector.GetType().id() == Type::DATE && (value <= -kInfiniteDate || value >= kInfiniteDate)) {
    fail(ErrorKind::Invalid, "a date is out of range");
  }
  switch (vector.GetType().InternalType()) {
    case PhysicalType::INT16:
      return put<std::int16_t>(vector, row, value);
    case PhysicalType::INT32:
      return put<std::int32_t>(vector, row, value);
    case PhysicalType::INT64:
      return put<std::int64_t>(vector, row, value);
    case PhysicalType::INT128:
      return put<duckdb::hugeint_t>(
          vector, row, duckdb::hugeint_t(static_cast<std::int64_t>(value >> 64), static_cast<std::uint64_t>(value)));
    default:
      return put<std::int8_t>(vector, row, value);
  }
}

void write(duckdb::Vector& vector, std::size_t row, const Result& result) {
  if (const auto* integer = std::get_if<Wide>(&result.value)) return write_integer(vector, row, *integer);
  if (const auto* real = std::get_if<double>(&result.value)) {
    return vector.GetType().id() == Type::FLOAT ? put<float>(vector, row, *real) : put<double>(vector, row, *real);
  }
  if (const auto* text = std::get_if<std::string>(&result.value)) {
    if (!duckdb::Value::StringIsValid(*text)) fail(ErrorKind::Invalid, "binary data that is not UTF-8 cannot be text");
    return put<duckdb::string_t>(vector, row, duckdb::StringVector::AddString(vector, *text));
  }
  duckdb::FlatVector::SetNull(vector, row, true);
}

Result compute_row(Local& local, const std::array<Column, 3>& columns, std::size_t row) {
  Call& call = local.call;
  for (std::size_t i = call.size; i-- > 0;) {
    const Parameter parameter = local.native.parameters[i];
    Scalar& value = call.arguments[i];
    if (columns[i].read(row, value) && cast(value, parameter, call.zones, local.texts[i])) continue;
    return parameter == Parameter::Position ? Result(0) : std::nullopt;
  }
  return local.native.compute(call);
}

void execute(duckdb::DataChunk& input, duckdb::ExpressionState& state, duckdb::Vector& output) {
  auto& local = duckdb::ExecuteFunctionState::GetFunctionState(state)->Cast<Local>();
  const bool is_constant = input.AllConstant();
  const std::size_t rows = is_constant ? 1 : input.size();
  std::array<Column, 3> columns;
  local.call.size = input.ColumnCount();
  if (output.GetType().id() == Type::DECIMAL) local.call.precision = duckdb::DecimalType::GetWidth(output.GetType());
  for (std::size_t i = 0; i < local.call.size; ++i) columns[i].open(input.data[i], rows);
  output.SetVectorType(duckdb::VectorType::FLAT_VECTOR);
  called_by_duckdb([&] {
    for (std::size_t row = 0; row < rows; ++row) write(output, row, compute_row(local, columns, row));
  });
  if (is_constant) output.SetVectorType(duckdb::VectorType::CONSTANT_VECTOR);
}

}  // namespace

const TimePattern& Call::pattern(std::size_t index) {
  const std::string_view text = index < size ? arguments[index].text : "yyyy-MM-dd HH:mm:ss";
  if (text != pattern_.text()) pattern_ = TimePattern(text);
  return pattern_;
}

std::vector<duckdb::ScalarFunction> overloads_of(const Native& native) {
  std::vector<duckdb::ScalarFunction> overloads;
  for (std::size_t size = native.parameters.size() - native.optional; size <= native.parameters.size(); ++size) {
    auto& function =
        overloads.emplace_back(native.name, duckdb::vector<LogicalType>(size, Type::ANY), native.type, execute, bind);
    function.SetInitStateCallback(start);
    function.SetExtraFunctionInfo<Definition>(native);
    function.SetNullHandling(duckdb::FunctionNullHandling::SPECIAL_HANDLING);
    function.SetFallible();
  }
  return overloads;
}

void require_known_types(const Expressions& arguments) {
  for (const Expression& argument : arguments) {
    if (argument->return_type.id() == Type::UNKNOWN) throw duckdb::ParameterNotResolvedException();
  }
}

}  // namespace tarn::sql::spark
