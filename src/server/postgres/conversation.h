// One client's simple and extended queries, from its login to its end.
#pragma once

#include "server/client.h"
#include "server/postgres/wire.h"

namespace tarn::server::postgres {

// Returns when the client leaves. It throws what is to end the connection.
void converse(Hub& hub, Wire& wire, Client& client, const Properties& startup, const std::string& cancel_key);

void send_error(Wire& wire, const std::exception& error, bool is_fatal);

}  // namespace tarn::server::postgres
