#include "catalog/access_store.h"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "catalog/crypto.h"

namespace tarn::catalog {
namespace {

constexpr std::array kPrincipalKinds = {"role", "user", "administrator", "recipient"};
constexpr std::array kRuleKinds = {"policy", "mask"};
constexpr std::array kTablesOfObjects = {"grants", "rules", "tags"};

std::string text_of(Principal::Kind kind) { return kPrincipalKinds.at(static_cast<std::size_t>(kind)); }
std::string text_of(Rule::Kind kind) { return kRuleKinds.at(static_cast<std::size_t>(kind)); }

template <class Kind>
Kind kind_named(const auto& names, const std::string& name) {
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) fail(ErrorKind::Corrupt, "the catalog's access rules hold an unknown kind, {}", name);
  return static_cast<Kind>(found - names.begin());
}

void require_known(const AccessRules& rules, const std::string& name) {
  if (name != kPublic && !rules.principals.contains(name))
    fail(ErrorKind::NotFound, "there is no user or role {}", name);
}

void keep_an_administrator(const AccessRules& rules, const std::string& leaving) {
  const auto is_one = [](const auto& entry) { return entry.second.kind == Principal::Kind::Administrator; };
  if (is_one(*rules.principals.find(leaving)) && std::ranges::count_if(rules.principals, is_one) == 1)
    fail(ErrorKind::Invalid, "{} is the last administrator", leaving);
}

Store::Row row_of(const Grant& grant) {
  return {grant.grantee, to_string(grant.privilege), grant.object.database, grant.object.name, grant.field};
}

}  // namespace

std::string AccessStore::stored_version() {
  const auto rows = store_->read("SELECT value FROM facts WHERE name = 'access'");
  return rows.empty() ? "" : rows[0][0];
}

std::shared_ptr<AccessRules> AccessStore::load() {
  auto all = std::make_shared<AccessRules>();
  all->version = stored_version();
  if (all->version.empty()) return all;
  for (const auto& row : store_->read("SELECT value FROM facts WHERE name = 'pepper'")) all->pepper = row[0];
  for (const auto& row : store_->read("SELECT * FROM principals"))
    all->principals[row[0]] = {row[1], kind_named<Principal::Kind>(kPrincipalKinds, row[2]), row[3]};
  for (const auto& row : store_->read("SELECT * FROM members")) all->roles.emplace(row[1], row[0]);
  for (const auto& row : store_->read("SELECT * FROM tokens"))
    all->tokens.push_back({row[0], row[1], row[2], row[3], std::stoll(row[4])});
  for (const auto& row : store_->read("SELECT * FROM grants ORDER BY 1, 3, 4, 2, 5"))
    all->grants.push_back({row[0], privilege_named(row[1]).value(), {row[2], row[3]}, row[4]});
  for (const auto& row : store_->read("SELECT * FROM rules")) {
    all->rules.push_back({kind_named<Rule::Kind>(kRuleKinds, row[0]), Object(row[1], row[2]), row[3], row[4],
                          nlohmann::json::parse(row[5]), nlohmann::json::parse(row[6]), row[7]});
  }
  std::ranges::stable_sort(all->rules, {}, &Rule::name);
  for (const auto& row : store_->read("SELECT * FROM tags")) all->tags.push_back({{row[0], row[1]}, row[2], row[3]});
  for (const auto& row : store_->read("SELECT * FROM tenants"))
    all->tenants[row[0]] = {row[0], row[1], std::stoll(row[2]), std::stoll(row[3])};
  return all;
}

std::shared_ptr<const AccessRules> AccessStore::rules() {
  std::unique_lock lock(mutex_);
  std::shared_ptr<const AccessRules> known = rules_;
  lock.unlock();
  // A change in the middle of the loading shows as yet another version.
  while (!known || known->version != stored_version()) known = load();
  lock.lock();
  return rules_ = known;
}

void AccessStore::edit(const std::function<void(const AccessRules&)>& body) {
  store_->atomically([&] {
    body(*rules());
    store_->write("INSERT INTO facts VALUES ('access', ?1) ON CONFLICT (name) DO UPDATE SET value = ?1",
                  {random_text(12)});
  });
}

std::string AccessStore::pepper(const std::string& given) {
  if (rules()->pepper.empty()) {
    edit([&](const AccessRules&) {
      store_->write("INSERT INTO facts VALUES ('pepper', ?) ON CONFLICT DO NOTHING",
                    {given.empty() ? random_text(32) : given});
    });
  }
  return rules()->pepper;
}

bool AccessStore::add_principal(const std::string& name, Principal::Kind kind, const std::string& verifier) {
  bool is_new = false;
  edit([&](const AccessRules&) {
    is_new = name != kPublic && store_->write("INSERT INTO principals VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING",
                                              {name, random_text(8), text_of(kind), verifier}) > 0;
  });
  return is_new;
}

void AccessStore::change_user(const std::string& name, const std::function<void(Principal&)>& change) {
  edit([&](const AccessRules& now) {
    const auto found = now.principals.find(name);
    if (found == now.principals.end() || !found->second.is_user())
      fail(ErrorKind::NotFound, "there is no user {}", name);
    Principal user = found->second;
    change(user);
    if (user.kind != Principal::Kind::Administrator) keep_an_administrator(now, name);
    store_->write("UPDATE principals SET kind = ?, verifier = ? WHERE name = ?",
                  {text_of(user.kind), user.verifier, name});
  });
}

void AccessStore::drop_principal(const std::string& name) {
  edit([&](const AccessRules& now) {
    if (!now.principals.contains(name)) fail(ErrorKind::NotFound, "there is no user or role {}", name);
    keep_an_administrator(now, name);
    // Its members would see what the mask hid, and a later namesake would inherit an exemption.
    for (const Rule& rule : now.rules) {
      if (std::ranges::count(rule.subjects, name) + std::ranges::count(rule.exempt, name) == 0) continue;
      fail(ErrorKind::Invalid, "the {} {} on {} names {}; drop or replace it first", text_of(rule.kind), rule.name,
           rule.table.database.empty() ? "the tag " + rule.field : rule.table.text(), name);
    }
    store_->write("DELETE FROM principals WHERE name = ?", {name});
    store_->write("DELETE FROM members WHERE role = ?1 OR member = ?1", {name});
    store_->write("DELETE FROM tokens WHERE owner = ?", {name});
    store_->write("DELETE FROM grants WHERE grantee = ?", {name});
  });
}

void AccessStore::set_member(const std::string& role, const std::string& member, bool is_member) {
  edit([&](const AccessRules& now) {
    require_known(now, member);
    if (!now.principals.contains(role) || now.principals.at(role).kind != Principal::Kind::Role)
      fail(ErrorKind::NotFound, "there is no role {}", role);
    if (is_member && member != kPublic && now.roles_of(role).contains(member))
      fail(ErrorKind::Invalid, "{} would be a member of itself", member);
    store_->write(is_member ? "INSERT INTO members VALUES (?, ?) ON CONFLICT DO NOTHING"
                            : "DELETE FROM members WHERE role = ? AND member = ?",
                  {role, member});
  });
}

void AccessStore::add_token(const Token& token) {
  edit([&](const AccessRules& now) {
    require_known(now, token.owner);
    store_->write("INSERT INTO tokens VALUES (?, ?, ?, ?, ?)",
                  {token.id, token.owner, token.digest, token.verifier, std::to_string(token.expires_ms)});
  });
}

bool AccessStore::drop_token(const std::string& id) {
  bool was_there = false;
  edit([&](const AccessRules&) { was_there = store_->write("DELETE FROM tokens WHERE id = ?", {id}) > 0; });
  return was_there;
}

void AccessStore::grant(const std::vector<Grant>& grants) {
  edit([&](const AccessRules& now) {
    for (const Grant& grant : grants) {
      require_known(now, grant.grantee);
      store_->write("INSERT INTO grants VALUES (?, ?, ?, ?, ?) ON CONFLICT DO NOTHING", row_of(grant));
    }
  });
}

int AccessStore::revoke(const std::vector<Grant>& grants) {
  int count = 0;
  edit([&](const AccessRules& now) {
    for (const Grant& grant : grants) {
      require_known(now, grant.grantee);
      count += store_->write(
          "DELETE FROM grants WHERE grantee = ?1 AND privilege = ?2 AND database = ?3 AND object = ?4 "
          "AND (field = ?5 OR ?5 = '')",
          row_of(grant));
    }
  });
  return count;
}

void AccessStore::revoke_from_all(Privilege privilege, const std::string& name) {
  edit([&](const AccessRules&) {
    store_->write("DELETE FROM grants WHERE privilege = ? AND field = ?", {to_string(privilege), name});
  });
}

bool AccessStore::add_rule(const Rule& rule, bool replaces) {
  bool is_added = false;
  edit([&](const AccessRules& now) {
    for (const auto* names : {&rule.subjects, &rule.exempt}) {
      for (const std::string& name : *names) require_known(now, name);
    }
    if (replaces) drop_rule(rule.kind, rule.table, rule.name);
    is_added =
        store_->write("INSERT INTO rules VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING",
                      {text_of(rule.kind), rule.table.database, rule.table.name, rule.name, rule.field,
                       nlohmann::json(rule.subjects).dump(), nlohmann::json(rule.exempt).dump(), rule.expression}) > 0;
  });
  return is_added;
}

bool AccessStore::drop_rule(Rule::Kind kind, const Object& table, const std::string& name) {
  bool was_there = false;
  edit([&](const AccessRules&) {
    was_there = store_->write("DELETE FROM rules WHERE kind = ? AND database = ? AND object = ? AND name = ?",
                              {text_of(kind), table.database, table.name, name}) > 0;
  });
  return was_there;
}

void AccessStore::set_tag(const Tag& tag, bool is_set) {
  edit([&](const AccessRules&) {
    store_->write(is_set ? "INSERT INTO tags VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING"
                         : "DELETE FROM tags WHERE database = ? AND object = ? AND field = ? AND tag = ?",
                  {tag.table.database, tag.table.name, tag.column, tag.tag});
  });
}

bool AccessStore::add_tenant(const Tenant& tenant) {
  bool is_new = false;
  edit([&](const AccessRules&) {
    is_new = store_->write(
                 "INSERT INTO tenants VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING",
                 {tenant.name, tenant.id, std::to_string(tenant.storage_bytes), std::to_string(tenant.queries)}) > 0;
  });
  return is_new;
}

void AccessStore::set_quotas(const Tenant& tenant) {
  edit([&](const AccessRules&) {
    store_->write("UPDATE tenants SET storage_bytes = ?, queries = ? WHERE name = ?",
                  {std::to_string(tenant.storage_bytes), std::to_string(tenant.queries), tenant.name});
  });
}

void AccessStore::drop_tenant(const std::string& name) {
  edit([&](const AccessRules&) {
    store_->write("DELETE FROM tenants WHERE name = ?", {name});
    store_->write("DELETE FROM jobs WHERE tenant = ?", {name});
  });
}

// Most lakes have no rules, and need no write.
bool AccessStore::mentions(const Object& object) {
  const auto now = rules();
  const auto is_covered = [&](const Object& other) { return object.covers(other); };
  return std::ranges::any_of(now->grants, is_covered, &Grant::object) ||
         std::ranges::any_of(now->rules, is_covered, &Rule::table) ||
         std::ranges::any_of(now->tags, is_covered, &Tag::table);
}

void AccessStore::copy(const Object& from, const Object& to) {
  forget(to);
  if (!mentions(from)) return;
  edit([&](const AccessRules& now) {
    const auto copy_each = [&](auto items, auto place, const auto& add) {
      for (auto& item : items) {
        if (std::exchange(item.*place, to) == from) add(item);
      }
    };
    copy_each(now.grants, &Grant::object, [&](const Grant& moved) { grant({moved}); });
    copy_each(now.rules, &Rule::table, [&](const Rule& moved) { add_rule(moved, true); });
    copy_each(now.tags, &Tag::table, [&](const Tag& moved) { set_tag(moved, true); });
  });
}

void AccessStore::forget(const Object& object) {
  if (!mentions(object)) return;
  edit([&](const AccessRules&) {
    for (const char* table : kTablesOfObjects) {
      store_->write(fmt::format("DELETE FROM {} WHERE database = ?1 AND (object = ?2 OR ?2 = '')", table),
                    {object.database, object.name});
    }
  });
}

}  // namespace tarn::catalog
