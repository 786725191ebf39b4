#include "index/pruning.h"

#include <arrow/type.h>

#include <algorithm>
#include <chrono>

#include "base/error.h"
#include "base/text.h"
#include "slice/record_key.h"

namespace tarn::index {
namespace {

using Id = arrow::Type;

constexpr std::size_t kMaxKeys = 100'000;

std::optional<Literal> parse_date(const std::string& text) {
  const auto parts = split(text, '-');
  if (text.size() != 10 || parts.size() != 3 || !std::ranges::all_of(parts, all_digits)) return std::nullopt;
  const auto date = std::chrono::year(std::stoi(parts[0])) / std::stoi(parts[1]) / std::stoi(parts[2]);
  if (!date.ok()) return std::nullopt;
  return std::int64_t{std::chrono::sys_days(date).time_since_epoch().count()};
}

format::Bounds partition_bounds(const std::string& text, Id::type type) {
  // The default partition holds nulls, empty strings, and any value that is spelt like its name.
  if (text.empty()) return type == Id::STRING ? format::Bounds() : format::Bounds{.may_have_values = false};
  std::optional<Literal> value;
  if (type == Id::STRING) value = text;
  if (type == Id::INT32 || type == Id::INT64) value = parse_integer(text);
  if (type == Id::DATE32) value = parse_date(text);
  if (type == Id::BOOL && (text == "true" || text == "false")) value = text == "true";
  // Before 0.12, "default" was the name of the null partition.
  return {value, value, !value || text == "default"};
}

// The text that a key field's value has in a record key.
std::optional<std::string> key_text(const Literal& value, Id::type type) {
  if (const auto* text = std::get_if<std::string>(&value); text != nullptr && type == Id::STRING) return *text;
  const auto* number = std::get_if<std::int64_t>(&value);
  if (number == nullptr) return std::nullopt;
  if (type == Id::INT32 || type == Id::INT64) return std::to_string(*number);
  if (type != Id::DATE32 || *number < -354'285 || *number > 2'932'896) return std::nullopt;  // Years 1000 to 9999.
  const std::chrono::year_month_day date{std::chrono::sys_days(std::chrono::days(*number))};
  return fmt::format("{}-{:02}-{:02}", static_cast<int>(date.year()), static_cast<unsigned>(date.month()),
                     static_cast<unsigned>(date.day()));
}

std::optional<std::vector<std::string>> field_texts(const arrow::Schema& schema, const std::string& name,
                                                    const std::vector<Condition>& filter) {
  const auto field = schema.GetFieldByName(name);
  const auto condition = std::ranges::find_if(
      filter, [&](const Condition& c) { return c.column == name && c.comparison == Comparison::In; });
  if (!field || condition == filter.end()) return std::nullopt;
  std::vector<std::string> texts;
  for (const Literal& value : condition->values) {
    auto text = key_text(value, field->type()->id());
    if (!text) return std::nullopt;
    texts.push_back(std::move(*text));
  }
  return texts;
}

std::optional<std::vector<std::string>> wanted_key_texts(const timeline::Snapshot& snapshot,
                                                         const std::vector<Condition>& filter) {
  const timeline::TableConfig& config = *snapshot.config;
  const arrow::Schema& schema = *snapshot.schema->full;
  if (auto keys = field_texts(schema, timeline::kMetaColumns[timeline::kRecordKey], filter)) return keys;
  if (config.key_fields.empty() || config.key_generator == timeline::KeyGenerator::Other) return std::nullopt;
  std::vector<std::string> keys = {""};
  std::vector<std::string> bare;
  for (const auto& name : config.key_fields) {
    auto texts = field_texts(schema, name, filter);
    if (!texts || keys.size() * texts->size() > kMaxKeys) return std::nullopt;
    std::vector<std::string> longer;
    for (const auto& start : keys) {
      for (const auto& text : *texts) {
        longer.push_back(
            fmt::format("{}{}{}:{}", start, start.empty() ? "" : ",", name, text.empty() ? "__empty__" : text));
      }
    }
    keys = std::move(longer);
    bare = std::move(*texts);
  }
  // Where the spelling depends on the release that wrote the row, both are looked for.
  const std::optional<bool> prefixed = slice::keys_are_prefixed(config);
  if (prefixed == false) keys.clear();
  if (prefixed != true) keys.insert(keys.end(), bare.begin(), bare.end());
  return keys;
}

}  // namespace

void sort_values(Condition& condition) {
  if (std::ranges::none_of(condition.values,
                           [](const Literal& value) { return std::holds_alternative<double>(value); }))
    std::ranges::sort(condition.values);
}

bool may_match(const Condition& condition, const format::Bounds& bounds) {
  if (condition.comparison == Comparison::IsNull) return bounds.may_have_nulls;
  if (!bounds.may_have_values) return false;
  if (condition.comparison == Comparison::IsNotNull || !bounds.min || !bounds.max) return true;
  const Literal& min = *bounds.min;
  const Literal& max = *bounds.max;
  const std::vector<Literal>& values = condition.values;
  if (condition.comparison == Comparison::In && !values.empty() && !std::holds_alternative<double>(min) &&
      values.front().index() == min.index() && values.back().index() == min.index()) {
    const auto least = std::ranges::lower_bound(values, min);
    return least != values.end() && *least <= max;
  }
  return std::ranges::any_of(values, [&](const Literal& value) {
    if (value.index() != min.index()) return true;
    switch (condition.comparison) {
      case Comparison::Less:
        return min < value;
      case Comparison::LessEqual:
        return min <= value;
      case Comparison::Greater:
        return max > value;
      case Comparison::GreaterEqual:
        return max >= value;
      default:
        return min <= value && value <= max;
    }
  });
}

bool partition_may_match(const timeline::Snapshot& snapshot, const std::string& partition,
                         const std::vector<Condition>& filter) {
  const timeline::TableConfig& config = *snapshot.config;
  return std::ranges::all_of(filter, [&](const Condition& condition) {
    if (condition.column == timeline::kMetaColumns[timeline::kPartitionPath] && config.has_meta_fields) {
      return may_match(condition, {partition, partition, false});
    }
    const auto field = std::ranges::find(config.partition_fields, condition.column);
    if (field == config.partition_fields.end()) return true;
    const auto text = slice::partition_texts(config, partition)[field - config.partition_fields.begin()];
    const auto column = snapshot.schema->data->GetFieldByName(condition.column);
    return !text || !column || may_match(condition, partition_bounds(*text, column->type()->id()));
  });
}

std::optional<std::vector<slice::KeyHash>> wanted_keys(const timeline::Snapshot& snapshot,
                                                       const std::vector<Condition>& filter) {
  const auto texts = wanted_key_texts(snapshot, filter);
  if (!texts) return std::nullopt;
  std::vector<slice::KeyHash> hashes;
  for (const auto& text : *texts) hashes.push_back(slice::hash_key(text));
  std::sort(hashes.begin(), hashes.end());
  hashes.erase(std::unique(hashes.begin(), hashes.end()), hashes.end());
  return hashes;
}

}  // namespace tarn::index
