// A lake as a shared service.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "server/catalog_keeper.h"
#include "server/hub.h"
#include "server/schedules.h"
#include "server/table_service.h"
#include "tarn/lake.h"

namespace tarn::server {

class Server {
 public:
  Server(const std::string& lake_path, const LakeOptions& lake_options, const Options& options, const Log& log);
  ~Server() { stop(); }
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;

  // Makes `admin`, unless the lake has an administrator. Returns its password if none was given.
  std::optional<std::string> create_first_user(const std::string& password);
  // Returns the URLs that it listens on.
  std::vector<std::string> start();
  // Lets running statements end, within the grace.
  void stop();

 private:
  void keep_audit_logs();

  Hub hub_;
  SteadyTime last_pruning_;
  bool has_audit_failed_ = false;
  std::shared_ptr<void> audit_keeper_;
  std::unique_ptr<TableService> table_service_;
  std::unique_ptr<Schedules> schedules_;
  std::unique_ptr<CatalogKeeper> catalog_keeper_;
  std::vector<std::unique_ptr<Door>> doors_;
};

}  // namespace tarn::server
