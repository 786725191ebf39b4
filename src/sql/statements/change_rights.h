// What a statement that changes rows needs. Each of these throws Denied.
#pragma once

#include "sql/statements/change_query.h"

namespace tarn::sql {

// An insert replaces any row of the same key, so a user who sees only some rows may not insert.
void authorize_insert(const Guard& guard, const catalog::Object& table);

// Before the statement is planned, which could tell of the table's columns.
void authorize_change(const Request& request, const Change& change);
void authorize_actions(const Request& request, const Change& change, const ChangeQuery& plan,
                       const timeline::Snapshot& snapshot);

}  // namespace tarn::sql
