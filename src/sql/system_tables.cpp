#include "sql/system_tables.h"

#include <arrow/type.h>

#include <algorithm>

#include "base/error.h"
#include "format/avro_schema.h"
#include "sql/arrow_import.h"
#include "sql/listing.h"
#include "sql/postgres/types.h"
#include "sql/statements/file_table.h"
#include "sql/tokens.h"

namespace tarn::sql {
namespace {

using catalog::Principal;
using std::to_string;

ListedRows databases(const Lister& lister) {
  ListedRows rows;
  for (const std::string& name : lister.lake.directory().databases()) {
    if (lister.guard.sees_database(name)) rows.push_back({name, lister.lake.names->catalog().database_comment(name)});
  }
  return rows;
}

ListedRows objects(const Lister& lister) {
  ListedRows rows;
  catalog::Catalog& catalog = lister.lake.names->catalog();
  for (const std::string& database : lister.lake.directory().databases()) {
    if (!lister.guard.sees({database})) continue;
    for (const std::string& name : lister.lake.directory().tables(database)) {
      if (lister.guard.sees({database, name})) rows.push_back({database, name, "table"});
    }
    for (const std::string& name : catalog.view_names(database)) {
      const auto view = lister.guard.sees({database, name}) ? catalog.find_view(database, name) : std::nullopt;
      if (view) rows.push_back({database, name, is_file_table(*view) ? "files" : "view"});
    }
  }
  return rows;
}

struct ListedColumn {
  std::string name;
  std::string type;
  bool is_nullable = true;
  std::string key_position;
  std::string comment;
  bool is_identifying = false;
};

std::vector<ListedColumn> table_columns(const Lister& lister, const table::TableName& name, std::string& comment) {
  const auto snapshot = lister.lake.directory().open(name)->snapshot();
  comment = snapshot->config->get(timeline::key::kComment);
  const arrow::FieldVector& fields = snapshot->schema->data->fields();
  const ArrowTypes types(lister.context, fields);
  const catalog::Restriction restriction = lister.guard.restriction({name.database, name.name});
  std::vector<std::string> key = snapshot->config->key_fields;
  if (!std::ranges::all_of(key, [&](const std::string& part) { return restriction.shows_plainly(part); })) key.clear();
  // A key is unique only within its partition, unless the index is global.
  std::vector<std::string> identity = key;
  if (!key.empty() && !snapshot->config->has_global_keys())
    std::ranges::copy(snapshot->config->partition_fields, std::back_inserter(identity));
  const auto is_plain = [&](const std::string& part) {
    return restriction.shows_plainly(part) && snapshot->schema->data->GetFieldIndex(part) >= 0;
  };
  if (!std::ranges::all_of(identity, is_plain)) identity.clear();
  std::vector<ListedColumn> columns;
  for (std::size_t i = 0; i < fields.size(); ++i) {
    if (!restriction.shows(fields[i]->name())) continue;
    const auto place = std::ranges::find(key, fields[i]->name());
    columns.push_back({fields[i]->name(), types.types()[i].ToString(), fields[i]->nullable() && place == key.end(),
                       place == key.end() ? "" : to_string(place - key.begin() + 1),
                       format::avro::comment_of(*fields[i]), std::ranges::count(identity, fields[i]->name()) > 0});
  }
  return columns;
}

// As a query would give them, so with the types that masks have.
std::vector<ListedColumn> queried_columns(const Lister& lister, const std::string& database, const std::string& name) {
  std::vector<ListedColumn> columns;
  const auto connection = Guard::connect_beside(lister.context);
  const auto query =
      connection->Prepare(fmt::format("FROM {}.{}.{}", kCatalogName, quote_name(database), quote_name(name)));
  for (std::size_t i = 0; !query->HasError() && i < query->ColumnCount(); ++i)
    columns.push_back({query->GetNames()[i], query->GetTypes()[i].ToString()});
  return columns;
}

ListedRows columns(const Lister& lister) {
  ListedRows rows;
  for (const auto& object : objects(lister)) {
    const std::string& database = object[0];
    const std::string& name = object[1];
    std::string comment;
    std::vector<ListedColumn> found;
    try {
      if (object[2] == "table") {
        found = table_columns(lister, lister.lake.directory().resolve_in(database, name), comment);
      } else if (const auto view = lister.lake.names->catalog().find_view(database, name)) {
        comment = view->comment;
        found = queried_columns(lister, database, name);
      }
    } catch (const Error&) {
      continue;  // One unreadable table must not hide the others. A query says why.
    }
    if (!lister.guard.restriction({database, name}).masks.empty()) {
      const auto masked = queried_columns(lister, database, name);
      for (std::size_t i = 0; i < std::min(masked.size(), found.size()); ++i) found[i].type = masked[i].type;
    }
    for (std::size_t i = 0; i < found.size(); ++i) {
      const ListedColumn& column = found[i];
      const PostgresColumn seen = postgres_column(column.type);
      rows.push_back({database, name, column.name, to_string(i + 1), column.type, flag(column.is_nullable),
                      column.key_position, column.comment, comment, to_string(seen.oid), to_string(seen.modifier),
                      flag(column.is_identifying)});
    }
  }
  return rows;
}

bool concerns(const Lister& lister, const std::string& name) {
  return lister.guard.is_administrator() || lister.guard.has_role(name);
}

ListedRows users(const Lister& lister) {
  ListedRows rows;
  const auto rules = lister.realm.access().rules();
  for (const auto& [name, principal] : rules->principals) {
    if (!concerns(lister, name)) continue;
    std::vector<std::string> roles;
    for (auto [role, end] = rules->roles.equal_range(name); role != end; ++role) roles.push_back(role->second);
    rows.push_back(
        {name, principal.kind_name(), flag(principal.kind == Principal::Kind::Administrator), join(roles, ", ")});
  }
  return rows;
}

ListedRows tokens(const Lister& lister) {
  ListedRows rows;
  const auto rules = lister.realm.access().rules();
  for (const catalog::Token& token : rules->tokens) {
    if (concerns(lister, token.owner)) rows.push_back({token.id, token.owner, time_of(token.expires_ms)});
  }
  return rows;
}

ListedRows grants(const Lister& lister) {
  ListedRows rows;
  const auto rules = lister.realm.access().rules();
  for (const catalog::Grant& grant : rules->grants) {
    if (!concerns(lister, grant.grantee)) continue;
    if (grant.privilege == Privilege::Execute || grant.privilege == Privilege::Share) {
      const bool is_share = grant.privilege == Privilege::Share;
      rows.push_back({grant.grantee, is_share ? "SELECT" : "EXECUTE", "", "", "",
                      (is_share ? "SHARE " : "ENDPOINT ") + grant.field});
      continue;
    }
    const bool is_path = grant.object.database.empty();
    rows.push_back({grant.grantee, to_string(grant.privilege), grant.object.database, grant.object.name,
                    is_path ? "" : grant.field, is_path ? grant.field : ""});
  }
  return rows;
}

ListedRows rules(const Lister& lister) {
  lister.guard.require_administrator();
  ListedRows rows;
  const auto all = lister.realm.access().rules();
  for (const catalog::Rule& rule : all->rules) {
    const bool is_by_tag = rule.table.database.empty();
    rows.push_back({rule.kind == catalog::Rule::Kind::Mask ? "mask" : "policy", rule.name, rule.table.database,
                    rule.table.name, is_by_tag ? "" : rule.field, is_by_tag ? rule.field : "",
                    join(rule.subjects, ", "), join(rule.exempt, ", "), rule.expression});
  }
  return rows;
}

ListedRows tags(const Lister& lister) {
  ListedRows rows;
  const auto rules = lister.realm.access().rules();
  for (const catalog::Tag& tag : rules->tags) {
    if (lister.guard.sees(tag.table) && lister.guard.restriction(tag.table).shows(tag.column))
      rows.push_back({tag.table.database, tag.table.name, tag.column, tag.tag});
  }
  return rows;
}

ListedRows tenants(const Lister& lister) {
  lister.guard.require_administrator();
  ListedRows rows;
  const auto limit = [](std::int64_t quota) { return quota == 0 ? "" : to_string(quota); };
  for (const catalog::Realm& realm : lister.lake.estate->realms()) {
    if (realm.is_root() || !(lister.realm.is_root() || realm.tenant.id == lister.realm.tenant.id)) continue;
    rows.push_back({realm.tenant.name, to_string(lister.lake.estate->storage_bytes(realm)),
                    limit(realm.tenant.storage_bytes), limit(realm.tenant.queries), realm.names->directory().path()});
  }
  return rows;
}

ListedRows jobs(const Lister& lister) {
  ListedRows rows;
  for (const catalog::QueuedJob& job : lister.lake.estate->jobs().list(lister.realm.tenant.name)) {
    const catalog::Object table(job.database, job.table);
    if (!lister.guard.has(Privilege::Alter, table) || !lister.guard.restriction(table).is_none()) continue;
    rows.push_back({job.id, job.database, job.table, job.kind, job.state, to_string(job.need), to_string(job.attempts),
                    job.submitter, job.owner, time_of(job.created_ms), time_of(job.started_ms), time_of(job.ended_ms),
                    job.result});
  }
  return rows;
}

std::function<ListedRows()> audit(const Lister& lister) {
  lister.realm.names->catalog().audit().flush();
  const std::string only = lister.guard.is_administrator() ? "" : lister.guard.account().user;
  return [names = lister.realm.names, only, after_us = std::int64_t{0}]() mutable {
    ListedRows rows;
    while (rows.empty()) {
      const auto events = names->catalog().audit().after(after_us);
      if (events.empty()) break;
      after_us = events.back().time_us;
      for (const catalog::AuditEvent& event : events) {
        if (!only.empty() && event.user != only) continue;
        rows.push_back({to_string(event.time_us), event.user, event.event, event.outcome, event.protocol, event.address,
                        event.statement, event.detail});
      }
    }
    return rows;
  };
}

}  // namespace

std::vector<duckdb::TableFunction> system_tables(const std::shared_ptr<LakeContext>& lake) {
  std::vector<duckdb::TableFunction> functions;
  const auto add = [&](const char* name, const char* columns, const decltype(Listing::open)& open, bool takes_tenant) {
    functions.push_back(
        listing_function({name, split(columns, ' '), open}, lake, takes_tenant ? Takes::Tenant : Takes::Nothing));
  };
  add("tarn_databases", "database comment", all_at_once(databases), false);
  add("tarn_tables", "database table_name kind", all_at_once(objects), false);
  add("tarn_columns",
      "database table_name column_name position:int type is_nullable:bool key_position:int comment table_comment "
      "postgres_type:int postgres_modifier:int is_identifying:bool",
      all_at_once(columns), false);
  add("tarn_users", "name kind is_admin:bool roles", all_at_once(users), true);
  add("tarn_tokens", "id user_name expires:time", all_at_once(tokens), true);
  add("tarn_grants", "grantee privilege database table_name column_name location", all_at_once(grants), true);
  add("tarn_rules", "kind name database table_name column_name tag applies_to exempt expression", all_at_once(rules),
      true);
  add("tarn_tags", "database table_name column_name tag", all_at_once(tags), true);
  add("tarn_tenants", "name storage_bytes:int storage_quota:int query_quota:int location", all_at_once(tenants), false);
  add("tarn_jobs",
      "id database table_name kind state need:int attempts:int submitted_by server created:time started:time "
      "ended:time result",
      all_at_once(jobs), true);
  add("tarn_audit", "time:time user_name event outcome protocol address statement detail", audit, true);
  return functions;
}

}  // namespace tarn::sql
