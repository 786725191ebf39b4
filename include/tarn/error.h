// The one exception type that tarn throws.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

namespace tarn {

// Chosen by what the caller does next. Branch on this, never on the message.
enum class ErrorKind : std::uint8_t {
  Invalid,        // Fix the input or the request.
  NotFound,       // A table or file does not exist.
  Denied,         // Get permission.
  Conflict,       // Another writer got in first. Nothing was written; try again.
  Unavailable,    // Storage failed. Nothing was written.
  Corrupt,        // A stored file is short or damaged.
  Unsupported,    // tarn cannot do this correctly.
  Cancelled,      // The caller asked to stop. Nothing was written.
  CommitUnknown,  // The commit may have happened. Look at the timeline; never clean up.
  Internal,       // A fault in tarn.
};

std::string_view to_string(ErrorKind kind);

// Where it went wrong, for programs. The message says the same for people. Unknown parts are empty or 0.
struct ErrorContext {
  std::string table;
  std::string file;
  std::int64_t line = 0;
  std::string key;
  std::string instant;  // Of a commit whose outcome is unknown.
};

class Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const std::string& message, ErrorContext context = {})
      : std::runtime_error(message), kind_(kind), context_(std::move(context)) {}

  ErrorKind kind() const { return kind_; }
  const ErrorContext& context() const { return context_; }

 private:
  ErrorKind kind_;
  ErrorContext context_;
};

}  // namespace tarn
