// A lake and its tenants. Thread safe.
// Each tenant is a lake of its own, with its own catalog, in a hidden folder of the first. So no name is shared.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "catalog/definitions.h"
#include "catalog/job_queue.h"
#include "catalog/names.h"

namespace tarn::catalog {

// One of those lakes. The tenant of the first has no name.
struct Realm {
  AccessStore& access() const { return names->catalog().access(); }
  bool is_root() const { return tenant.name.empty(); }
  Store& store() const { return names->catalog().store(); }

  Tenant tenant;
  std::shared_ptr<Names> names;
};

// A user, and what they logged in with.
struct Account {
  Realm realm;
  std::string user;
  std::string user_id;
  std::string verifier;  // Of the password or token. Empty for one who needed none.
  std::string token_id;
  bool borrows_reading = false;  // See Rights.
};

class Estate {
 public:
  explicit Estate(std::shared_ptr<Names> root) : root_{.names = std::move(root)} {}

  const Realm& root() const { return root_; }
  Env& env() const { return *root_.names->directory().env(); }
  JobQueue jobs() const { return {root_.store(), *env().clock}; }

  Realm realm(const std::string& tenant);  // Throws NotFound.
  std::vector<Realm> realms();             // The root comes first.
  bool create_tenant(Tenant tenant);       // False if the name is taken.
  void drop_tenant(const std::string& name, bool with_contents);

  // Those who could be meant by `name` or `name@tenant`, each with its password's verifier.
  std::vector<Account> accounts(const std::string& login);
  // For work that runs by itself. Throws Denied if that user is gone.
  Account account_of(const Realm& realm, const Author& author);
  // Throws Denied unless the user and their password or token still stand. Returns the rules of now.
  std::shared_ptr<const AccessRules> confirm(const Account& account);

  // Throws Denied if the realm's tables, of which the one at `changed` is measured afresh, and `more_bytes` pass
  // its quota.
  void check_storage(const Realm& realm, const std::string& changed, std::int64_t more_bytes = 0);
  std::int64_t storage_bytes(const Realm& realm);

 private:
  struct Usage {
    std::int64_t measured_ms = 0;
    std::map<std::string, std::int64_t> bytes;  // By table's folder.
  };

  Realm open(const Tenant& tenant);
  std::string folder_of(const std::string& tenant) const;

  const Realm root_;
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<Names>> open_;  // By tenant's id, as is the next.
  std::map<std::string, Usage> usage_;
};

// The name and the tenant in `name@tenant`, in lower case.
std::pair<std::string, std::string> split_login(const std::string& login);

}  // namespace tarn::catalog
