// The statements that tarn runs itself. Each of these is given the parser after the statement's first word, and
// gives null, having done nothing, where the statement is DuckDB's.
#pragma once

#include "sql/statements/request.h"

namespace tarn::sql {

Reply run_create(const Request& request, Parser& parser);
Reply run_alter(const Request& request, Parser& parser);
Reply run_comment(const Request& request, Parser& parser);
Reply run_drop(const Request& request, Parser& parser);
Reply run_truncate(const Request& request, Parser& parser);
Reply run_show(const Request& request, Parser& parser);
Reply run_describe(const Request& request, Parser& parser);
Reply run_call(const Request& request, Parser& parser);
Reply run_attach(const Request& request, Parser& parser);
Reply run_detach(const Request& request, Parser& parser);

// These two start after CREATE ... TABLE and CREATE ... VIEW.
Reply create_table(const Request& request, Parser& parser, bool replaces);
Reply create_view(const Request& request, Parser& parser, bool replaces);
// Stores the view, if any session could read it.
Reply define_view(const Request& request, catalog::View view, bool replaces, bool may_exist);

// Any statement at all. It never gives null.
Reply run_statement(const Request& request, std::string_view statement);
Description describe_statement(const Request& request, std::string_view statement);

}  // namespace tarn::sql
