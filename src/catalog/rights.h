// What one user may do, under one version of the rules. Immutable. What is not granted is denied.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "catalog/access_rules.h"

namespace tarn::catalog {

// What keeps a user from seeing a table as it is stored.
struct Restriction {
  struct Mask {
    std::string expression;
    bool is_by_tag = false;
  };

  bool is_none() const { return !policies && !alters_columns(); }
  bool alters_columns() const { return columns || !masks.empty(); }
  bool shows(const std::string& column) const { return !columns || columns->contains(lower(column)); }
  bool shows_plainly(const std::string& column) const { return shows(column) && !masks.contains(lower(column)); }

  std::optional<std::set<std::string>> columns;      // Only these are shown.
  std::optional<std::vector<std::string>> policies;  // A row is shown if one of these holds.
  std::map<std::string, Mask> masks;                 // By column.
};

class Rights {
 public:
  // A user who does not exist has none. For an administrator's query, such as an endpoint's, the user borrows SELECT on
  // the tables on which they have none. Their policies, masks and column grants hold all the same.
  Rights(std::shared_ptr<const AccessRules> rules, const std::string& user, bool borrows_reading = false);

  const std::shared_ptr<const AccessRules>& rules() const { return rules_; }
  bool is_administrator() const { return is_administrator_; }
  bool has_role(const std::string& name) const { return roles_.contains(name); }

  // On all of the object, or on that column of it.
  bool has(Privilege privilege, const Object& object, const std::string& column = "") const;
  bool has_some(Privilege privilege, const Object& object) const;
  // By a grant that names this very object, and not its database or the lake.
  bool has_by_name(Privilege privilege, const Object& object) const;
  // On the endpoint or share.
  bool has_on_name(Privilege privilege, const std::string& name) const;
  // Whether the user has any privilege on it, or on something in it.
  bool sees(const Object& object) const;
  Restriction restriction(const Object& table) const;

  // Even an administrator needs a grant for these two. `path` is absolute, with no link in it.
  bool may_attach() const;
  bool may_use_path(Privilege privilege, const std::string& path) const;

 private:
  bool applies(const Rule& rule) const;
  bool holds_some(Privilege privilege, const Object& object) const;

  std::shared_ptr<const AccessRules> rules_;
  bool is_administrator_ = false;
  bool borrows_reading_ = false;
  std::set<std::string> roles_;
  std::vector<const Grant*> grants_;
};

bool is_within(const std::string& path, const std::string& folder);

}  // namespace tarn::catalog
