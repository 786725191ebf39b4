#include "server/postgres/values.h"

#include <arrow/util/decimal.h>
#include <arrow/util/utf8.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "server/postgres/binary.h"
#include "server/postgres/wire.h"
#include "sql/postgres/types.h"

namespace tarn::server::postgres {
namespace {

using namespace oid;
using Items = std::vector<std::optional<std::string>>;

void replace(std::string& text, std::string_view from, std::string_view to) {
  if (const std::size_t at = text.find(from); at != std::string::npos) text.replace(at, from.size(), to);
}

// SQL shows a BLOB's printable bytes as they are, and the others as \xAB.
std::string blob_bytes(std::string_view text) {
  std::string bytes;
  for (std::size_t i = 0; i < text.size(); i += text[i] == '\\' ? 4 : 1)
    bytes += text[i] == '\\' ? bytea_bytes(text.substr(i, 4)) : text.substr(i, 1);
  return bytes;
}

std::string blob_text(std::string_view bytes) {
  std::string text;
  for (const char& byte : bytes) text += bytea_text({&byte, 1});
  return text;
}

std::string plain_to_text(std::string text, std::uint32_t oid) {
  if (oid == kBool) return text.substr(0, 1);
  if (oid == kBytea) return bytea_text(blob_bytes(text));
  if ((oid == kFloat4 || oid == kFloat8) && text.ends_with("nan")) return "NaN";
  if (oid == kFloat4 || oid == kFloat8) replace(text, "inf", "Infinity");
  if (oid == kNumeric && (text.starts_with('.') || text.starts_with("-."))) replace(text, ".", "0.");
  if (oid == kInterval) replace(text, "month", "mon");
  if ((oid == kDate || oid == kTimestamp || oid == kTimestampTz) && text.find(" (BC)") != std::string::npos) {
    replace(text, " (BC)", "");
    text += " BC";
  }
  return text;
}

// The items between the brackets, at their commas. `unquote` is given those that are in double quotes.
Items split_items(std::string_view text, const std::function<std::string(std::string_view)>& unquote) {
  Items items;
  text = trim(text.substr(1, text.size() - 2));
  for (std::size_t start = 0, end = 0; start < text.size(); start = ++end) {
    for (bool is_quoted = false; end < text.size() && (is_quoted || text[end] != ','); ++end) {
      if (!is_quoted && text[end] == '{') fail(ErrorKind::Unsupported, "an array of arrays is not supported");
      is_quoted = is_quoted != (text[end] == '"');
      if (text[end] == '\\') ++end;
    }
    const std::string_view item = trim(text.substr(start, end - start));
    if (equals_ignoring_case(item, "null")) {
      items.emplace_back();
    } else {
      items.emplace_back(item.size() > 1 && item.starts_with('"') ? unquote(item) : std::string(item));
    }
  }
  return items;
}

// PostgreSQL's arrays and SQL's lists quote alike.
std::string join_items(const Items& items, char open, char close) {
  std::string text(1, open);
  for (const auto& item : items) {
    if (text.size() > 1) text += ',';
    const bool is_bare = item && !item->empty() && !equals_ignoring_case(*item, "null") &&
                         item->find_first_of("\"'\\,{}[]() \t\r\n\v\f") == std::string::npos;
    if (!item || is_bare) {
      text += item.value_or("NULL");
      continue;
    }
    text += '"';
    for (const char c : *item) text.append(c == '"' || c == '\\' ? "\\" : "") += c;
    text += '"';
  }
  return text + close;
}

std::string array_to_wire(const std::string& json, std::uint32_t element, bool is_binary) {
  Items items = split_items(json, [](std::string_view item) { return nlohmann::json::parse(item).get<std::string>(); });
  for (auto& item : items) {
    if (item) item = to_wire(std::move(*item), element, is_binary);
  }
  if (!is_binary) return join_items(items, '{', '}');
  Writer out;
  out.int32(items.empty() ? 0 : 1)
      .int32(std::ranges::all_of(items, &Items::value_type::has_value) ? 0 : 1)
      .int32(element);
  if (!items.empty()) out.int32(std::ssize(items)).int32(1);
  for (const auto& item : items) out.value(item);
  return out.bytes;
}

Items array_from_binary(std::string_view bytes) {
  Reader in(bytes);
  const std::int32_t dimensions = in.int32();
  if (dimensions > 1) fail(ErrorKind::Unsupported, "an array of arrays is not supported");
  in.bytes(dimensions == 1 ? 16 : 8);
  Items items;
  while (!in.rest().empty()) items.emplace_back(in.value());
  return items;
}

Items array_from_text(std::string_view text) {
  return split_items(text, [](std::string_view item) {
    std::string bare;
    for (std::size_t i = 1; i + 1 < item.size(); ++i) bare += item[item[i] == '\\' ? ++i : i];
    return bare;
  });
}

// One of no stated scale would be rounded to three places.
std::string decimal_type(const std::string& text) {
  arrow::Decimal256 value;
  std::int32_t width = 0;
  std::int32_t scale = 0;
  const bool fits = arrow::Decimal256::FromString(text, &value, &width, &scale).ok() && std::max(width, scale) <= 38;
  // The digits before an exponent must fit too.
  if (text.find_first_of("eE") != std::string::npos) width = 38;
  return fits ? fmt::format("DECIMAL({},{})", std::max({width, scale, 1}), scale) : "DOUBLE";
}

}  // namespace

std::string to_wire(std::string text, std::uint32_t oid, bool is_binary) {
  if (oid == kText) return text;
  if (const auto* element = sql::element_of(oid)) return array_to_wire(text, element->oid, is_binary);
  text = plain_to_text(std::move(text), oid);
  return is_binary ? to_binary(text, oid) : text;
}

std::string from_wire(std::string_view bytes, std::uint32_t oid, bool is_binary) {
  if (const auto* element = sql::element_of(oid);
      element != nullptr && (is_binary || (bytes.starts_with('{') && bytes.ends_with('}')))) {
    Items items = is_binary ? array_from_binary(bytes) : array_from_text(bytes);
    for (auto& item : items) {
      if (item) item = from_wire(*item, element->oid, is_binary);
    }
    return join_items(items, '[', ']');
  }
  if (is_binary && oid != 0 && sql::postgres_type(oid) == nullptr)
    fail(ErrorKind::Unsupported, "the type {} is not supported in binary form; send it as text", oid);
  std::string text = is_binary ? from_binary(bytes, oid) : std::string(bytes);
  if (oid == kBytea) return blob_text(bytea_bytes(text));
  arrow::util::InitializeUTF8();
  if (!arrow::util::ValidateUTF8(text)) fail(ErrorKind::Invalid, "a value is not valid UTF-8");
  return text;
}

std::string parameter_type(std::uint32_t oid, const std::optional<std::string>& text) {
  if (const auto* element = sql::element_of(oid))
    return fmt::format("{}[]", element->oid == kNumeric ? "DECIMAL(38,18)" : element->own);
  const auto* type = sql::postgres_type(oid);
  if (type == nullptr || type->category == 'S') return "";
  // Drivers send a small number as a small type, and PostgreSQL's sums of those are wider than SQL's here.
  if (oid == kInt2) return "INTEGER";
  return oid == kNumeric ? (text ? decimal_type(*text) : "DECIMAL(38,18)") : type->own;
}

}  // namespace tarn::server::postgres
