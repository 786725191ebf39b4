#include "sql/views/workspace.h"

#include <duckdb/storage/buffer_manager.hpp>

#include "base/error.h"
#include "sql/errors.h"
#include "sql/views/lower.h"

namespace tarn::sql::views {

namespace {
constexpr const char* kKey = "tarn_relations";
}

struct Workspace::Named : duckdb::ClientContextState {
  std::vector<Rel> relations;
};

Workspace::Workspace(const LakeContext& lake, const catalog::MaterializedView& view, ProgressCallback progress)
    : SideSession(lake.connect(view.author), view.home, view.zone, std::move(progress)),
      named_(duckdb::make_shared_ptr<Named>()) {
  context().registered_state->Insert(kKey, named_);
}

// A query that was not read to its end may still be scanning held rows.
Workspace::~Workspace() {
  try {
    context().CancelTransaction();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the session ends next.
  }
  named_->relations.clear();
}

std::string Workspace::name(const Rel& relation) {
  named_->relations.push_back(relation);
  return fmt::format("tarn_relation({})", named_->relations.size() - 1);
}

Rel Workspace::hold(const std::string& query) {
  const Reply rows = request().run(query);
  const auto types = rows->types();
  return hold({types.begin(), types.end()}, [&](duckdb::DataChunk& chunk) { return rows->next_chunk(chunk); });
}

Rel Workspace::hold(const Types& types, const std::function<bool(duckdb::DataChunk&)>& next) {
  Relation held{.kind = Relation::Kind::Rows, .types = types};
  held.rows = std::make_shared<duckdb::ColumnDataCollection>(duckdb::BufferManager::GetBufferManager(context()), types);
  duckdb::ColumnDataAppendState state;
  held.rows->InitializeAppend(state);
  duckdb::DataChunk chunk;
  chunk.Initialize(context(), types);
  for (; next(chunk); chunk.Reset()) {
    held.rows->Append(state, chunk);
    if (held.rows->Count() > max_rows_) throw Recompute("the changes reach so many rows that recomputing is cheaper");
    if (!request().progress({.stage = "refreshing"})) fail(ErrorKind::Cancelled, "the refresh was cancelled");
  }
  return std::make_shared<Relation>(std::move(held));
}

duckdb::TableFunction Workspace::function() {
  duckdb::TableFunction function("tarn_relation", {duckdb::LogicalType::BIGINT}, nullptr);
  function.bind_operator = [](duckdb::ClientContext& context, duckdb::TableFunctionBindInput& input,
                              duckdb::idx_t index, duckdb::vector<std::string>& names) {
    return called_by_duckdb([&] {
      const auto named = context.registered_state->Get<Named>(kKey);
      if (!named || input.inputs[0].IsNull() ||
          static_cast<std::size_t>(input.inputs[0].GetValue<std::int64_t>()) >= named->relations.size())
        fail(ErrorKind::Invalid, "tarn_relation is for tarn's own use");
      const Rel& relation = named->relations[input.inputs[0].GetValue<std::int64_t>()];
      for (std::size_t i = 0; i < std::max<std::size_t>(relation->types.size(), 1); ++i)
        names.push_back(fmt::format("c{}", i));
      return to_plan(*input.binder, relation, index);
    });
  };
  return function;
}

std::string for_columns(std::string_view pattern, std::size_t first, std::size_t end, std::string_view separator) {
  std::string text;
  for (std::size_t i = first; i < end; ++i) {
    if (i > first) text += separator;
    text += fmt::format(fmt::runtime(pattern), i);
  }
  return text;
}

}  // namespace tarn::sql::views
