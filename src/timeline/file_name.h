// The names of base files and logs.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace tarn::timeline {

inline constexpr std::string_view kPartitionMarker = ".hoodie_partition_metadata";

struct FileName {
  // The instant that wrote it, as far as its name says.
  const std::string& writer() const { return own_instant.empty() ? instant : own_instant; }

  std::string file_id;
  std::string instant;  // In a version 6 log, that of its slice.
  std::string token;
  bool is_log = false;
  int log_version = 0;
  std::string own_instant;  // Of a version 6 log that tarn wrote, which spells it in the token.
};

// Empty for any other file, CDC logs and checksums among them.
std::optional<FileName> parse_file_name(std::string_view name);

// The same for a CDC log too, which counts as a log.
std::optional<FileName> parse_any_file_name(std::string_view name);

inline constexpr const char* kPlainToken = "0-0-0";

std::string base_file_name(std::string_view file_id, std::string_view instant, std::string_view format,
                           std::string_view token = kPlainToken);
std::string log_file_name(std::string_view file_id, std::string_view instant);
std::string old_log_file_name(std::string_view file_id, std::string_view slice_instant, int version,
                              std::string_view instant);

}  // namespace tarn::timeline
