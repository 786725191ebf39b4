// What the statements about materialized views, checks and pipelines share. The `run` functions are given the parser
// at the statement's start, and give null, having done nothing, where the statement is another.
#pragma once

#include <arrow/type_fwd.h>

#include "catalog/definitions.h"
#include "sql/statements/request.h"

namespace tarn::sql {

Reply run_view_statement(const Request& request, Parser& parser);
Reply run_check_statement(const Request& request, Parser& parser);
Reply run_pipeline_statement(const Request& request, Parser& parser);

// Throws for a path, or for a table that is temporary or in an attached database.
table::TableName lake_name(const Request& request, Parser& parser, bool is_new = false);
bool is_author_or_administrator(const Guard& guard, const catalog::Author& author);
// Whether a table made of these would be the one that is there.
bool is_defined_as(const timeline::Snapshot& table, const arrow::Schema& schema, const TableOptions& options);

catalog::Schedule parse_schedule(const Request& request, Parser& parser);
std::int64_t interval_ms(const std::string& text);  // Throws below a second.

std::optional<catalog::MaterializedView> find_materialized_view(const Request& request, const table::TableName& name);

}  // namespace tarn::sql
