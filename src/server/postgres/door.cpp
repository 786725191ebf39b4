// PostgreSQL's port: connections, TLS and cancel requests.
#include <netdb.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <unistd.h>

#include <array>
#include <thread>

#include "base/error.h"
#include "catalog/crypto.h"
#include "server/connection_threads.h"
#include "server/postgres/binary.h"
#include "server/postgres/conversation.h"
#include "server/postgres/scram.h"
#include "server/postgres/startup.h"

namespace tarn::server::postgres {
namespace {

constexpr auto kLoginTime = std::chrono::seconds(15);

using TlsContext = std::unique_ptr<SSL_CTX, void (*)(SSL_CTX*)>;

TlsContext load_tls(const Options& options) {
  TlsContext context(options.tls_certificate.empty() ? nullptr : SSL_CTX_new(TLS_server_method()), &SSL_CTX_free);
  if (options.tls_certificate.empty()) return context;
  const auto require = [](int status, const std::string& file) {
    if (status == 1) return;
    const char* reason = ERR_reason_error_string(ERR_get_error());
    fail(ErrorKind::Invalid, "{} cannot be used for TLS: {}", file, reason == nullptr ? "it cannot be read" : reason);
  };
  SSL_CTX_set_min_proto_version(context.get(), TLS1_2_VERSION);
  require(SSL_CTX_use_certificate_chain_file(context.get(), options.tls_certificate.c_str()), options.tls_certificate);
  require(SSL_CTX_use_PrivateKey_file(context.get(), options.tls_key.c_str(), SSL_FILETYPE_PEM), options.tls_key);
  require(SSL_CTX_check_private_key(context.get()), options.tls_key);
  return context;
}

void turn_on(int socket, int level, int option) {
  const int on = 1;
  setsockopt(socket, level, option, &on, sizeof on);
}

int listen_on(const std::string& host, int port) {
  const addrinfo wanted{.ai_flags = AI_PASSIVE, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int status = getaddrinfo(host.c_str(), std::to_string(port).c_str(), &wanted, &found); status != 0)
    fail(ErrorKind::Invalid, "cannot listen on {}: {}", host, gai_strerror(status));
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owned(found, &freeaddrinfo);
  const int listener = socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
  turn_on(listener, SOL_SOCKET, SO_REUSEADDR);
  if (::bind(listener, found->ai_addr, found->ai_addrlen) == 0 && listen(listener, SOMAXCONN) == 0) return listener;
  const std::string reason = std::generic_category().message(errno);
  close(listener);
  fail(ErrorKind::Unavailable, "cannot listen on {}:{} (--pg-port): {}", host, port, reason);
}

// The host and the port of one end.
std::pair<std::string, int> address_of(int socket, int (*ask)(int, sockaddr*, socklen_t*)) {
  sockaddr_storage address{};
  socklen_t size = sizeof address;
  std::array<char, NI_MAXHOST> host{};
  std::array<char, NI_MAXSERV> port{'0'};
  ask(socket, reinterpret_cast<sockaddr*>(&address), &size);
  getnameinfo(reinterpret_cast<sockaddr*>(&address), size, host.data(), host.size(), port.data(), port.size(),
              NI_NUMERICHOST | NI_NUMERICSERV);
  return {host.data(), std::stoi(port.data())};
}

class PostgresDoor : public Door {
 public:
  explicit PostgresDoor(Hub& hub)
      : hub_(hub),
        tls_(load_tls(hub.options)),
        listener_(listen_on(hub.options.host, hub.options.pg_port)),
        threads_(hub, "postgres"),
        acceptor_([this](const std::stop_token& stop) { accept_all(stop); }) {}

  ~PostgresDoor() override {
    // It accepts until the others have gone, as a cancel request is a connection too.
    threads_.wait();
    acceptor_ = {};
    threads_.wait();
    close(listener_);
  }

  int port() const override { return address_of(listener_, getsockname).second; }

 private:
  void accept_all(const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      pollfd state{listener_, POLLIN, 0};
      if (poll(&state, 1, 100) <= 0) continue;
      const int socket = accept4(listener_, nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK);
      if (socket < 0) {
        std::this_thread::sleep_for(std::chrono::milliseconds(10));
        continue;
      }
      turn_on(socket, IPPROTO_TCP, TCP_NODELAY);
      turn_on(socket, SOL_SOCKET, SO_KEEPALIVE);
      if (!threads_.start([this, socket](bool is_surplus) { serve(socket, is_surplus); })) close(socket);
    }
  }

  void cancel(const std::string& key) {
    const std::scoped_lock lock(mutex_);
    if (const auto found = sessions_.find(key); found != sessions_.end()) hub_.admission.cancel(*found->second);
  }

  void welcome(Wire& wire, const Peer& peer, bool is_surplus) {
    Startup startup = read_startup(wire, tls_.get());
    if (startup.cancel_key) return cancel(*startup.cancel_key);
    if (is_surplus) throw too_many_connections(hub_.options.max_connections);
    if (tls_ && !wire.has_tls())
      throw Refusal(Refusal::Cause::Login, "this server requires TLS; connect with sslmode=require");
    Client client(hub_, authenticate(wire, hub_.logins, startup.settings["user"], peer));
    client.is_gone = [&wire] { return wire.is_peer_gone(); };
    const std::string key = bytea_bytes("\\x" + catalog::random_text(8));
    std::unique_lock lock(mutex_);
    sessions_[key] = &client.session();
    lock.unlock();
    const std::shared_ptr<void> forget(nullptr, [&](void*) {
      const std::scoped_lock last(mutex_);
      sessions_.erase(key);
    });
    converse(hub_, wire, client, startup.settings, key);
  }

  void serve(int socket, bool is_surplus) {
    Wire wire(socket);
    wire.check_wait = [this, deadline = steady_now() + kLoginTime](auto /*waited*/, bool /*is_sending*/) {
      if (steady_now() > deadline || hub_.admission.is_closed()) throw Disconnected();
    };
    try {
      try {
        welcome(wire, {"postgres", address_of(socket, getpeername).first}, is_surplus);
      } catch (const Error& error) {
        send_error(wire, error, /*is_fatal=*/true);
        wire.flush();
        wire.linger();
      }
    } catch (const Disconnected&) {  // NOLINT(bugprone-empty-catch): nobody is left to tell.
    }
  }

  Hub& hub_;
  const TlsContext tls_;
  const int listener_;
  std::mutex mutex_;
  std::map<std::string, const sql::Session*> sessions_;  // By the key that cancels.
  ConnectionThreads threads_;
  std::jthread acceptor_;
};

}  // namespace
}  // namespace tarn::server::postgres

std::unique_ptr<tarn::server::Door> tarn::server::open_postgres(Hub& hub) {
  return std::make_unique<postgres::PostgresDoor>(hub);
}
