#include "sql/access/json_depth.h"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <duckdb/catalog/catalog_entry/scalar_function_catalog_entry.hpp>
#include <duckdb/execution/expression_executor.hpp>
#include <duckdb/function/cast/cast_function_set.hpp>

#include "base/error.h"
#include "sql/errors.h"

namespace tarn::sql {
namespace {

using duckdb::LogicalType;

constexpr std::size_t kMaxDepth = 1000;

void check_depth(std::string_view json) {
  if (json.size() <= kMaxDepth) return;
  std::size_t depth = 0;
  bool is_quoted = false;
  for (std::size_t i = 0; i < json.size(); ++i) {
    const char c = json[i];
    if (c == '"') is_quoted = !is_quoted;
    if (is_quoted && c == '\\') ++i;
    if (is_quoted) continue;
    if ((c == ']' || c == '}') && depth > 0) --depth;
    if ((c == '[' || c == '{') && ++depth > kMaxDepth)
      throw_to_duckdb({ErrorKind::Invalid, fmt::format("JSON nests more than {} deep", kMaxDepth)});
  }
}

void check_depths(duckdb::Vector& values, duckdb::idx_t count) {
  if (values.GetType().id() != duckdb::LogicalTypeId::VARCHAR) return;
  duckdb::UnifiedVectorFormat format;
  values.ToUnifiedFormat(count, format);
  const auto* texts = duckdb::UnifiedVectorFormat::GetData<duckdb::string_t>(format);
  for (duckdb::idx_t row = 0; row < count; ++row) {
    const duckdb::idx_t at = format.sel->get_index(row);
    if (format.validity.RowIsValid(at)) check_depth({texts[at].GetData(), texts[at].GetSize()});
  }
}

// These read the structure to make, which is JSON too, as they bind. They share one binder, which takes no state.
void limit_structure(duckdb::ScalarFunction& function) {
  static std::atomic<duckdb::bind_scalar_function_t> original;
  original = function.GetBindCallback();
  function.SetBindCallback([](duckdb::ClientContext& context, duckdb::ScalarFunction& bound,
                              duckdb::vector<duckdb::unique_ptr<duckdb::Expression>>& arguments) {
    if (arguments[1]->IsFoldable() && !arguments[1]->HasParameter())
      check_depth(duckdb::ExpressionExecutor::EvaluateScalar(context, *arguments[1]).ToString());
    return original.load()(context, bound, arguments);
  });
}

void limit_arguments(duckdb::ScalarFunction& function) {
  function.SetFunctionCallback([inner = function.GetFunctionCallback()](
                                   duckdb::DataChunk& arguments, duckdb::ExpressionState& state, duckdb::Vector& out) {
    for (duckdb::Vector& argument : arguments.data) check_depths(argument, arguments.size());
    inner(arguments, state, out);
  });
}

void refuse_variants(duckdb::DatabaseInstance& database) {
  const LogicalType any = LogicalType::ANY;
  for (const LogicalType& source :
       {LogicalType::JSON(), LogicalType::LIST(LogicalType::JSON()), LogicalType::LIST(any),
        LogicalType::STRUCT({{"any", any}}), LogicalType::MAP(any, any), LogicalType::UNION({{"any", any}}),
        LogicalType::ARRAY(any, duckdb::optional_idx())}) {
    duckdb::CastFunctionSet::Get(database).RegisterCastFunction(
        source, LogicalType::VARIANT(),
        [](duckdb::BindCastInput&, const LogicalType&, const LogicalType&) -> duckdb::BoundCastInfo {
          throw_to_duckdb({ErrorKind::Denied, "permission denied: this VARIANT is not offered under access rules"});
        });
  }
}

}  // namespace

void limit_json_depth(duckdb::DatabaseInstance& database) {
  const auto transaction = duckdb::CatalogTransaction::GetSystemTransaction(database);
  auto& schema = duckdb::Catalog::GetSystemCatalog(database).GetSchema(transaction, DEFAULT_SCHEMA);
  schema.Scan(duckdb::CatalogType::SCALAR_FUNCTION_ENTRY, [](duckdb::CatalogEntry& entry) {
    if (entry.type != duckdb::CatalogType::SCALAR_FUNCTION_ENTRY || entry.name.find("json") == std::string::npos)
      return;
    for (duckdb::ScalarFunction& function : entry.Cast<duckdb::ScalarFunctionCatalogEntry>().functions.functions) {
      if (!function.GetFunctionCallback()) continue;
      limit_arguments(function);
      if (entry.name.starts_with("json_transform") || entry.name.starts_with("from_json")) limit_structure(function);
    }
  });
  refuse_variants(database);
}

}  // namespace tarn::sql
