#include "sql/spark/macros.h"

#include <array>

namespace tarn::sql::spark {
namespace {

constexpr duckdb::DefaultMacro macro(const char* name, std::array<const char*, 3> parameters, const char* body) {
  return {DEFAULT_SCHEMA, name, {parameters[0], parameters[1], parameters[2]}, {}, body};
}

constexpr const char* kMatches = "regexp_matches(string(subject), pattern)";

constexpr std::array kMacros = {
    macro("isnull", {"x"}, "x IS NULL"),
    macro("isnotnull", {"x"}, "x IS NOT NULL"),
    macro("current_timestamp", {}, "get_current_timestamp()"),
    macro("rand", {}, "random()"),
    macro("rlike", {"subject", "pattern"}, kMatches),
    macro("regexp_like", {"subject", "pattern"}, kMatches),
    // What the dialect makes of RLIKE and NOT RLIKE.
    macro("=~", {"subject", "pattern"}, kMatches),
    macro("!=~", {"subject", "pattern"}, "NOT rlike(subject, pattern)"),
    macro("explode", {"items"}, "unnest(items)"),
    macro("array_min", {"items"}, "list_min(items)"),
    macro("array_max", {"items"}, "list_max(items)"),
    macro("sort_array", {"items"}, "list_sort(items, 'ASC', 'NULLS FIRST')"),
    macro("sort_array", {"items", "ascending"},
          "CASE WHEN ascending THEN sort_array(items) ELSE list_sort(items, 'DESC', 'NULLS LAST') END"),
    macro("array_join", {"items", "mark"},
          "CASE WHEN items IS NOT NULL AND mark IS NOT NULL THEN coalesce(array_to_string(items, mark), '') END"),
    macro("array_join", {"items", "mark", "filler"},
          "CASE WHEN filler IS NOT NULL "
          "THEN array_join(list_transform(items, lambda joined_item: nvl(joined_item, filler)), mark) END"),
};

}  // namespace

std::span<const duckdb::DefaultMacro> macros() { return kMacros; }

}  // namespace tarn::sql::spark
