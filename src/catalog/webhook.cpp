#include "catalog/webhook.h"

#include <curl/curl.h>
#include <fmt/format.h>

#include <cstdlib>
#include <memory>

#include "base/variables.h"

namespace tarn::catalog {

namespace {
std::size_t discard(const char* /*bytes*/, std::size_t /*one*/, std::size_t count, void* /*unused*/) { return count; }
}  // namespace

std::string post_json(const std::string& url, const std::string& body, const std::string& bearer_token) {
  constexpr long kTimeoutMs = 5000;
  [[maybe_unused]] static const CURLcode kStarted = curl_global_init(CURL_GLOBAL_DEFAULT);
  const std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> curl(curl_easy_init(), curl_easy_cleanup);
  const std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> headers(
      curl_slist_append(curl_slist_append(nullptr, "Content-Type: application/json"), "Expect:"), curl_slist_free_all);
  if (!curl || !headers) throw std::bad_alloc();
  const auto set = [&](CURLoption option, auto value) { curl_easy_setopt(curl.get(), option, value); };
  set(CURLOPT_URL, url.c_str());
  set(CURLOPT_PROTOCOLS_STR, "http,https");
  set(CURLOPT_NOSIGNAL, 1L);
  set(CURLOPT_TIMEOUT_MS, kTimeoutMs);
  set(CURLOPT_HTTPHEADER, headers.get());
  set(CURLOPT_POSTFIELDS, body.c_str());
  set(CURLOPT_WRITEFUNCTION, &discard);
  if (const std::string authorities = variable("SSL_CERT_FILE"); !authorities.empty())
    set(CURLOPT_CAINFO, authorities.c_str());
  set(CURLOPT_NOPROXY, ("localhost,127.0.0.0/8,::1," + variable("no_proxy", variable("NO_PROXY"))).c_str());
  if (!bearer_token.empty()) {
    set(CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
    set(CURLOPT_XOAUTH2_BEARER, bearer_token.c_str());
  }
  if (const CURLcode code = curl_easy_perform(curl.get()); code != CURLE_OK) return curl_easy_strerror(code);
  long status = 0;
  curl_easy_getinfo(curl.get(), CURLINFO_RESPONSE_CODE, &status);
  return status / 100 == 2 ? "" : fmt::format("the answer is HTTP status {}", status);
}

}  // namespace tarn::catalog
