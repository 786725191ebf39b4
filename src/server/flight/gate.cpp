#include "server/flight/gate.h"

#include <arrow/flight/middleware.h>

#include "base/error.h"
#include "sql/tokens.h"

namespace tarn::server::flight {
namespace {

namespace af = arrow::flight;

constexpr std::string_view kBearer = "Bearer ";
constexpr const char* kConnections = R"(tarn_connections{protocol="flight"})";

struct Caller : af::ServerMiddleware {
  std::string name() const override { return kGateName; }
  void SendingHeaders(af::AddCallHeaders* headers) override {
    if (!issued.empty()) headers->AddHeader("authorization", std::string(kBearer) + issued);
  }
  void CallCompleted(const arrow::Status& /*status*/) override {}

  std::shared_ptr<Login> login;
  std::string issued;
  std::shared_ptr<void> counted;
};

std::string header(const af::ServerCallContext& context, std::string_view name) {
  const auto found = context.incoming_headers().find(name);
  return found == context.incoming_headers().end() ? "" : std::string(found->second);
}

// gRPC gives ipv4:127.0.0.1:4711.
std::string address_of(const std::string& peer) {
  const std::size_t start = peer.find(':') + 1;
  return peer.substr(start, peer.rfind(':') - start);
}

}  // namespace

Gate::Gate(Hub& hub) : hub_(&hub), logins_(std::chrono::hours(12), 1000) {}

arrow::Status Gate::StartCall(const af::CallInfo& info, const af::ServerCallContext& context,
                              std::shared_ptr<af::ServerMiddleware>* middleware) {
  return catching([&] {
    const auto caller = std::make_shared<Caller>();
    hub_->metrics.add(kConnections);
    const int calls = ++calls_;
    caller->counted = std::shared_ptr<void>(nullptr, [this](void*) {
      --calls_;
      hub_->metrics.add(kConnections, -1);
    });
    if (calls > hub_->options.max_connections) throw too_many_connections(hub_->options.max_connections);
    const std::string proof = header(context, "authorization");
    if (proof.starts_with(kBearer)) caller->login = logins_.find(proof.substr(kBearer.size()), std::nullopt);
    if (!caller->login) {
      caller->login = std::make_shared<Login>(hub_->logins.by_header(proof, {"flight", address_of(context.peer())}),
                                              info.method == af::FlightMethod::Handshake);
      if (caller->login->is_kept) caller->issued = logins_.add(caller->login->visitor.account.user_id, caller->login);
    }
    *middleware = caller;
    return arrow::Status::OK();
  });
}

Login& login_of(const af::ServerCallContext& context) {
  return *static_cast<Caller*>(context.GetMiddleware(kGateName))->login;
}

std::shared_ptr<Client> connect(Hub& hub, const af::ServerCallContext& context) {
  Login& login = login_of(context);
  auto client = std::make_shared<Client>(hub, login.visitor);
  client->is_gone = [&context] { return context.is_cancelled(); };
  if (const std::string database = header(context, "database"); !database.empty())
    client->run("USE " + sql::quote_name(database));
  std::unique_lock lock(login.mutex);
  const std::vector<Bound> settings = login.settings;
  lock.unlock();
  for (const Bound& setting : settings) {
    try {
      client->run(setting.statement, setting.parameters);
    } catch (const Error& error) {
      if (dynamic_cast<const Refusal*>(&error) != nullptr || error.kind() == ErrorKind::Cancelled) throw;
      lock.lock();
      login.forget(setting.statement);
      fail(error.kind(), "the earlier `{}` no longer holds, and is forgotten: {}", setting.statement, error.what());
    }
  }
  return client;
}

arrow::Status to_flight_status(const std::exception& error) {
  using Code = af::FlightStatusCode;
  static const std::map<std::string_view, Code> kCodes = {{"unauthenticated", Code::Unauthenticated},
                                                          {"denied", Code::Unauthorized},
                                                          {"busy", Code::Unavailable},
                                                          {"stopping", Code::Unavailable},
                                                          {"unavailable", Code::Unavailable},
                                                          {"timed_out", Code::TimedOut},
                                                          {"cancelled", Code::Cancelled},
                                                          {"conflict", Code::Failed}};
  const std::string_view name = codes_of(error).name;
  if (name == "invalid" || name == "too_large") return arrow::Status::Invalid(error.what());
  if (name == "not_found") return arrow::Status::KeyError(error.what());
  if (name == "unsupported") return arrow::Status::NotImplemented(error.what());
  return af::MakeFlightError(kCodes.contains(name) ? kCodes.at(name) : Code::Internal, error.what());
}

}  // namespace tarn::server::flight
