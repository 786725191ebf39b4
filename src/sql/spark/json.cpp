#include "sql/spark/json.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <span>
#include <vector>

#include "base/error.h"
#include "base/text.h"

namespace tarn::sql::spark {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kMostDepth = 1000;  // Jackson's limit. It also bounds the recursion here.

struct Step {
  enum class Kind : std::uint8_t { Name, Index, Every };

  Kind kind = Kind::Name;
  std::string_view name;
  std::size_t index = 0;
};

std::optional<Step> take_step(std::string_view& path) {
  if (path.starts_with('.')) {
    const std::string_view name = path.substr(1, path.find_first_of(".[", 1) - 1);
    path.remove_prefix(1 + name.size());
    return name.empty() || name == "*" ? std::nullopt : std::optional(Step{.name = name});
  }
  const bool is_quoted = path.starts_with("['");
  const std::size_t open = is_quoted ? 2 : 1;
  const std::size_t close = path.find(is_quoted ? "']" : "]", open);
  if (!path.starts_with('[') || close == std::string_view::npos) return std::nullopt;
  const std::string_view inside = path.substr(open, close - open);
  path.remove_prefix(close + open);
  if (is_quoted) return Step{.name = inside};
  if (inside == "*") return Step{.kind = Step::Kind::Every};
  const auto index = all_digits(inside) ? parse_integer(inside) : std::nullopt;
  if (!index) return std::nullopt;
  return Step{.kind = Step::Kind::Index, .index = static_cast<std::size_t>(*index)};
}

std::optional<std::vector<Step>> parse_path(std::string_view path) {
  if (!path.starts_with('$')) return std::nullopt;
  std::vector<Step> steps;
  for (path.remove_prefix(1); !path.empty();) {
    const auto step = take_step(path);
    if (!step) return std::nullopt;
    steps.push_back(*step);
  }
  return steps;
}

void find(const Json& value, std::span<const Step> steps, std::vector<const Json*>& matches) {
  if (steps.empty()) return matches.push_back(&value);
  const Step& step = steps[0];
  if (step.kind == Step::Kind::Name) {
    const auto member = value.find(step.name);
    if (member != value.end() && !member->is_null()) find(*member, steps.subspan(1), matches);
  } else if (value.is_array()) {
    for (std::size_t i = 0; i < value.size(); ++i) {
      if (step.kind == Step::Kind::Every || i == step.index) find(value[i], steps.subspan(1), matches);
    }
  }
}

// Like Json::dump, but with Java's doubles.
void append(std::string& out, const Json& value) {
  if (!value.is_structured()) {
    out += value.is_number_float() ? java_text(value.get<double>()) : value.dump();
    return;
  }
  out += value.is_array() ? '[' : '{';
  for (auto item = value.begin(); item != value.end(); ++item) {
    if (item != value.begin()) out += ',';
    if (value.is_object()) out += Json(item.key()).dump() + ':';
    append(out, *item);
  }
  out += value.is_array() ? ']' : '}';
}

bool is_too_deep(std::string_view json) {
  int depth = 0;
  bool in_string = false;
  for (std::size_t i = 0; i < json.size() && depth <= kMostDepth; ++i) {
    const char c = json[i];
    if (c == '\\') ++i;
    if (c == '"') in_string = !in_string;
    if (!in_string && (c == '[' || c == '{')) ++depth;
    if (!in_string && (c == ']' || c == '}')) --depth;
  }
  return depth > kMostDepth;
}

}  // namespace

std::optional<std::string> get_json_object(std::string_view json, std::string_view path) {
  const auto steps = parse_path(path);
  if (!steps || is_too_deep(json)) return std::nullopt;
  const auto wildcards = std::ranges::count(*steps, Step::Kind::Every, &Step::kind);
  if (wildcards > 1) fail(ErrorKind::Unsupported, "the JSON path '{}' has several [*], which is unsupported", path);
  const Json document = Json::parse(json, nullptr, /*allow_exceptions=*/false);
  std::vector<const Json*> matches;
  if (!document.is_discarded()) find(document, *steps, matches);
  if (matches.empty()) return std::nullopt;
  if (wildcards == 0 && matches[0]->is_string()) return matches[0]->get<std::string>();
  std::string out;
  for (const Json* match : matches) {
    if (!out.empty()) out += ',';
    append(out, *match);
  }
  // Spark keeps the brackets around a lone match only where the wildcard follows an index.
  const auto after_index = [](const Step& a, const Step& b) {
    return a.kind == Step::Kind::Index && b.kind == Step::Kind::Every;
  };
  const bool is_list = matches.size() > 1 || std::ranges::adjacent_find(*steps, after_index) != steps->end();
  return is_list ? '[' + out + ']' : out;
}

}  // namespace tarn::sql::spark
