// Spark's functions of text.
#include <utf8proc.h>

#include <algorithm>

#include "base/encoding.h"
#include "sql/spark/json.h"
#include "sql/spark/native.h"
#include "sql/spark/sha2.h"

namespace tarn::sql::spark {
namespace {

constexpr std::size_t kNone = std::string_view::npos;

Result substring_index(Call& call) {
  const std::string_view text = call[0].text;
  const std::string_view mark = call[1].text;
  std::int64_t count = call[2].int64();
  if (mark.empty() || count == 0) return std::string();
  // As in Spark, matches may overlap.
  if (count > 0) {
    std::size_t at = text.find(mark);
    while (--count > 0 && at != kNone) at = text.find(mark, at + 1);
    return std::string(text.substr(0, at));
  }
  std::size_t at = text.rfind(mark);
  while (++count < 0 && at != kNone) at = at == 0 ? kNone : text.rfind(mark, at - 1);
  return std::string(at == kNone ? text : text.substr(at + mark.size()));
}

Result locate(Call& call) {
  const std::string_view text = call[1].text;
  const std::int64_t first = call.size > 2 ? call[2].int64() : 1;
  if (first < 1) return 0;
  if (call[0].text.empty()) return 1;
  std::size_t start = 0;
  for (std::int64_t seen = 0; start < text.size(); ++start) {
    if (starts_character(text[start]) && ++seen == first) break;
  }
  const std::size_t at = text.find(call[0].text, start);
  return at == kNone ? 0 : first + std::ranges::count_if(text.substr(start, at - start), starts_character);
}

Result find_in_set(Call& call) {
  std::string_view rest = call[1].text;
  for (int position = 1;; ++position) {
    const std::size_t comma = rest.find(',');
    if (rest.substr(0, comma) == call[0].text) return position;
    if (comma == kNone) return 0;
    rest.remove_prefix(comma + 1);
  }
}

Result initcap(Call& call) {
  std::string out;
  for (std::string_view rest = call[0].text; !rest.empty();) {
    utf8proc_int32_t code = 0;
    const auto length = utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(rest.data()), rest.size(), &code);
    if (length < 0) return std::nullopt;
    rest.remove_prefix(length);
    code = utf8proc_tolower(code);
    // Java leaves ß alone.
    if ((out.empty() || out.back() == ' ') && code != U'ß') code = utf8proc_totitle(code);
    std::array<utf8proc_uint8_t, 4> bytes{};
    out.append(bytes.begin(), bytes.begin() + utf8proc_encode_char(code, bytes.data()));
  }
  return out;
}

}  // namespace

const std::vector<Native>& text_functions() {
  using enum Parameter;
  using Type = duckdb::LogicalTypeId;
  static const std::vector<Native> kFunctions = {
      {"string", {Any}, Type::VARCHAR, [](Call& c) -> Result { return to_text(c[0], c.zones); }},
      {"substring_index", {Text, Text, Int}, Type::VARCHAR, substring_index},
      {"locate", {Text, Text, Position}, Type::INTEGER, locate, 1},
      {"find_in_set", {Text, Text}, Type::INTEGER, find_in_set},
      {"initcap", {Text}, Type::VARCHAR, initcap},
      {"startswith", {Text, Text}, Type::BOOLEAN, [](Call& c) -> Result { return c[0].text.starts_with(c[1].text); }},
      {"endswith", {Text, Text}, Type::BOOLEAN, [](Call& c) -> Result { return c[0].text.ends_with(c[1].text); }},
      {"sha2", {Bytes, Int}, Type::VARCHAR, [](Call& c) -> Result { return sha2(c[0].text, c[1].int64()); }},
      {"get_json_object",
       {Text, Text},
       Type::VARCHAR,
       [](Call& c) -> Result { return get_json_object(c[0].text, c[1].text); }},
  };
  return kFunctions;
}

}  // namespace tarn::sql::spark
