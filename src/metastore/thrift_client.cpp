#include "metastore/thrift_client.h"

#include <netdb.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <system_error>

#include "base/error.h"
#include "base/text.h"

namespace tarn::metastore {
namespace {

using format::put_big32;
using format::thrift::Type;

constexpr std::uint32_t kCall = 0x80010001;
constexpr std::uint32_t kReply = 0x80010002;
constexpr std::uint32_t kException = 0x80010003;
constexpr int kMaxDepth = 32;
constexpr std::int64_t kMaxReplyBytes = 256 << 20;

// By their numbers on the wire. A boolean is True, with its value in `number`.
constexpr std::array kTypes = {Type::Stop,   Type::Stop, Type::True, Type::Byte, Type::Double, Type::Stop,
                               Type::I16,    Type::Stop, Type::I32,  Type::Stop, Type::I64,    Type::Binary,
                               Type::Struct, Type::Map,  Type::Set,  Type::List};

char code_of(Type type) { return static_cast<char>(std::ranges::find(kTypes, type) - kTypes.begin()); }

// 0 unless it is a number.
int width_of(Type type) {
  if (type == Type::True || type == Type::Byte) return 1;
  if (type == Type::I16 || type == Type::I32) return type == Type::I16 ? 2 : 4;
  return type == Type::I64 || type == Type::Double ? 8 : 0;
}

void put_number(std::string& out, std::uint64_t value, int width) {
  while (width-- > 0) out += static_cast<char>(value >> (8 * width));
}

void put_value(const Node& node, std::string& out) {
  if (const int width = width_of(node.type); width > 0) return put_number(out, node.number, width);
  if (node.type == Type::Binary) {
    put_big32(out, node.bytes.size());
    out += node.bytes;
    return;
  }
  if (node.type == Type::Map) out += code_of(node.children.empty() ? Type::Binary : node.children[0].type);
  if (node.type != Type::Struct) {
    out += code_of(node.item_type);
    put_big32(out, node.children.size() / (node.type == Type::Map ? 2 : 1));
  }
  for (const Node& child : node.children) {
    if (node.type == Type::Struct) {
      out += code_of(child.type);
      put_number(out, child.id, 2);
    }
    put_value(child, out);
  }
  if (node.type == Type::Struct) out += '\0';
}

[[noreturn]] void fail_with_errno() {
  const bool is_late = errno == EAGAIN || errno == EINPROGRESS;
  fail(ErrorKind::Unavailable, "{}", is_late ? "no answer in time" : std::generic_category().message(errno));
}

[[noreturn]] void fail_unintelligible() {
  fail(ErrorKind::Unavailable, "it does not answer in plain Thrift; Kerberos, TLS and HTTP are not supported");
}

}  // namespace

class ThriftClient::Socket {
 public:
  explicit Socket(const addrinfo& peer) : fd_(::socket(peer.ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0)) {}
  ~Socket() { ::close(fd_); }
  Socket(const Socket&) = delete;
  Socket& operator=(const Socket&) = delete;

  void connect(const addrinfo& peer) const {
    constexpr timeval kConnecting{5, 0};
    constexpr timeval kAnswering{120, 0};
    ::setsockopt(fd_, SOL_SOCKET, SO_SNDTIMEO, &kConnecting, sizeof kConnecting);
    if (::connect(fd_, peer.ai_addr, peer.ai_addrlen) != 0) fail_with_errno();
    for (const int option : {SO_SNDTIMEO, SO_RCVTIMEO})
      ::setsockopt(fd_, SOL_SOCKET, option, &kAnswering, sizeof kAnswering);
  }

  void send(std::string_view bytes) {
    allowed_bytes_ = kMaxReplyBytes;
    while (!bytes.empty()) {
      const ssize_t sent = ::send(fd_, bytes.data(), bytes.size(), MSG_NOSIGNAL);
      if (sent < 0 && errno != EINTR) fail_with_errno();
      bytes.remove_prefix(std::max<ssize_t>(sent, 0));
    }
  }

  std::int64_t number(int width) {
    std::uint64_t value = 0;
    for (const char byte : take(width)) value = (value << 8) | static_cast<std::uint8_t>(byte);
    const int unused_bits = 64 - (8 * width);
    return static_cast<std::int64_t>(value << unused_bits) >> unused_bits;
  }

  Node value(Type type, int depth = 0) {
    if (type == Type::Stop || depth > kMaxDepth) fail_unintelligible();
    Node node{.type = type};
    if (const int width = width_of(type); width > 0) {
      node.number = number(width);
    } else if (type == Type::Binary) {
      node.bytes = take(number(4));
    } else if (type == Type::Struct) {
      for (Type field = next_type(); field != Type::Stop; field = next_type()) {
        const auto id = static_cast<int>(number(2));
        node.children.emplace_back(value(field, depth + 1)).id = id;
      }
    } else {
      const Type key = type == Type::Map ? next_type() : Type::Stop;
      node.item_type = next_type();
      for (std::int64_t count = number(4); count > 0; --count) {
        if (type == Type::Map) node.children.push_back(value(key, depth + 1));
        node.children.push_back(value(node.item_type, depth + 1));
      }
    }
    return node;
  }

 private:
  Type next_type() {
    const auto code = static_cast<std::size_t>(number(1));
    if (code >= kTypes.size()) fail_unintelligible();
    return kTypes.at(code);
  }

  std::string take(std::int64_t count) {
    // A node costs more memory than its bytes on the wire.
    constexpr std::int64_t kOverheadBytes = 8;
    allowed_bytes_ -= count + kOverheadBytes;
    if (count < 0) fail_unintelligible();
    if (allowed_bytes_ < 0) fail(ErrorKind::Unavailable, "its answer is over {} MB", kMaxReplyBytes >> 20);
    std::string bytes;
    while (std::ssize(bytes) < count) {
      if (unread_.empty()) receive();
      const std::string_view some = unread_.substr(0, count - bytes.size());
      bytes += some;
      unread_.remove_prefix(some.size());
    }
    return bytes;
  }

  void receive() {
    const ssize_t count = ::recv(fd_, buffer_.data(), buffer_.size(), 0);
    if (count < 0 && errno != EINTR) fail_with_errno();
    if (count == 0) fail(ErrorKind::Unavailable, "it closed the connection, as one that wants Kerberos or TLS does");
    unread_ = {buffer_.data(), static_cast<std::size_t>(std::max<ssize_t>(count, 0))};
  }

  const int fd_;
  std::array<char, 65536> buffer_{};
  std::string_view unread_;
  std::int64_t allowed_bytes_ = 0;
};

ThriftClient::ThriftClient(const std::string& addresses) {
  constexpr std::string_view kScheme = "thrift://";
  std::string problem = "it has no address";
  for (const std::string& address : split_list(addresses)) {
    if (!address.starts_with(kScheme) || address.find('@') != std::string::npos)
      fail(ErrorKind::Invalid, "a metastore's address is thrift://host:port");
    const std::vector<std::string> parts = split(split(address.substr(kScheme.size()), '/')[0], ':');
    const addrinfo wanted{.ai_socktype = SOCK_STREAM};
    addrinfo* found = nullptr;
    const int code = ::getaddrinfo(parts[0].c_str(), parts.size() > 1 ? parts[1].c_str() : "9083", &wanted, &found);
    const std::unique_ptr<addrinfo, decltype(&::freeaddrinfo)> owned(found, ::freeaddrinfo);
    if (code != 0) problem = ::gai_strerror(code);
    for (const addrinfo* peer = found; peer != nullptr; peer = peer->ai_next) {
      try {
        socket_ = std::make_shared<Socket>(*peer);
        socket_->connect(*peer);
        address_ = address;
        return;
      } catch (const Error& error) {
        problem = error.what();
      }
    }
  }
  fail(ErrorKind::Unavailable, "the metastore {} cannot be reached: {}", addresses, problem);
}

Node ThriftClient::call(const std::string& method, std::vector<Node> arguments) {
  constexpr int kUnknownMethod = 1;
  std::string message;
  put_big32(message, kCall);
  put_value(format::thrift::binary(0, method), message);
  put_big32(message, ++calls_);
  put_value(format::thrift::structure(0, std::move(arguments)), message);
  try {
    socket_->send(message);
    const auto kind = static_cast<std::uint32_t>(socket_->number(4));
    if (kind != kReply && kind != kException) fail_unintelligible();
    socket_->value(Type::Binary);
    if (socket_->number(4) != calls_) fail_unintelligible();
    Node result = socket_->value(Type::Struct);
    if (kind == kReply) return result;
    fail(result.at(2).number == kUnknownMethod ? ErrorKind::Unsupported : ErrorKind::Unavailable, "{}",
         result.at(1).bytes);
  } catch (const Error& error) {
    fail(error.kind(), "the metastore {}: {}", address_, error.what());
  }
}

}  // namespace tarn::metastore
