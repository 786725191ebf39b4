// Digests, keys, Base64 and unguessable text, from OpenSSL.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace tarn::catalog {

inline constexpr std::size_t kDigestBytes = 32;

// So many unguessable bytes, in hexadecimal.
std::string random_text(std::size_t bytes);

std::string to_base64(std::string_view bytes);
std::optional<std::string> from_base64(std::string_view text);

std::string sha256(std::string_view bytes);
std::string short_digest(std::string_view bytes);  // 128 bits of that, in hexadecimal.

std::string hmac(std::string_view key, std::string_view text);  // With SHA-256.
std::string sign(std::string_view key, std::string_view text);  // That, in hexadecimal.

// PBKDF2 with SHA-256.
std::string derive_key(std::string_view password, std::string_view salt, int iterations);

bool equal_in_constant_time(std::string_view a, std::string_view b);

}  // namespace tarn::catalog
