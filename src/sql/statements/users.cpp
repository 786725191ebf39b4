// CREATE, ALTER and DROP of users, roles, recipients and tokens.
#include <algorithm>

#include "base/error.h"
#include "catalog/credentials.h"
#include "catalog/crypto.h"
#include "sql/lake_context.h"
#include "sql/statements/administration.h"

namespace tarn::sql {
namespace {

using catalog::kDayMs;
using catalog::Principal;
using Kind = Principal::Kind;

struct UserOptions {
  std::optional<std::string> password;  // Empty for none.
  std::optional<Kind> kind;
  std::optional<std::string> tenant;
};

// The parser's own message would show the statement, with the password in it.
UserOptions parse_options(const Request& request, Parser& parser) {
  UserOptions options;
  try {
    parser.accept("WITH");
    while (!parser.at_end()) {
      if (parser.accept("PASSWORD NULL")) {
        options.password = "";
      } else if (parser.accept("PASSWORD ?") || parser.accept("PASSWORD $ 1")) {
        options.password =
            duckdb::StringValue::Get(request.parameters.at("1").DefaultCastAs(duckdb::LogicalType::VARCHAR));
      } else if (parser.accept("PASSWORD") || parser.accept("IDENTIFIED BY")) {
        options.password = parser.text("a password");
      } else if (parser.accept("ADMIN") || parser.accept("SUPERUSER")) {
        options.kind = Kind::Administrator;
      } else if (parser.accept("NOADMIN") || parser.accept("NOSUPERUSER")) {
        options.kind = Kind::User;
      } else {
        parser.expect("TENANT");
        options.tenant = lower(parser.name("a tenant"));
      }
    }
  } catch (const std::exception&) {
    fail(ErrorKind::Invalid,
         "syntax error: after the name, expected [PASSWORD 'text'] [ADMIN | NOADMIN] [TENANT name]");
  }
  return options;
}

void move_to_tenant(const Request& request, const UserOptions& options, Grantee& grantee) {
  if (!options.tenant || *options.tenant == grantee.realm.tenant.name) return;
  request.guard().require_root_administrator("name a tenant");
  grantee.realm = request.session.lake().estate->realm(*options.tenant);
}

std::string verifier_of(const Request& request, const Grantee& user, const std::string& secret) {
  if (secret.empty()) return "";
  const std::string pepper = user.realm.access().pepper(request.session.lake().estate->root().access().pepper());
  return catalog::make_verifier(secret, catalog::salt_of(pepper, user.name));
}

// A stolen token must not be able to outlive itself.
void require_self_or_administrator(const Request& request, const Grantee& user) {
  const Guard& guard = request.guard();
  if (user.name != guard.account().user || !guard.account().token_id.empty()) guard.require_administrator();
}

void check_name(const std::string& name) {
  const auto is_odd = [](char c) { return c == ':' || static_cast<unsigned char>(c) < 0x20; };
  if (name.empty() || name.size() > 128 || std::ranges::any_of(name, is_odd) ||
      catalog::split_login(name).first != name)
    fail(ErrorKind::Invalid, "a user's or role's name has 1 to 128 bytes, and no colon");
}

Reply create_principal(const Request& request, Parser& parser, bool is_role) {
  begin_administration(request);
  const bool may_exist = parser.accept("IF NOT EXISTS");
  Grantee made = parse_grantee(request, parser, /*is_new=*/true);
  const UserOptions options = parse_options(request, parser);
  move_to_tenant(request, options, made);
  if (is_role && (options.password || options.kind))
    fail(ErrorKind::Invalid, "a role has no password and is no administrator; use CREATE USER");
  check_name(made.name);
  const Kind kind = is_role ? Kind::Role : options.kind.value_or(Kind::User);
  if (!made.realm.access().add_principal(made.name, kind, verifier_of(request, made, options.password.value_or(""))) &&
      !may_exist)
    fail(ErrorKind::Invalid, "a user or role {} exists already", made.name);
  return done();
}

Reply alter_user(const Request& request, Parser& parser) {
  begin_administration(request, false);
  Grantee user = parse_grantee(request, parser);
  const UserOptions options = parse_options(request, parser);
  move_to_tenant(request, options, user);
  require_self_or_administrator(request, user);
  if (options.kind) request.guard().require_administrator();
  const std::string verifier = verifier_of(request, user, options.password.value_or(""));
  user.realm.access().change_user(user.name, [&](Principal& stored) {
    stored.kind = options.kind.value_or(stored.kind);
    if (options.password) stored.verifier = verifier;
  });
  return done();
}

Reply drop_principal(const Request& request, Parser& parser, std::string_view kind) {
  begin_administration(request);
  const bool may_be_missing = parser.accept("IF EXISTS");
  const Grantee gone = parse_grantee(request, parser);
  parser.expect_end();
  const auto rules = gone.realm.access().rules();
  const auto found = rules->principals.find(gone.name);
  if (found != rules->principals.end() && found->second.kind_name() != kind)
    fail(ErrorKind::Invalid, "{} is not a {}", gone.name, kind);
  if (!may_be_missing || found != rules->principals.end()) gone.realm.access().drop_principal(gone.name);
  return done();
}

std::int64_t parse_expiry(const Request& request, Parser& parser, std::int64_t now_ms) {
  if (parser.at_end()) return now_ms + (30 * kDayMs);
  parser.expect("EXPIRES");
  const bool is_span = parser.sees("INTERVAL");
  parser.accept("AT");
  const std::string text = parser.rest("an interval or a time");
  const duckdb::Value time =
      request
          .run(fmt::format("SELECT epoch_ms({})", is_span ? "now() + " + text : fmt::format("({})::TIMESTAMPTZ", text)))
          ->first_value();
  if (time.IsNull() || time.GetValue<std::int64_t>() > now_ms + (36'500 * kDayMs))
    fail(ErrorKind::Invalid, "a token must expire within 100 years");
  return time.GetValue<std::int64_t>();
}

Reply issue_token(const Request& request, const Grantee& user, std::int64_t expires_ms) {
  const auto rules = user.realm.access().rules();
  if (!rules->principals.contains(user.name) || rules->principals.at(user.name).kind == Kind::Role)
    fail(ErrorKind::NotFound, "there is no user {}", user.name);
  catalog::Token token{.id = catalog::random_text(8), .owner = user.name, .expires_ms = expires_ms};
  const std::string secret = fmt::format("{}{}_{}", catalog::kTokenPrefix, token.id, catalog::random_text(24));
  token.digest = catalog::to_base64(catalog::sha256(secret));
  token.verifier = verifier_of(request, user, secret);
  for (const catalog::Token& old : rules->tokens) {
    if (old.expires_ms < request.now_ms() - kDayMs) user.realm.access().drop_token(old.id);
  }
  user.realm.access().add_token(token);
  const duckdb::vector<duckdb::Value> row = {
      secret, token.id, duckdb::Value::TIMESTAMPTZ(duckdb::timestamp_tz_t(token.expires_ms * 1000))};
  return request.value_rows({"token", "id", "expires"}, {row[0].type(), row[1].type(), row[2].type()}, 1,
                            [&](std::size_t, std::size_t column) { return row[column]; });
}

Reply create_token(const Request& request, Parser& parser) {
  begin_administration(request, false);
  const bool is_named =
      (parser.peek(2) != nullptr && !parser.peek(2)->is("EXPIRES") && parser.accept("FOR RECIPIENT")) ||
      parser.accept("FOR");
  const Grantee user =
      is_named ? parse_grantee(request, parser) : Grantee{request.session.lake().realm, request.author().user};
  require_self_or_administrator(request, user);
  return issue_token(request, user, parse_expiry(request, parser, request.now_ms()));
}

// With its first token.
Reply create_recipient(const Request& request, Parser& parser) {
  begin_administration(request);
  const bool may_exist = parser.accept("IF NOT EXISTS");
  const Grantee made = parse_grantee(request, parser, /*is_new=*/true);
  check_name(made.name);
  const std::int64_t expires_ms = parse_expiry(request, parser, request.now_ms());
  if (made.realm.access().add_principal(made.name, Kind::Recipient, "")) return issue_token(request, made, expires_ms);
  if (!may_exist) fail(ErrorKind::Invalid, "a user, role or recipient {} exists already", made.name);
  return done();
}

Reply drop_token(const Request& request, Parser& parser) {
  begin_administration(request, false);
  if (parser.at_end() || parser.peek(1) != nullptr) fail(ErrorKind::Invalid, "give the token, or its id, in quotes");
  const std::string id = catalog::token_id(parser.atom("a token"));
  const Guard& guard = request.guard();
  LakeContext& lake = request.session.lake();
  for (const auto& realm : guard.is_root_administrator() ? lake.estate->realms() : std::vector{lake.realm}) {
    const auto rules = realm.access().rules();
    const auto token = std::ranges::find(rules->tokens, id, &catalog::Token::id);
    if (token == rules->tokens.end() || !(guard.is_administrator() || token->owner == guard.account().user)) continue;
    realm.access().drop_token(id);
    return done();
  }
  fail(ErrorKind::NotFound, "there is no such token");
}

}  // namespace

Reply run_user_statement(const Request& request, Parser& parser) {
  if (parser.accept("CREATE USER")) return create_principal(request, parser, false);
  if (parser.accept("CREATE ROLE")) return create_principal(request, parser, true);
  if (parser.accept("ALTER USER")) return alter_user(request, parser);
  if (parser.accept("DROP USER")) return drop_principal(request, parser, "user");
  if (parser.accept("DROP ROLE")) return drop_principal(request, parser, "role");
  if (parser.accept("CREATE RECIPIENT")) return create_recipient(request, parser);
  if (parser.accept("DROP RECIPIENT")) return drop_principal(request, parser, "recipient");
  if (parser.accept("CREATE TOKEN")) return create_token(request, parser);
  return parser.accept("DROP TOKEN") || parser.accept("REVOKE TOKEN") ? drop_token(request, parser) : nullptr;
}

}  // namespace tarn::sql
