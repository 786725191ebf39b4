// Who is calling. Every call passes this before it reaches the service.
#pragma once

#include <arrow/flight/server.h>
#include <arrow/flight/server_middleware.h>

#include <atomic>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "server/client.h"
#include "server/flight/handles.h"

namespace tarn::server::flight {

inline constexpr const char* kGateName = "tarn";

// A client runs several statements at once, so each gets a new session, in which the login's SET and USE run first.
struct Login {
  void forget(const std::string& statement) {
    std::erase_if(settings, [&](const Bound& setting) { return setting.statement == statement; });
  }

  sql::Visitor visitor;
  bool is_kept = false;  // It began with a handshake, and lasts beyond one call.
  std::mutex mutex;
  std::vector<Bound> settings;
};

class Gate : public arrow::flight::ServerMiddlewareFactory {
 public:
  explicit Gate(Hub& hub);

  arrow::Status StartCall(const arrow::flight::CallInfo& info, const arrow::flight::ServerCallContext& context,
                          std::shared_ptr<arrow::flight::ServerMiddleware>* middleware) override;
  void drop_idle() { logins_.drop_idle(); }

 private:
  Hub* hub_;
  Handles<Login> logins_;
  std::atomic<int> calls_ = 0;
};

Login& login_of(const arrow::flight::ServerCallContext& context);
std::shared_ptr<Client> connect(Hub& hub, const arrow::flight::ServerCallContext& context);

arrow::Status to_flight_status(const std::exception& error);

// For a body that returns a Status or a Result, and may throw.
template <class Body>
auto catching(const Body& body) -> decltype(body()) {
  try {
    return body();
  } catch (const std::exception& error) {
    return to_flight_status(error);
  }
}

}  // namespace tarn::server::flight
