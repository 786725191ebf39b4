// Throwing tarn::Error, and turning Arrow's statuses into it.
#pragma once

#include <arrow/result.h>
#include <arrow/status.h>
#include <fmt/format.h>

#include <string>
#include <utility>

#include "tarn/error.h"

namespace tarn {

template <class... Args>
[[noreturn]] void fail(ErrorKind kind, fmt::format_string<Args...> message, Args&&... args) {
  throw Error(kind, fmt::format(message, std::forward<Args>(args)...));
}

// A Conflict that working from a newer snapshot can cure.
class LostRace : public Error {
 public:
  explicit LostRace(const std::string& message) : Error(ErrorKind::Conflict, message) {}
};

// Throws the Error that the status carries, or else one of `kind`.
[[noreturn]] void throw_status(const arrow::Status& status, ErrorKind kind);

// Carries an Error through Arrow's code, to come out of throw_status() unchanged.
arrow::Status to_status(const Error& error);

inline void check(const arrow::Status& status, ErrorKind kind = ErrorKind::Internal) {
  if (!status.ok()) throw_status(status, kind);
}

template <class T>
T unwrap(arrow::Result<T> result, ErrorKind kind = ErrorKind::Internal) {
  check(result.status(), kind);
  return std::move(result).MoveValueUnsafe();
}

// Call in a catch block: throws the current exception again as an Error that names `file`.
// Parsers cannot tell their own faults from bad bytes, so what is not yet classified becomes `kind`.
[[noreturn]] void rethrow_naming(const std::string& file, ErrorKind kind);

// Runs `read`, and names `file` in whatever it throws.
template <class Read>
auto reading(const std::string& file, Read&& read, ErrorKind kind = ErrorKind::Corrupt) {
  try {
    return std::forward<Read>(read)();
  } catch (const std::exception&) {
    rethrow_naming(file, kind);
  }
}

}  // namespace tarn
