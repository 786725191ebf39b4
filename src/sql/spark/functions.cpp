#include "sql/spark/functions.h"

#include <algorithm>
#include <array>
#include <duckdb/catalog/catalog_entry/aggregate_function_catalog_entry.hpp>
#include <duckdb/catalog/catalog_entry/duck_schema_entry.hpp>
#include <duckdb/catalog/catalog_entry/scalar_function_catalog_entry.hpp>
#include <duckdb/catalog/catalog_entry/scalar_macro_catalog_entry.hpp>
#include <duckdb/parser/parsed_data/create_aggregate_function_info.hpp>
#include <duckdb/parser/parsed_data/create_scalar_function_info.hpp>

#include "base/text.h"
#include "sql/access/user_functions.h"
#include "sql/spark/aggregates.h"
#include "sql/spark/macros.h"
#include "sql/spark/native.h"
#include "sql/spark/rewrites.h"

namespace tarn::sql {
namespace {

using duckdb::ScalarFunction;
using Type = duckdb::LogicalTypeId;

// DuckDB has functions of these names, which gain overloads.
constexpr std::array kSharedNames = {"//",       "date_diff", "date_sub",     "datediff", "day", "element_at",
                                     "last_day", "month",     "to_timestamp", "trunc",    "year"};

std::vector<ScalarFunction> scalar_functions() {
  std::vector<ScalarFunction> functions = spark::rewritten_functions();
  for (const auto* group : {&spark::date_functions(), &spark::number_functions(), &spark::text_functions()}) {
    for (const spark::Native& native : *group) std::ranges::move(overloads_of(native), std::back_inserter(functions));
  }
  std::ranges::move(user_functions(), std::back_inserter(functions));
  return functions;
}

// Beside DuckDB's overloads with as many arguments, ours name their first type, so that they take none of its calls.
// Those of `//` have a list, which none of its own has.
void add_overload(duckdb::ScalarFunctionSet& set, ScalarFunction function) {
  const auto any_rival = [&](const auto& test) {
    return std::ranges::any_of(set.functions, [&](const ScalarFunction& rival) {
      return rival.arguments.size() == function.arguments.size() && test(rival.arguments[0]);
    });
  };
  if (function.name == "//" || function.arguments[0] != Type::ANY || !any_rival([](const auto&) { return true; })) {
    return set.AddFunction(std::move(function));
  }
  for (const Type type : {Type::VARCHAR, Type::DATE, Type::TIMESTAMP, Type::TIMESTAMP_TZ}) {
    function.arguments[0] = type;
    if (!any_rival([&](const duckdb::LogicalType& first) { return first == type; })) set.AddFunction(function);
  }
}

// Makes the catalog's entry for a function when a query first names it, as DuckDB does with its own macros.
class Generator : public duckdb::DefaultFunctionGenerator {
 public:
  Generator(duckdb::SchemaCatalogEntry& schema, std::vector<ScalarFunction> scalars)
      : DefaultFunctionGenerator(schema.catalog, schema), scalars_(std::move(scalars)) {
    for (const auto group : {spark::macros(), mask_macros()}) macros_.insert(macros_.end(), group.begin(), group.end());
  }

  duckdb::unique_ptr<duckdb::CatalogEntry> CreateDefaultEntry(duckdb::ClientContext& context,
                                                              const std::string& name) override {
    if (auto entry =
            entry_for<duckdb::ScalarFunctionCatalogEntry, duckdb::CreateScalarFunctionInfo, duckdb::ScalarFunctionSet>(
                scalars_, name)) {
      return entry;
    }
    if (auto entry = entry_for<duckdb::AggregateFunctionCatalogEntry, duckdb::CreateAggregateFunctionInfo,
                               duckdb::AggregateFunctionSet>(aggregates_, name)) {
      return entry;
    }
    const auto is_wanted = [&](const duckdb::DefaultMacro& macro) { return equals_ignoring_case(macro.name, name); };
    const auto first = std::ranges::find_if(macros_, is_wanted);
    const auto count = std::ranges::count_if(macros_, is_wanted);
    if (count == 0) return DefaultFunctionGenerator::CreateDefaultEntry(context, name);
    const auto info = CreateInternalMacroInfo(duckdb::array_ptr<const duckdb::DefaultMacro>(&*first, count));
    return duckdb::make_uniq<duckdb::ScalarMacroCatalogEntry>(catalog, schema, *info);
  }

  duckdb::vector<std::string> GetDefaultEntries() override {
    auto names = DefaultFunctionGenerator::GetDefaultEntries();
    for (const auto& function : scalars_) names.push_back(function.name);
    for (const auto& function : aggregates_) names.push_back(function.name);
    for (const auto& macro : macros_) names.emplace_back(macro.name);
    return names;
  }

 private:
  template <class Entry, class Info, class Set, class Function>
  duckdb::unique_ptr<duckdb::CatalogEntry> entry_for(const std::vector<Function>& functions, const std::string& name) {
    Set set(lower(name));
    for (const Function& function : functions) {
      if (function.name == set.name) set.AddFunction(function);
    }
    if (set.functions.empty()) return nullptr;
    Info info(std::move(set));
    info.internal = true;
    return duckdb::make_uniq<Entry>(catalog, schema, info);
  }

  std::vector<ScalarFunction> scalars_;
  std::vector<duckdb::DefaultMacro> macros_;
  std::vector<duckdb::AggregateFunction> aggregates_ = spark::aggregate_functions();
};

}  // namespace

void register_spark_functions(duckdb::DatabaseInstance& database) {
  const auto transaction = duckdb::CatalogTransaction::GetSystemTransaction(database);
  auto& schema = duckdb::Catalog::GetSystemCatalog(database).GetSchema(transaction, DEFAULT_SCHEMA);
  auto& entries = schema.Cast<duckdb::DuckSchemaEntry>().GetCatalogSet(duckdb::CatalogType::SCALAR_FUNCTION_ENTRY);
  std::vector<ScalarFunction> unshared;
  for (ScalarFunction& function : scalar_functions()) {
    if (std::ranges::find(kSharedNames, function.name) == kSharedNames.end()) {
      unshared.push_back(std::move(function));
    } else {
      auto& entry = entries.GetEntry(transaction, function.name)->Cast<duckdb::ScalarFunctionCatalogEntry>();
      add_overload(entry.functions, std::move(function));
    }
  }
  entries.SetDefaultGenerator(duckdb::make_uniq<Generator>(schema, std::move(unshared)));
}

}  // namespace tarn::sql
