// The server's side of a SCRAM-SHA-256 login.
#pragma once

#include "server/logins.h"
#include "server/postgres/wire.h"

namespace tarn::server::postgres {

// Throws a Refusal if the client cannot prove a password or token of `login`.
sql::Visitor authenticate(Wire& wire, Logins& logins, const std::string& login, const Peer& peer);

}  // namespace tarn::server::postgres
