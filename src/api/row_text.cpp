#include "api/row_text.h"

#include <fmt/format.h>

#include <set>

namespace tarn::api {
namespace {

void append_field(std::string& text, std::string_view value, bool may_be_formula) {
  const bool is_formula = may_be_formula && value.find_first_of("=+-@\t\r") == 0;
  // Quotes are what tells the empty string from null.
  if (!is_formula && !value.empty() && value.find_first_of(",\"\r\n") == std::string_view::npos) {
    text += value;
    return;
  }
  text += is_formula ? "\"'" : "\"";
  for (const char byte : value) text.append(byte == '"' ? 2 : 1, byte);
  text += '"';
}

std::string json_key(std::string_view name) {
  std::string key = "\"";
  for (const char byte : name) {
    if (static_cast<unsigned char>(byte) < ' ') {
      key += fmt::format("\\u{:04x}", static_cast<int>(byte));
      continue;
    }
    if (byte == '"' || byte == '\\') key += '\\';
    key += byte;
  }
  return key + "\":";
}

}  // namespace

void append_csv_header(std::string& text, const std::vector<ResultColumn>& columns, bool escapes_formulas) {
  for (std::size_t i = 0; i < columns.size(); ++i) {
    append_field(text, columns[i].name, escapes_formulas);
    text += i + 1 < columns.size() ? ',' : '\n';
  }
}

void append_csv_row(std::string& text, const Cells& row, const std::vector<ResultColumn>& columns,
                    bool escapes_formulas) {
  for (std::size_t i = 0; i < row.size(); ++i) {
    if (const auto& cell = row[i]) append_field(text, *cell, escapes_formulas && columns[i].kind != ColumnKind::Number);
    text += i + 1 < row.size() ? ',' : '\n';
  }
}

std::vector<std::string> json_keys(const std::vector<ResultColumn>& columns) {
  std::set<std::string> taken;
  for (const ResultColumn& column : columns) taken.insert(column.name);
  std::set<std::string> seen;
  std::vector<std::string> keys;
  for (const ResultColumn& column : columns) {
    std::string name = column.name;
    if (!seen.insert(name).second) {
      for (int number = 1; !taken.insert(name).second; ++number) name = fmt::format("{}_{}", column.name, number);
    }
    keys.push_back(json_key(name));
  }
  return keys;
}

void append_json_object(std::string& text, const Cells& row, const std::vector<std::string>& keys) {
  for (std::size_t i = 0; i < row.size(); ++i) {
    const auto& cell = row[i];
    text += i == 0 ? '{' : ',';
    text += keys[i];
    text += cell ? std::string_view(*cell) : "null";
  }
  text += '}';
}

}  // namespace tarn::api
