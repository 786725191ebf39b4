#include "slice/record_key.h"

#include <arrow/array.h>
#include <arrow/builder.h>

#include <algorithm>
#include <charconv>

#include "base/error.h"
#include "base/text.h"
#include "slice/columns.h"

namespace tarn::slice {
namespace {

// PartitionPathEncodeUtils, which is not URL encoding in general.
std::string escape(std::string_view value) {
  std::string out;
  for (const char c : value) {
    const auto byte = static_cast<unsigned char>(c);
    if (byte < 0x20 || byte == 0x7F || std::string_view("\"#%'*/:=?\\{[]^").find(c) != std::string_view::npos) {
      out += fmt::format("%{:02X}", byte);
    } else {
      out += c;
    }
  }
  return out;
}

}  // namespace

std::string unescape_partition(std::string_view text) {
  std::string out;
  for (std::size_t i = 0; i < text.size(); ++i) {
    unsigned char byte = 0;
    const std::string_view digits = text.substr(i + 1, 2);
    if (text[i] == '%' && std::from_chars(digits.begin(), digits.end(), byte, 16).ptr - digits.begin() == 2) {
      out += static_cast<char>(byte);
      i += 2;
    } else {
      out += text[i];
    }
  }
  return out;
}

StringsPtr key_text(const ArrayPtr& column) {
  const ArrayPtr stored = column->type_id() == arrow::Type::TIMESTAMP ? unwrap(column->View(arrow::int64())) : column;
  return std::static_pointer_cast<arrow::StringArray>(evolve(stored, arrow::utf8(), {}));
}

StringsPtr record_keys(const arrow::ArrayVector& columns, const std::vector<std::string>& fields, bool prefixed) {
  if (!prefixed) return key_text(columns[0]);
  std::vector<StringsPtr> texts;
  for (const auto& column : columns) texts.push_back(key_text(column));
  arrow::StringBuilder builder;
  std::string key;
  for (std::int64_t row = 0; row < columns[0]->length(); ++row) {
    key.clear();
    bool usable = false;
    for (std::size_t i = 0; i < texts.size(); ++i) {
      if (i > 0) key += ',';
      key.append(fields[i]) += ':';
      if (texts[i]->IsNull(row)) {
        key += "__null__";
      } else if (texts[i]->value_length(row) == 0) {
        key += "__empty__";
      } else {
        key += texts[i]->GetView(row);
        usable = true;
      }
    }
    check(usable ? builder.Append(key) : builder.AppendNull());
  }
  StringsPtr keys;
  check(builder.Finish(&keys));
  return keys;
}

std::optional<bool> keys_are_prefixed(const timeline::TableConfig& config) {
  if (config.key_fields.size() > 1) return true;
  if (config.key_generator != timeline::KeyGenerator::Complex) return false;
  const std::string recorded = config.get("hoodie.table.complex.keygenerator.encoding");
  if (recorded.empty()) return std::nullopt;
  return recorded == "FIELD_PREFIXED";
}

std::string partition_segment(const timeline::TableConfig& config, std::size_t field, std::string_view value) {
  if (value.empty()) value = kDefaultPartition;
  return (config.hive_style ? config.partition_fields[field] + "=" : "") +
         (config.url_encode ? escape(value) : std::string(value));
}

std::vector<std::optional<std::string>> partition_texts(const timeline::TableConfig& config, const std::string& path) {
  const std::size_t count = config.partition_fields.size();
  std::vector<std::optional<std::string>> texts(count);
  // Without encoding, a slash in a value adds a level, and only a single field can then be told apart.
  const std::vector<std::string> segments = count == 1 ? std::vector{path} : split(path, '/');
  if (segments.size() != count) return texts;
  for (std::size_t i = 0; i < count; ++i) {
    std::string_view text = segments[i];
    // Older tables do not record how their folders are spelt, so a folder that contradicts the properties tells
    // nothing.
    if (text.starts_with(config.partition_fields[i] + "=") != config.hive_style) continue;
    if (text.find('%') != std::string_view::npos && config.get(timeline::key::kUrlEncode).empty()) continue;
    if (config.hive_style) text.remove_prefix(config.partition_fields[i].size() + 1);
    if (text == kDefaultPartition) text = "";
    if (config.partition_is_plain[i]) texts[i] = config.url_encode ? unescape_partition(text) : std::string(text);
  }
  return texts;
}

}  // namespace tarn::slice
