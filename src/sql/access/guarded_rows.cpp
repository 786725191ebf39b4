#include "sql/access/guarded_rows.h"

#include <arrow/api.h>

#include "base/error.h"
#include "sql/access/guard.h"
#include "sql/access/row_rules.h"
#include "sql/arrow_import.h"

namespace tarn::sql {
namespace {

using duckdb::idx_t;

void add_shown(duckdb::ClientContext& context, const RowRules& rules, const arrow::RecordBatch& rows,
               duckdb::ColumnDataCollection& all) {
  const ArrowTypes types(context, rows.schema()->fields());
  RuleExecutor executor(context, rules);
  duckdb::DataChunk stored;
  duckdb::DataChunk shown;
  stored.Initialize(context, types.types());
  shown.Initialize(context, all.Types());
  for (BatchCursor cursor(context, types, rows); cursor.next(stored); stored.Reset(), shown.Reset()) {
    executor.filter(stored);
    if (stored.size() == 0) continue;
    shown.SetCardinality(stored.size());
    for (idx_t i = 0; i < rules.sources.size(); ++i) executor.show(stored, i, shown.data[i]);
    shown.data.back().Reference(stored.data.back());
    all.Append(shown);
  }
}

}  // namespace

std::shared_ptr<arrow::RecordBatch> guard_rows(Session& session, const catalog::Object& table,
                                               const arrow::RecordBatch& rows) {
  duckdb::ClientContext& context = *session.connection().context;
  Columns stored = columns_of(context, rows.schema()->fields());
  const std::string last_name = stored.names.back();
  const duckdb::LogicalType last_type = stored.types.back();
  stored.names.pop_back();
  stored.types.pop_back();
  const auto rules = RowRules::bind(context, table.text(), session.guard().restriction(table), stored);
  Columns shown = rules->shown;
  shown.names.push_back(last_name);
  shown.types.push_back(last_type);
  auto all = duckdb::make_uniq<duckdb::ColumnDataCollection>(duckdb::Allocator::DefaultAllocator(), shown.types);
  context.RunFunctionInTransaction([&] {
    try {
      add_shown(context, *rules, rows, *all);
    } catch (const std::exception&) {
      rules->rethrow_discreetly(context);
    }
  });
  const auto reader = to_reader(std::make_shared<Rows>(
      session.shared_from_this(), std::make_unique<duckdb::MaterializedQueryResult>(
                                      duckdb::StatementType::SELECT_STATEMENT, duckdb::StatementProperties(),
                                      shown.names, std::move(all), context.GetClientProperties())));
  return unwrap(unwrap(reader->ToTable())->CombineChunksToBatch());
}

}  // namespace tarn::sql
