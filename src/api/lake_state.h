// The parts that a Lake is assembled from.
#pragma once

#include <memory>
#include <mutex>

#include "jobs/scheduler.h"
#include "sql/engine.h"
#include "table/directory.h"
#include "tarn/lake.h"

namespace tarn {

namespace api {
std::shared_ptr<catalog::Estate> open_estate(const std::string& path, const LakeOptions& options);
// Of `name` or `name@tenant`, with no password.
catalog::Account find_account(catalog::Estate& estate, const std::string& user);
}  // namespace api

struct Lake::State {
  explicit State(std::shared_ptr<catalog::Estate> all)
      : estate(std::move(all)),
        names(estate->root().names),
        engines(sql::Engines::serve(estate)),
        view_keeper(engines) {}

  // Started on first use: a load that needs no SQL does not pay for it.
  sql::Engine& engine() const { return engines->unguarded(); }

  table::Directory& directory() const { return names->directory(); }

  std::shared_ptr<catalog::Estate> estate;
  std::shared_ptr<catalog::Names> names;
  std::shared_ptr<sql::Engines> engines;
  std::mutex refreshing;
  jobs::ViewKeeper view_keeper;
};

}  // namespace tarn
