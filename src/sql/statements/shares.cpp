// CREATE, ALTER and DROP SHARE.
#include <algorithm>

#include "base/error.h"
#include "catalog/offerings.h"
#include "sql/statements/administration.h"
#include "sql/statements/derived.h"
#include "sql/statements/offerings.h"

namespace tarn::sql {
namespace {

using catalog::Share;
using catalog::SharedTable;

catalog::Definitions<Share> shares_of(const Request& request) {
  return catalog::Definitions<Share>(request.names().catalog().store());
}

// Clients put these in URLs as they are, and part them at dots and at `#`.
std::string checked(const std::string& name) {
  if (!table::is_legal_name(name) || name.find_first_of(" #?%") != std::string::npos)
    fail(ErrorKind::Invalid, "'{}' cannot be a name in a share, which has no space and none of . / \\ : # ? %", name);
  return lower(name);
}

Reply create_share(const Request& request, Parser& parser) {
  const bool may_exist = parser.accept("IF NOT EXISTS");
  Share share{checked(parser.name("a name for the share"))};
  if (parser.accept("COMMENT")) share.comment = parser.text("a comment in quotes");
  parser.expect_end();
  request.names().catalog().store().atomically([&] {
    if (!shares_of(request).find({}, share.name)) return shares_of(request).put(share);
    if (!may_exist) fail(ErrorKind::Invalid, "there is a share {} already", share.name);
  });
  return done();
}

void add_table(Share& share, const SharedTable& added) {
  for (const SharedTable& other : share.tables) {
    if (other.schema == added.schema && other.name == added.name)
      fail(ErrorKind::Invalid, "the share {} has a {}.{} already", share.name, added.schema, added.name);
  }
  share.tables.push_back(added);
}

Reply alter_share(const Request& request, Parser& parser) {
  const std::string name = lower(parser.name("a share"));
  const bool adds = parser.accept("ADD");
  if (!adds && !parser.accept("REMOVE") && !parser.accept("DROP")) parser.unexpected("ADD TABLE or REMOVE TABLE");
  if (!parser.accept("MATERIALIZED VIEW")) parser.expect("TABLE");
  const table::TableName table = lake_name(request, parser);
  SharedTable shared{catalog::Object(table.database, table.name).text()};
  if (adds) {
    request.open_authorized(table);
    const auto alias = parser.accept("AS") ? parser.dotted_name("schema.name") : std::vector{table.name};
    if (alias.size() > 2) fail(ErrorKind::Invalid, "write AS name, or AS schema.name");
    shared.schema = checked(alias.size() == 2 ? alias[0] : table.database);
    shared.name = checked(alias.back());
  }
  parser.expect_end();
  const bool is_there = shares_of(request).edit({}, name, [&](Share& share) {
    if (adds) {
      add_table(share, shared);
    } else if (std::erase_if(share.tables, [&](const SharedTable& each) { return each.table == shared.table; }) == 0) {
      fail(ErrorKind::NotFound, "{} is not in the share {}", shared.table, name);
    }
    return true;
  });
  if (!is_there) fail(ErrorKind::NotFound, "there is no share {}", name);
  return done();
}

Reply drop_share(const Request& request, Parser& parser) {
  const bool may_be_missing = parser.accept("IF EXISTS");
  const std::string name = lower(parser.name("a share"));
  parser.expect_end();
  request.names().catalog().store().atomically([&] {
    if (!shares_of(request).remove({}, name) && !may_be_missing)
      fail(ErrorKind::NotFound, "there is no share {}", name);
    request.names().catalog().access().revoke_from_all(Privilege::Share, name);
  });
  return done();
}

}  // namespace

Reply run_share_statement(const Request& request, Parser& parser) {
  for (const auto& [words, run] :
       {std::pair("CREATE SHARE", &create_share), {"ALTER SHARE", &alter_share}, {"DROP SHARE", &drop_share}}) {
    if (!parser.accept(words)) continue;
    begin_administration(request);
    return run(request, parser);
  }
  return nullptr;
}

}  // namespace tarn::sql
