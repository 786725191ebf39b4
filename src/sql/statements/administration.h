// What the statements about users, grants and rules share. The `run` functions are given the parser at the
// statement's start, and give null, having done nothing, where the statement is another.
#pragma once

#include <string>

#include "catalog/estate.h"
#include "sql/access/row_rules.h"
#include "sql/statements/request.h"

namespace tarn::sql {

Reply run_user_statement(const Request& request, Parser& parser);
Reply run_tenant_statement(const Request& request, Parser& parser);
Reply run_grant_statement(const Request& request, Parser& parser);
Reply run_rule_statement(const Request& request, Parser& parser);
Reply run_job_statement(const Request& request, Parser& parser);

// The statement is to change who may do what. It goes to the audit log as a grant.
void begin_administration(const Request& request, bool needs_administrator = true);

struct Grantee {
  catalog::Realm realm;
  std::string name;
};

// `name`, or for the lake's administrator `name@tenant` too. A bare name that only one tenant has is that tenant's.
Grantee parse_grantee(const Request& request, Parser& parser, bool is_new = false);

struct Governed {
  catalog::Object object;
  bool is_view = false;
  Columns columns;  // None for a view.

  // Returns it in lower case. Throws if there is no such column.
  std::string column(const std::string& name) const;
};

// A table or view of the realm's lake, or a table of a database attached there. Throws NotFound.
Governed find_governed(const Request& request, const catalog::Realm& realm, const TableReference& typed);

}  // namespace tarn::sql
