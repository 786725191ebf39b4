#include "timeline/file_name.h"

#include <fmt/format.h>

#include "base/text.h"

namespace tarn::timeline {
namespace {

// .<file id>_<instant>.log.<version>_<token>
std::optional<FileName> parse_log_name(std::string_view name) {
  const std::size_t extension = name.find(".log.");
  if (extension == std::string_view::npos || extension == 0) return {};
  const std::string_view stem = name.substr(1, extension - 1);
  const std::string_view rest = name.substr(extension + 5);
  const std::size_t underscore = stem.rfind('_');
  const auto numbers = split(rest, '_');
  const auto version = parse_integer(numbers[0]);
  if (underscore == std::string_view::npos || !all_digits(stem.substr(underscore + 1)) || !version ||
      rest.find_first_not_of("0123456789_-") != std::string_view::npos) {
    return {};
  }
  FileName parsed{std::string(stem.substr(0, underscore)), std::string(stem.substr(underscore + 1)),
                  numbers.size() > 1 ? numbers[1] : "", true, static_cast<int>(*version)};
  const std::string& token = parsed.token;
  if (token.size() == 19 && token[8] == '-' && token[15] == '-')
    parsed.own_instant = token.substr(0, 8) + token.substr(9, 6) + token.substr(16);
  return parsed;
}

// <file id>_<token>_<instant>.<format>
std::optional<FileName> parse_base_name(std::string_view name) {
  const std::size_t dot = name.rfind('.');
  if (dot == std::string_view::npos) return {};
  const std::string_view format = name.substr(dot + 1);
  if (format != "parquet" && format != "orc" && format != "lance" && format != "hfile") return {};
  const auto parts = split(name.substr(0, dot), '_');
  if (parts.size() != 3 || !all_digits(parts[2])) return {};
  return FileName{parts[0], parts[2], parts[1]};
}

}  // namespace

std::optional<FileName> parse_file_name(std::string_view name) {
  return name.starts_with('.') ? parse_log_name(name) : parse_base_name(name);
}

std::optional<FileName> parse_any_file_name(std::string_view name) {
  return parse_file_name(name.ends_with(".cdc") ? name.substr(0, name.size() - 4) : name);
}

std::string base_file_name(std::string_view file_id, std::string_view instant, std::string_view format,
                           std::string_view token) {
  return fmt::format("{}_{}_{}.{}", file_id, token, instant, format);
}

std::string old_log_file_name(std::string_view file_id, std::string_view slice_instant, int version,
                              std::string_view instant) {
  return fmt::format(".{}_{}.log.{}_{}-{}-{}", file_id, slice_instant, version, instant.substr(0, 8),
                     instant.substr(8, 6), instant.substr(14));
}

std::string log_file_name(std::string_view file_id, std::string_view instant) {
  return fmt::format(".{}_{}.log.1_0-0-0", file_id, instant);
}

}  // namespace tarn::timeline
