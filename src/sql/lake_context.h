// What DuckDB's callbacks need of the lake. One per engine.
#pragma once

#include <memory>

#include "catalog/estate.h"
#include "sql/open_files.h"

namespace tarn::sql {

inline constexpr const char* kCatalogName = "tarn";

// A session setting. False makes scans use the complete Arrow reader for every file.
inline constexpr const char* kDirectParquetSetting = "tarn_direct_parquet";

class Engines;
class Remotes;
class Session;

struct LakeContext {
  table::Directory& directory() const { return names->directory(); }
  // A new session, for a definition's own work.
  std::shared_ptr<Session> connect(const catalog::Author& author) const;

  std::shared_ptr<catalog::Names> names;
  std::shared_ptr<catalog::Estate> estate;
  catalog::Realm realm;  // That of `names`.
  OpenFiles open_files;
  std::shared_ptr<Remotes> remotes;
  std::weak_ptr<Engines> engines;
};

// A snapshot, and what reads its files.
struct Pinned {
  std::shared_ptr<Env> env;
  std::shared_ptr<const timeline::Snapshot> snapshot;
};

}  // namespace tarn::sql
