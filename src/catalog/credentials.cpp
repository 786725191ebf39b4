#include "catalog/credentials.h"

#include <fmt/format.h>
#include <unicode/usprep.h>
#include <unicode/ustring.h>

#include <algorithm>

#include "base/text.h"
#include "catalog/crypto.h"

namespace tarn::catalog {
namespace {

// SASLprep, as PostgreSQL's clients apply it: a password that it refuses is taken as it is.
std::string prepared(std::string_view password) {
  if (std::ranges::none_of(password, [](char c) { return (c & 0x80) != 0; })) return std::string(password);
  UErrorCode status = U_ZERO_ERROR;
  std::u16string given(password.size(), u'\0');
  std::u16string normal(password.size() * 18, u'\0');
  std::string text(normal.size() * 3, '\0');
  std::int32_t size = 0;
  u_strFromUTF8(given.data(), std::ssize(given), &size, password.begin(), std::ssize(password), &status);
  UStringPrepProfile* profile = usprep_openByType(USPREP_RFC4013_SASLPREP, &status);
  size = usprep_prepare(profile, given.data(), size, normal.data(), std::ssize(normal), 0, nullptr, &status);
  usprep_close(profile);
  u_strToUTF8(text.data(), std::ssize(text), &size, normal.data(), size, &status);
  return U_FAILURE(status) != 0 || size == 0 ? std::string(password) : text.substr(0, size);
}

}  // namespace

std::string token_id(std::string_view token) {
  if (token.starts_with(kTokenPrefix)) token.remove_prefix(kTokenPrefix.size());
  return std::string(token.substr(0, token.find('_')));
}

std::string salt_of(const std::string& pepper, const std::string& name) { return hmac(pepper, name).substr(0, 16); }

// In PostgreSQL's spelling.
std::string make_verifier(std::string_view password, const std::string& salt) {
  const std::string key = derive_key(prepared(password), salt, kScramIterations);
  return fmt::format("SCRAM-SHA-256${}:{}${}:{}", kScramIterations, to_base64(salt),
                     to_base64(sha256(hmac(key, "Client Key"))), to_base64(hmac(key, "Server Key")));
}

std::optional<std::string> check_proof(const std::string& verifier, std::string_view transcript, std::string proof) {
  const std::vector<std::string> keys = split(verifier.substr(verifier.rfind('$') + 1), ':');
  if (keys.size() != 2 || proof.size() != kDigestBytes) return std::nullopt;
  const std::string stored = from_base64(keys[0]).value_or("");
  const std::string signature = hmac(stored, transcript);
  for (std::size_t i = 0; i < kDigestBytes; ++i) proof[i] = static_cast<char>(proof[i] ^ signature[i]);
  if (!equal_in_constant_time(sha256(proof), stored)) return std::nullopt;
  return hmac(from_base64(keys[1]).value_or(""), transcript);
}

}  // namespace tarn::catalog
