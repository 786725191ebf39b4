#include "catalog/crypto.h"

#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/rand.h>

#include "base/encoding.h"
#include "base/error.h"

namespace tarn::catalog {
namespace {

const unsigned char* bytes_of(std::string_view text) { return reinterpret_cast<const unsigned char*>(text.data()); }
unsigned char* room_in(std::string& text) { return reinterpret_cast<unsigned char*>(text.data()); }

void require(bool has_worked) {
  if (!has_worked) fail(ErrorKind::Internal, "OpenSSL has failed");
}

}  // namespace

std::string random_text(std::size_t bytes) {
  std::string random(bytes, '\0');
  require(RAND_bytes(room_in(random), static_cast<int>(bytes)) == 1);
  return to_hex(random);
}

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

std::string short_digest(std::string_view bytes) { return to_hex(sha256(bytes).substr(0, 16)); }

std::string hmac(std::string_view key, std::string_view text) {
  std::string digest(kDigestBytes, '\0');
  require(HMAC(EVP_sha256(), key.data(), std::ssize(key), bytes_of(text), text.size(), room_in(digest), nullptr) !=
          nullptr);
  return digest;
}

std::string sign(std::string_view key, std::string_view text) { return to_hex(hmac(key, text)); }

std::string derive_key(std::string_view password, std::string_view salt, int iterations) {
  std::string key(kDigestBytes, '\0');
  require(PKCS5_PBKDF2_HMAC(password.begin(), std::ssize(password), bytes_of(salt), std::ssize(salt), iterations,
                            EVP_sha256(), kDigestBytes, room_in(key)) == 1);
  return key;
}

bool equal_in_constant_time(std::string_view a, std::string_view b) {
  return a.size() == b.size() && CRYPTO_memcmp(a.data(), b.data(), a.size()) == 0;
}

}  // namespace tarn::catalog
