#pragma once

#include <arrow/flight/server.h>

#include "server/client.h"

namespace tarn::server::flight {

// Answers each batch of keys with one batch of rows, whose metadata is the position. The descriptor is JSON.
void exchange_lookups(Hub& hub, Client& client, arrow::flight::FlightMessageReader& reader,
                      arrow::flight::FlightMessageWriter& writer);

}  // namespace tarn::server::flight
