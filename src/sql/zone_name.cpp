#include "sql/zone_name.h"

#include <fmt/format.h>

#include "base/error.h"
#include "sources/dates.h"

namespace tarn::sql {

std::string duckdb_zone(const std::string& name) {
  const auto seconds = name.empty() ? 0 : sources::parse_offset(name);
  if (!seconds) return name;
  if (*seconds % 3600 != 0)
    fail(ErrorKind::Unsupported, "SQL takes only offsets of whole hours; for {}, give a name such as Asia/Kolkata",
         name);
  // Their signs are reversed.
  return *seconds == 0 ? "UTC" : fmt::format("Etc/GMT{:+}", -*seconds / 3600);
}

}  // namespace tarn::sql
