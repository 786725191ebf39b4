// A table function's rows, given as text.
#pragma once

#include <arrow/type_fwd.h>

#include <duckdb.hpp>
#include <functional>
#include <string>
#include <vector>

#include "sql/access/guard.h"
#include "sql/lake_context.h"

namespace tarn::sql {

using ListedRows = std::vector<std::vector<std::string>>;

struct Lister {
  duckdb::ClientContext& context;
  const Guard& guard;
  LakeContext& lake;
  catalog::Realm realm;
};

// Empty text is null. Times are microseconds since 1970, and 0 is null too.
struct Listing {
  const char* name;
  // Each may end in `:int`, `:bool` or `:time`.
  std::vector<std::string> columns;
  // Gives what yields the rows, a page at a time, and then none.
  std::function<std::function<ListedRows()>(const Lister&)> open;
};

// For a listing of one page.
decltype(Listing::open) all_at_once(ListedRows (*list)(const Lister&));

// The lake's administrator may give it a tenant's name, if `takes_tenant`.
duckdb::TableFunction listing_function(Listing listing, std::shared_ptr<LakeContext> lake, bool takes_tenant);

}  // namespace tarn::sql
