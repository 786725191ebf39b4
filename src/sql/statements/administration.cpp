#include "sql/statements/administration.h"

#include <arrow/type.h>

#include <algorithm>

#include "base/error.h"
#include "sql/catalog.h"
#include "sql/hive/hive_catalog.h"
#include "sql/remote/remote_catalog.h"
#include "sql/remote/remote_scan.h"

namespace tarn::sql {

void begin_administration(const Request& request, bool needs_administrator) {
  request.session.note_grant();
  if (needs_administrator) request.guard().require_administrator();
  request.refuse_in_transaction();
}

Grantee parse_grantee(const Request& request, Parser& parser, bool is_new) {
  LakeContext& lake = request.session.lake();
  std::string login = parser.name("a user or role");
  if (parser.accept("@")) login += "@" + parser.name("a tenant");
  const auto [name, tenant] = catalog::split_login(login);
  if (!tenant.empty() && tenant != lake.realm.tenant.name) {
    request.guard().require_root_administrator("name a tenant");
    return {lake.estate->realm(tenant), name};
  }
  const auto has = [&](const catalog::Realm& realm) { return realm.access().rules()->principals.contains(name); };
  if (is_new || name.size() < login.size() || !request.guard().is_root_administrator() || has(lake.realm))
    return {lake.realm, name};
  std::vector<catalog::Realm> realms = lake.estate->realms();
  std::erase_if(realms, std::not_fn(has));
  if (realms.size() > 1) fail(ErrorKind::Invalid, "several tenants have a {0}; write {0}@tenant", name);
  return {realms.empty() ? lake.realm : realms[0], name};
}

std::string Governed::column(const std::string& name) const {
  if (is_view)
    fail(ErrorKind::Unsupported, "{} is a view; put column and row rules on the tables that it reads", object.text());
  if (std::ranges::count(columns.names, lower(name), lower) == 0)
    fail(ErrorKind::NotFound, "{} has no column {}", object.text(), name);
  return lower(name);
}

Governed find_governed(const Request& request, const catalog::Realm& realm, const TableReference& typed) {
  LakeContext& lake = request.session.lake();
  const bool is_own = realm.names == lake.names;
  const std::string& first = typed.catalog.empty() ? typed.database : typed.catalog;
  if (const auto remote = is_own ? lake.remotes->find(first) : nullptr) {
    const std::string schema = typed.catalog.empty() ? DEFAULT_SCHEMA : typed.database;
    if (remote->stored().type == kHiveType) {
      const auto columns = find_hive_columns(request.context(), lake, remote->stored(), schema, typed.name);
      if (!columns) fail(ErrorKind::NotFound, "{} has no table {}", first, typed.name);
      return {hive_object(remote->stored(), schema, typed.name), false, *columns};
    }
    const auto shape = find_remote_table(*remote, {schema, typed.name});
    if (!shape) fail(ErrorKind::NotFound, "{} has no table {}", first, typed.name);
    return {{first, shape->table.text()}, false, columns_of(request.context(), fields_of(*shape))};
  }
  std::string database = typed.database;
  if (database.empty()) database = is_own ? current_database(request.context()) : table::kDefaultDatabase;
  catalog::Names& names = *realm.names;
  const table::TableName name = names.directory().resolve_in(database, typed.name);
  const catalog::Object object(name.database, name.name);
  if (names.has_table(name))
    return {object, false,
            columns_of(request.context(), names.directory().open(name)->snapshot()->schema->data->fields())};
  if (names.is_taken(name)) return {object, true};
  fail(ErrorKind::NotFound, "{} has no table or view {}",
       realm.is_root() ? "the lake" : "the tenant " + realm.tenant.name, object.text());
}

}  // namespace tarn::sql
