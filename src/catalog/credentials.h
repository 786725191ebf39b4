// Passwords as SCRAM-SHA-256 verifiers (RFC 7677), and the form of tokens.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace tarn::catalog {

inline constexpr int kScramIterations = 4096;

inline constexpr std::string_view kTokenPrefix = "tarn_";

// The part of a token that is no secret. Other text is taken for an id already.
std::string token_id(std::string_view token);

// A name has one salt in every tenant, whether or not there is such a user. So a SCRAM exchange, which must give the
// salt first, shows no one which users exist, and its proof can be tried on each namesake.
std::string salt_of(const std::string& pepper, const std::string& name);

// Equal for equal passwords and salts.
std::string make_verifier(std::string_view password, const std::string& salt);

// The server's signature, if the client's proof of the exchange `transcript` fits the verifier.
std::optional<std::string> check_proof(const std::string& verifier, std::string_view transcript, std::string proof);

}  // namespace tarn::catalog
