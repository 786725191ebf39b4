#include "sql/offerings/offering_tables.h"

#include <fmt/format.h>

#include "catalog/activity.h"
#include "catalog/offerings.h"
#include "sql/listing.h"
#include "sql/tokens.h"

namespace tarn::sql {
namespace {

using catalog::Definitions;
using std::to_string;

std::string text_of(const std::vector<catalog::Field>& parameters) {
  std::vector<std::string> parts;
  parts.reserve(parameters.size());
  for (const catalog::Field& each : parameters) {
    const std::string fallback = each.is_null ? "NULL" : quote_string(each.fallback);
    parts.push_back(fmt::format("{} {}{}", each.name, each.type, each.is_required ? "" : " DEFAULT " + fallback));
  }
  return join(parts, ", ");
}

// A query tells of tables that its callers may not see.
ListedRows endpoints(const Lister& lister) {
  ListedRows rows;
  for (const auto& endpoint : Definitions<catalog::Endpoint>(lister.realm.store()).list()) {
    if (!lister.guard.may_execute(endpoint.name)) continue;
    for (const catalog::EndpointVersion& version : endpoint.versions) {
      rows.push_back({endpoint.name, to_string(version.number), flag(&version == &endpoint.versions.back()),
                      fmt::format("/v1/endpoints/{}/v{}", endpoint.name, version.number), text_of(version.parameters),
                      version.comment, to_string(version.cache_seconds), to_string(version.page_rows),
                      version.rate == 0 ? "" : to_string(version.rate),
                      version.rate == 0 ? "" : to_string(version.rate_seconds), time_of(version.created_ms),
                      lister.guard.is_administrator() ? version.query : ""});
    }
  }
  return rows;
}

ListedRows usage(const Lister& lister) {
  ListedRows rows;
  for (const catalog::EndpointUse& use : catalog::endpoint_uses(lister.realm.store())) {
    if (!lister.guard.is_administrator() && use.user != lister.guard.account().user) continue;
    rows.push_back({use.endpoint, to_string(use.version), use.day, use.user, to_string(use.requests),
                    to_string(use.hits), to_string(use.limited), to_string(use.failed), to_string(use.time_us / 1000)});
  }
  return rows;
}

ListedRows shares(const Lister& lister) {
  lister.guard.require_administrator();
  const auto rules = lister.realm.access().rules();
  ListedRows rows;
  for (auto& share : Definitions<catalog::Share>(lister.realm.store()).list()) {
    std::vector<std::string> recipients;
    for (const catalog::Grant& grant : rules->grants) {
      if (grant.privilege == Privilege::Share && grant.field == share.name) recipients.push_back(grant.grantee);
    }
    if (share.tables.empty()) share.tables.emplace_back();
    for (const catalog::SharedTable& shared : share.tables)
      rows.push_back({share.name, share.comment, shared.table,
                      shared.table.empty() ? "" : shared.schema + "." + shared.name, join(recipients, ", ")});
  }
  return rows;
}

}  // namespace

std::vector<duckdb::TableFunction> offering_tables(const std::shared_ptr<LakeContext>& lake) {
  const auto make = [&](const char* name, const char* columns, ListedRows (*list)(const Lister&)) {
    return listing_function({name, split(columns, ' '), all_at_once(list)}, lake, Takes::Nothing);
  };
  return {make("tarn_endpoints",
               "name version:int is_latest:bool path parameters comment cache_seconds:int page_rows:int rate:int "
               "rate_seconds:int created:time query",
               endpoints),
          make("tarn_endpoint_usage",
               "name version:int date user_name requests:int cache_hits:int rate_limited:int failed:int total_ms:int",
               usage),
          make("tarn_shares", "name comment table_name shared_as recipients", shares)};
}

}  // namespace tarn::sql
