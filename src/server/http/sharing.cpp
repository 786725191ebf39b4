#include "server/http/sharing.h"

#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>
#include <type_traits>

#include "base/error.h"
#include "catalog/credentials.h"
#include "catalog/crypto.h"
#include "catalog/shared_files.h"
#include "server/client.h"
#include "server/json_requests.h"
#include "server/refusal.h"
#include "server/sharing/links.h"
#include "timeline/instant_time.h"

namespace tarn::server::http {
namespace {

using catalog::Share;
using catalog::SharedTable;
using nlohmann::json;

constexpr std::int64_t kMaxBodyBytes = 1 << 20;
constexpr const char* kUnreadable = "the table cannot be read; its provider's log says why";
constexpr const char* kJson = "application/json; charset=utf-8";

std::string line(const json& value) { return value.dump(-1, ' ', true, json::error_handler_t::replace) + "\n"; }

Reply download(Hub& hub, const std::string& link) {
  const auto file = hub.estate->env().storage->open(redeem_link(*hub.estate, link));
  return {.type = "application/vnd.apache.parquet",
          .size_bytes = unwrap(file->GetSize(), ErrorKind::Unavailable),
          .read_at = [file](std::int64_t offset, std::int64_t size_bytes) {
            return unwrap(file->ReadAt(offset, size_bytes), ErrorKind::Unavailable)->ToString();
          }};
}

// It only ever grows, as a version must.
std::int64_t version_of(const timeline::Snapshot& snapshot) {
  const timeline::Instant* restore = snapshot.timeline->last_completed("restore");
  return timeline::parse_instant(std::max(snapshot.last_position(), restore != nullptr ? restore->position() : ""))
      .value_or(0);
}

class Visit {
 public:
  Visit(Hub& hub, const Request& request)
      : hub_(hub),
        request_(request),
        visitor_(hub.logins.by_header(request.header("authorization"), {kSharingProtocol, request.address})),
        names_(*visitor_.account.realm.names),
        shares_(catalog::shares_of(names_, visitor_.account.user)) {
    visitor_.account.borrows_reading = true;
  }

  Reply answer(const std::vector<std::string>& path) {
    const auto is = [&](std::size_t size, const char* last) { return path.size() == size && path.back() == last; };
    if (is(1, "profile")) return profile();
    if (is(1, "shares")) {
      std::vector<json> items;
      items.reserve(shares_.size());
      for (const Share& share : shares_) items.emplace_back(json{{"name", share.name}});
      return page(items);
    }
    if (path.size() < 2 || path[0] != "shares") fail(ErrorKind::NotFound, "there is no such route");
    const auto share = std::ranges::find(shares_, lower(path[1]), &Share::name);
    if (share == shares_.end()) fail(ErrorKind::NotFound, "you have no share {}", path[1]);
    if (path.size() == 2) return {.type = kJson, .body = line({{"share", {{"name", share->name}}}})};
    if (is(3, "schemas")) return schemas(*share);
    if (is(3, "all-tables")) return tables(*share, "");
    if (is(5, "tables") && path[2] == "schemas") return tables(*share, lower(path[3]));
    if (path.size() < 6 || path.size() > 7 || path[2] != "schemas" || path[4] != "tables")
      fail(ErrorKind::NotFound, "there is no such route");
    for (const SharedTable& table : share->tables) {
      if (table.schema == lower(path[3]) && table.name == lower(path[5]))
        return about(*share, table, path.size() == 6 ? "version" : path[6]);
    }
    fail(ErrorKind::NotFound, "the share {} has no table {}.{}", share->name, path[3], path[5]);
  }

 private:
  // A partner must not learn the lake's names and paths.
  template <class Work>
  std::invoke_result_t<Work> discreetly(const Work& work) const try {
    return work();
  } catch (const Refusal&) {
    throw;
  } catch (const Error& error) {
    hub_.log(fmt::format("a share cannot be served: {}", error.what()));
    throw Error(error.kind(), kUnreadable);
  }

  std::string base_url() const {
    const std::string& given = hub_.options.public_url;
    const std::string root = given.empty()
                                 ? fmt::format("{}://{}", hub_.has_tls() ? "https" : "http", request_.header("host"))
                                 : given.substr(0, given.find_last_not_of('/') + 1);
    return root + std::string(kSharingPath.substr(0, kSharingPath.size() - 1));
  }

  // The file that stock clients are opened with.
  Reply profile() const {
    const std::string header = request_.header("authorization");
    return {.type = kJson,
            .body = line({{"shareCredentialsVersion", 1},
                          {"endpoint", base_url()},
                          {"bearerToken", trim(header.substr(header.find(' ')))}})};
  }

  Reply page(const std::vector<json>& items) const {
    const auto first = request_.parameter("pageToken").empty() ? 0 : parse_integer(request_.parameter("pageToken"));
    const auto count = parse_integer(request_.parameter("maxResults", "1000"));
    if (!first || !count || *first < 0 || *count < 0) fail(ErrorKind::Invalid, "pageToken or maxResults is not valid");
    json body = {{"items", json::array()}};
    std::int64_t next = *first;
    for (; next < std::ssize(items) && next - *first < *count; ++next) body["items"].push_back(items[next]);
    if (next < std::ssize(items)) body["nextPageToken"] = std::to_string(next);
    return {.type = kJson, .body = line(body)};
  }

  Reply schemas(const Share& share) const {
    std::set<std::string> seen;
    std::vector<json> items;
    for (const SharedTable& table : share.tables) {
      if (seen.insert(table.schema).second) items.emplace_back(json{{"name", table.schema}, {"share", share.name}});
    }
    return page(items);
  }

  Reply tables(const Share& share, const std::string& schema) const {
    std::vector<json> items;
    for (const SharedTable& table : share.tables) {
      if (schema.empty() || table.schema == schema)
        items.emplace_back(json{{"name", table.name}, {"schema", table.schema}, {"share", share.name}});
    }
    if (items.empty() && !schema.empty())
      fail(ErrorKind::NotFound, "the share {} has no schema {}", share.name, schema);
    return page(items);
  }

  void refuse_history(std::int64_t version) const {
    std::string text;
    if (request_.method == "POST") request_.read_body(kMaxBodyBytes, [&](std::string_view piece) { text += piece; });
    json given = parse_object(text.empty() ? "{}" : text);
    for (const auto& [name, value] : request_.parameters) given[name] = value;
    const auto asks = [&](const char* name) { return !given[name].is_null() && given[name] != version; };
    if (std::ranges::any_of(std::array{"version", "timestamp", "startingVersion", "startingTimestamp"}, asks))
      fail(ErrorKind::Invalid, "only the table's current version is shared, and no history");
  }

  std::string file_lines(const Share& share, const SharedTable& table, const Copy& copy) const {
    const catalog::Account& account = visitor_.account;
    const std::int64_t expires_ms =
        hub_.estate->env().clock->now_ms() + (std::int64_t{1000} * hub_.options.share_link_seconds);
    std::string text;
    for (const Copy::File& file : copy.files) {
      const std::string link =
          sign_link(account, {account.realm.tenant.name, account.token_id, share.name, table.table,
                              storage::file_name(copy.reader_folder), copy.name, file.name, expires_ms});
      text += line({{"file",
                     {{"url", fmt::format("{}/files/{}/{}", base_url(), link, file.name)},
                      {"id", catalog::short_digest(copy.name + file.name)},
                      {"partitionValues", json::object()},
                      {"size", file.size_bytes},
                      {"stats", json{{"numRecords", file.rows}}.dump()},
                      {"expirationTimestamp", expires_ms}}}});
    }
    return text;
  }

  Reply about(const Share& share, const SharedTable& table, const std::string& what) {
    if (what == "changes") fail(ErrorKind::Invalid, "only the table's current version is shared, and no changes");
    if (what != "version" && what != "metadata" && what != "query") fail(ErrorKind::NotFound, "there is no such route");
    const table::TableName name = discreetly([&] { return names_.directory().resolve(table.table); });
    const auto snapshot = discreetly([&] { return names_.directory().open(name)->snapshot(); });
    const std::int64_t version = version_of(*snapshot);
    refuse_history(version);
    Reply reply{.type = "application/x-ndjson; charset=utf-8",
                .headers = {{"Delta-Table-Version", std::to_string(version)}}};
    if (what == "version") return reply;
    Client client(hub_, visitor_);
    client.is_gone = request_.is_gone;
    Copy copy;
    const auto work = [&](const ProgressCallback& goes_on) {
      copy = what == "query" ? hub_.copies.current(client.session(), visitor_.account, name, goes_on)
                             : Copy{.schema = sql::describe_shared(client.session(), name).schema};
    };
    discreetly([&] {
      client.perform(fmt::format("READ SHARE {} TABLE {}", share.name, table.table), work,
                     /*logs_success=*/what == "query");
    });
    reply.headers["Delta-Sharing-Capabilities"] = "responseformat=parquet";
    reply.body = line({{"protocol", {{"minReaderVersion", 1}}}}) +
                 line({{"metaData",
                        {{"id", catalog::short_digest(share.name + " " + table.table)},
                         {"name", table.name},
                         {"description", snapshot->config->get(timeline::key::kComment)},
                         {"format", {{"provider", "parquet"}}},
                         {"schemaString", copy.schema},
                         {"partitionColumns", json::array()}}}}) +
                 file_lines(share, table, copy);
    return reply;
  }

  Hub& hub_;
  const Request& request_;
  sql::Visitor visitor_;
  catalog::Names& names_;
  const std::vector<Share> shares_;
};

}  // namespace

Reply serve_sharing(Hub& hub, const Request& request) {
  try {
    const std::vector<std::string> path = split(request.path.substr(kSharingPath.size()), '/');
    return path.size() == 3 && path[0] == "files" ? download(hub, path[1]) : Visit(hub, request).answer(path);
  } catch (const std::exception& error) {
    const ErrorCodes codes = codes_of(error);
    std::string code = codes.name;
    std::ranges::transform(code, code.begin(), [](unsigned char c) { return static_cast<char>(std::toupper(c)); });
    if (codes.http_status == 500) hub.log(fmt::format("a share cannot be served: {}", error.what()));
    const char* message = codes.http_status == 500 ? kUnreadable : error.what();
    return {.status = codes.http_status, .type = kJson, .body = line({{"errorCode", code}, {"message", message}})};
  }
}

}  // namespace tarn::server::http
