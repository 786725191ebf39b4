// ATTACH and DETACH of other systems' databases.
#include <duckdb/main/database_manager.hpp>

#include "base/error.h"
#include "base/text.h"
#include "metastore/client.h"
#include "sql/hive/hive_catalog.h"
#include "sql/lake_context.h"
#include "sql/remote/remotes.h"
#include "sql/statements/statements.h"

namespace tarn::sql {
namespace {

struct Attachment {
  std::string address;
  catalog::Remote remote;
  bool may_exist = false;
};

void parse_option(Parser& parser, catalog::Remote& remote) {
  if (parser.accept("TYPE")) {
    remote.type = lower(parser.atom("a type"));
  } else if (parser.accept("PASSWORD_ENV")) {
    remote.password_variable = parser.text("a variable's name");
  } else if (parser.accept("PASSWORD_FILE")) {
    remote.password_file = table::absolute_path(parser.text("a path"));
  } else {
    parser.expect("READ_ONLY");
    remote.is_read_only = !parser.accept("FALSE");
    parser.accept("TRUE");
  }
}

// The parser's own message would show the statement, with any password in it.
Attachment parse_attach(Parser& parser) {
  Attachment result;
  try {
    parser.accept("DATABASE");
    result.may_exist = parser.accept("IF NOT EXISTS");
    result.address = parser.text("an address");
    parser.expect("AS");
    result.remote.name = parser.name("a name");
    if (parser.accept("(")) {
      do {
        parse_option(parser, result.remote);
      } while (parser.accept(","));
      parser.expect(")");
    }
    parser.expect_end();
  } catch (const Error&) {
    fail(
        ErrorKind::Invalid,
        "syntax error: expected ATTACH [IF NOT EXISTS] 'address' AS name (TYPE postgres | mysql | sqlite | odbc | hive "
        "[, PASSWORD_ENV 'variable' | PASSWORD_FILE 'path'] [, READ_ONLY])");
  }
  return result;
}

// DuckDB attaches its own files, for one process.
bool is_duckdbs(const Parser& parser) {
  bool is_other = false;
  for (std::size_t i = 0; const Token* token = parser.peek(i); ++i) {
    const Token* next = parser.peek(i + 1);
    if (token->is("TYPE") && next != nullptr) return equals_ignoring_case(next->value(), "duckdb");
    const bool is_address =
        token->text.find("://") != std::string_view::npos || token->text.find('=') != std::string_view::npos;
    is_other = is_other || (is_address && !token->text.starts_with("'s3://"));
  }
  return !is_other;
}

void require_free_name(const Request& request, const std::string& name) {
  bool is_taken = request.names().find_database(name).has_value() || equals_ignoring_case(name, "spark_catalog") ||
                  duckdb::AttachedDatabase::NameIsReserved(name);
  request.context().RunFunctionInTransaction([&] {
    is_taken = is_taken || duckdb::DatabaseManager::Get(request.context()).GetDatabase(request.context(), name);
  });
  if (is_taken) fail(ErrorKind::Invalid, "there is a database {} already", name);
  if (!table::is_legal_name(name)) fail(ErrorKind::Invalid, "{} cannot be a database's name", name);
}

// It names paths, which the server would then read.
Reply attach_metastore(const Request& request, const Attachment& attachment) {
  const catalog::Remote stored{
      .name = attachment.remote.name, .type = kHiveType, .address = attachment.address, .is_read_only = true};
  request.refuse_in_transaction();
  request.guard().require_root_administrator("attach a metastore");
  if (attachment.may_exist && request.session.lake().remotes->find(stored.name)) return done();
  require_free_name(request, stored.name);
  metastore::Client(stored.address).databases();
  if (!request.names().catalog().add_remote(stored) && !attachment.may_exist)
    fail(ErrorKind::Invalid, "there is a database {} already", stored.name);
  return done();
}

}  // namespace

Reply run_attach(const Request& request, Parser& parser) {
  if (is_duckdbs(parser)) return nullptr;
  auto [given, stored, may_exist] = parse_attach(parser);
  if (stored.type.empty() ? given.starts_with("thrift://") : stored.type == kHiveType)
    return attach_metastore(request, {given, stored, may_exist});
  const auto dialect =
      connectors::dialect_named(stored.type.empty() ? given.substr(0, given.find("://")) : stored.type);
  if (!dialect)
    fail(ErrorKind::Unsupported,
         "give a TYPE of postgres, mysql, sqlite, odbc or hive; any other database needs its ODBC driver");
  request.refuse_in_transaction();
  request.guard().require_attaching();
  if (dialect == connectors::Dialect::Sqlite) request.guard().require_path(Privilege::Read, given);
  if (!stored.password_file.empty()) request.guard().require_path(Privilege::Read, stored.password_file);
  Remotes& remotes = *request.session.lake().remotes;
  if (may_exist && remotes.find(stored.name)) return done();
  require_free_name(request, stored.name);
  const connectors::Address address(*dialect,
                                    dialect == connectors::Dialect::Sqlite ? table::absolute_path(given) : given);
  stored.type = to_string(*dialect);
  stored.address = address.text;
  const auto remote = std::make_shared<Remote>(stored, address.password);
  remote->with_connection([](connectors::Database& database) { database.tables(); });
  remotes.expect(remote);
  if (request.names().catalog().add_remote(stored)) {
    request.guard().adopt({stored.name});
  } else if (!may_exist) {
    fail(ErrorKind::Invalid, "there is a database {} already", stored.name);
  }
  if (!address.password) return done();
  return done(
      {"The password is not stored, so only this process has it. For others, attach with PASSWORD_ENV or "
       "PASSWORD_FILE."});
}

Reply run_detach(const Request& request, Parser& parser) {
  parser.accept("DATABASE");
  parser.accept("IF EXISTS");
  const std::string name = parser.name("a database");
  if (equals_ignoring_case(name, kCatalogName)) fail(ErrorKind::Invalid, "the lake itself cannot be detached");
  if (!request.session.lake().remotes->find(name)) return nullptr;
  parser.expect_end();
  request.refuse_in_transaction();
  if (equals_ignoring_case(duckdb::DatabaseManager::GetDefaultDatabase(request.context()), name))
    fail(ErrorKind::Invalid, "{} is in use; run USE {} first", name, kCatalogName);
  request.guard().require(Privilege::Drop, {name});
  request.names().catalog().remove_remote(name);
  return done();
}

}  // namespace tarn::sql
