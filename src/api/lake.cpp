#include <arrow/c/bridge.h>
#include <arrow/type.h>

#include "api/lake_state.h"
#include "base/error.h"
#include "storage/object_store.h"

namespace tarn {

Lake::Lake(std::shared_ptr<State> state) : state_(std::move(state)) {}

std::shared_ptr<catalog::Estate> api::open_estate(const std::string& path, const LakeOptions& options) {
  auto env = std::make_shared<Env>(storage::any_storage(), options.threads, options.memory_bytes);
  return std::make_shared<catalog::Estate>(std::make_shared<catalog::Names>(std::move(env), path, options.catalog));
}

Lake Lake::open(const std::string& path, const LakeOptions& options) {
  return Lake(std::make_shared<State>(api::open_estate(path, options)));
}

Table Lake::create_table(const std::string& name, ArrowSchema* schema, const TableOptions& options) const {
  const auto columns = unwrap(arrow::ImportSchema(schema), ErrorKind::Invalid);
  table::Directory& directory = state_->directory();
  const table::TableName resolved = directory.resolve(name);
  if (directory.find(resolved)) fail(ErrorKind::Invalid, "the table {} exists already", name);
  state_->names->require_creatable(resolved);
  table::Table::define(directory.env(), resolved, *columns, options)->create();
  return Table(directory.open(resolved));
}

Table Lake::table(const std::string& name) const {
  return Table(state_->directory().open(state_->directory().resolve(name)));
}

std::optional<Table> Lake::find_table(const std::string& name) const {
  auto found = state_->directory().find(state_->directory().resolve(name));
  return found ? std::optional(Table(std::move(found))) : std::nullopt;
}

std::vector<std::string> Lake::table_names() const {
  std::vector<std::string> names;
  for (const auto& database : state_->directory().databases()) {
    for (const auto& name : state_->directory().tables(database)) names.push_back(fmt::format("{}.{}", database, name));
  }
  return names;
}

Connection Lake::connect() const { return Connection(state_->engine().connect()); }

catalog::Account api::find_account(catalog::Estate& estate, const std::string& user) {
  std::vector<catalog::Account> accounts = estate.accounts(user);
  if (accounts.empty()) fail(ErrorKind::NotFound, "there is no user {}", user);
  if (accounts.size() > 1 && !accounts[0].realm.is_root())
    fail(ErrorKind::Invalid, "several tenants have a {0}; write {0}@tenant", user);
  accounts[0].verifier.clear();
  return accounts[0];
}

Connection Lake::connect_as(const std::string& user) const {
  return Connection(state_->engines->connect({api::find_account(*state_->estate, user)}));
}

const char* version() { return TARN_VERSION; }

}  // namespace tarn
