// The framing of PostgreSQL's protocol, version 3, over one socket. For one thread at a time.
#pragma once

#include <chrono>
#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "server/admission.h"

struct ssl_st;
struct ssl_ctx_st;

namespace tarn::server::postgres {

// The connection is of no more use.
class Disconnected : public std::exception {};

// Reads numbers, which are big-endian, and strings. Throws Invalid past the end.
class Reader {
 public:
  explicit Reader(std::string_view bytes) : rest_(bytes) {}

  std::string_view bytes(std::size_t count);
  std::int64_t number(std::size_t size_bytes);  // Signed.
  std::int16_t int16() { return static_cast<std::int16_t>(number(2)); }
  std::int32_t int32() { return static_cast<std::int32_t>(number(4)); }
  std::uint16_t count() { return static_cast<std::uint16_t>(number(2)); }
  std::string text();  // Up to a zero byte.
  // Its length comes first, and is -1 for null.
  std::optional<std::string_view> value();
  std::string_view rest() const { return rest_; }

 private:
  std::string_view rest_;
};

struct Writer {
  Writer& number(std::int64_t value, std::size_t size_bytes);
  Writer& int16(std::int64_t value) { return number(value, 2); }
  Writer& int32(std::int64_t value) { return number(value, 4); }
  Writer& raw(std::string_view more);
  Writer& text(std::string_view more);
  Writer& value(const std::optional<std::string>& more);

  std::string bytes;
};

struct Message {
  char type = 0;
  std::string body;
};

class Wire {
 public:
  explicit Wire(int socket);
  ~Wire();
  Wire(const Wire&) = delete;
  Wire& operator=(const Wire&) = delete;

  // The first messages have no type. One that is too long throws a Refusal.
  Message receive(std::int64_t limit_bytes, bool has_type = true);
  // Messages go when enough have gathered, or before a wait for the client.
  void send(char type, std::string_view body = {});
  void send_raw(std::string_view bytes) { output_ += bytes; }
  void flush();
  void start_tls(ssl_ctx_st* context);
  // Drops what the client is still sending, for a moment. A close with bytes unread would lose the last message.
  void linger() const;
  bool is_in_step() const { return is_in_step_; }  // False once a message was refused unread.
  bool has_tls() const { return tls_ != nullptr; }
  bool is_peer_gone() const;  // From any thread.

  // Called while it waits, with the time since the wait began. It throws to end the wait.
  std::function<void(std::chrono::steady_clock::duration, bool is_sending)> check_wait;

 private:
  // Repeats a call on the socket until it makes progress.
  std::size_t patiently(bool is_sending, const std::function<long()>& call);
  void fill(std::size_t count);

  int socket_;
  std::unique_ptr<ssl_st, void (*)(ssl_st*)> tls_;
  std::string input_;
  std::size_t taken_ = 0;
  std::string output_;
  bool is_in_step_ = true;
};

}  // namespace tarn::server::postgres
