// GET and POST /v1/endpoints/NAME.
#include "base/error.h"
#include "catalog/rights.h"
#include "server/endpoint_reads.h"
#include "server/http/endpoints.h"
#include "server/http/results.h"
#include "server/json_requests.h"
#include "sql/offerings/endpoint_query.h"

namespace tarn::server::http {
namespace {

using catalog::EndpointVersion;

constexpr std::size_t kMaxCachedBytes = 8 << 20;

struct Page {
  Reply reply;
  std::int64_t rows = 0;
  std::int64_t expires_ms = 0;
  std::string reads;  // As the audit log spells them.
};

std::string encoded(std::string_view text) {
  std::string out;
  for (const unsigned char c : text) {
    const bool is_plain = c < 128 && (std::isalnum(c) != 0 || c == '-' || c == '_' || c == '.');
    out += is_plain ? std::string(1, static_cast<char>(c)) : fmt::format("%{:02X}", c);
  }
  return out;
}

std::string query_string(const Properties& parameters) {
  std::string text;
  for (const auto& [name, value] : parameters)
    text += fmt::format("{}{}={}", text.empty() ? "" : "&", encoded(name), encoded(value));
  return text;
}

Properties read_parameters(const Hub& hub, const Request& request) {
  Properties given;
  for (const auto& [name, value] : request.parameters) given[lower(name)] = value;
  if (request.method != "POST") return given;
  std::string text;
  request.read_body(hub.options.max_request_bytes, [&](std::string_view piece) { text += piece; });
  const nlohmann::json body = parse_object(text.empty() ? "{}" : text);
  for (const auto& [name, value] : body.items()) {
    if (!value.is_null()) given[lower(name)] = value.is_string() ? value.get<std::string>() : value.dump();
  }
  return given;
}

class Invocation {
 public:
  Invocation(Hub& hub, const Request& request, const sql::Visitor& visitor, const std::string& name,
             const EndpointVersion& version)
      : hub_(hub),
        request_(request),
        visitor_(visitor),
        name_(name),
        version_(version),
        given_(read_parameters(hub, request)) {
    const auto number = [&](const char* parameter, std::int64_t fallback, std::int64_t least, std::int64_t most) {
      const std::int64_t value =
          given_.contains(parameter) ? parse_integer(given_.at(parameter)).value_or(-1) : fallback;
      if (value < least || value > most)
        fail(ErrorKind::Invalid, "{} is a number from {} to {}", parameter, least, most);
      return value;
    };
    limit_ = number("limit", version.page_rows, 1, version.page_rows);
    offset_ = number("offset", 0, 0, std::int64_t{1} << 53);
    format_ = wanted_format({.parameters = given_, .headers = request.headers}, Format::Objects);
  }

  Reply answer(const std::string& rules_version, bool& is_hit) {
    const catalog::Account& account = visitor_.account;
    // Taken before the query, so that an answer is never older than its key says.
    const Endpoints::Sources sources = hub_.endpoints.sources_of(account.realm, version_);
    const std::string key = fmt::format("{} {} {} {} {} {}", version_.id, account.user_id, rules_version, sources.state,
                                        static_cast<int>(format_), query_string(given_));
    std::shared_ptr<const Page> page = hub_.endpoints.cache().find<Page>(key);
    is_hit = page && page->expires_ms > now_ms();
    if (!is_hit) {
      page = run(sources, key);
    } else if (hub_.endpoints.is_due_for_audit(account, version_)) {
      account.realm.names->catalog().audit().add({0, account.user, "statement", "ok", visitor_.protocol,
                                                  visitor_.address, label() + " (from the cache)", page->reads});
    }
    Reply reply = page->reply;
    reply.headers = {{"Tarn-Cache", is_hit ? "hit" : "miss"},
                     {"Tarn-Version", std::to_string(version_.number)},
                     {"Tarn-State", sources.state}};
    if (page->rows == limit_) {
      given_["offset"] = std::to_string(offset_ + limit_);
      reply.headers["Link"] =
          fmt::format("</v1/endpoints/{}/v{}?{}>; rel=\"next\"", name_, version_.number, query_string(given_));
    }
    return reply;
  }

 private:
  std::int64_t now_ms() const { return hub_.estate->env().clock->now_ms(); }
  std::string label() const { return fmt::format("/* ENDPOINT {} VERSION {} */", name_, version_.number); }

  // Returns what the query has read.
  std::set<catalog::Object> fill(Page& page, const std::shared_ptr<Client>& client, const Parameters& parameters) const
      try {
    Answer answer = client->run(label() + " " + sql::page_query(version_, limit_, offset_), parameters);
    const auto rows = answer.rows_read();
    page.reply = to_reply(client, std::move(answer), format_,
                          given_.contains("escape_formulas") && given_.at("escape_formulas") == "true");
    for (const auto more = std::exchange(page.reply.more, nullptr); more;) {
      const std::string piece = more();
      if (piece.empty()) break;
      page.reply.body += piece;
      if (std::ssize(page.reply.body) > hub_.options.max_request_bytes)
        throw too_large("the page", hub_.options.max_request_bytes);
    }
    page.rows = *rows;
    return client->session().last_reads();
  } catch (const Refusal&) {
    throw;
  } catch (const Error& error) {
    // The cause can quote the query, and values that it does not publish.
    const catalog::Account& account = visitor_.account;
    if (error.kind() == ErrorKind::Cancelled ||
        catalog::Rights(account.realm.access().rules(), account.user).is_administrator())
      throw;
    fail(error.kind(), "the endpoint's query has failed; an administrator who calls it is told why");
  }

  std::shared_ptr<const Page> run(const Endpoints::Sources& sources, const std::string& key) const {
    sql::Visitor borrower = visitor_;
    borrower.account.borrows_reading = true;
    const auto client = std::make_shared<Client>(hub_, borrower);
    client->is_gone = request_.is_gone;
    client->session().start_in(version_.home, version_.zone);
    Properties arguments = given_;
    for (const std::string_view name : sql::kPagingParameters) arguments.erase(std::string(name));
    const Parameters parameters = sql::to_arguments(client->session(), version_, arguments);

    const auto page = std::make_shared<Page>();
    page->expires_ms = now_ms() + (version_.cache_seconds * 1000);
    const std::set<catalog::Object> reads = fill(*page, client, parameters);
    require_lent(visitor_.account, version_, reads);
    for (const catalog::Object& table : reads) page->reads += (page->reads.empty() ? "reads " : ", ") + table.text();
    if (hub_.endpoints.learn(version_, sources, reads) && version_.cache_seconds > 0 &&
        page->reply.body.size() <= kMaxCachedBytes && !has_varying_rule(visitor_.account, reads)) {
      hub_.endpoints.cache().erase(key);
      hub_.endpoints.cache().put(key, page, page->reply.body.size() + key.size() + sizeof(Page));
    }
    return page;
  }

  Hub& hub_;
  const Request& request_;
  const sql::Visitor& visitor_;
  const std::string& name_;
  const EndpointVersion& version_;
  Properties given_;
  std::int64_t limit_ = 0;
  std::int64_t offset_ = 0;
  Format format_ = Format::Objects;
};

Reply invoke(Hub& hub, const Request& request, const sql::Visitor& visitor, const std::string& name,
             const EndpointVersion& version, const std::string& rules_version) {
  const SteadyTime start = steady_now();
  catalog::EndpointUse use{.endpoint = name, .version = version.number, .user = visitor.account.user, .requests = 1};
  Reply reply;
  if (const std::int64_t wait_seconds = hub.endpoints.take_turn(visitor.account, version); wait_seconds > 0) {
    use.limited = 1;
    reply = to_reply(Refusal(Refusal::Cause::Busy, fmt::format("{} takes {} requests in {} s from each user", name,
                                                               version.rate, version.rate_seconds)));
    reply.headers["Retry-After"] = std::to_string(wait_seconds);
  } else {
    try {
      bool is_hit = false;
      reply = Invocation(hub, request, visitor, name, version).answer(rules_version, is_hit);
      use.hits = is_hit ? 1 : 0;
    } catch (const std::exception& error) {
      use.failed = 1;
      reply = to_reply(error);
    }
  }
  use.time_us = std::chrono::duration_cast<std::chrono::microseconds>(steady_now() - start).count();
  hub.endpoints.count(visitor.account.realm, use);
  return reply;
}

}  // namespace

Reply call_endpoint(Hub& hub, const Request& request, const sql::Visitor& visitor) {
  const std::vector<std::string> parts = split(request.path.substr(kEndpointsPath.size()), '/');
  const std::string name = lower(parts.empty() ? "" : parts[0]);
  const catalog::Account& account = visitor.account;
  const auto rules = hub.estate->confirm(account);
  if (!catalog::Rights(rules, account.user).has_on_name(catalog::Privilege::Execute, name)) {
    const std::string why = fmt::format("permission denied: {} has no EXECUTE on the endpoint {}", account.user, name);
    account.realm.names->catalog().audit().add(
        {0, account.user, "statement", "denied", visitor.protocol, visitor.address, "ENDPOINT " + name, why});
    throw Error(ErrorKind::Denied, why);
  }
  const auto endpoint = catalog::Definitions<catalog::Endpoint>(account.realm.store()).find({}, name);
  if (!endpoint) fail(ErrorKind::NotFound, "there is no endpoint {}", name);
  if (parts.size() == 2 && parts[1] == "openapi.json")
    return {.body = document_of({*endpoint}, /*with_fixed_routes=*/false)};
  if (parts.size() == 1) return invoke(hub, request, visitor, name, endpoint->versions.back(), rules->version);
  for (const EndpointVersion& version : endpoint->versions) {
    if (parts.size() == 2 && parts[1] == fmt::format("v{}", version.number))
      return invoke(hub, request, visitor, name, version, rules->version);
  }
  fail(ErrorKind::NotFound, "the endpoint {} has no version {}", name, parts[1]);
}

}  // namespace tarn::server::http
