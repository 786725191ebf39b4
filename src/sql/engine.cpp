#include "sql/engine.h"

#include <algorithm>
#include <duckdb/main/config.hpp>
#include <duckdb/main/connection.hpp>
#include <duckdb/main/database.hpp>
#include <duckdb/main/extension/extension_loader.hpp>
#include <filesystem>

#include "base/error.h"
#include "sql/access/allowed.h"
#include "sql/access/guarded_files.h"
#include "sql/access/json_depth.h"
#include "sql/assets/asset_tables.h"
#include "sql/catalog.h"
#include "sql/derived_tables.h"
#include "sql/errors.h"
#include "sql/files_function.h"
#include "sql/history_functions.h"
#include "sql/input_function.h"
#include "sql/offerings/offering_tables.h"
#include "sql/postgres/pg_catalog.h"
#include "sql/quality/checks.h"
#include "sql/remote/remote_catalog.h"
#include "sql/remote/remote_scan.h"
#include "sql/scan_function.h"
#include "sql/spark/functions.h"
#include "sql/storage_files.h"
#include "sql/store_cast.h"
#include "sql/system_tables.h"
#include "sql/trace.h"
#include "sql/views/aggregates.h"
#include "sql/views/rewrite.h"
#include "sql/views/workspace.h"

namespace tarn::sql {
namespace {

void configure(duckdb::DBConfig& config, Env& env) {
  // No surprise traffic: extensions are neither fetched nor looked for.
  for (const char* name : {"autoinstall_known_extensions", "autoload_known_extensions", "allow_community_extensions"}) {
    config.SetOptionByName(name, duckdb::Value::BOOLEAN(false));
  }
  // It is keyed by name, and each scan gives a file a new one.
  config.SetOptionByName("enable_external_file_cache", duckdb::Value::BOOLEAN(false));
  config.options.maximum_threads = env.cpu.threads();
  config.options.maximum_memory = env.memory_bytes / 8 * 3;
  std::error_code no_folder;
  const auto folder = std::filesystem::temp_directory_path(no_folder);
  config.options.temporary_directory = (no_folder ? "/tmp" : folder.string()) + "/tarn-" + env.random->nonce();
  config.AddExtensionOption(kDirectParquetSetting, "Read base files with DuckDB's Parquet reader where possible",
                            duckdb::LogicalType::BOOLEAN, duckdb::Value::BOOLEAN(true));
  config.AddExtensionOption(kPushdownSetting, "Send columns, filters and limits to attached databases",
                            duckdb::LogicalType::BOOLEAN, duckdb::Value::BOOLEAN(true));
  config.AddExtensionOption(views::kRewriteSetting, "Answer queries from materialized views",
                            duckdb::LogicalType::BOOLEAN, duckdb::Value::BOOLEAN(true));
  config.AddExtensionOption(views::kStalenessSetting, "How far behind such a view may be",
                            duckdb::LogicalType::INTERVAL, duckdb::Value::INTERVAL(0, 0, 0));
}

void configure_guarded(duckdb::DBConfig& config) {
  config.file_system = guarded_file_system(config.options.temporary_directory);
  // One session's fault must not end the others.
  config.SetOptionByName("disable_database_invalidation", duckdb::Value::BOOLEAN(true));
  config.SetOptionByName("allow_persistent_secrets", duckdb::Value::BOOLEAN(false));
}

}  // namespace

Engine::Engine(Engines& engines, const catalog::Realm& realm, bool is_guarded)
    : lake_(std::make_shared<LakeContext>(realm.names, engines.estate_, realm)) {
  lake_->engines = engines.weak_from_this();
  lake_->remotes = std::make_shared<Remotes>();
  calling_duckdb([&] {
    duckdb::DBConfig config;
    configure(config, *lake_->directory().env());
    if (is_guarded) configure_guarded(config);
    database_ = std::make_unique<duckdb::DuckDB>(nullptr, &config);
    duckdb::DatabaseInstance& instance = *database_->instance;
    duckdb::StorageExtension::Register(instance.config, kCatalogName, lake_storage_extension(lake_));
    duckdb::StorageExtension::Register(instance.config, kRemoteType, remote_storage_extension(lake_));
    duckdb::OptimizerExtension::Register(instance.config, remote_optimizer());
    duckdb::OptimizerExtension::Register(instance.config, Tracing::extension());
    duckdb::OptimizerExtension::Register(instance.config, views::rewriter(lake_));
    instance.GetFileSystem().RegisterSubSystem(lake_->open_files.file_system());
    instance.GetFileSystem().RegisterSubSystem(remote_file_system(lake_->directory().env()->storage));
    duckdb::ExtensionLoader loader(instance, kCatalogName);
    loader.RegisterFunction(hudi_query_function(lake_));
    loader.RegisterFunction(files_function(lake_));
    loader.RegisterFunction(store_cast_function());
    for (const auto list : {history_functions, system_tables, derived_tables, assets::asset_tables, offering_tables}) {
      for (auto& function : list(lake_)) loader.RegisterFunction(std::move(function));
    }
    loader.RegisterFunction(input_function());
    loader.RegisterFunction(views::Workspace::function());
    loader.RegisterFunction(views::average_function());
    register_spark_functions(instance);
    if (is_guarded) {
      limit_json_depth(instance);
      withdraw_functions(instance);
      register_pg_catalog(instance);
    }
    const auto attached =
        duckdb::Connection(*database_).Query(fmt::format("ATTACH '' AS {0} (TYPE {0})", kCatalogName));
    if (attached->HasError()) throw from_duckdb(attached->GetErrorObject());
  });
}

Engine::~Engine() = default;

std::shared_ptr<Session> Engine::connect() {
  return calling_duckdb([&] { return std::make_shared<Session>(*database_, lake_, std::nullopt); });
}

std::shared_ptr<Engines> Engines::serve(std::shared_ptr<catalog::Estate> estate) {
  auto engines = std::make_shared<Engines>(std::move(estate));
  engines->estate_->env().reviewer = quality::reviewer(*engines->estate_, engines);
  return engines;
}

Engine& Engines::unguarded() {
  const std::scoped_lock lock(mutex_);
  if (!unguarded_) unguarded_.reset(new Engine(*this, estate_->root(), false));
  return *unguarded_;
}

std::shared_ptr<Engine> Engines::engine_of(const catalog::Realm& realm) {
  const auto rules = estate_->root().access().rules();
  const std::scoped_lock lock(mutex_);
  if (const auto known = engines_.find(realm.tenant.id); known != engines_.end()) return known->second;
  std::shared_ptr<Engine> made(new Engine(*this, realm, true));
  std::erase_if(engines_, [&](const auto& entry) {
    const catalog::Tenant& tenant = entry.second->lake_->realm.tenant;
    const auto now = rules->tenants.find(tenant.name);
    return !tenant.name.empty() && (now == rules->tenants.end() || now->second.id != tenant.id);
  });
  return engines_[realm.tenant.id] = made;
}

std::shared_ptr<Session> Engines::connect(Visitor visitor) {
  const auto engine = engine_of(visitor.account.realm);
  return calling_duckdb(
      [&] { return std::make_shared<Session>(*engine->database_, engine->lake_, std::move(visitor)); });
}

std::shared_ptr<Session> Engines::connect(const catalog::Realm& realm, const catalog::Author& author) {
  if (author.user.empty() && realm.is_root()) return unguarded().connect();
  return connect({estate_->account_of(realm, author), "schedule"});
}

std::shared_ptr<Session> LakeContext::connect(const catalog::Author& author) const {
  // A session may outlive its lake.
  const auto alive = engines.lock();
  return (alive ? alive : std::make_shared<Engines>(estate))->connect(realm, author);
}

}  // namespace tarn::sql
