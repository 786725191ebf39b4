// What a materialized view has to offer one query.
#pragma once

#include <map>
#include <mutex>

#include "catalog/definitions.h"
#include "sql/lake_context.h"
#include "sql/views/match.h"

namespace tarn::sql::views {

// The query's tables, by name.
using Scans = std::map<std::string, const ScanBinding*>;

struct Offer {
  std::string view;
  std::vector<Stored> stored;  // Its rows, and then its groups. Empty if the query may not use it.
  Miss miss;
  std::string remark;  // On its use.
  bool is_used = false;
};

// Thread safe.
class Offers {
 public:
  explicit Offers(std::shared_ptr<LakeContext> lake) : lake_(std::move(lake)) {}

  // Of the views that read some of the tables, and that the user can see. The smallest come first.
  std::vector<Offer> to(duckdb::ClientContext& context, const Scans& scans, bool explains);

 private:
  // What a query meant when its rows were stored. It holds no snapshot.
  struct Shape {
    std::string digest;
    Rel whole;  // Null if it cannot outlive the session that bound it.
    Rel groups;
    bool needs_zone = false;
  };

  Shape shape_of(const catalog::MaterializedView& view, const std::string& digest);
  std::string fill(duckdb::ClientContext& context, const Scans& scans, const catalog::MaterializedView& view,
                   Offer& offer);

  const std::shared_ptr<LakeContext> lake_;
  std::mutex mutex_;
  std::map<catalog::Object, Shape> shapes_;
};

}  // namespace tarn::sql::views
