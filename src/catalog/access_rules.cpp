#include "catalog/access_rules.h"

#include <algorithm>
#include <array>

namespace tarn::catalog {
namespace {

constexpr std::array kPrivileges = {"SELECT", "INSERT", "UPDATE", "DELETE", "CREATE",  "ALTER",
                                    "DROP",   "READ",   "WRITE",  "ATTACH", "EXECUTE", "SHARE"};

}  // namespace

std::string to_string(Privilege privilege) { return kPrivileges.at(static_cast<std::size_t>(privilege)); }

std::optional<Privilege> privilege_named(std::string_view name) {
  const auto* found =
      std::ranges::find_if(kPrivileges, [&](const char* known) { return equals_ignoring_case(known, name); });
  return found == kPrivileges.end() ? std::nullopt : std::optional(static_cast<Privilege>(found - kPrivileges.begin()));
}

std::string Object::text() const {
  if (database.empty()) return "the lake";
  return name.empty() ? "the database " + database : database + "." + name;
}

std::vector<Privilege> all_privileges(const Object& object) {
  using enum Privilege;
  std::vector<Privilege> all = {Select, Insert, Update, Delete, Alter, Drop};
  if (object.name.empty()) all.push_back(Create);
  return all;
}

std::set<std::string> AccessRules::roles_of(const std::string& name) const {
  std::set<std::string> found;
  for (std::vector<std::string> rest = {name, kPublic}; !rest.empty();) {
    const std::string next = std::move(rest.back());
    rest.pop_back();
    if (!found.insert(next).second) continue;
    for (auto [role, end] = roles.equal_range(next); role != end; ++role) rest.push_back(role->second);
  }
  return found;
}

bool AccessRules::limit(const Object& table) const {
  const auto is_of_column = [&](const Grant& grant) { return grant.object == table && !grant.field.empty(); };
  return std::ranges::any_of(grants, is_of_column) || std::ranges::count(rules, table, &Rule::table) > 0 ||
         std::ranges::count(tags, table, &Tag::table) > 0;
}

bool AccessRules::names_column(const Object& table, const std::string& column) const {
  const std::string name = lower(column);
  return std::ranges::any_of(grants,
                             [&](const Grant& grant) { return grant.object == table && grant.field == name; }) ||
         std::ranges::any_of(rules, [&](const Rule& rule) { return rule.table == table && rule.field == name; }) ||
         std::ranges::any_of(tags, [&](const Tag& tag) { return tag.table == table && tag.column == name; });
}

}  // namespace tarn::catalog
