// Keeps a lake's access rules in its catalog. Thread safe. Each change is atomic, and throws if it names a user or
// role that does not exist.
#pragma once

#include <functional>
#include <memory>
#include <mutex>

#include "catalog/access_rules.h"
#include "catalog/store.h"

namespace tarn::catalog {

class AccessStore {
 public:
  explicit AccessStore(Store& store) : store_(&store) {}

  // As they stand now, whichever process changed them. The same object, until one does.
  std::shared_ptr<const AccessRules> rules();

  // Keeps the one that it has, or else takes this one or makes one.
  std::string pepper(const std::string& given = "");

  bool add_principal(const std::string& name, Principal::Kind kind, const std::string& verifier);  // False if taken.
  void change_user(const std::string& name, const std::function<void(Principal&)>& change);
  void drop_principal(const std::string& name);
  void set_member(const std::string& role, const std::string& member, bool is_member);

  void add_token(const Token& token);
  bool drop_token(const std::string& id);

  void grant(const std::vector<Grant>& grants);
  // Taking a privilege on a table takes it on the table's columns too. Returns how many grants it removed.
  int revoke(const std::vector<Grant>& grants);

  // For an endpoint or share that is dropped.
  void revoke_from_all(Privilege privilege, const std::string& name);

  bool add_rule(const Rule& rule, bool replaces);
  bool drop_rule(Rule::Kind kind, const Object& table, const std::string& name);
  void set_tag(const Tag& tag, bool is_set);

  bool add_tenant(const Tenant& tenant);
  void set_quotas(const Tenant& tenant);
  void drop_tenant(const std::string& name);

  // For objects that are renamed or dropped.
  void copy(const Object& from, const Object& to);
  void forget(const Object& object);

 private:
  std::shared_ptr<AccessRules> load();
  std::string stored_version();
  void edit(const std::function<void(const AccessRules&)>& body);
  bool mentions(const Object& object);

  Store* store_;
  std::mutex mutex_;
  std::shared_ptr<const AccessRules> rules_;
};

}  // namespace tarn::catalog
