#include "sql/listing.h"

#include "base/error.h"
#include "sql/errors.h"

namespace tarn::sql {
namespace {

using duckdb::ClientContext;
using duckdb::LogicalType;
using duckdb::Value;

struct Info : duckdb::TableFunctionInfo {
  Info(Listing listed, std::shared_ptr<LakeContext> owner, Takes taken)
      : listing(std::move(listed)), lake(std::move(owner)), takes(taken) {}
  Listing listing;
  std::shared_ptr<LakeContext> lake;
  Takes takes;
};

struct Binding : duckdb::TableFunctionData {
  Binding(const Info& function, std::vector<std::string> given) : info(&function), arguments(std::move(given)) {}
  duckdb::unique_ptr<FunctionData> Copy() const override { return duckdb::make_uniq<Binding>(*this); }
  bool SupportStatementCache() const override { return false; }
  const Info* info;
  std::vector<std::string> arguments;
};

struct Cursor : duckdb::GlobalTableFunctionState {
  std::function<ListedRows()> next_page;
  ListedRows page;
  std::size_t row = 0;
};

Value to_value(const std::string& text, const LogicalType& type) {
  if (type != LogicalType::TIMESTAMP_TZ) return text.empty() ? Value(type) : Value(text).DefaultCastAs(type);
  return text == "0" ? Value(type) : Value::TIMESTAMPTZ(duckdb::timestamp_tz_t(std::stoll(text)));
}

duckdb::unique_ptr<duckdb::FunctionData> bind(ClientContext& /*context*/, duckdb::TableFunctionBindInput& input,
                                              duckdb::vector<LogicalType>& types, duckdb::vector<std::string>& names) {
  static const std::map<std::string, LogicalType> kTypes = {
      {"int", LogicalType::BIGINT}, {"bool", LogicalType::BOOLEAN}, {"time", LogicalType::TIMESTAMP_TZ}};
  const auto& info = input.info->Cast<Info>();
  for (const std::string& column : info.listing.columns) {
    const std::vector<std::string> parts = split(column, ':');
    names.push_back(parts[0]);
    types.push_back(parts.size() > 1 ? kTypes.at(parts[1]) : LogicalType::VARCHAR);
  }
  std::vector<std::string> arguments;
  for (const Value& argument : input.inputs) arguments.push_back(argument.ToString());
  return duckdb::make_uniq<Binding>(info, std::move(arguments));
}

duckdb::unique_ptr<duckdb::GlobalTableFunctionState> start(ClientContext& context,
                                                           duckdb::TableFunctionInitInput& input) {
  return called_by_duckdb([&] {
    const auto& binding = input.bind_data->Cast<Binding>();
    LakeContext& lake = *binding.info->lake;
    Lister lister{context, Guard::of(context), lake, lake.realm, binding.arguments};
    if (binding.info->takes == Takes::Tenant && !binding.arguments.empty() && !binding.arguments[0].empty()) {
      if (!lister.guard.is_root_administrator())
        fail(ErrorKind::Denied, "permission denied: only the lake's administrator may name a tenant");
      lister.realm = lake.estate->realm(lower(binding.arguments[0]));
    }
    auto cursor = duckdb::make_uniq<Cursor>();
    cursor->next_page = binding.info->listing.open(lister);
    return cursor;
  });
}

void read(ClientContext& /*context*/, duckdb::TableFunctionInput& input, duckdb::DataChunk& output) {
  auto& cursor = input.global_state->Cast<Cursor>();
  if (cursor.row == cursor.page.size()) {
    cursor.page = called_by_duckdb(cursor.next_page);
    cursor.row = 0;
  }
  output.SetCardinality(std::min<std::size_t>(cursor.page.size() - cursor.row, STANDARD_VECTOR_SIZE));
  for (duckdb::idx_t row = 0; row < output.size(); ++row, ++cursor.row) {
    for (duckdb::idx_t i = 0; i < output.ColumnCount(); ++i)
      output.SetValue(i, row, to_value(cursor.page[cursor.row].at(i), output.data[i].GetType()));
  }
}

}  // namespace

decltype(Listing::open) all_at_once(ListedRows (*list)(const Lister&)) {
  return [list](const Lister& lister) { return [rows = list(lister)]() mutable { return std::exchange(rows, {}); }; };
}

duckdb::TableFunction listing_function(Listing listing, std::shared_ptr<LakeContext> lake, Takes takes) {
  duckdb::TableFunction function(listing.name, {}, read, bind, start);
  if (takes != Takes::Nothing) function.varargs = LogicalType::VARCHAR;
  function.function_info = duckdb::make_shared_ptr<Info>(std::move(listing), std::move(lake), takes);
  return function;
}

}  // namespace tarn::sql
