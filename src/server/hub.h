// What the three protocols and the table service share. It outlives them.
#pragma once

#include <functional>
#include <memory>
#include <string_view>

#include "server/admission.h"
#include "server/endpoints.h"
#include "server/logins.h"
#include "server/lookups.h"
#include "server/sharing/copies.h"
#include "sql/engine.h"

namespace tarn::server {

using Log = std::function<void(std::string_view problem)>;

struct Hub {
  Hub(std::shared_ptr<catalog::Estate> served, Options chosen, Log to_log)
      : options(std::move(chosen)),
        log(std::move(to_log)),
        estate(std::move(served)),
        engines(sql::Engines::serve(estate)),
        logins(*estate, metrics),
        admission(*estate, options, metrics),
        lookups(metrics),
        endpoints(*estate) {}

  bool has_tls() const { return !options.tls_certificate.empty(); }

  const Options options;
  const Log log;
  const std::shared_ptr<catalog::Estate> estate;
  Metrics metrics;
  const std::shared_ptr<sql::Engines> engines;
  Logins logins;
  Admission admission;
  Lookups lookups;
  Endpoints endpoints;
  Copies copies;
};

// One protocol's port. It listens from its making. Its end waits for its connections, so close the admission first.
class Door {
 public:
  virtual ~Door() = default;
  virtual int port() const = 0;
};

std::unique_ptr<Door> open_http(Hub& hub);
std::unique_ptr<Door> open_postgres(Hub& hub);
std::unique_ptr<Door> open_flight(Hub& hub);

}  // namespace tarn::server
