#include "server/refusal.h"

#include <fmt/format.h>

#include <array>

namespace tarn::server {

ErrorCodes codes_of(const std::exception& error) {
  // Both are in the order of their enumerations.
  static constexpr auto kCauses = std::to_array<ErrorCodes>({{"unauthenticated", 401, "28P01"},
                                                             {"busy", 429, "53300"},
                                                             {"too_large", 413, "54000"},
                                                             {"timed_out", 504, "57014"},
                                                             {"stopping", 503, "57P01"}});
  static constexpr auto kKinds = std::to_array<ErrorCodes>({{"invalid", 400, "42000"},
                                                            {"not_found", 404, "42P01"},
                                                            {"denied", 403, "42501"},
                                                            {"conflict", 409, "40001"},
                                                            {"unavailable", 503, "53000"},
                                                            {"corrupt", 500, "XX001"},
                                                            {"unsupported", 400, "0A000"},
                                                            {"cancelled", 409, "57014"},
                                                            {"commit_unknown", 500, "40003"},
                                                            {"internal", 500, "XX000"}});
  if (const auto* refusal = dynamic_cast<const Refusal*>(&error))
    return kCauses.at(static_cast<std::size_t>(refusal->cause));
  const auto* known = dynamic_cast<const Error*>(&error);
  return known == nullptr ? kKinds.back() : kKinds.at(static_cast<std::size_t>(known->kind()));
}

Refusal too_large(const char* what, std::int64_t limit_bytes) {
  return {Refusal::Cause::TooLarge, fmt::format("{} is larger than the server's limit of {} bytes", what, limit_bytes)};
}

Refusal too_many_connections(int limit) {
  return {Refusal::Cause::Busy, fmt::format("too many connections: the server's limit is {}", limit)};
}

}  // namespace tarn::server
