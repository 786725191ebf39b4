// The errors that only a server has, which each protocol has its own codes for.
#pragma once

#include <cstdint>
#include <string>

#include "tarn/error.h"

namespace tarn::server {

class Refusal : public Error {
 public:
  enum class Cause : std::uint8_t { Login, Busy, TooLarge, TimedOut, Stopping };

  Refusal(Cause why, const std::string& message) : Error(kind_of(why), message), cause(why) {}

  Cause cause;

 private:
  static ErrorKind kind_of(Cause why) {
    if (why == Cause::Login) return ErrorKind::Denied;
    if (why == Cause::TooLarge) return ErrorKind::Invalid;
    return why == Cause::TimedOut ? ErrorKind::Cancelled : ErrorKind::Unavailable;
  }
};

struct ErrorCodes {
  const char* name;
  int http_status;
  const char* sql_state;
};

ErrorCodes codes_of(const std::exception& error);

Refusal too_large(const char* what, std::int64_t limit_bytes);
Refusal too_many_connections(int limit);

}  // namespace tarn::server
