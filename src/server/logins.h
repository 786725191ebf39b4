// Checks passwords and tokens, slows those who keep failing, and writes each attempt to the audit log. Thread safe.
// A refusal never says whether the user exists.
#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <string>

#include "catalog/credentials.h"
#include "catalog/crypto.h"
#include "catalog/estate.h"
#include "server/metrics.h"
#include "sql/session.h"

namespace tarn::server {

// Recipients come by this one, and only they do.
inline constexpr const char* kSharingProtocol = "sharing";

struct Peer {
  std::string protocol;
  std::string address;
};

class Logins {
 public:
  Logins(catalog::Estate& estate, Metrics& metrics) : estate_(&estate), metrics_(&metrics) {}

  // An `Authorization` header's value: Basic or Bearer.
  sql::Visitor by_header(const std::string& value, const Peer& peer);
  // `fits` is given the verifier of each password and token that the login could mean.
  sql::Visitor by_verifier(const std::string& login, const Peer& peer,
                           const std::function<bool(const std::string&)>& fits);
  std::string salt_of(const std::string& login);

 private:
  struct Failures {
    int count = 0;
    std::int64_t last_ms = 0;
    std::int64_t next_try_ms = 0;
  };

  sql::Visitor by_token(const std::string& token, const Peer& peer);
  sql::Visitor by_password(const std::string& login, const std::string& password, const Peer& peer);
  void wait_for_turn(const std::string& key);
  void record(const catalog::Account& account, const Peer& peer, const char* problem);

  catalog::Estate* estate_;
  Metrics* metrics_;
  std::mutex mutex_;
  std::map<std::string, Failures> failures_;      // By address and login.
  std::map<std::string, std::int64_t> recorded_;  // When an account's success over HTTP or Flight was last logged.
  // Verifiers of passwords that were right, by a keyed hash. Making one takes longer than a lookup does.
  std::map<std::string, std::string> verifiers_;
  const std::string hash_key_ = catalog::random_text(32);
};

}  // namespace tarn::server
