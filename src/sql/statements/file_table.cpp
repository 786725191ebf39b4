#include "sql/statements/file_table.h"

#include <arrow/type.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "sql/arrow_import.h"
#include "sql/tokens.h"
#include "timeline/config.h"

namespace tarn::sql {
namespace {

constexpr std::string_view kMark = "/* files */";

}  // namespace

std::string file_table_query(duckdb::ClientContext& context, const std::string& format, const std::string& location,
                             const arrow::FieldVector& columns, const std::vector<std::string>& partition_columns,
                             const Properties& options) {
  static const Properties parameters = {{"delimiter", "delimiter"},
                                        {"sep", "delimiter"},
                                        {"encoding", "encoding"},
                                        {"header", "header"},
                                        {"nullvalue", "null_text"}};
  std::vector<std::string> list;
  std::vector<std::string> in_files;
  std::vector<std::string> texts;
  for (const auto& column : columns) {
    const std::string type = ArrowTypes(context, {column}).types()[0].ToString();
    list.push_back(fmt::format("CAST(files.{0} AS {1}) AS {0}", quote_name(column->name()), type));
    if (column->type()->id() == arrow::Type::STRING) texts.push_back(column->name());
    if (std::ranges::count(partition_columns, column->name()) == 0) in_files.push_back(column->name());
  }
  std::string arguments = quote_string(location) + ", " + quote_string(format);
  if (!texts.empty()) arguments += ", text_columns => " + quote_string(join(texts, ","));
  for (const auto& [name, value] : options) {
    const std::string option = lower(name);
    if (option == timeline::key::kComment || option == "inferschema") continue;
    if (!parameters.contains(option))
      fail(ErrorKind::Invalid, "files take the options delimiter, encoding, header and nullValue, and not {}", name);
    arguments += fmt::format(", {} => {}", parameters.at(option), quote_string(value));
    if (option == "header" && lower(value) == "false" && !in_files.empty())
      arguments += ", column_names => " + quote_string(join(in_files, ","));
  }
  return fmt::format("{} SELECT {} FROM read_files({}) AS files", kMark, in_files.empty() ? "*" : join(list, ", "),
                     arguments);
}

std::string file_table_location(const catalog::View& view) {
  const std::vector<Token> tokens = tokenize(view.query);
  const auto call = std::ranges::find_if(tokens, [](const Token& token) { return token.is("read_files"); });
  return tokens.at(call - tokens.begin() + 2).value();
}

bool is_file_table(const catalog::View& view) { return view.query.starts_with(kMark); }

}  // namespace tarn::sql
