#include "sql/files_function.h"

#include <arrow/record_batch.h>
#include <arrow/type.h>

#include <duckdb/parser/expression/constant_expression.hpp>
#include <duckdb/parser/expression/function_expression.hpp>
#include <duckdb/parser/tableref/table_function_ref.hpp>

#include "base/error.h"
#include "base/text.h"
#include "sources/conform.h"
#include "sources/input_schema.h"
#include "sources/names.h"
#include "sql/access/guard.h"
#include "sql/errors.h"
#include "sql/scan_function.h"
#include "sql/stream_function.h"

namespace tarn::sql {
namespace {

using duckdb::ClientContext;
using duckdb::TableFunctionBindInput;

class FileRows : public arrow::RecordBatchReader {
 public:
  FileRows(std::shared_ptr<Env> env, sources::Sources files, std::shared_ptr<arrow::Schema> schema,
           std::optional<std::string> null_text)
      : env_(std::move(env)),
        chain_(std::move(files), env_->cpu),
        schema_(std::move(schema)),
        null_text_(std::move(null_text)) {}

  std::shared_ptr<arrow::Schema> schema() const override { return schema_; }

  arrow::Status ReadNext(std::shared_ptr<arrow::RecordBatch>* batch) override {
    try {
      *batch = read();
      return arrow::Status::OK();
    } catch (const Error& error) {
      return to_status(error);
    }
  }

 private:
  std::shared_ptr<arrow::RecordBatch> read() {
    std::optional<sources::Rows> rows;
    while (!task_.piece || !(rows = task_.piece())) {
      task_ = chain_.next();
      if (!task_.piece) return nullptr;
    }
    const sources::Source& source = *task_.source;
    const std::string& file = source.file().name();
    if (!rows->malformed.empty()) sources::refuse(file, rows->malformed[0].line, rows->malformed[0].reason);
    const sources::Conformed fitted =
        sources::conform(*rows->batch, *schema_,
                         {.operation = Operation::Insert,
                          .rules = {.cells = rows->cells, .null_text = null_text_},
                          .notation = [&](const std::string& column) { return source.notation(column); }});
    if (!fitted.bad.empty())
      sources::refuse(file, rows->line(fitted.bad[0].row),
                      "column " + fitted.bad[0].column + ": " + fitted.bad[0].reason);
    return fitted.rows;
  }

  const std::shared_ptr<Env> env_;
  sources::SourceChain chain_;
  const std::shared_ptr<arrow::Schema> schema_;
  const std::optional<std::string> null_text_;
  sources::Task task_;
};

const std::shared_ptr<Env>& env_of(const TableFunctionBindInput& input) {
  return input.info->Cast<LakeInfo>().lake->directory().env();
}

std::optional<sources::Format> format_of(const TableFunctionBindInput& input) {
  return sources::parse_format(lower(input.inputs[1].ToString()));
}

std::vector<sources::FoundFile> files_of(ClientContext& context, const TableFunctionBindInput& input) {
  Guard& guard = Guard::of(context);
  const std::string location = input.inputs[0].ToString();
  guard.require_path(Privilege::Read, location);
  auto files = sources::find_inputs({location}, /*any_name=*/true, env_of(input)->storage);
  // A link may lead out of the folder that a table stands for.
  const std::size_t pattern = location.find_first_of("*?[");
  const std::string folder =
      pattern == std::string::npos ? location : location.substr(0, location.rfind('/', pattern) + 1);
  for (const sources::FoundFile& file : files) {
    if (guard.trusts_path(location) && catalog::is_within(real_path(file.path), real_path(folder)))
      guard.trust_path(file.path);
    guard.require_path(Privilege::Read, file.path);
  }
  return files;
}

// DuckDB's own reader skips the columns, row groups and folders that a query does not need.
duckdb::unique_ptr<duckdb::TableRef> replace_for_parquet(ClientContext& context, TableFunctionBindInput& input) {
  return called_by_duckdb([&]() -> duckdb::unique_ptr<duckdb::TableRef> {
    if (format_of(input) != sources::Format::Parquet) return nullptr;
    duckdb::vector<duckdb::Value> paths;
    bool has_folder_values = false;
    for (const sources::FoundFile& file : files_of(context, input)) {
      paths.emplace_back(file.path);
      has_folder_values = has_folder_values || !file.folder_values.empty();
    }
    duckdb::vector<duckdb::unique_ptr<duckdb::ParsedExpression>> arguments;
    arguments.push_back(
        duckdb::make_uniq<duckdb::ConstantExpression>(duckdb::Value::LIST(duckdb::LogicalType::VARCHAR, paths)));
    for (const auto& [name, value] : {std::pair{"union_by_name", true}, {"hive_partitioning", has_folder_values}}) {
      arguments.push_back(duckdb::make_uniq<duckdb::ConstantExpression>(duckdb::Value::BOOLEAN(value)));
      arguments.back()->SetAlias(name);
    }
    auto call = duckdb::make_uniq<duckdb::TableFunctionRef>();
    call->function = duckdb::make_uniq<duckdb::FunctionExpression>("read_parquet", std::move(arguments));
    return call;
  });
}

duckdb::unique_ptr<duckdb::FunctionData> bind(ClientContext& context, TableFunctionBindInput& input,
                                              duckdb::vector<duckdb::LogicalType>& types,
                                              duckdb::vector<std::string>& names) {
  return called_by_duckdb([&] {
    sources::ReadOptions options;
    std::vector<std::string> texts;
    for (const auto& [name, value] : input.named_parameters) {
      if (lower(name) == "delimiter") options.delimiter = value.ToString();
      if (lower(name) == "encoding") options.encoding = value.ToString();
      if (lower(name) == "header") options.header = value.IsNull() || value.GetValue<bool>();
      if (lower(name) == "column_names") options.columns = split_list(value.ToString());
      if (lower(name) == "text_columns") texts = split_list(value.ToString());
      if (lower(name) == "null_text") options.null_text = value.ToString();
    }
    const std::shared_ptr<Env> env = env_of(input);
    sources::Sources files;
    for (sources::FoundFile& file : files_of(context, input))
      files.push_back(
          std::make_shared<const sources::Source>(sources::InputFile(std::move(file), format_of(input)), options));
    ProgressMeter meter([&](const Progress& /*state*/) { return !context.interrupted; }, "reading", 0);
    TableOptions none;
    std::vector<std::string> ignored;
    auto columns = sources::input_columns(files, env->cpu, meter, /*local_dates=*/true);
    for (sources::InputColumn& column : columns) {
      if (column.inferred && sources::find_name(texts, column.name)) column.type = arrow::utf8();
    }
    const auto schema = sources::new_table_schema(columns, none, ignored);
    return bind_stream(context,
                       {schema, [=] { return std::make_shared<FileRows>(env, files, schema, options.null_text); }},
                       types, names);
  });
}

}  // namespace

duckdb::TableFunction files_function(std::shared_ptr<LakeContext> lake) {
  duckdb::TableFunction function = stream_function("read_files", bind);
  function.arguments.emplace_back(duckdb::LogicalType::VARCHAR);
  function.bind_replace = replace_for_parquet;
  function.function_info = duckdb::make_shared_ptr<LakeInfo>(std::move(lake));
  for (const char* name : {"delimiter", "encoding", "column_names", "text_columns", "null_text"})
    function.named_parameters[name] = duckdb::LogicalType::VARCHAR;
  function.named_parameters["header"] = duckdb::LogicalType::BOOLEAN;
  return function;
}

}  // namespace tarn::sql
