#include "sql/stream_function.h"

#include <arrow/record_batch.h>
#include <arrow/type.h>

#include "base/error.h"
#include "sql/arrow_import.h"
#include "sql/errors.h"
#include "sql/value_text.h"

namespace tarn::sql {
namespace {

using duckdb::ClientContext;

struct StreamBinding : duckdb::TableFunctionData {
  explicit StreamBinding(StreamSource from) : source(std::move(from)) {}
  duckdb::unique_ptr<FunctionData> Copy() const override { return duckdb::make_uniq<StreamBinding>(*this); }
  bool SupportStatementCache() const override { return false; }

  StreamSource source;
};

class Stream : public duckdb::GlobalTableFunctionState {
 public:
  Stream(ClientContext& context, const StreamSource& source)
      : source_(source), types_(context, source.schema->fields()), reader_(source.open()) {
    chunk_.Initialize(context, types_.types());
  }

  void read(ClientContext& context, duckdb::DataChunk& output) {
    chunk_.Reset();
    while (!cursor_ || !cursor_->next(chunk_)) {
      if (context.interrupted) throw duckdb::InterruptException();
      const auto batch = unwrap(reader_->Next());
      if (!batch) return;
      cursor_.emplace(context, types_, *batch);
    }
    output.SetCardinality(chunk_.size());
    for (std::size_t i = 0; i < source_.columns.size(); ++i) {
      duckdb::Vector& values = chunk_.data[source_.schema->GetFieldIndex(source_.columns[i])];
      if (values.GetType() == output.data[i].GetType()) {
        output.data[i].Reference(values);
        continue;
      }
      const auto texts = to_text(context, values, chunk_.size(), TextStyle::Json);
      for (std::size_t row = 0; row < texts.size(); ++row) {
        const auto& text = texts[row];
        output.SetValue(i, row, text ? duckdb::Value(*text) : duckdb::Value());
      }
    }
  }

 private:
  const StreamSource source_;
  const ArrowTypes types_;
  const std::shared_ptr<arrow::RecordBatchReader> reader_;
  std::optional<BatchCursor> cursor_;
  duckdb::DataChunk chunk_;
};

duckdb::unique_ptr<duckdb::GlobalTableFunctionState> start(ClientContext& context,
                                                           duckdb::TableFunctionInitInput& input) {
  return called_by_duckdb(
      [&] { return duckdb::make_uniq<Stream>(context, input.bind_data->Cast<StreamBinding>().source); });
}

void read(ClientContext& context, duckdb::TableFunctionInput& input, duckdb::DataChunk& output) {
  called_by_duckdb([&] { input.global_state->Cast<Stream>().read(context, output); });
}

}  // namespace

duckdb::TableFunction stream_function(const std::string& name, duckdb::table_function_bind_t bind) {
  return {name, {duckdb::LogicalType::VARCHAR}, read, bind, start};
}

duckdb::unique_ptr<duckdb::FunctionData> bind_stream(ClientContext& context, StreamSource source,
                                                     duckdb::vector<duckdb::LogicalType>& types,
                                                     duckdb::vector<std::string>& names) {
  if (source.columns.empty()) source.columns = source.schema->field_names();
  const ArrowTypes all(context, source.schema->fields());
  for (const std::string& name : source.columns) {
    const duckdb::LogicalType& type = all.types()[source.schema->GetFieldIndex(name)];
    types.push_back(source.structs_as_json && type.IsNested() ? duckdb::LogicalType::VARCHAR : type);
    names.push_back(name);
  }
  return duckdb::make_uniq<StreamBinding>(std::move(source));
}

}  // namespace tarn::sql
