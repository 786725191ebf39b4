// Runs relations, and SQL over them, for one refresh. For one thread at a time.
#pragma once

#include <arrow/type_fwd.h>

#include <stdexcept>

#include "sql/side_session.h"
#include "sql/views/relation.h"

namespace tarn::sql::views {

// Thrown where it is better, or necessary, to recompute the view. It says why.
struct Recompute : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// What it holds must go before it does.
class Workspace : public SideSession {
 public:
  Workspace(const LakeContext& lake, const catalog::MaterializedView& view, ProgressCallback progress);
  ~Workspace();
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;

  // For a FROM clause. The columns are c0, c1 and so on.
  std::string name(const Rel& relation);
  // These throw Recompute once they have more rows than the limit.
  Rel hold(const std::string& query);
  Rel hold(const Rel& relation) { return relation->rows ? relation : hold("FROM " + name(relation)); }
  Rel hold(const Types& types, const std::function<bool(duckdb::DataChunk&)>& next);
  void limit_rows(std::uint64_t rows) { max_rows_ = rows; }

  // tarn_relation(), which name() calls.
  static duckdb::TableFunction function();

 private:
  struct Named;

  duckdb::shared_ptr<Named> named_;
  std::uint64_t max_rows_ = -1;
};

inline std::uint64_t count_of(const Rel& held) { return held ? held->rows->Count() : 0; }

// `pattern` for each number in the range, which `{0}` stands for.
std::string for_columns(std::string_view pattern, std::size_t first, std::size_t end, std::string_view separator = "");

}  // namespace tarn::sql::views
