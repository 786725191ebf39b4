#include <arrow/c/bridge.h>
#include <arrow/type.h>

#include "api/lake_state.h"
#include "base/error.h"
#include "storage/object_store.h"

namespace tarn {

sql::Engine& Lake::State::engine() {
  const std::scoped_lock lock(mutex_);
  if (!engine_) engine_ = std::make_unique<sql::Engine>(names);
  return *engine_;
}

Lake::Lake(std::shared_ptr<State> state) : state_(std::move(state)) {}

Lake Lake::open(const std::string& path, const LakeOptions& options) {
  auto state = std::make_shared<State>();
  auto env = std::make_shared<Env>(storage::any_storage(), options.threads, options.memory_bytes);
  state->names = std::make_shared<catalog::Names>(std::move(env), path);
  return Lake(std::move(state));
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

const char* version() { return TARN_VERSION; }

}  // namespace tarn
