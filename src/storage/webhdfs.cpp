#include "storage/webhdfs.h"

#include <arrow/util/uri.h>
#include <curl/curl.h>

#include <cstdlib>
#include <nlohmann/json.hpp>

#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"
#include "base/variables.h"
#include "storage/hadoop_settings.h"

namespace tarn::storage {
namespace {

constexpr long kRedirect = 307;
constexpr long kUnauthorized = 401;

std::string escape_path(const std::string& path) {
  std::vector<std::string> parts = split(path, '/');
  for (std::string& part : parts) part = arrow::util::UriEscape(part);
  return join(parts, "/");
}

void read_exception(long status, WebHdfs::Reply& reply) {
  const auto json = nlohmann::json::parse(reply.body, nullptr, /*allow_exceptions=*/false);
  const auto remote =
      json.is_object() ? json.value("RemoteException", nlohmann::json::object()) : nlohmann::json::object();
  const auto text = [&](const char* name) {
    return remote.contains(name) && remote[name].is_string() ? remote[name].get<std::string>() : "";
  };
  reply.exception = text("exception").empty() ? "HTTP" : text("exception");
  // The rest is Java's stack.
  reply.message = text("message").substr(0, text("message").find('\n'));
  if (reply.message.empty()) reply.message = fmt::format("the answer is HTTP status {}", status);
}

}  // namespace

struct WebHdfs::Answer {
  long status = 0;  // 0 if there was none.
  std::string body;
  std::string redirect;  // It may hold a token, so no message shows it.
  std::string problem;
  bool was_sent = false;
};

// Keeps its sockets, and the cookie that stands for a Kerberos login.
class WebHdfs::Connection {
 public:
  Connection() {
    constexpr long kConnectSeconds = 10;
    constexpr long kSilentSeconds = 120;
    [[maybe_unused]] static const CURLcode kStarted = curl_global_init(CURL_GLOBAL_DEFAULT);
    curl_.reset(curl_easy_init());
    if (!curl_) throw std::bad_alloc();
    headers_.reset(curl_slist_append(curl_slist_append(nullptr, "Content-Type: application/octet-stream"), "Expect:"));
    set(CURLOPT_HTTPHEADER, headers_.get());
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_PROTOCOLS_STR, "http,https");
    set(CURLOPT_PROXY, "");
    set(CURLOPT_COOKIEFILE, "");
    set(CURLOPT_CONNECTTIMEOUT, kConnectSeconds);
    set(CURLOPT_LOW_SPEED_LIMIT, 1L);
    set(CURLOPT_LOW_SPEED_TIME, kSilentSeconds);
    set(CURLOPT_WRITEFUNCTION, &receive);
    if (const std::string authorities = variable("SSL_CERT_FILE"); !authorities.empty())
      set(CURLOPT_CAINFO, authorities.c_str());
  }

  Answer perform(const char* method, const std::string& url, std::string_view upload, bool logs_in) {
    Answer answer;
    const bool has_body = std::string_view(method).starts_with('P');
    set(CURLOPT_URL, url.c_str());
    set(CURLOPT_HTTPGET, 1L);
    if (has_body) {
      set(CURLOPT_POSTFIELDS, upload.empty() ? "" : upload.begin());
      set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(upload.size()));
    }
    set(CURLOPT_CUSTOMREQUEST, method);
    // On a kept socket that breaks, libcurl sends again without a word, and a change that took effect would seem
    // refused.
    set(CURLOPT_FRESH_CONNECT, has_body ? 1L : 0L);
    set(CURLOPT_HTTPAUTH, logs_in ? CURLAUTH_NEGOTIATE : CURLAUTH_BASIC);
    set(CURLOPT_USERPWD, logs_in ? ":" : nullptr);
    set(CURLOPT_WRITEDATA, &answer.body);
    const CURLcode code = curl_easy_perform(curl_.get());
    long sent_bytes = 0;
    const char* redirect = nullptr;
    get(CURLINFO_REQUEST_SIZE, &sent_bytes);
    get(CURLINFO_REDIRECT_URL, &redirect);
    if (code == CURLE_OK) get(CURLINFO_RESPONSE_CODE, &answer.status);
    if (code == CURLE_AUTH_ERROR) answer.status = kUnauthorized;
    answer.was_sent = sent_bytes > 0;
    answer.redirect = redirect == nullptr ? "" : redirect;
    answer.problem = curl_easy_strerror(code);
    return answer;
  }

 private:
  static std::size_t receive(const char* bytes, std::size_t /*one*/, std::size_t count, void* body) noexcept {
    try {
      static_cast<std::string*>(body)->append(bytes, count);
      return count;
    } catch (const std::exception&) {
      return 0;
    }
  }

  template <class Value>
  void set(CURLoption option, Value value) {
    curl_easy_setopt(curl_.get(), option, value);
  }
  template <class Value>
  void get(CURLINFO name, Value* value) {
    curl_easy_getinfo(curl_.get(), name, value);
  }

  std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> headers_{nullptr, curl_slist_free_all};
  std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> curl_{nullptr, curl_easy_cleanup};
};

WebHdfs::WebHdfs(const std::string& authority) : name_nodes_(name_node_urls(authority)), user_(hadoop_user()) {}

WebHdfs::Answer WebHdfs::exchange(Connection& connection, const std::string& name_node, const Request& request) {
  const auto ask = [&](bool logs_in) {
    Properties parameters = request.parameters;
    if (!is_secure_) parameters["user.name"] = user_;
    std::string url = fmt::format("{}/webhdfs/v1{}", name_node, escape_path(request.path));
    char separator = '?';
    for (const auto& [name, value] : parameters)
      url += fmt::format("{}{}={}", std::exchange(separator, '&'), name, arrow::util::UriEscape(value));
    return connection.perform(request.method, url, "", logs_in);
  };
  Answer answer = ask(false);
  if (answer.status == kUnauthorized) {
    is_secure_ = true;
    answer = ask(true);
  }
  if (answer.status == kUnauthorized)
    fail(ErrorKind::Denied, "{} wants a Kerberos ticket: run kinit, or name a keytab in KRB5_CLIENT_KTNAME", name_node);
  if (answer.status != kRedirect) return answer;
  // A file's bytes go to and from a data node.
  answer = connection.perform(request.method, answer.redirect, request.upload, false);
  answer.problem += ", at a data node";
  return answer;
}

WebHdfs::Reply WebHdfs::send(Request request) {
  constexpr std::int64_t kFailoverMs = 60'000;
  constexpr std::int64_t kPauseMs = 250;
  constexpr std::size_t kRounds = 4;
  std::shared_ptr<Connection> connection;
  if (const std::scoped_lock lock(mutex_); !idle_.empty()) {
    connection = std::move(idle_.back());
    idle_.pop_back();
  }
  if (!connection) connection = std::make_shared<Connection>();
  SystemClock clock;
  const std::int64_t start_ms = clock.now_ms();
  bool was_lost = false;
  bool is_failing_over = false;
  const std::size_t first = active_;
  for (std::size_t tries = 1;; ++tries) {
    const std::size_t node = (first + tries - 1) % name_nodes_.size();
    Answer answer = exchange(*connection, name_nodes_[node], request);
    Reply reply{std::move(answer.body), "", answer.problem, was_lost};
    if (answer.status >= 300) read_exception(answer.status, reply);
    const bool must_wait = reply.exception == "StandbyException" || reply.exception == "RetriableException" ||
                           reply.message.find("in state standby") != std::string::npos ||
                           reply.message.find("in startup mode") != std::string::npos;
    if (answer.status != 0 && !must_wait) {
      active_ = node;
      const std::scoped_lock lock(mutex_);
      idle_.push_back(std::move(connection));
      return reply;
    }
    is_failing_over = is_failing_over || must_wait;
    was_lost = was_lost || (answer.status == 0 && answer.was_sent);
    const bool is_over =
        is_failing_over ? clock.now_ms() - start_ms > kFailoverMs : tries >= kRounds * name_nodes_.size();
    if (is_over || (was_lost && !request.again))
      fail(ErrorKind::Unavailable, "HDFS does not answer at {}: {}", join(name_nodes_, " or "), reply.message);
    for (const auto& [name, value] : was_lost ? request.again.value() : Properties()) request.parameters[name] = value;
    if (tries % name_nodes_.size() == 0) clock.sleep_ms(kPauseMs);
  }
}

}  // namespace tarn::storage
