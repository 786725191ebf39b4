// What a server keeps for its endpoints: cached answers, rate limits and counts. Thread safe.
#pragma once

#include <map>
#include <mutex>
#include <set>
#include <string>
#include <tuple>

#include "base/cache.h"
#include "catalog/activity.h"
#include "catalog/estate.h"
#include "catalog/offerings.h"
#include "server/admission.h"

namespace tarn::server {

class Endpoints {
 public:
  explicit Endpoints(catalog::Estate& estate);

  Cache& cache() { return cache_; }

  // The tables and views that it is known to read, and a digest of their states now.
  struct Sources {
    std::set<catalog::Object> objects;
    std::string state;
  };
  Sources sources_of(const catalog::Realm& realm, const catalog::EndpointVersion& version);
  // Returns false if a run has read more than was known before it, so that its answer must not be cached.
  bool learn(const catalog::EndpointVersion& version, const Sources& before, const std::set<catalog::Object>& reads);

  // Gives 0, or the seconds that the user must wait.
  std::int64_t take_turn(const catalog::Account& account, const catalog::EndpointVersion& version);

  // `use` has the figures of one request.
  void count(const catalog::Realm& realm, const catalog::EndpointUse& use);
  void store_counts();
  // True once a minute for each user and endpoint.
  bool is_due_for_audit(const catalog::Account& account, const catalog::EndpointVersion& version);

 private:
  struct Caller {
    SteadyTime free_at;  // When its bucket will be full again.
    SteadyTime audited;
  };
  // A table's state, which holds until its timeline's folder is modified.
  struct Settled {
    std::string folder;
    std::int64_t modified_ms = 0;
    std::string state;
  };
  using UseKey = std::tuple<std::string, std::string, std::int64_t, std::string>;  // Tenant, endpoint, version, user.

  std::string state_of(catalog::Names& names, const catalog::Object& object);
  std::string state_of(table::Table& table);

  catalog::Estate* estate_;
  Cache cache_;
  std::mutex mutex_;
  std::map<std::string, std::set<catalog::Object>> learned_;  // By the version's id.
  std::map<std::string, Caller> callers_;
  std::map<std::string, Settled> settled_;  // By the table's path.
  std::map<UseKey, catalog::EndpointUse> uses_;
};

}  // namespace tarn::server
