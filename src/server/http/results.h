// Answers and errors as HTTP replies.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "server/client.h"
#include "server/http/exchange.h"

namespace tarn::server::http {

inline constexpr const char* kArrowType = "application/vnd.apache.arrow.stream";

enum class Format : std::uint8_t {
  Result,   // Columns, rows as arrays, and notices.
  Objects,  // One JSON array.
  Lines,
  Csv,
  Arrow,
};

// From the parameter `format`, or else the Accept header.
Format wanted_format(const Request& request, Format fallback);

// The first rows are read at once, so that most failures still get their status. `max_rows` is for Format::Result.
Reply to_reply(std::shared_ptr<Client> client, Answer answer, Format format, bool escapes_formulas = false,
               std::optional<std::int64_t> max_rows = {});
Reply to_reply(const std::exception& error);

std::string json_text(const std::string& text);
std::string json_counts(const WriteResult& written);

}  // namespace tarn::server::http
