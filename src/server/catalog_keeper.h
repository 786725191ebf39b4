// A server's chores in the catalog: harvests, endpoints' counts, and recipients' old files.
#pragma once

#include "server/workers.h"

namespace tarn::server {

class CatalogKeeper {
 public:
  explicit CatalogKeeper(Hub& hub);

 private:
  std::chrono::milliseconds harvest_lakes();
  std::chrono::milliseconds harvest_due_sources();
  std::chrono::milliseconds sweep();
  ProgressCallback goes_on() const;

  Hub* hub_;
  Workers workers_;
};

}  // namespace tarn::server
