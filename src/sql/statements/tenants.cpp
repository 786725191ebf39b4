// CREATE, ALTER and DROP TENANT.
#include "base/byte_size.h"
#include "base/error.h"
#include "sql/lake_context.h"
#include "sql/statements/administration.h"

namespace tarn::sql {
namespace {

void parse_quotas(Parser& parser, catalog::Tenant& tenant) {
  for (const auto& [name, value] : parser.properties()) {
    const bool is_storage = lower(name) == "storage";
    if (!is_storage && lower(name) != "queries")
      fail(ErrorKind::Invalid, "a tenant's quotas are storage and queries, and not {}", name);
    auto number = lower(value) == "null" ? 0 : parse_integer(value);
    if (!number && is_storage) number = parse_byte_size(value);
    if (number.value_or(-1) < 0)
      fail(ErrorKind::Invalid, "{} must be {}, not '{}'", name, is_storage ? "a size such as '10GB'" : "a count",
           value);
    (is_storage ? tenant.storage_bytes : tenant.queries) = *number;
  }
}

}  // namespace

Reply run_tenant_statement(const Request& request, Parser& parser) {
  const bool creates = parser.accept("CREATE TENANT");
  const bool drops = !creates && parser.accept("DROP TENANT");
  if (!creates && !drops && !parser.accept("ALTER TENANT")) return nullptr;
  begin_administration(request);
  request.guard().require_root_administrator("manage tenants");
  catalog::Estate& estate = *request.session.lake().estate;
  const bool is_lenient = parser.accept(creates ? "IF NOT EXISTS" : "IF EXISTS");
  const std::string name = lower(parser.name("a tenant"));
  const bool exists = estate.root().access().rules()->tenants.contains(name);
  if (!creates && !exists) {
    if (is_lenient) return done();
    fail(ErrorKind::NotFound, "there is no tenant {}", name);
  }
  catalog::Tenant tenant = creates ? catalog::Tenant{name} : estate.realm(name).tenant;
  if (!drops && (parser.accept("WITH") || parser.accept("SET") || !creates)) parse_quotas(parser, tenant);
  const bool with_contents = drops && parser.accept("CASCADE");
  parser.expect_end();
  if (drops) {
    estate.drop_tenant(name, with_contents);
  } else if (!creates) {
    estate.root().access().set_quotas(tenant);
  } else if (!estate.create_tenant(tenant) && !is_lenient) {
    fail(ErrorKind::Invalid, "the tenant {} exists already", name);
  }
  return done();
}

}  // namespace tarn::sql
