// The HTTP port.
#include <sys/socket.h>

#define CPPHTTPLIB_OPENSSL_SUPPORT
#define CPPHTTPLIB_LISTEN_BACKLOG SOMAXCONN
#include <httplib.h>

#include <thread>

#include "base/error.h"
#include "server/connection_threads.h"
#include "server/http/results.h"
#include "server/http/routes.h"

namespace tarn::server::http {
namespace {

constexpr time_t kIdleSeconds = 5;
constexpr time_t kStallSeconds = 60;

// The library tells a handler nothing of its connection, which has a thread to itself.
thread_local bool is_surplus_connection = false;

class Queue : public httplib::TaskQueue {
 public:
  explicit Queue(Hub& hub) : threads_(hub, "http") {}

  bool enqueue(std::function<void()> serve) override {
    return threads_.start([serve = std::move(serve)](bool is_surplus) {
      is_surplus_connection = is_surplus;
      serve();
    });
  }
  void shutdown() override { threads_.wait(); }

 private:
  ConnectionThreads threads_;
};

void read_body(const httplib::Request& given, const httplib::ContentReader& reader, std::int64_t limit_bytes,
               const std::function<void(std::string_view)>& take) {
  if (given.get_header_value_u64("Content-Length") > static_cast<std::uint64_t>(limit_bytes))
    throw too_large("the request", limit_bytes);
  std::int64_t size_bytes = 0;
  const auto receive = [&](const char* data, std::size_t size) {
    size_bytes += static_cast<std::int64_t>(size);
    if (size_bytes > limit_bytes) throw too_large("the request", limit_bytes);
    take({data, size});
    return true;
  };
  int parts = 0;
  const auto only_one = [&](const httplib::FormData& /*part*/) { return ++parts == 1; };
  if (!(given.is_multipart_form_data() ? reader(only_one, receive) : reader(receive)))
    fail(ErrorKind::Invalid,
         "the request's body is cut short, or has several parts or an encoding; nothing was written");
}

// The library sets the status, by whether a range was asked for.
void send_file(const Reply& reply, httplib::Response& response) {
  static constexpr std::size_t kPieceBytes = 4 << 20;
  const auto provide = [read_at = reply.read_at](std::size_t offset, std::size_t size, httplib::DataSink& sink) {
    try {
      const std::string piece =
          read_at(static_cast<std::int64_t>(offset), static_cast<std::int64_t>(std::min(size, kPieceBytes)));
      return !piece.empty() && sink.write(piece.data(), piece.size());
    } catch (const std::exception&) {
      return false;
    }
  };
  response.set_header("Accept-Ranges", "bytes");
  response.set_content_provider(reply.size_bytes, reply.type, provide);
}

void send(Reply reply, httplib::Response& response) {
  for (const auto& [name, value] : reply.headers) {
    response.headers.erase(name);
    response.set_header(name, value);
  }
  if (reply.read_at) return send_file(reply, response);
  response.status = reply.status;
  if (!reply.more) return response.set_content(std::move(reply.body), reply.type);
  // All in one call, or a shutdown would cut it off between two.
  response.set_chunked_content_provider(reply.type, [reply](std::size_t /*offset*/, httplib::DataSink& sink) mutable {
    try {
      for (std::string piece = std::move(reply.body); !piece.empty(); piece = reply.more()) {
        if (!sink.write(piece.data(), piece.size())) return false;
      }
    } catch (const std::exception&) {
      return false;
    }
    sink.done();
    return true;
  });
}

class HttpDoor : public Door {
 public:
  explicit HttpDoor(Hub& hub)
      : hub_(hub),
        server_(hub.has_tls() ? std::make_unique<httplib::SSLServer>(hub.options.tls_certificate.c_str(),
                                                                     hub.options.tls_key.c_str())
                              : std::make_unique<httplib::Server>()),
        port_(hub.options.http_port) {
    configure();
    if (port_ == 0) {
      port_ = server_->bind_to_any_port(hub.options.host);
    } else if (!server_->bind_to_port(hub.options.host, port_)) {
      port_ = -1;
    }
    if (port_ < 0) {
      fail(ErrorKind::Unavailable, "cannot listen on {}:{} (--http-port): {}", hub.options.host, hub.options.http_port,
           std::generic_category().message(errno));
    }
    acceptor_ = std::jthread([this] { server_->listen_after_bind(); });
    server_->wait_until_ready();
  }

  ~HttpDoor() override {
    hub_.admission.wait_until_idle();
    server_->stop();
  }

  int port() const override { return port_; }

 private:
  void configure() {
    server_->new_task_queue = [this] { return new Queue(hub_); };
    // The library's default would let a second server share the port.
    server_->set_socket_options([](socket_t socket) { httplib::set_socket_opt(socket, SOL_SOCKET, SO_REUSEADDR, 1); });
    server_->set_tcp_nodelay(true).set_keep_alive_max_count(10'000).set_keep_alive_timeout(kIdleSeconds);
    server_->set_read_timeout(kStallSeconds).set_write_timeout(kStallSeconds);
    server_->set_payload_max_length(std::max(hub_.options.max_upload_bytes, hub_.options.max_request_bytes));
    server_->set_default_headers({{"X-Content-Type-Options", "nosniff"}, {"Cache-Control", "no-store"}});
    // Any handler without a reader would have the library hold the whole body first, and before a login.
    server_->set_pre_routing_handler([this](const httplib::Request& request, httplib::Response& response) {
      if (request.method == "POST") return httplib::Server::HandlerResponse::Unhandled;
      handle(request, response, nullptr);
      return httplib::Server::HandlerResponse::Handled;
    });
    server_->Post(R"([\s\S]*)", [this](const httplib::Request& request, httplib::Response& response,
                                       const httplib::ContentReader& reader) { handle(request, response, &reader); });
  }

  void handle(const httplib::Request& given, httplib::Response& response, const httplib::ContentReader* reader) {
    Request request{
        given.method == "HEAD" ? "GET" : given.method, given.path, {given.params.begin(), given.params.end()}};
    for (const auto& [name, value] : given.headers) request.headers[lower(name)] = value;
    request.address = given.remote_addr;
    request.is_gone = given.is_connection_closed;
    request.read_body = [&](std::int64_t limit_bytes, const auto& take) {
      read_body(given, *reader, limit_bytes, take);
    };
    try {
      if (is_surplus_connection) throw too_many_connections(hub_.options.max_connections);
      send(route(hub_, request), response);
    } catch (const std::exception& error) {
      send(to_reply(error), response);
    }
  }

  Hub& hub_;
  std::unique_ptr<httplib::Server> server_;
  int port_;
  std::jthread acceptor_;
};

}  // namespace
}  // namespace tarn::server::http

std::unique_ptr<tarn::server::Door> tarn::server::open_http(Hub& hub) { return std::make_unique<http::HttpDoor>(hub); }
