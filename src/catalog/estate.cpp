#include "catalog/estate.h"

#include <algorithm>

#include "base/error.h"
#include "catalog/credentials.h"
#include "catalog/crypto.h"

namespace tarn::catalog {
namespace {

using storage::join_path;

constexpr std::int64_t kUsageLifeMs = 10'000;

std::int64_t bytes_under(storage::Storage& storage, const std::string& folder) {
  std::int64_t bytes = 0;
  for (const storage::Entry& entry : storage.list(folder)) {
    const std::string path = join_path(folder, entry.name);
    bytes +=
        entry.is_directory ? bytes_under(storage, path) : storage.stat(path).value_or(storage::FileInfo()).size_bytes;
  }
  return bytes;
}

std::int64_t total_of(const std::map<std::string, std::int64_t>& sizes) {
  std::int64_t total = 0;
  for (const auto& [folder, bytes] : sizes) total += bytes;
  return total;
}

}  // namespace

std::pair<std::string, std::string> split_login(const std::string& login) {
  const std::size_t at = login.rfind('@');
  // A tenant's name has no dot, so a mail address is all name.
  if (at == std::string::npos || login.find('.', at) != std::string::npos) return {lower(login), ""};
  return {lower(login.substr(0, at)), lower(login.substr(at + 1))};
}

std::string Estate::folder_of(const std::string& tenant) const {
  return join_path(root_.names->directory().path(), ".tenants/" + tenant);
}

Realm Estate::open(const Tenant& tenant) {
  const std::scoped_lock lock(mutex_);
  auto& names = open_[tenant.id];
  if (!names) {
    const Home& home = root_.names->catalog().home();
    names = std::make_shared<Names>(root_.names->directory().env(), folder_of(tenant.name), home.url,
                                    home.schema + "_" + tenant.id);
  }
  return {tenant, names};
}

Realm Estate::realm(const std::string& tenant) {
  if (tenant.empty()) return root_;
  const auto rules = root_.access().rules();
  if (!rules->tenants.contains(tenant)) fail(ErrorKind::NotFound, "there is no tenant {}", tenant);
  return open(rules->tenants.at(tenant));
}

std::vector<Realm> Estate::realms() {
  std::vector<Realm> all = {root_};
  const auto rules = root_.access().rules();
  for (const auto& [name, tenant] : rules->tenants) all.push_back(open(tenant));
  return all;
}

Account Estate::account_of(const Realm& realm, const Author& author) {
  const auto rules = realm.access().rules();
  const auto user = rules->principals.find(author.user);
  if (user == rules->principals.end() || user->second.id != author.user_id)
    fail(ErrorKind::Denied, "it runs with the rights of {}, who was dropped; create it again", author.user);
  return {realm, author.user, author.user_id};
}

bool Estate::create_tenant(Tenant tenant) {
  if (tenant.name.empty() || tenant.name.size() > 63 ||
      tenant.name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_-") != std::string::npos)
    fail(ErrorKind::Invalid, "a tenant's name has 1 to 63 letters, digits, hyphens and underscores");
  if (root_.access().rules()->tenants.contains(tenant.name)) return false;
  const std::string folder = folder_of(tenant.name);
  if (!env().storage->list(folder).empty() || !env().storage->list(Home::of(folder).folder).empty())
    fail(ErrorKind::Invalid, "{} holds what an earlier tenant left; move it away first", folder);
  tenant.id = random_text(8);
  return root_.access().add_tenant(tenant);
}

void Estate::drop_tenant(const std::string& name, bool with_contents) {
  const Realm leaving = realm(name);
  table::Directory& directory = leaving.names->directory();
  for (const std::string& database : directory.databases()) {
    if (!with_contents && !directory.tables(database).empty())
      fail(ErrorKind::Invalid, "the tenant {} still has tables; drop them, or add CASCADE", name);
  }
  root_.access().drop_tenant(name);
  Catalog& catalog = leaving.names->catalog();
  catalog.audit().destroy();
  catalog.store().destroy();
  env().storage->remove(catalog.home().folder);
  env().storage->remove(directory.path());
  const std::scoped_lock lock(mutex_);
  open_.erase(leaving.tenant.id);
  usage_.erase(leaving.tenant.id);
}

std::vector<Account> Estate::accounts(const std::string& login) {
  const auto [name, tenant] = split_login(login);
  const bool is_exact = name.size() < login.size();
  std::vector<Account> found;
  for (const Realm& each : realms()) {
    if (is_exact && each.tenant.name != tenant) continue;
    const auto rules = each.access().rules();
    const auto user = rules->principals.find(name);
    if (user != rules->principals.end() && user->second.is_user())
      found.push_back({each, name, user->second.id, user->second.verifier});
  }
  return found;
}

std::shared_ptr<const AccessRules> Estate::confirm(const Account& account) {
  const auto refuse = [](const char* reason) { fail(ErrorKind::Denied, "this login has ended: {}", reason); };
  auto rules = root_.access().rules();
  if (!account.realm.is_root()) {
    const auto tenant = rules->tenants.find(account.realm.tenant.name);
    if (tenant == rules->tenants.end() || tenant->second.id != account.realm.tenant.id) refuse("the user was dropped");
    rules = account.realm.access().rules();
  }
  const auto user = rules->principals.find(account.user);
  if (user == rules->principals.end() || user->second.id != account.user_id) refuse("the user was dropped");
  if (account.token_id.empty()) {
    if (!account.verifier.empty() && account.verifier != user->second.verifier) refuse("the password was changed");
  } else {
    const auto token = std::ranges::find(rules->tokens, account.token_id, &Token::id);
    if (token == rules->tokens.end()) refuse("the token was revoked");
    if (token->expires_ms <= env().clock->now_ms()) refuse("the token has expired");
  }
  return rules;
}

std::int64_t Estate::storage_bytes(const Realm& realm) {
  storage::Storage& storage = *env().storage;
  const table::Directory& directory = realm.names->directory();
  Usage usage{env().clock->now_ms()};
  for (const std::string& database : directory.databases()) {
    const std::string folder = join_path(directory.path(), database);
    for (const storage::Entry& entry : storage.list(folder)) {
      const std::string path = join_path(folder, entry.name);
      if (entry.is_directory) usage.bytes[path] = bytes_under(storage, path);
    }
  }
  const std::scoped_lock lock(mutex_);
  return total_of((usage_[realm.tenant.id] = std::move(usage)).bytes);
}

void Estate::check_storage(const Realm& realm, const std::string& changed, std::int64_t more_bytes) {
  if (realm.is_root()) return;
  const std::int64_t quota = this->realm(realm.tenant.name).tenant.storage_bytes;
  if (quota == 0) return;
  const std::int64_t own = bytes_under(*env().storage, changed);
  {
    const std::scoped_lock lock(mutex_);
    Usage& usage = usage_[realm.tenant.id];
    usage.bytes[changed] = own;
    if (env().clock->now_ms() < usage.measured_ms + kUsageLifeMs && total_of(usage.bytes) + more_bytes <= quota) return;
  }
  const std::int64_t needed = storage_bytes(realm) + more_bytes;
  if (needed > quota)
    fail(ErrorKind::Denied, "this write would take the tenant to {} bytes, past its storage quota of {}", needed,
         quota);
}

}  // namespace tarn::catalog
