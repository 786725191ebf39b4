#include "slice/log_checksum.h"

#include <fmt/format.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace tarn::slice {

struct LogChecksum::State {
  XXH3_state_t hash{};
};

LogChecksum::LogChecksum() : state_(std::make_unique<State>()) { XXH3_64bits_reset(&state_->hash); }
LogChecksum::~LogChecksum() = default;

void LogChecksum::add(std::string_view bytes) { XXH3_64bits_update(&state_->hash, bytes.data(), bytes.size()); }
std::string LogChecksum::text() const { return fmt::format("{:016x}", XXH3_64bits_digest(&state_->hash)); }

std::string LogChecksum::metadata_key(std::string_view partition, std::string_view file_id) {
  return fmt::format("{}{}/{}", kKeyPrefix, partition, file_id);
}

}  // namespace tarn::slice
