// Flight SQL's port.
#include <arrow/flight/server_auth.h>
#include <grpcpp/server_builder.h>

#include <algorithm>
#include <limits>

#include "base/error.h"
#include "server/flight/gate.h"
#include "server/flight/service.h"

namespace tarn::server::flight {
namespace {

namespace af = arrow::flight;

class FlightDoor : public Door {
 public:
  explicit FlightDoor(Hub& hub) : hub_(hub), gate_(std::make_shared<Gate>(hub)), service_(make_service(hub)) {
    const Options& own = hub.options;
    const std::string host = own.host.find(':') == std::string::npos ? own.host : "[" + own.host + "]";
    af::FlightServerOptions options(unwrap(
        af::Location::ForScheme(hub.has_tls() ? "grpc+tls" : "grpc+tcp", host, own.flight_port), ErrorKind::Invalid));
    // The gate checks a handshake's headers, as it does every call's.
    options.auth_handler = std::make_shared<af::NoOpAuthHandler>();
    options.middleware.emplace_back(kGateName, gate_);
    const auto files = storage::local_storage();
    if (hub.has_tls()) options.tls_certificates.push_back({files->read(own.tls_certificate), files->read(own.tls_key)});
    options.builder_hook = [&](void* builder) {
      static_cast<grpc::ServerBuilder*>(builder)->SetMaxReceiveMessageSize(
          static_cast<int>(std::min<std::int64_t>(own.max_request_bytes, std::numeric_limits<int>::max())));
    };
    if (!service_->Init(options).ok())
      fail(ErrorKind::Unavailable, "cannot listen on {}:{} (--flight-port)", own.host, own.flight_port);
    sweeper_ = SystemClock().repeat(1000, [this] {
      gate_->drop_idle();
      service_->drop_idle();
    });
  }

  ~FlightDoor() override {
    hub_.admission.wait_until_idle();
    // A moment for the last replies to go out.
    const auto deadline = std::chrono::system_clock::now() + std::chrono::seconds(1);
    static_cast<void>(service_->Shutdown(&deadline));
  }

  int port() const override { return service_->port(); }

 private:
  Hub& hub_;
  std::shared_ptr<Gate> gate_;
  std::unique_ptr<Service> service_;
  std::shared_ptr<void> sweeper_;
};

}  // namespace
}  // namespace tarn::server::flight

std::unique_ptr<tarn::server::Door> tarn::server::open_flight(Hub& hub) {
  return std::make_unique<flight::FlightDoor>(hub);
}
