#include "sql/input_function.h"

#include "base/error.h"
#include "sql/errors.h"
#include "sql/stream_function.h"

namespace tarn::sql {
namespace {

constexpr const char* kName = "tarn_input";

struct Sent : duckdb::ClientContextState {
  std::optional<Input> input;
};

duckdb::unique_ptr<duckdb::FunctionData> bind(duckdb::ClientContext& context, duckdb::TableFunctionBindInput& /*input*/,
                                              duckdb::vector<duckdb::LogicalType>& types,
                                              duckdb::vector<std::string>& names) {
  return called_by_duckdb([&] {
    const auto& input = context.registered_state->GetOrCreate<Sent>(kName)->input;
    if (!input) fail(ErrorKind::Invalid, "no rows were sent with this statement");
    return bind_stream(context, {input->schema, input->open}, types, names);
  });
}

}  // namespace

duckdb::TableFunction input_function() {
  duckdb::TableFunction function = stream_function(kName, bind);
  function.arguments.clear();
  return function;
}

void set_input(duckdb::ClientContext& context, std::optional<Input> input) {
  context.registered_state->GetOrCreate<Sent>(kName)->input = std::move(input);
}

}  // namespace tarn::sql
