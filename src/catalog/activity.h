// Figures of work that goes on in other processes: ingestion jobs, and requests to endpoints.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "catalog/access_rules.h"
#include "catalog/store.h"

namespace tarn::catalog {

struct IngestionStatus {
  Object table;
  std::string job;
  std::string source;
  std::int64_t time_ms = 0;  // Of the commit that the next two tell of, or -1 where they are unknown.
  std::int64_t lag_ms = -1;
  std::int64_t behind = -1;
  std::string failure;  // The kind of error that ended it.
};

void put_status(Store& store, const IngestionStatus& status);
std::vector<IngestionStatus> ingestion_statuses(Store& store);

struct EndpointUse {
  std::string endpoint;
  std::int64_t version = 0;
  std::string day;
  std::string user;
  std::int64_t requests = 0;
  std::int64_t hits = 0;
  std::int64_t limited = 0;
  std::int64_t failed = 0;
  std::int64_t time_us = 0;
};

// Adds them to what is stored, and forgets the days before `oldest_day`.
void add_uses(Store& store, const std::vector<EndpointUse>& uses, const std::string& oldest_day);
std::vector<EndpointUse> endpoint_uses(Store& store);
void forget_uses(Store& store, const std::string& endpoint);

}  // namespace tarn::catalog
