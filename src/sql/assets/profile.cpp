#include "sql/assets/profile.h"

#include <algorithm>

#include "base/error.h"
#include "sql/assets/sensitive.h"
#include "sql/assets/sight.h"
#include "sql/lake_context.h"

namespace tarn::sql::assets {
namespace {

// Another system's rows would all cross the network.
constexpr std::int64_t kMaxRemoteRows = 1'000'000;
// Up to here, distinct values are counted and not estimated.
constexpr std::int64_t kMaxExactRows = 1'000'000;
constexpr std::int64_t kSampleRows = 1000;

std::string relation_of(const catalog::Facts& facts) {
  if (is_in_folder(facts)) return fmt::format("hudi_query({})", quote_string(facts.location));
  if (facts.source == catalog::kLakeSource)
    return fmt::format("{}.{}.{}", kCatalogName, quote_name(facts.database), quote_name(facts.name));
  const catalog::Object inner = catalog::object_named(facts.name);
  const std::string schema = inner.name.empty() ? DEFAULT_SCHEMA : facts.name.substr(0, inner.database.size());
  return fmt::format("(FROM {}.{}.{} LIMIT {})", quote_name(facts.database), quote_name(schema),
                     quote_name(facts.name.substr(facts.name.find('.') + 1)), kMaxRemoteRows);
}

void suggest_tags(Rows& sample, catalog::Profile& profile) {
  std::vector<std::vector<std::string>> values(sample.columns().size());
  for (TextRows rows = sample.next_text(TextStyle::Plain); !rows.empty(); rows = sample.next_text(TextStyle::Plain)) {
    for (const auto& row : rows) {
      for (std::size_t i = 0; i < row.size(); ++i) {
        if (const std::string value(trim(row[i].value_or(""))); !value.empty()) values[i].push_back(value);
      }
    }
  }
  for (std::size_t i = 0; i < values.size(); ++i)
    profile.columns[lower(sample.columns()[i].name)].suggested_tag = tag_by_values(values[i]);
}

}  // namespace

void profile(const Request& request, const catalog::Facts& facts) {
  if (facts.kind == "view" && facts.source == catalog::kLakeSource)
    fail(ErrorKind::Invalid, "{} is a view, whose rows depend on who asks; profile its tables", facts.name);
  if (!is_in_folder(facts)) request.guard().require_whole(Privilege::Select, facts.object());
  const std::string relation = relation_of(facts);
  catalog::Profile made{request.names().directory().env()->clock->now_ms()};
  const Reply sample = request.run(fmt::format("FROM {} LIMIT {}", relation, kSampleRows));
  suggest_tags(*sample, made);

  const std::vector<ResultColumn> columns = sample->columns();
  std::string query = "SELECT count(*)";
  for (const ResultColumn& column : columns) {
    const std::string name = quote_name(column.name);
    query += column.kind == ColumnKind::Nested || column.type == "BLOB"
                 ? fmt::format(", count({}), -1, NULL, NULL", name)
                 : fmt::format(
                       ", count({0}), least(count({0}), {1}{0})), left(min({0})::VARCHAR, 200), "
                       "left(max({0})::VARCHAR, 200)",
                       name, facts.rows <= kMaxExactRows ? "count(DISTINCT " : "approx_count_distinct(");
  }
  const auto row = request.run(fmt::format("{} FROM {}", query, relation))->next_text(TextStyle::Plain).at(0);
  const auto number = [&](std::size_t i) { return std::stoll(row.at(i).value_or("0")); };
  made.rows = number(0);
  for (std::size_t i = 0; i < columns.size(); ++i) {
    catalog::ColumnProfile& column = made.columns[lower(columns[i].name)];
    const std::size_t first = 1 + (4 * i);
    column = {made.rows - number(first), number(first + 1), row.at(first + 2).value_or(""),
              row.at(first + 3).value_or(""), column.suggested_tag};
  }
  request.names().catalog().assets().edit(facts.object(), "profiled", request.author().user,
                                          [&](catalog::Asset& asset) {
                                            asset.profile = made;
                                            return "";
                                          });
}

}  // namespace tarn::sql::assets
