#include "server/endpoint_reads.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "catalog/rights.h"
#include "sql/tokens.h"

namespace tarn::server {
namespace {

using catalog::Object;

bool varies(const std::string& expression) {
  constexpr std::array kParts = {"now",     "today", "current_t",      "current_date",   "local",
                                 "curdate", "rand",  "unix_timestamp", "transaction_ti", "uuid"};
  return std::ranges::any_of(sql::tokenize(expression), [&](const sql::Token& token) {
    const std::string name = token.is_name() ? lower(token.value()) : "";
    return name == "age" ||
           std::ranges::any_of(kParts, [&](const char* part) { return name.find(part) != std::string::npos; });
  });
}

}  // namespace

void require_lent(const catalog::Account& caller, const catalog::EndpointVersion& version,
                  const std::set<Object>& reads) {
  catalog::Catalog& catalog = caller.realm.names->catalog();
  const catalog::Rights own(caller.realm.access().rules(), caller.user);
  const auto is_view = [&](const Object& object) {
    return catalog.find_view(object.database, object.name).has_value();
  };
  const auto is_source = [&](const std::string& name) { return std::ranges::count(version.sources, name) > 0; };
  // One that a rewrite has put in the place of its sources.
  const auto is_derived = [&](const Object& object) {
    const auto view = catalog::Definitions<catalog::MaterializedView>(catalog.store()).find(object);
    return view && std::ranges::all_of(view->origins(), is_source);
  };
  const bool has_view = std::ranges::any_of(reads, is_view);
  for (const Object& table : reads) {
    if (own.has_some(catalog::Privilege::Select, table)) continue;
    if (version.lost.contains(table.text()) ||
        (has_view && !is_source(table.text()) && !is_view(table) && !is_derived(table))) {
      fail(ErrorKind::Denied,
           "permission denied: the endpoint now reads other tables than it was made on; an administrator must replace "
           "it");
    }
  }
}

bool has_varying_rule(const catalog::Account& caller, const std::set<Object>& reads) {
  const catalog::Rights rights(caller.realm.access().rules(), caller.user);
  return std::ranges::any_of(reads, [&](const Object& table) {
    const catalog::Restriction limit = rights.restriction(table);
    return (limit.policies && std::ranges::any_of(*limit.policies, varies)) ||
           std::ranges::any_of(limit.masks, [](const auto& mask) { return varies(mask.second.expression); });
  });
}

}  // namespace tarn::server
