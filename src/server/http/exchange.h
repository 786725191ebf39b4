// An HTTP request and its reply, apart from the library that carries them.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "server/admission.h"
#include "tarn/options.h"

namespace tarn::server::http {

struct Request {
  std::string parameter(const std::string& name, const std::string& fallback = "") const {
    const auto found = parameters.find(name);
    return found == parameters.end() ? fallback : found->second;
  }
  std::string header(const std::string& lower_name) const {
    const auto found = headers.find(lower_name);
    return found == headers.end() ? "" : found->second;
  }

  std::string method;
  std::string path;
  Properties parameters;  // Of the query, and the path's.
  Properties headers;
  std::string address;
  IsGone is_gone;
  // Gives the body piece by piece, once. It throws if that is longer than the limit, or is cut short.
  std::function<void(std::int64_t limit_bytes, const std::function<void(std::string_view)>&)> read_body;
};

struct Reply {
  int status = 200;
  std::string type = "application/json";
  std::string body;
  Properties headers;
  // If set, it gives the rest of the body piece by piece, and then nothing. If it throws, the connection is cut.
  std::function<std::string()> more;
  // Or the body is a file of this size, of which a client may ask for ranges.
  std::int64_t size_bytes = 0;
  std::function<std::string(std::int64_t offset, std::int64_t size_bytes)> read_at;
};

}  // namespace tarn::server::http
