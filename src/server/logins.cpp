#include "server/logins.h"

#include <algorithm>

#include "base/error.h"
#include "catalog/credentials.h"
#include "catalog/crypto.h"
#include "server/refusal.h"

namespace tarn::server {
namespace {

using catalog::Account;

constexpr std::int64_t kFirstDelayMs = 100;
constexpr std::int64_t kLongestDelayMs = 2000;
constexpr std::int64_t kLongestWaitMs = 5000;
constexpr std::int64_t kMemoryMs = 900'000;
constexpr std::int64_t kRepeatMs = 60'000;
constexpr std::size_t kMaxVerifiers = 4096;
constexpr std::size_t kMaxLoginBytes = 256;

std::int64_t delay_ms(int failures) { return std::min(kFirstDelayMs << std::min(failures - 1, 8), kLongestDelayMs); }

Account with_token(Account account, const catalog::Token& token) {
  account.verifier = token.verifier;
  account.token_id = token.id;
  return account;
}

}  // namespace

std::string Logins::salt_of(const std::string& login) {
  return catalog::salt_of(estate_->root().access().pepper(), catalog::split_login(login).first);
}

void Logins::record(const Account& account, const Peer& peer, const char* problem) {
  const char* outcome = problem == nullptr ? "ok" : "denied";
  metrics_->add(fmt::format(R"(tarn_logins_total{{outcome="{}"}})", outcome));
  // These protocols prove who they are with every request.
  if (problem == nullptr && peer.protocol != "postgres") {
    const std::int64_t now_ms = estate_->env().clock->now_ms();
    const std::scoped_lock lock(mutex_);
    std::erase_if(recorded_, [&](const auto& entry) { return entry.second < now_ms - kRepeatMs; });
    if (!recorded_.try_emplace(account.user_id + account.token_id + peer.protocol + peer.address, now_ms).second)
      return;
  }
  const std::string detail = account.token_id.empty() ? "" : "token " + account.token_id;
  account.realm.names->catalog().audit().add({.user = account.user,
                                              .event = "login",
                                              .outcome = outcome,
                                              .protocol = peer.protocol,
                                              .address = peer.address,
                                              .detail = problem == nullptr ? detail : problem});
}

// Guesses made at once queue up, so they go no faster than one after another.
void Logins::wait_for_turn(const std::string& key) {
  Clock& clock = *estate_->env().clock;
  std::unique_lock lock(mutex_);
  const std::int64_t now_ms = clock.now_ms();
  std::erase_if(failures_, [&](const auto& entry) { return entry.second.last_ms < now_ms - kMemoryMs; });
  const auto known = failures_.find(key);
  if (known == failures_.end()) return;
  const std::int64_t wait_ms = std::max<std::int64_t>(known->second.next_try_ms - now_ms, 0);
  if (wait_ms > kLongestWaitMs)
    throw Refusal(Refusal::Cause::Busy, "too many failed logins; try again in a few seconds");
  known->second.next_try_ms = now_ms + wait_ms + delay_ms(known->second.count);
  lock.unlock();
  clock.sleep_ms(wait_ms);
}

sql::Visitor Logins::by_verifier(const std::string& login, const Peer& peer,
                                 const std::function<bool(const std::string&)>& fits) {
  const auto [name, tenant] = catalog::split_login(login.substr(0, kMaxLoginBytes));
  const std::string key = fmt::format("{} {}{}{}", peer.address, name, name.size() < login.size() ? "@" : " ", tenant);
  wait_for_turn(key);
  Clock& clock = *estate_->env().clock;
  const std::vector<Account> namesakes = estate_->accounts(login);
  std::vector<Account> found;
  for (const Account& account : namesakes) {
    if (!account.verifier.empty() && fits(account.verifier)) found.push_back(account);
    const auto rules = account.realm.access().rules();
    for (const catalog::Token& token : rules->tokens) {
      if (token.owner == account.user && token.expires_ms > clock.now_ms() && fits(token.verifier))
        found.push_back(with_token(account, token));
    }
  }
  if (found.size() == 1 || (!found.empty() && found[0].realm.is_root())) {
    record(found[0], peer, nullptr);
    const std::scoped_lock lock(mutex_);
    // A namesake in another tenant must not be able to wipe the count.
    if (namesakes.size() == 1) failures_.erase(key);
    return {found[0], peer.protocol, peer.address};
  }
  // What was typed for a name that no one has may well be a password.
  if (namesakes.empty()) record({estate_->root()}, peer, "there is no such user");
  // One tenant must not learn of the attempts of another's user.
  if (namesakes.size() > 1) record({estate_->root(), name}, peer, "the password fits no one user of this name");
  if (namesakes.size() == 1) record(namesakes[0], peer, "the password is wrong");
  std::unique_lock lock(mutex_);
  Failures& failures = failures_[key];
  const std::int64_t wait_ms = delay_ms(++failures.count);
  failures.last_ms = clock.now_ms();
  failures.next_try_ms = std::max(failures.next_try_ms, clock.now_ms() + wait_ms);
  lock.unlock();
  clock.sleep_ms(wait_ms);
  throw Refusal(Refusal::Cause::Login, found.empty() ? "authentication failed: the user or the password is wrong"
                                                     : fmt::format("authentication failed: log in as {}@tenant", name));
}

sql::Visitor Logins::by_token(const std::string& token, const Peer& peer) {
  Clock& clock = *estate_->env().clock;
  const std::string digest = catalog::to_base64(catalog::sha256(token));
  Account account{estate_->root()};
  for (const catalog::Realm& realm : estate_->realms()) {
    const auto rules = realm.access().rules();
    const auto found = std::ranges::find(rules->tokens, catalog::token_id(token), &catalog::Token::id);
    if (found == rules->tokens.end() || !catalog::equal_in_constant_time(found->digest, digest)) continue;
    if (rules->principals.at(found->owner).is_user() == (peer.protocol == kSharingProtocol)) continue;
    account = with_token({realm, found->owner, rules->principals.at(found->owner).id}, *found);
    if (found->expires_ms <= clock.now_ms()) break;
    record(account, peer, nullptr);
    return {account, peer.protocol, peer.address};
  }
  record(account, peer, account.user.empty() ? "there is no such token" : "the token has expired");
  clock.sleep_ms(kFirstDelayMs);
  throw Refusal(Refusal::Cause::Login, "authentication failed: the token is unknown, revoked or expired");
}

sql::Visitor Logins::by_header(const std::string& value, const Peer& peer) {
  const std::string scheme = lower(value.substr(0, value.find(' ')));
  const std::string rest(trim(std::string_view(value).substr(scheme.size())));
  if (scheme == "bearer") return by_token(rest, peer);
  if (peer.protocol == kSharingProtocol)
    throw Refusal(Refusal::Cause::Login, "authentication failed: give a recipient's token (Bearer)");
  const std::string pair = scheme == "basic" ? catalog::from_base64(rest).value_or("") : "";
  const std::size_t colon = pair.find(':');
  if (colon == std::string::npos)
    throw Refusal(Refusal::Cause::Login,
                  "authentication failed: give a user and password (Basic), or a token (Bearer)");
  return by_password(pair.substr(0, colon), pair.substr(colon + 1), peer);
}

sql::Visitor Logins::by_password(const std::string& login, const std::string& password, const Peer& peer) {
  const std::string salt = salt_of(login);
  const std::string hash = catalog::sha256(hash_key_ + catalog::sha256(salt) + password);
  std::unique_lock lock(mutex_);
  std::string given = verifiers_.contains(hash) ? verifiers_.at(hash) : "";
  lock.unlock();
  if (given.empty()) given = catalog::make_verifier(password, salt);
  sql::Visitor visitor = by_verifier(
      login, peer, [&](const std::string& stored) { return catalog::equal_in_constant_time(stored, given); });
  lock.lock();
  if (verifiers_.size() >= kMaxVerifiers) verifiers_.clear();
  verifiers_[hash] = given;
  return visitor;
}

}  // namespace tarn::server
