// Works out how to get a query's rows from those that a view has stored.
#pragma once

#include <string>

#include "sql/views/relation.h"

namespace tarn::sql::views {

struct Stored {
  Rel shape;  // A Select or a Group.
  Rel table;
  Exprs values;  // The shape's outputs, over the table as input 0. Null for one that storing has changed.
};

// Why a view gave no answer. Of several, the one that came furthest is told.
struct Miss {
  void note(int how_far, std::string why);

  int progress = 0;
  std::string reason = "the query does not join or group the same tables in the same way";
};

// `query` is a Select or a Group. The result has its columns, or is null.
Rel answer(duckdb::ClientContext& context, const Rel& query, const Stored& view, Miss& miss);

}  // namespace tarn::sql::views
