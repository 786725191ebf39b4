#include "sql/stream_function.h"

#include <arrow/record_batch.h>
#include <arrow/type.h>

#include "base/error.h"
#include "sql/access/guarded_changes.h"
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
    if (source_.change_rules)
      guard_.emplace(context, *source_.change_rules, source_.schema->field_names(), types_.types());
    chunk_.Initialize(context, types_.types());
  }

  void read(ClientContext& context, duckdb::DataChunk& output) {
    duckdb::DataChunk* rows = nullptr;
    while (rows == nullptr || rows->size() == 0) {
      if (!next_chunk(context)) return;
      rows = guard_ ? &guard_->apply(chunk_) : &chunk_;
    }
    output.SetCardinality(rows->size());
    for (std::size_t i = 0; i < source_.columns.size(); ++i) {
      duckdb::Vector& values = rows->data[source_.schema->GetFieldIndex(source_.columns[i])];
      if (values.GetType() == output.data[i].GetType()) {
        output.data[i].Reference(values);
        continue;
      }
      const auto texts = to_text(context, values, rows->size(), TextStyle::Json);
      for (std::size_t row = 0; row < texts.size(); ++row) {
        const auto& text = texts[row];
        output.SetValue(i, row, text ? duckdb::Value(*text) : duckdb::Value());
      }
    }
  }

 private:
  bool next_chunk(ClientContext& context) {
    chunk_.Reset();
    while (!cursor_ || !cursor_->next(chunk_)) {
      if (context.interrupted) throw duckdb::InterruptException();
      const auto batch = unwrap(reader_->Next());
      if (!batch) return false;
      cursor_.emplace(context, types_, *batch);
    }
    return true;
  }

  const StreamSource source_;
  const ArrowTypes types_;
  const std::shared_ptr<arrow::RecordBatchReader> reader_;
  std::optional<BatchCursor> cursor_;
  duckdb::DataChunk chunk_;
  std::optional<GuardedChanges> guard_;
};

duckdb::unique_ptr<duckdb::GlobalTableFunctionState> start(ClientContext& context,
                                                           duckdb::TableFunctionInitInput& input) {
  // What it throws at the start is about the range of commits, and holds no row.
  return called_by_duckdb(
      [&] { return duckdb::make_uniq<Stream>(context, input.bind_data->Cast<StreamBinding>().source); });
}

void read(ClientContext& context, duckdb::TableFunctionInput& input, duckdb::DataChunk& output) {
  try {
    called_by_duckdb([&] { input.global_state->Cast<Stream>().read(context, output); });
  } catch (const std::exception&) {
    if (const auto& rules = input.bind_data->Cast<StreamBinding>().source.change_rules)
      rules->rethrow_discreetly(context);
    throw;
  }
}

}  // namespace

duckdb::TableFunction stream_function(const std::string& name, duckdb::table_function_bind_t bind) {
  return {name, {duckdb::LogicalType::VARCHAR}, read, bind, start};
}

duckdb::unique_ptr<duckdb::FunctionData> bind_stream(ClientContext& context, StreamSource source,
                                                     duckdb::vector<duckdb::LogicalType>& types,
                                                     duckdb::vector<std::string>& names) {
  if (source.columns.empty()) source.columns = source.schema->field_names();
  auto all = ArrowTypes(context, source.schema->fields()).types();
  if (source.change_rules) all = shown_change_types(all, *source.change_rules);
  for (const std::string& name : source.columns) {
    const duckdb::LogicalType& type = all[source.schema->GetFieldIndex(name)];
    types.push_back(source.structs_as_json && type.IsNested() ? duckdb::LogicalType::VARCHAR : type);
    names.push_back(name);
  }
  return duckdb::make_uniq<StreamBinding>(std::move(source));
}

}  // namespace tarn::sql
