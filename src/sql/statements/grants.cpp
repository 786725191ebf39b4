// GRANT and REVOKE.
#include <algorithm>

#include "base/error.h"
#include "catalog/offerings.h"
#include "sql/lake_context.h"
#include "sql/remote/remotes.h"
#include "sql/statements/administration.h"

namespace tarn::sql {
namespace {

using catalog::Grant;
using catalog::Object;

struct Item {
  std::optional<Privilege> privilege;  // Empty for ALL.
  std::vector<std::string> columns;
};

// The lake, if it has none of these.
struct Target {
  std::optional<TableReference> table;
  std::optional<std::string> database;
  std::optional<std::string> location;
};

std::vector<Item> parse_items(Parser& parser) {
  std::vector<Item> items;
  do {
    Item& item = items.emplace_back();
    if (parser.accept("ALL PRIVILEGES") || parser.accept("ALL")) continue;
    item.privilege = parser.at_end() ? std::nullopt : catalog::privilege_named(parser.peek()->text);
    if (!item.privilege) parser.unexpected("SELECT, INSERT, UPDATE, DELETE, CREATE, ALTER, DROP or ALL");
    parser.skip();
    if (item.privilege == Privilege::Create) parser.accept("DATABASE");
    if (parser.sees("(")) item.columns = parser.names_in_parentheses();
  } while (parser.accept(","));
  return items;
}

Target parse_target(Parser& parser) {
  if (!parser.accept("ON") || parser.accept("* . *") || parser.accept("*")) return {};
  const Token* second = parser.peek(1);
  if (second != nullptr && second->is(".") && parser.peek(2) != nullptr && parser.peek(2)->is("*")) {
    Target all{.database = parser.name("a database")};
    parser.expect(". *");
    return all;
  }
  // Else the first word is a table's name.
  if (second != nullptr && !second->is(".") && !second->is("TO") && !second->is("FROM")) {
    if (parser.accept("LOCATION")) return {.location = parser.text("a path in quotes")};
    if (parser.accept("DATABASE") || parser.accept("SCHEMA") || parser.accept("ALL TABLES IN SCHEMA") ||
        parser.accept("ALL TABLES IN DATABASE"))
      return {.database = parser.name("a database")};
    if (!parser.accept("TABLE")) parser.accept("VIEW");
  }
  return {.table = parser.table()};
}

std::vector<Grantee> parse_grantees(const Request& request, Parser& parser, bool grants) {
  parser.expect(grants ? "TO" : "FROM");
  std::vector<Grantee> grantees;
  do {
    const bool has_kind = parser.peek(1) != nullptr && parser.peek(1)->is_name();
    if (has_kind && !parser.accept("ROLE") && !parser.accept("RECIPIENT")) parser.accept("USER");
    grantees.push_back(parse_grantee(request, parser));
  } while (parser.accept(","));
  if (parser.sees("WITH GRANT OPTION"))
    fail(ErrorKind::Unsupported, "only administrators grant; there is no GRANT OPTION");
  parser.expect_end();
  return grantees;
}

Object find_database(const catalog::Realm& realm, const std::string& name) {
  const auto is_same = [&](const catalog::Remote& remote) { return equals_ignoring_case(remote.name, name); };
  return {std::ranges::any_of(realm.names->catalog().remotes(), is_same) ? name : realm.names->database(name)};
}

std::vector<Grant> expand(const Request& request, const std::vector<Item>& items, const Target& target,
                          const Grantee& grantee) {
  Governed governed;
  if (target.table) governed = find_governed(request, grantee.realm, *target.table);
  if (target.database) governed.object = find_database(grantee.realm, *target.database);
  const std::vector<Privilege> all =
      target.location ? std::vector{Privilege::Read, Privilege::Write} : catalog::all_privileges(governed.object);
  std::vector<Grant> grants;
  for (const Item& item : items) {
    for (const Privilege privilege : item.privilege ? std::vector{*item.privilege} : all) {
      const bool is_attach = privilege == Privilege::Attach && !target.location && governed.object == Object();
      if (!is_attach && std::ranges::count(all, privilege) == 0) {
        fail(ErrorKind::Invalid, "{} is not a privilege on {}", to_string(privilege),
             target.location ? "a location" : governed.object.text());
      }
      if (is_attach || target.location) request.guard().require_root_administrator("grant what lies outside the lake");
      if (item.columns.empty())
        grants.push_back(
            {grantee.name, privilege, governed.object, target.location ? real_path(*target.location) : ""});
      for (const std::string& column : item.columns) {
        if (!target.table || (privilege != Privilege::Select && privilege != Privilege::Update))
          fail(ErrorKind::Invalid, "only SELECT and UPDATE on a table take columns");
        grants.push_back({grantee.name, privilege, governed.object, governed.column(column)});
      }
    }
  }
  return grants;
}

// Each realm has its own catalog, and a statement changes one.
const catalog::Realm& realm_of(const std::vector<Grantee>& grantees) {
  if (std::ranges::any_of(grantees, [&](const Grantee& one) { return one.realm.names != grantees[0].realm.names; }))
    fail(ErrorKind::Invalid, "these users and roles are of different tenants");
  return grantees[0].realm;
}

Reply change_roles(const Request& request, Parser& parser, bool grants) {
  std::vector<std::string> roles;
  do {
    roles.push_back(lower(parser.name("a privilege or role")));
  } while (parser.accept(","));
  const std::vector<Grantee> members = parse_grantees(request, parser, grants);
  const catalog::Realm& realm = realm_of(members);
  realm.store().atomically([&] {
    for (const Grantee& member : members) {
      for (const std::string& role : roles) realm.access().set_member(role, member.name, grants);
    }
  });
  return done();
}

// Gives null unless the grant is on an endpoint or a share.
Reply change_offering(const Request& request, Parser& parser, bool grants) {
  const Token* after = parser.peek(3);
  const bool is_share =
      after != nullptr && after->is_name() && !after->is(grants ? "TO" : "FROM") && parser.accept("SELECT ON SHARE");
  if (!is_share && !parser.accept("EXECUTE ON ENDPOINT")) return nullptr;
  const std::string name = lower(parser.name("a name"));
  const std::vector<Grantee> grantees = parse_grantees(request, parser, grants);
  const catalog::Realm& realm = realm_of(grantees);
  catalog::Store& store = realm.store();
  bool has_changed = true;
  store.atomically([&] {
    if (is_share ? !catalog::Definitions<catalog::Share>(store).find({}, name)
                 : !catalog::Definitions<catalog::Endpoint>(store).find({}, name))
      fail(ErrorKind::NotFound, "there is no {} {}", is_share ? "share" : "endpoint", name);
    const auto rules = realm.access().rules();
    std::vector<Grant> all;
    for (const Grantee& grantee : grantees) {
      const auto found = rules->principals.find(grantee.name);
      if ((found != rules->principals.end() && found->second.kind == catalog::Principal::Kind::Recipient) != is_share)
        fail(ErrorKind::Invalid, "{} is not a {}", grantee.name, is_share ? "recipient" : "user or role");
      all.push_back({grantee.name, is_share ? Privilege::Share : Privilege::Execute, {}, name});
    }
    grants ? realm.access().grant(all) : void(has_changed = realm.access().revoke(all) > 0);
  });
  return has_changed ? done() : done({"There was no such grant."});
}

bool has_offerings(const catalog::Rights& rights) {
  return std::ranges::any_of(rights.rules()->grants, [&](const Grant& grant) {
    return (grant.privilege == Privilege::Share || grant.privilege == Privilege::Execute) &&
           rights.has_role(grant.grantee);
  });
}

// Whether what follows is a list of roles.
bool names_roles(const Parser& parser) {
  if (parser.sees("ATTACH") || parser.sees("CREATE")) return false;
  for (std::size_t i = 0; const Token* token = parser.peek(i); ++i) {
    if (token->is("ON")) return false;
  }
  return true;
}

}  // namespace

Reply run_grant_statement(const Request& request, Parser& parser) {
  const bool grants = parser.accept("GRANT");
  if (!grants && !parser.accept("REVOKE")) return nullptr;
  begin_administration(request);
  if (Reply reply = change_offering(request, parser, grants)) return reply;
  if (names_roles(parser)) {
    if (parser.peek(1) != nullptr && !parser.peek(1)->is(grants ? "TO" : "FROM")) parser.accept("ROLE");
    return change_roles(request, parser, grants);
  }
  const std::vector<Item> items = parse_items(parser);
  const Target target = parse_target(parser);
  const std::vector<Grantee> grantees = parse_grantees(request, parser, grants);
  const catalog::Realm& realm = realm_of(grantees);
  std::vector<Grant> all;
  for (const Grantee& grantee : grantees)
    std::ranges::move(expand(request, items, target, grantee), std::back_inserter(all));
  if (grants) {
    realm.access().grant(all);
    return done();
  }
  const bool has_removed = realm.access().revoke(all) > 0;
  for (const Grant& grant : all) {
    const catalog::Rights left(realm.access().rules(), grant.grantee);
    if (grant.privilege < Privilege::Read && left.has(grant.privilege, grant.object, grant.field)) {
      return done({fmt::format("{} still has {} on {}, by a wider grant, a role or as an administrator.", grant.grantee,
                               to_string(grant.privilege), grant.object.text())});
    }
    if (has_removed && grant.privilege == Privilege::Select && !grant.field.empty() &&
        !left.has_some(Privilege::Select, grant.object) && has_offerings(left)) {
      return done(
          {fmt::format("{} has no column grant on {} left, so a share or endpoint shows them all of its columns.",
                       grant.grantee, grant.object.text())});
    }
  }
  return has_removed ? done() : done({"There was no such grant."});
}

}  // namespace tarn::sql
