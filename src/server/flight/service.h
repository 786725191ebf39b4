// Flight SQL's calls. A query runs when its FlightInfo is asked for, and its ticket reads the rows once.
#pragma once

#include <arrow/flight/sql/server.h>

#include <memory>

#include "server/hub.h"

namespace tarn::server::flight {

class Service : public arrow::flight::sql::FlightSqlServerBase {
 public:
  // Results that nobody has come for, and statements that nobody has closed.
  virtual void drop_idle() = 0;
};

std::unique_ptr<Service> make_service(Hub& hub);

}  // namespace tarn::server::flight
