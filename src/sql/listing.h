// A table function's rows, given as text.
#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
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
  std::vector<std::string> arguments;
};

inline std::string flag(bool is_set) { return is_set ? "true" : "false"; }
inline std::string time_of(std::int64_t time_ms) { return std::to_string(time_ms * 1000); }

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

// Only the lake's administrator may give a tenant's name.
enum class Takes : std::uint8_t { Nothing, Tenant, Arguments };

duckdb::TableFunction listing_function(Listing listing, std::shared_ptr<LakeContext> lake, Takes takes);

}  // namespace tarn::sql
