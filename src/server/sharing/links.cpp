#include "server/sharing/links.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "catalog/credentials.h"
#include "catalog/crypto.h"
#include "catalog/shared_files.h"

namespace tarn::server {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Link, tenant, token_id, share, table, reader, copy, file, expires_ms)

namespace {

constexpr std::size_t kMaxLinkBytes = 4096;

[[noreturn]] void refuse() { fail(ErrorKind::Denied, "this link has expired or was withdrawn; query the table again"); }

const catalog::Token& live_token(const catalog::AccessRules& rules, const std::string& id, std::int64_t now_ms) {
  const auto token = std::ranges::find(rules.tokens, id, &catalog::Token::id);
  if (token == rules.tokens.end() || token->expires_ms <= now_ms) refuse();
  return *token;
}

// The pepper is the catalog's secret, so each of a lake's servers has the same key.
std::string signature(const catalog::AccessRules& rules, const catalog::Token& token, std::string_view text) {
  return catalog::sign(catalog::sha256("links " + rules.pepper + token.digest), text);
}

Link parse(std::string text) {
  std::ranges::replace(text, '-', '+');
  std::ranges::replace(text, '_', '/');
  try {
    return nlohmann::json::parse(catalog::from_base64(text).value_or("")).get<Link>();
  } catch (const nlohmann::json::exception&) {
    refuse();
  }
}

}  // namespace

std::string sign_link(const catalog::Account& recipient, const Link& link) {
  std::string text = catalog::to_base64(nlohmann::json(link).dump());
  std::ranges::replace(text, '+', '-');
  std::ranges::replace(text, '/', '_');
  std::erase(text, '=');
  const auto rules = recipient.realm.access().rules();
  return text + "." + signature(*rules, live_token(*rules, link.token_id, 0), text);
}

std::string redeem_link(catalog::Estate& estate, const std::string& text) {
  const std::vector<std::string> parts = split(text, '.');
  if (parts.size() != 2 || text.size() > kMaxLinkBytes) refuse();
  const Link link = parse(parts[0]);
  if (!link.tenant.empty() && !estate.root().access().rules()->tenants.contains(link.tenant)) refuse();
  const catalog::Realm realm = estate.realm(link.tenant);
  const auto rules = realm.access().rules();
  const std::int64_t now_ms = estate.env().clock->now_ms();
  const catalog::Token& token = live_token(*rules, link.token_id, now_ms);
  if (!catalog::equal_in_constant_time(parts[1], signature(*rules, token, parts[0])) || link.expires_ms <= now_ms)
    refuse();

  const auto holds_it = [&](const catalog::Share& share) {
    return share.name == link.share && std::ranges::count(share.tables, link.table, &catalog::SharedTable::table) > 0;
  };
  if (std::ranges::none_of(catalog::shares_of(*realm.names, token.owner), holds_it)) refuse();
  const std::string folder =
      catalog::reader_folder(*realm.names, realm.names->directory().resolve(link.table), token.owner);
  std::string path = fmt::format("{}/{}/{}", folder, link.copy, link.file);
  if (storage::file_name(folder) != link.reader || !estate.env().storage->has_file(path)) refuse();
  return path;
}

}  // namespace tarn::server
