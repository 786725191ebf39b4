#include "sql/statements/derived.h"

#include <arrow/type.h>

#include <algorithm>

#include "base/error.h"

namespace tarn::sql {

table::TableName lake_name(const Request& request, Parser& parser, bool is_new) {
  const TableReference typed = parser.table();
  const auto name = typed.name.find('/') == std::string::npos ? request.resolve(typed, is_new) : std::nullopt;
  if (!name) fail(ErrorKind::Invalid, "{} is not the name of one of the lake's tables", typed.name);
  return *name;
}

bool is_author_or_administrator(const Guard& guard, const catalog::Author& author) {
  return guard.is_administrator() || (guard.account().user == author.user && !author.user.empty());
}

bool is_defined_as(const timeline::Snapshot& table, const arrow::Schema& schema, const TableOptions& options) {
  const timeline::TableConfig& config = *table.config;
  const auto same = [](const std::vector<std::string>& a, const std::vector<std::string>& b) {
    return std::ranges::equal(a, b, equals_ignoring_case);
  };
  const auto same_column = [](const auto& a, const auto& b) {
    return a->name() == b->name() && a->type()->Equals(b->type());
  };
  return std::ranges::equal(table.schema->data->fields(), schema.fields(), same_column) &&
         config.type == options.type && same(config.key_fields, options.key) &&
         same(config.ordering_fields, options.order_by) && same(config.partition_fields, options.partition_by) &&
         std::ranges::all_of(options.properties, [&](const auto& setting) {
           return equals_ignoring_case(config.get(setting.first), setting.second);
         });
}

}  // namespace tarn::sql
