#include "server/json_requests.h"

#include <arrow/api.h>

#include <algorithm>

#include "base/error.h"

namespace tarn::server {
namespace {

using nlohmann::json;

constexpr int kMaxNesting = 8;

Condition to_condition(const json& test) {
  static const std::map<std::string, Comparison> kComparisons = {
      {"=", Comparison::In},           {"in", Comparison::In},
      {"<", Comparison::Less},         {"<=", Comparison::LessEqual},
      {">", Comparison::Greater},      {">=", Comparison::GreaterEqual},
      {"is null", Comparison::IsNull}, {"is not null", Comparison::IsNotNull}};
  if (!test.is_array() || test.size() < 2 || !test[0].is_string() || !test[1].is_string() ||
      !kComparisons.contains(test[1]))
    fail(ErrorKind::Invalid,
         R"(a filter is an array of tests such as ["fee", ">", 0], by =, in, <, <=, >, >=, is null or is not null)");
  Condition condition{test[0], kComparisons.at(test[1])};
  for (const json& value : test.size() < 3 ? json::array() : (test[2].is_array() ? test[2] : json::array({test[2]}))) {
    if (const auto literal = to_literal(value)) condition.values.push_back(*literal);
  }
  return condition;
}

}  // namespace

json parse_object(const std::string& text) {
  const auto limit_nesting = [](int depth, json::parse_event_t, json&) {
    if (depth > kMaxNesting) fail(ErrorKind::Invalid, "the body nests deeper than {} levels", kMaxNesting);
    return true;
  };
  json value = json::parse(text, limit_nesting, /*allow_exceptions=*/false);
  if (!value.is_object()) fail(ErrorKind::Invalid, "the body must be a JSON object");
  return value;
}

std::string text_member(const json& object, const char* name) {
  if (!object.contains(name) || !object[name].is_string())
    fail(ErrorKind::Invalid, "the body needs \"{}\", as a string", name);
  return object[name];
}

std::vector<std::string> text_list(const json& object, const char* name) {
  if (!object.contains(name) || !object[name].is_array() || !std::ranges::all_of(object[name], &json::is_string))
    fail(ErrorKind::Invalid, "\"{}\" must be an array of names", name);
  return object[name];
}

std::optional<Literal> to_literal(const json& value) {
  if (value.is_null()) return std::nullopt;
  if (value.is_boolean()) return value.get<bool>();
  if (value.is_number_float()) return value.get<double>();
  if (value.is_number() && (!value.is_number_unsigned() || value.get<std::int64_t>() >= 0))
    return value.get<std::int64_t>();
  return value.is_string() ? value.get<std::string>() : value.dump();
}

void read_lookup_options(const json& object, LookupRequest& request) {
  if (object.contains("by")) request.options.by = text_list(object, "by");
  if (object.contains("columns")) request.options.columns = text_list(object, "columns");
  if (object.contains("fresh")) request.is_fresh = object["fresh"] == true;
  for (const json& test : object.value("filter", json::array())) request.options.filter.push_back(to_condition(test));
}

std::shared_ptr<arrow::RecordBatch> to_keys(const json& keys) {
  if (!keys.is_array() || keys.empty())
    fail(ErrorKind::Invalid, "the body needs \"keys\", as an array of at least one");
  const std::size_t width = keys[0].is_array() ? keys[0].size() : 1;
  if (width == 0 || width > 64) fail(ErrorKind::Invalid, "a key has 1 to 64 values");
  std::vector<arrow::StringBuilder> builders(width);
  for (const json& key : keys) {
    if (key.is_object() || (key.is_array() ? key.size() : 1) != width)
      fail(ErrorKind::Invalid, "each key must be a value, or an array of as many values as the first");
    for (std::size_t i = 0; i < width; ++i) {
      const json& value = key.is_array() ? key[i] : key;
      check(value.is_null() ? builders[i].AppendNull()
                            : builders[i].Append(value.is_string() ? value.get<std::string>() : value.dump()));
    }
  }
  arrow::ArrayVector columns;
  for (auto& builder : builders) columns.push_back(unwrap(builder.Finish()));
  return arrow::RecordBatch::Make(arrow::schema(arrow::FieldVector(width, arrow::field("", arrow::utf8()))),
                                  std::ssize(keys), columns);
}

}  // namespace tarn::server
