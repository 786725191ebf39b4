// Who may do what in one lake, as plain values. Every name in them is in lower case.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/text.h"

namespace tarn::catalog {

// The role that every user has.
inline constexpr const char* kPublic = "public";

enum class Privilege : std::uint8_t {
  Select,
  Insert,
  Update,
  Delete,
  Create,
  Alter,
  Drop,
  Read,
  Write,
  Attach,
  Execute,
  Share
};

// As GRANT spells it.
std::string to_string(Privilege privilege);
std::optional<Privilege> privilege_named(std::string_view name);

// A table or view; without a name, a database; with neither, the lake.
struct Object {
  Object(std::string_view in_database = "", std::string_view named = "")
      : database(lower(in_database)), name(lower(named)) {}
  auto operator<=>(const Object&) const = default;

  bool covers(const Object& other) const {
    return database.empty() || (database == other.database && (name.empty() || name == other.name));
  }
  std::string text() const;

  std::string database;
  std::string name;
};

// What ALL means there.
std::vector<Privilege> all_privileges(const Object& object);

struct Principal {
  enum class Kind : std::uint8_t { Role, User, Administrator, Recipient };

  bool is_user() const { return kind == Kind::User || kind == Kind::Administrator; }
  const char* kind_name() const { return is_user() ? "user" : (kind == Kind::Role ? "role" : "recipient"); }

  std::string id;  // A later user of the same name has another.
  Kind kind = Kind::User;
  std::string verifier;  // Empty if there is no password.
};

struct Token {
  std::string id;
  std::string owner;
  std::string digest;
  std::string verifier;  // So that it can stand in for the owner's password.
  std::int64_t expires_ms = 0;
};

struct Grant {
  std::string grantee;
  Privilege privilege = Privilege::Select;
  Object object;
  std::string field;  // One column; a path, whose case is kept; or an endpoint or share.
};

struct Rule {
  enum class Kind : std::uint8_t { Policy, Mask };

  Kind kind = Kind::Policy;
  Object table;  // The lake, for a mask on a tag.
  std::string name;
  std::string field;  // A mask's column or tag.
  std::vector<std::string> subjects;
  std::vector<std::string> exempt;
  std::string expression;
};

struct Tag {
  Object table;
  std::string column;
  std::string tag;
};

// Quotas of 0 set no limit.
struct Tenant {
  std::string name;
  std::string id;
  std::int64_t storage_bytes = 0;
  std::int64_t queries = 0;
};

struct AccessRules {
  // With its roles, theirs, and `public`.
  std::set<std::string> roles_of(const std::string& name) const;
  // Whether a policy, mask, tag or column grant is on the table.
  bool limit(const Object& table) const;
  // Whether a grant, mask or tag names the column.
  bool names_column(const Object& table, const std::string& column) const;

  std::string version;
  std::string pepper;  // Salts are made from it. Empty until the first password is set.
  std::map<std::string, Principal> principals;
  std::multimap<std::string, std::string> roles;  // By member.
  std::vector<Token> tokens;
  std::vector<Grant> grants;
  std::vector<Rule> rules;  // By name.
  std::vector<Tag> tags;
  std::map<std::string, Tenant> tenants;
};

}  // namespace tarn::catalog
