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

// Not through Value, which would take ten times as long.
void set_cell(duckdb::Vector& column, duckdb::idx_t row, const std::string& text) {
  using duckdb::FlatVector;
  const LogicalType& type = column.GetType();
  if (text.empty() || (type.id() == LogicalType::TIMESTAMP_TZ && text == "0")) {
    FlatVector::SetNull(column, row, true);
  } else if (type.id() == LogicalType::VARCHAR) {
    FlatVector::GetData<duckdb::string_t>(column)[row] =
        duckdb::StringVector::AddString(column, Value::StringIsValid(text) ? text : "(not UTF-8)");
  } else if (type.id() == LogicalType::BOOLEAN) {
    FlatVector::GetData<bool>(column)[row] = text == "true";
  } else {
    FlatVector::GetData<std::int64_t>(column)[row] = std::stoll(text);
  }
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
      set_cell(output.data[i], row, cursor.page[cursor.row].at(i));
  }
}

}  // namespace

decltype(Listing::open) all_at_once(ListedRows (*list)(const Lister&)) {
  return [list](const Lister& lister) { return [rows = list(lister)]() mutable { return std::exchange(rows, {}); }; };
}

duckdb::TableFunction listing_function(Listing listing, std::shared_ptr<LakeContext> lake, Takes takes) {
  duckdb::TableFunction function(listing.name, {}, read, bind, start);
  if (takes != Takes::Nothing) function.varargs = takes == Takes::Tenant ? LogicalType::VARCHAR : LogicalType::ANY;
  function.function_info = duckdb::make_shared_ptr<Info>(std::move(listing), std::move(lake), takes);
  return function;
}

}  // namespace tarn::sql
