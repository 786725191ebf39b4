// Lookups for the server's clients, under their access rules. Thread safe.
// Clients that ask for the same columns of a table share one dimension, which is kept while it is used.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "lookup/dimension.h"
#include "server/admission.h"
#include "sql/table_access.h"

namespace tarn::server {

class Client;

struct LookupRequest {
  std::string table;
  LookupOptions options;
  bool is_fresh = false;  // It is to see every commit that has completed.
};

class Lookups {
 public:
  explicit Lookups(Metrics& metrics);

  lookup::Found find(Client& client, const LookupRequest& request, const arrow::RecordBatch& keys);
  // Returns once the lookup has passed that version, or `goes_on` says no.
  lookup::ChangedKeys wait_for_change(Client& client, const LookupRequest& request, const std::string& version,
                                      const std::function<bool()>& goes_on);

 private:
  struct Kept {
    std::timed_mutex loading;
    std::shared_ptr<lookup::Dimension> dimension;
    SteadyTime used;
  };

  std::shared_ptr<lookup::Dimension> open(const std::shared_ptr<table::Table>& table, const LookupOptions& options,
                                          const ProgressCallback& goes_on);
  std::shared_ptr<lookup::Dimension> open_for(const sql::Reading& table, const LookupRequest& request,
                                              const ProgressCallback& goes_on);
  void drop_idle();
  bool is_due_for_audit(const Client& client, const std::string& table);

  Metrics* metrics_;
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<Kept>> kept_;
  std::map<std::string, SteadyTime> audited_;  // By user and table.
  std::shared_ptr<void> sweeper_;
};

}  // namespace tarn::server
