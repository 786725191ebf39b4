#include "sql/remote/remotes.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "base/variables.h"
#include "sql/errors.h"
#include "sql/remote/remote_catalog.h"
#include "sql/tokens.h"

namespace tarn::sql {

std::unique_ptr<connectors::Database> Remote::connect() const {
  connectors::Address address(dialect(), stored_.address);
  address.password = password_;
  if (!stored_.password_file.empty()) address.password = connectors::read_password(stored_.password_file);
  if (!stored_.password_variable.empty()) {
    address.password = find_variable(stored_.password_variable);
    if (!address.password)
      fail(ErrorKind::Denied, "the password of {} is to be in {}, which is not set", stored_.name,
           stored_.password_variable);
  }
  return connectors::connect(address);
}

void Remote::with_connection(const std::function<void(connectors::Database&)>& use) {
  const std::scoped_lock lock(mutex_);
  for (bool may_be_stale = kept_ != nullptr;; may_be_stale = false) {
    try {
      if (!kept_) kept_ = connect();
      return use(*kept_);
    } catch (const Error&) {
      kept_.reset();
      if (!may_be_stale) throw;
    }
  }
}

std::shared_ptr<Remote> Remotes::find(const std::string& name) {
  const std::scoped_lock lock(mutex_);
  const auto found = attached_.find(lower(name));
  return found == attached_.end() ? nullptr : found->second;
}

void Remotes::set(const std::string& key, std::shared_ptr<Remote> remote) {
  const std::scoped_lock lock(mutex_);
  attached_.erase(key);
  if (remote) attached_[key] = std::move(remote);
}

void Remotes::expect(std::shared_ptr<Remote> remote) {
  const std::scoped_lock lock(following_);
  const std::string key = lower(remote->stored().name);
  expected_[key] = std::move(remote);
}

void Remotes::follow(catalog::Catalog& catalog, duckdb::DatabaseInstance& database) {
  const std::scoped_lock lock(following_);
  const std::vector<catalog::Remote> stored = catalog.remotes();
  for (const auto& [key, known] : std::map(attached_)) {
    if (std::ranges::count(stored, known->stored()) > 0) continue;
    duckdb::Connection(database).Query("DETACH " + quote_name(known->stored().name));
    set(key, nullptr);
  }
  for (const catalog::Remote& remote : stored) {
    const std::string key = lower(remote.name);
    if (attached_.contains(key)) continue;
    const auto expected = expected_.extract(key);
    const bool is_expected = expected && expected.mapped()->stored() == remote;
    set(key, is_expected ? expected.mapped() : std::make_shared<Remote>(remote, std::nullopt));
    const std::string sql = fmt::format("ATTACH '' AS {} (TYPE {})", quote_name(remote.name), kRemoteType);
    // It fails only where this process has given the name to one of DuckDB's own databases, which then keeps it.
    if (duckdb::Connection(database).Query(sql)->HasError()) set(key, nullptr);
  }
}

}  // namespace tarn::sql
