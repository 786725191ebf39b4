#include "connectors/json_members.h"

#include <simdjson.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "sources/json_parser.h"
#include "sources/utf8.h"

namespace tarn::connectors {
namespace {

namespace json = simdjson::ondemand;

std::string_view without_trailing_space(std::string_view text) {
  while (!text.empty() && static_cast<unsigned char>(text.back()) <= ' ') text.remove_suffix(1);
  return text;
}

bool is_bare_value(std::string_view token) {
  const auto is_of_number = [](char c) {
    return (c >= '0' && c <= '9') || c == '-' || c == '+' || c == '.' || c == 'e' || c == 'E';
  };
  return (!token.empty() && std::ranges::all_of(token, is_of_number)) || token == "true" || token == "false" ||
         token == "NaN" || token == "Infinity" || token == "-Infinity";
}

Cell to_cell(json::value value, std::string_view document, Arena& arena) {
  const auto checked = [&](std::string_view part) {
    // Where brackets do not match, simdjson runs off the end, and its lengths wrap around.
    if (part.size() > document.size()) throw simdjson::simdjson_error(simdjson::TAPE_ERROR);
    return without_trailing_space(part);
  };
  const std::string_view token = checked(value.raw_json_token());
  if (token.starts_with('"')) {
    return text_cell(token.find('\\') == std::string_view::npos ? token.substr(1, token.size() - 2)
                                                                : arena.copy(value.get_string().value()));
  }
  if (token.starts_with('{') || token.starts_with('[')) return {Cell::Kind::Bare, checked(value.raw_json().value())};
  if (token == "null") return {};
  if (!is_bare_value(token)) fail(ErrorKind::Invalid, "invalid JSON: {} is not a value", sources::shown(token));
  return {Cell::Kind::Bare, token};
}

// The careful parser has the better words for it.
[[noreturn]] void refuse(std::string_view text) {
  std::vector<sources::JsonMember> ignored;
  const std::string why = sources::JsonParser().split(text, ignored);
  throw Error(ErrorKind::Invalid, why.empty() ? "invalid JSON" : why);
}

}  // namespace

Cell find_member(const Members& members, std::string_view name) {
  const auto found = std::ranges::find(members, name, &Member::name);
  return found == members.end() ? Cell() : found->value;
}

struct JsonSplitter::State {
  json::parser parser;
};

JsonSplitter::JsonSplitter() : state_(std::make_unique<State>()) {}
JsonSplitter::~JsonSplitter() = default;

void JsonSplitter::split(std::string_view json, Arena& arena, Members& members) {
  members.clear();
  try {
    json::document document =
        state_->parser.iterate(json.begin(), json.size(), json.size() + simdjson::SIMDJSON_PADDING);
    if (json.starts_with('[')) {
      for (json::value element : document.get_array()) members.push_back({{}, to_cell(element, json, arena)});
    } else {
      for (json::field field : document.get_object()) {
        std::string_view name = field.escaped_key();
        if (name.find('\\') != std::string_view::npos) name = arena.copy(field.unescaped_key().value());
        members.push_back({name, to_cell(field.value(), json, arena)});
      }
    }
    if (!document.at_end()) refuse(json);
  } catch (const simdjson::simdjson_error&) {
    refuse(json);
  }
}

}  // namespace tarn::connectors
