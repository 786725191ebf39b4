// The parts that a Lake is assembled from.
#pragma once

#include <memory>
#include <mutex>

#include "sql/engine.h"
#include "table/directory.h"
#include "tarn/lake.h"

namespace tarn {

namespace api {
std::shared_ptr<catalog::Estate> open_estate(const std::string& path, const LakeOptions& options);
}

struct Lake::State {
  explicit State(std::shared_ptr<catalog::Estate> all)
      : estate(std::move(all)), names(estate->root().names), guarded(estate) {}

  // Started on first use: a load that needs no SQL does not pay for it.
  sql::Engine& engine();

  table::Directory& directory() const { return names->directory(); }

  std::shared_ptr<catalog::Estate> estate;
  std::shared_ptr<catalog::Names> names;
  sql::GuardedEngines guarded;

 private:
  std::mutex mutex_;
  std::unique_ptr<sql::Engine> engine_;
};

}  // namespace tarn
