#include "cli/output.h"

#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <string>
#include <system_error>

#include "cli/display_text.h"
#include "cli/interrupt.h"
#include "tarn/error.h"

namespace tarn::cli {
namespace {

bool is_file(int stream) {
  struct stat status{};
  return fstat(stream, &status) == 0 && S_ISREG(status.st_mode);
}

// A signal that comes just before a wait does not end it, so each wait is short.
bool wait_for_room(int stream) {
  constexpr int kWaitMs = 50;
  pollfd writable{stream, POLLOUT, 0};
  while (poll(&writable, 1, kWaitMs) <= 0) {
    if (Interrupt::requested()) return false;
  }
  return true;
}

// Returns 0 or the errno. An interrupt ends only a write that had to wait.
int write_all(int stream, std::string_view text) {
  const bool may_wait = !is_file(stream);
  while (!text.empty()) {
    if (may_wait && !wait_for_room(stream)) return EINTR;
    // A pipe with any room takes so much at once.
    const std::string_view piece = may_wait ? text.substr(0, PIPE_BUF) : text;
    const ssize_t written = write(stream, piece.data(), piece.size());
    if (written < 0 && errno != EAGAIN && errno != EINTR) return errno;
    if (written > 0) text.remove_prefix(static_cast<std::size_t>(written));
  }
  return 0;
}

}  // namespace

void print(std::string_view text) {
  const int code = write_all(STDOUT_FILENO, text);
  if (code == 0) return;
  if (code == EPIPE) throw ClosedPipe();
  if (code == EINTR) throw Error(ErrorKind::Cancelled, "cancelled");
  throw Error(ErrorKind::Unavailable, "cannot write to standard output: " + std::generic_category().message(code));
}

void print_aside(std::string_view text) { write_all(STDERR_FILENO, text); }

void print_error(std::string_view message) { print_aside("error: " + display_lines(message)); }

bool output_is_file() { return is_file(STDOUT_FILENO); }

}  // namespace tarn::cli
