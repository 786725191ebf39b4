#include "catalog/credentials.h"

#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/rand.h>
#include <unicode/usprep.h>
#include <unicode/ustring.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace tarn::catalog {
namespace {

constexpr std::size_t kDigestBytes = 32;

const unsigned char* bytes_of(std::string_view text) { return reinterpret_cast<const unsigned char*>(text.data()); }
unsigned char* room_in(std::string& text) { return reinterpret_cast<unsigned char*>(text.data()); }

void require(bool has_worked) {
  if (!has_worked) fail(ErrorKind::Internal, "OpenSSL has failed");
}

std::string hmac(std::string_view key, std::string_view text) {
  std::string digest(kDigestBytes, '\0');
  require(HMAC(EVP_sha256(), key.data(), std::ssize(key), bytes_of(text), text.size(), room_in(digest), nullptr) !=
          nullptr);
  return digest;
}

std::string to_hex(std::string_view bytes) {
  std::string text;
  for (const char byte : bytes) text += fmt::format("{:02x}", static_cast<unsigned char>(byte));
  return text;
}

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

std::string random_text(std::size_t bytes) {
  std::string random(bytes, '\0');
  require(RAND_bytes(room_in(random), static_cast<int>(bytes)) == 1);
  return to_hex(random);
}

std::string short_digest(std::string_view bytes) { return to_hex(sha256(bytes).substr(0, 16)); }
std::string sign(std::string_view key, std::string_view text) { return to_hex(hmac(key, text)); }

std::string to_base64(std::string_view bytes) {
  std::string text(((bytes.size() + 2) / 3 * 4) + 1, '\0');
  text.resize(EVP_EncodeBlock(room_in(text), bytes_of(bytes), std::ssize(bytes)));
  return text;
}

std::optional<std::string> from_base64(std::string_view text) {
  // Some clients leave the padding out.
  std::string padded(text.substr(0, text.find_last_not_of('=') + 1));
  const std::size_t size = padded.size() * 3 / 4;
  padded.resize((padded.size() + 3) / 4 * 4, '=');
  std::string bytes(padded.size(), '\0');
  if (EVP_DecodeBlock(room_in(bytes), bytes_of(padded), std::ssize(padded)) < static_cast<int>(size))
    return std::nullopt;
  return bytes.substr(0, size);
}

std::string sha256(std::string_view bytes) {
  std::string digest(kDigestBytes, '\0');
  require(EVP_Digest(bytes.data(), bytes.size(), room_in(digest), nullptr, EVP_sha256(), nullptr) == 1);
  return digest;
}

bool equal_in_constant_time(std::string_view a, std::string_view b) {
  return a.size() == b.size() && CRYPTO_memcmp(a.data(), b.data(), a.size()) == 0;
}

std::string salt_of(const std::string& pepper, const std::string& name) { return hmac(pepper, name).substr(0, 16); }

// In PostgreSQL's spelling.
std::string make_verifier(std::string_view password, const std::string& salt) {
  const std::string normal = prepared(password);
  std::string key(kDigestBytes, '\0');
  require(PKCS5_PBKDF2_HMAC(normal.data(), std::ssize(normal), bytes_of(salt), std::ssize(salt), kScramIterations,
                            EVP_sha256(), kDigestBytes, room_in(key)) == 1);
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
