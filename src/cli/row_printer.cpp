#include "cli/row_printer.h"

#include <utility>

#include "api/row_text.h"
#include "cli/display_text.h"
#include "cli/output.h"
#include "cli/table_printer.h"

namespace tarn::cli {
namespace {

class CsvPrinter : public RowPrinter {
 public:
  CsvPrinter(std::vector<ResultColumn> columns, bool escape_formulas)
      : columns_(std::move(columns)), escape_formulas_(escape_formulas) {
    api::append_csv_header(text_, columns_, escape_formulas_);
  }

  void add(TextRows rows) override {
    for (const auto& row : rows) api::append_csv_row(text_, row, columns_, escape_formulas_);
    print(text_);
    text_.clear();
  }

  void finish() override { print(text_); }

 private:
  std::vector<ResultColumn> columns_;
  bool escape_formulas_;
  std::string text_;
};

// EXPLAIN draws its plan over many lines, which a table's cell would put on one.
class PlanPrinter : public RowPrinter {
 public:
  void add(TextRows rows) override {
    for (const auto& row : rows) print(display_lines(row.back().value_or("")));
  }
  void finish() override {}
};

// One object a line, either bare or inside an array.
class JsonPrinter : public RowPrinter {
 public:
  JsonPrinter(const std::vector<ResultColumn>& columns, bool as_array)
      : keys_(api::json_keys(columns)), as_array_(as_array) {}

  TextStyle style() const override { return TextStyle::Json; }

  void add(TextRows rows) override {
    std::string text;
    for (const auto& row : rows) {
      if (as_array_) text += std::exchange(started_, true) ? ",\n" : "[\n";
      api::append_json_object(text, row, keys_);
      if (!as_array_) text += '\n';
    }
    print(text);
  }

  void finish() override {
    if (as_array_) print(started_ ? "\n]\n" : "[]\n");
  }

 private:
  std::vector<std::string> keys_;
  bool as_array_;
  bool started_ = false;
};

}  // namespace

const std::map<std::string, Format>& formats() {
  static const std::map<std::string, Format> by_name = {
      {"table", Format::Table}, {"csv", Format::Csv}, {"json", Format::Json}, {"jsonl", Format::JsonLines}};
  return by_name;
}

std::unique_ptr<RowPrinter> make_row_printer(const std::vector<ResultColumn>& columns, const PrintOptions& options) {
  if (options.format == Format::Table && columns.size() == 2 && columns[1].name == "explain_value")
    return std::make_unique<PlanPrinter>();
  if (options.format == Format::Table) return std::make_unique<TablePrinter>(columns);
  if (options.format == Format::Csv) return std::make_unique<CsvPrinter>(columns, options.escape_formulas);
  return std::make_unique<JsonPrinter>(columns, options.format == Format::Json);
}

}  // namespace tarn::cli
