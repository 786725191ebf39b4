#include "server/postgres/wire.h"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>

#include "base/error.h"

namespace tarn::server::postgres {
namespace {

constexpr std::size_t kChunkBytes = 64 << 10;
constexpr int kPollMs = 100;

}  // namespace

std::string_view Reader::bytes(std::size_t count) {
  if (count > rest_.size()) fail(ErrorKind::Invalid, "a message or binary value ends too soon");
  return std::exchange(rest_, rest_.substr(count)).substr(0, count);
}

std::int64_t Reader::number(std::size_t size_bytes) {
  const std::string_view digits = bytes(size_bytes);
  std::uint64_t value = (digits[0] & 0x80) != 0 ? ~std::uint64_t{0} : 0;
  for (const char byte : digits) value = (value << 8) | static_cast<unsigned char>(byte);
  return static_cast<std::int64_t>(value);
}

std::string Reader::text() {
  std::string found(bytes(rest_.find('\0')));
  bytes(1);
  return found;
}

std::optional<std::string_view> Reader::value() {
  const std::int32_t size = int32();
  return size == -1 ? std::nullopt : std::optional(bytes(size));
}

Writer& Writer::number(std::int64_t value, std::size_t size_bytes) {
  for (std::size_t i = size_bytes; i-- > 0;) bytes += static_cast<char>(value >> (8 * i));
  return *this;
}

Writer& Writer::raw(std::string_view more) {
  bytes += more;
  return *this;
}

Writer& Writer::text(std::string_view more) { return raw(more.substr(0, more.find('\0'))).number(0, 1); }

Writer& Writer::value(const std::optional<std::string>& more) {
  return more ? int32(std::ssize(*more)).raw(*more) : int32(-1);
}

Wire::Wire(int socket) : socket_(socket), tls_(nullptr, &SSL_free) {}

Wire::~Wire() {
  if (tls_) SSL_shutdown(tls_.get());
  tls_.reset();
  close(socket_);
}

bool Wire::is_peer_gone() const {
  pollfd state{socket_, POLLRDHUP, 0};
  return poll(&state, 1, 0) > 0;
}

std::size_t Wire::patiently(bool is_sending, const std::function<long()>& call) {
  for (const SteadyTime start = steady_now();;) {
    ERR_clear_error();
    const long result = call();
    if (result > 0) return result;
    bool wants_room = is_sending;
    if (tls_) {
      const int problem = SSL_get_error(tls_.get(), static_cast<int>(result));
      if (problem != SSL_ERROR_WANT_READ && problem != SSL_ERROR_WANT_WRITE) throw Disconnected();
      wants_room = problem == SSL_ERROR_WANT_WRITE;
    } else if (result == 0 || (errno != EAGAIN && errno != EINTR)) {
      throw Disconnected();
    }
    check_wait(steady_now() - start, is_sending);
    pollfd state{socket_, static_cast<short>(wants_room ? POLLOUT : POLLIN), 0};
    poll(&state, 1, kPollMs);
  }
}

void Wire::fill(std::size_t count) {
  while (input_.size() - taken_ < count) {
    flush();
    input_.erase(0, std::exchange(taken_, 0));
    if (input_.empty() && input_.capacity() > 4 * kChunkBytes) input_.shrink_to_fit();
    std::array<char, kChunkBytes / 4> chunk;
    input_.append(chunk.data(), patiently(false, [&]() -> long {
                    return tls_ ? SSL_read(tls_.get(), chunk.data(), chunk.size())
                                : recv(socket_, chunk.data(), chunk.size(), 0);
                  }));
  }
}

Message Wire::receive(std::int64_t limit_bytes, bool has_type) {
  const std::size_t header_bytes = has_type ? 5 : 4;
  fill(header_bytes);
  Message message{has_type ? input_[taken_] : '\0'};
  const std::int64_t size =
      Reader(std::string_view(input_).substr(taken_ + header_bytes - 4)).int32() - std::int64_t{4};
  is_in_step_ = size >= 0 && size <= limit_bytes;
  if (!is_in_step_) throw too_large("the message", limit_bytes);
  fill(header_bytes + size);
  message.body = input_.substr(taken_ + header_bytes, size);
  taken_ += header_bytes + size;
  return message;
}

void Wire::send(char type, std::string_view body) {
  ((output_ += type) += Writer().int32(std::ssize(body) + 4).bytes) += body;
  if (output_.size() >= kChunkBytes) flush();
}

void Wire::flush() {
  for (std::size_t sent = 0; sent < output_.size();) {
    const auto size = static_cast<int>(std::min(output_.size() - sent, kChunkBytes));
    sent += patiently(true, [&]() -> long {
      return tls_ ? SSL_write(tls_.get(), &output_[sent], size) : ::send(socket_, &output_[sent], size, MSG_NOSIGNAL);
    });
  }
  output_.clear();
  if (output_.capacity() > 4 * kChunkBytes) output_.shrink_to_fit();
}

void Wire::linger() const {
  std::array<char, kChunkBytes> dropped;
  pollfd state{socket_, POLLIN, 0};
  for (const SteadyTime end = steady_now() + std::chrono::seconds(2);
       steady_now() < end && poll(&state, 1, kPollMs) > 0;) {
    if (recv(socket_, dropped.data(), dropped.size(), 0) <= 0) return;
  }
}

void Wire::start_tls(ssl_ctx_st* context) {
  flush();
  // Whatever came before the handshake could be anybody's.
  if (taken_ != input_.size()) throw Disconnected();
  tls_.reset(SSL_new(context));
  if (!tls_ || SSL_set_fd(tls_.get(), socket_) != 1) throw Disconnected();
  patiently(false, [&] { return SSL_accept(tls_.get()); });
}

}  // namespace tarn::server::postgres
