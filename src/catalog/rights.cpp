#include "catalog/rights.h"

#include <algorithm>

namespace tarn::catalog {

bool is_within(const std::string& path, const std::string& folder) {
  return folder == "/" ? path.starts_with('/') : (path + "/").starts_with(folder + "/");
}

Rights::Rights(std::shared_ptr<const AccessRules> rules, const std::string& user, bool borrows_reading)
    : rules_(std::move(rules)) {
  const auto found = rules_->principals.find(user);
  if (found == rules_->principals.end()) return;
  is_administrator_ = found->second.kind == Principal::Kind::Administrator;
  borrows_reading_ = borrows_reading;
  roles_ = rules_->roles_of(user);
  for (const Grant& grant : rules_->grants) {
    if (roles_.contains(grant.grantee)) grants_.push_back(&grant);
  }
}

bool Rights::has(Privilege privilege, const Object& object, const std::string& column) const {
  if (borrows_reading_ && privilege == Privilege::Select && !holds_some(privilege, object)) return true;
  return is_administrator_ || std::ranges::any_of(grants_, [&](const Grant* grant) {
           return grant->privilege == privilege && grant->object.covers(object) &&
                  (grant->field.empty() || grant->field == lower(column));
         });
}

bool Rights::has_some(Privilege privilege, const Object& object) const {
  return (borrows_reading_ && privilege == Privilege::Select) || holds_some(privilege, object);
}

bool Rights::has_on_name(Privilege privilege, const std::string& name) const {
  return (is_administrator_ && privilege == Privilege::Execute) ||
         std::ranges::any_of(grants_,
                             [&](const Grant* grant) { return grant->privilege == privilege && grant->field == name; });
}

bool Rights::holds_some(Privilege privilege, const Object& object) const {
  return is_administrator_ || std::ranges::any_of(grants_, [&](const Grant* grant) {
           return grant->privilege == privilege && grant->object.covers(object);
         });
}

bool Rights::has_by_name(Privilege privilege, const Object& object) const {
  return is_administrator_ || std::ranges::any_of(grants_, [&](const Grant* grant) {
           return grant->privilege == privilege && grant->object == object;
         });
}

bool Rights::sees(const Object& object) const {
  return is_administrator_ || borrows_reading_ || std::ranges::any_of(grants_, [&](const Grant* grant) {
           if (grant->privilege >= Privilege::Read) return false;
           // Leave to create things in a place shows the place, and not what others made there.
           if (grant->privilege == Privilege::Create) return grant->object == object;
           return grant->object.covers(object) || object.covers(grant->object);
         });
}

bool Rights::applies(const Rule& rule) const {
  const auto is_mine = [&](const std::string& name) { return roles_.contains(name); };
  return std::ranges::any_of(rule.subjects, is_mine) && std::ranges::none_of(rule.exempt, is_mine);
}

Restriction Rights::restriction(const Object& table) const {
  Restriction found;
  if (is_administrator_) return found;
  if (!has(Privilege::Select, table) && has_some(Privilege::Select, table)) {
    found.columns.emplace();
    for (const Grant* grant : grants_) {
      if (grant->privilege == Privilege::Select && grant->object == table) found.columns->insert(grant->field);
    }
  }
  for (const Rule& rule : rules_->rules) {
    if (rule.table != table) continue;
    if (rule.kind == Rule::Kind::Policy && !found.policies) found.policies.emplace();
    if (!applies(rule)) continue;
    if (rule.kind == Rule::Kind::Policy) found.policies->push_back(rule.expression);
    if (rule.kind == Rule::Kind::Mask) found.masks.insert({rule.field, {rule.expression}});
  }
  if (found.policies && std::ranges::count(*found.policies, "true", lower) > 0) found.policies.reset();
  for (const Rule& rule : rules_->rules) {
    if (!rule.table.database.empty() || !applies(rule)) continue;
    for (const Tag& tag : rules_->tags) {
      if (tag.table == table && tag.tag == rule.field) found.masks.insert({tag.column, {rule.expression, true}});
    }
  }
  return found;
}

bool Rights::may_attach() const {
  return std::ranges::any_of(grants_, [](const Grant* grant) { return grant->privilege == Privilege::Attach; });
}

bool Rights::may_use_path(Privilege privilege, const std::string& path) const {
  return std::ranges::any_of(
      grants_, [&](const Grant* grant) { return grant->privilege == privilege && is_within(path, grant->field); });
}

}  // namespace tarn::catalog
