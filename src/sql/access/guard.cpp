#include "sql/access/guard.h"

#include <algorithm>
#include <filesystem>

#include "base/error.h"
#include "catalog/origins.h"
#include "sql/access/guarded_files.h"

namespace tarn::sql {
namespace {

using catalog::Object;

constexpr const char* kKey = "tarn_guard";

// Stands for a guard that outlives the connection.
struct Borrowed : duckdb::ClientContextState {
  explicit Borrowed(Guard& lent) : guard(&lent) {}
  Guard* guard;
};

[[noreturn]] void deny(const std::string& user, Privilege privilege, const std::string& what) {
  fail(ErrorKind::Denied, "permission denied: {} has no {} on {}", user, to_string(privilege), what);
}

bool is_plain(const std::string& path) {
  const bool is_absolute = path.starts_with('/') || storage::is_remote_path(path) || path.starts_with("s3a://");
  return is_absolute && (path + "/").find("/../") == std::string::npos &&
         path.find_first_of(std::string_view("\\\0", 2)) == std::string::npos;
}

// A name node goes by several names.
std::string without_host(const std::string& path) {
  constexpr std::string_view kScheme = "hdfs://";
  if (!path.starts_with(kScheme)) return path;
  return "hdfs:" + path.substr(std::min(path.find('/', kScheme.size()), path.size()));
}

}  // namespace

std::string real_path(const std::string& path) {
  if (!is_plain(path))
    fail(ErrorKind::Invalid, "{} is not an absolute path or s3:// or hdfs:// URL, free of `..`", path);
  if (!path.starts_with('/')) return table::absolute_path(path);
  std::error_code problem;
  const std::filesystem::path real = std::filesystem::weakly_canonical(path, problem);
  return table::absolute_path(problem ? path : real.string());
}

Guard::Guard(std::shared_ptr<catalog::Estate> estate, catalog::Account account)
    : estate_(std::move(estate)), account_(std::move(account)) {
  refresh();
}

Guard& Guard::of(duckdb::ClientContext& context) {
  if (const auto own = context.registered_state->Get<duckdb::ClientContextState>(kKey)) {
    const auto* borrowed = dynamic_cast<const Borrowed*>(own.get());
    return borrowed != nullptr ? *borrowed->guard : static_cast<Guard&>(*own);
  }
  if (is_guarded(*context.db)) fail(ErrorKind::Denied, "permission denied: this connection has no user");
  static Guard owner;
  return owner;
}

void Guard::install(duckdb::ClientContext& context, duckdb::shared_ptr<Guard> guard) {
  context.registered_state->Insert(kKey, std::move(guard));
}

std::unique_ptr<duckdb::Connection> Guard::connect_beside(duckdb::ClientContext& context) {
  auto connection = std::make_unique<duckdb::Connection>(*context.db);
  connection->context->registered_state->Insert(kKey, duckdb::make_shared_ptr<Borrowed>(of(context)));
  return connection;
}

duckdb::ClientContext& Guard::rule_context(duckdb::ClientContext& session) {
  if (!rule_connection_) {
    rule_connection_ = connect_beside(session);
    rule_connection_->Query("SET TimeZone = 'UTC'");
  }
  return *rule_connection_->context;
}

void Guard::refresh() {
  if (is_owner()) return;
  auto rules = estate_->confirm(account_);
  const std::scoped_lock lock(mutex_);
  trusted_paths_.clear();
  if (!rights_ || rights_->rules() != rules)
    rights_ = std::make_shared<catalog::Rights>(rules, account_.user, account_.borrows_reading);
}

std::shared_ptr<const catalog::Rights> Guard::rights() const {
  const std::scoped_lock lock(mutex_);
  return rights_;
}

catalog::Restriction Guard::restriction(const Object& table) const {
  return is_owner() ? catalog::Restriction() : rights()->restriction(table);
}

void Guard::require_administrator() const {
  if (!is_administrator()) fail(ErrorKind::Denied, "permission denied: {} is not an administrator", account_.user);
}

void Guard::require_root_administrator(const char* purpose) const {
  if (!is_root_administrator())
    fail(ErrorKind::Denied, "permission denied: only the lake's administrator may {}", purpose);
}

void Guard::require(Privilege privilege, const Object& object, const std::string& column) const {
  if (!has(privilege, object, column))
    deny(account_.user, privilege, column.empty() ? object.text() : fmt::format("{} ({})", object.text(), column));
  if (is_owner() || privilege == Privilege::Select) return;
  auto policies = restriction(object).policies;
  const std::scoped_lock lock(mutex_);
  writes_.emplace(privilege, object, column);
  policies_written_under_.try_emplace(object, std::move(policies));
}

void Guard::forget_writes() {
  if (is_owner()) return;
  const std::scoped_lock lock(mutex_);
  writes_.clear();
  policies_written_under_.clear();
  drafted_bytes_ = 0;
}

void Guard::require_writes_again() const {
  for (const auto& [privilege, object, column] : std::set(writes_)) require(privilege, object, column);
  for (const auto& [table, policies] : policies_written_under_) {
    if (restriction(table).policies != policies)
      fail(ErrorKind::Denied, "permission denied: the policies on {} changed during the transaction", table.text());
  }
}

std::set<Object> Guard::take_reads() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(reads_, {});
}

std::string Guard::hidden_origin(const Object& table) const {
  return catalog::hidden_origin(account_.realm.store(), *rights(), table);
}

void Guard::refuse_derived(const Object& table) const {
  const std::string origin = hidden_origin(table);
  if (origin.empty()) return;
  fail(ErrorKind::Denied,
       "permission denied: {} is made from {}, of which {} may see only part; it takes a grant on the view itself",
       table.text(), origin, account_.user);
}

bool Guard::may_read(const Object& table) const {
  return is_owner() || (rights()->has_some(Privilege::Select, table) && hidden_origin(table).empty());
}

catalog::Restriction Guard::require_reading(const Object& table) const {
  if (is_owner()) return {};
  if (!rights()->has_some(Privilege::Select, table)) deny(account_.user, Privilege::Select, table.text());
  refuse_derived(table);
  catalog::Restriction found = restriction(table);
  const std::scoped_lock lock(mutex_);
  reads_.insert(table);
  return found;
}

void Guard::require_whole(Privilege privilege, const Object& table) const {
  require(privilege, table);
  if (!is_owner()) refuse_derived(table);
  if (restriction(table).is_none()) return;
  fail(ErrorKind::Denied, "permission denied: this needs all of {}, and a policy, mask or column grant limits {}",
       table.text(), account_.user);
}

void Guard::require_attaching() const {
  if (!is_owner() && !rights()->may_attach()) deny(account_.user, Privilege::Attach, "the lake");
}

std::optional<Object> Guard::identify(const table::TableName& table, Privilege privilege) const {
  if (is_owner() || table.is_attached) return Object(table.database, table.name);
  catalog::Names& names = *account_.realm.names;
  const std::string folder = storage::parent_path(table.path);
  Object named(storage::file_name(folder), storage::file_name(table.path));
  if (storage::parent_path(folder) == names.directory().path() && table::is_legal_name(named.database) &&
      table::is_legal_name(named.name))
    return named;
  for (const table::TableName& attached : names.catalog().attached_within(table.path)) {
    if (attached.path == table.path) return Object(attached.database, attached.name);
  }
  require_path(privilege == Privilege::Select ? Privilege::Read : Privilege::Write, table.path);
  return std::nullopt;
}

// Whatever is granted: these hold every table and every password.
bool Guard::is_off_limits(const std::string& real, bool may_not_hold) const {
  catalog::Names& root = *estate_->root().names;
  for (const std::string& own : {root.directory().path(), storage::parent_path(root.catalog().home().folder)}) {
    if (catalog::is_within(real, real_path(own)) || (may_not_hold && catalog::is_within(real_path(own), real)))
      return true;
  }
  return catalog::is_within(real, "/proc") || catalog::is_within(real, "/dev");
}

bool Guard::may_use_path(Privilege privilege, const std::string& path) const {
  if (is_owner()) return true;
  if (!is_plain(path)) return false;
  const std::string real = real_path(path);
  if (is_off_limits(real, privilege == Privilege::Write)) return false;
  return (privilege == Privilege::Read && trusts_path(path)) || rights()->may_use_path(privilege, real);
}

void Guard::require_apart(const std::vector<std::string>& paths) const {
  if (is_owner()) return;
  std::vector<std::string> attached = {real_path(estate_->root().names->directory().path())};
  for (const char* root : {"", "s3:/", "hdfs:/"}) {
    for (const table::TableName& table : account_.realm.names->catalog().attached_within(root))
      attached.push_back(real_path(table.path));
  }
  for (const std::string& path : paths) {
    const std::string real = real_path(path);
    const auto overlaps = [place = without_host(real)](const std::string& table) {
      return catalog::is_within(place, without_host(table)) || catalog::is_within(without_host(table), place);
    };
    if (is_off_limits(real, true) || std::ranges::any_of(attached, overlaps))
      fail(ErrorKind::Denied, "permission denied: that table's files are the lake's, so query it by its name there");
  }
}

void Guard::require_path(Privilege privilege, const std::string& path) const {
  if (may_use_path(privilege, path)) return;
  deny(account_.user, privilege,
       fmt::format("the location {}{}", path, is_plain(path) ? "" : "; paths must be absolute, with no `..`"));
}

void Guard::trust_path(const std::string& path) {
  if (is_owner()) return;
  const std::scoped_lock lock(mutex_);
  trusted_paths_.insert(path);
}

bool Guard::trusts_path(const std::string& path) const {
  const std::scoped_lock lock(mutex_);
  return trusted_paths_.contains(path);
}

void Guard::adopt(const Object& object) {
  if (is_administrator()) return;
  std::vector<catalog::Grant> grants;
  for (const Privilege privilege : catalog::all_privileges(object))
    grants.push_back({account_.user, privilege, object});
  account_.realm.access().grant(grants);
}

bool Guard::has_storage_quota() const {
  return !account_.realm.is_root() && estate_->realm(account_.realm.tenant.name).tenant.storage_bytes > 0;
}

void Guard::check_storage(const std::string& table_path, std::int64_t more_bytes) const {
  if (!is_owner()) estate_->check_storage(account_.realm, table_path, more_bytes);
}

void Guard::check_drafted(const std::string& table_path, std::int64_t bytes) {
  if (!is_owner()) check_storage(table_path, drafted_bytes_ += bytes);
}

}  // namespace tarn::sql
