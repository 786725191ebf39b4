// The parts that a Lake is assembled from.
#pragma once

#include <memory>
#include <mutex>

#include "sql/engine.h"
#include "table/directory.h"
#include "tarn/lake.h"

namespace tarn {

struct Lake::State {
  // Started on first use: a load that needs no SQL does not pay for it.
  sql::Engine& engine();

  table::Directory& directory() const { return names->directory(); }

  std::shared_ptr<catalog::Names> names;

 private:
  std::mutex mutex_;
  std::unique_ptr<sql::Engine> engine_;
};

}  // namespace tarn
