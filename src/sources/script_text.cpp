#include "sources/script_text.h"

#include <iconv.h>

#include <cstdint>

#include "base/error.h"
#include "base/text.h"

namespace tarn::sources {
namespace {

[[noreturn]] void refuse(const std::string& origin, std::string_view reason) {
  fail(ErrorKind::Invalid, "cannot read {}: {}", origin, reason);
}

// Windows PowerShell and SQL Server's tools save scripts this way.
std::string from_utf16(std::string bytes, const std::string& origin) {
  std::string text(bytes.size() * 2, '\0');
  char* in = bytes.data();
  char* out = text.data();
  std::size_t in_left = bytes.size();
  std::size_t out_left = text.size();
  iconv_t converter = iconv_open("UTF-8", "UTF-16");
  if (reinterpret_cast<std::intptr_t>(converter) == -1) refuse(origin, "this system cannot convert UTF-16");
  iconv(converter, &in, &in_left, &out, &out_left);
  iconv_close(converter);
  if (in_left != 0) refuse(origin, "it is not valid UTF-16");
  text.resize(text.size() - out_left);
  return text;
}

}  // namespace

std::string script_text(std::string bytes, const std::string& origin) {
  if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF")) bytes = from_utf16(std::move(bytes), origin);
  if (bytes.starts_with("\xEF\xBB\xBF")) bytes.erase(0, 3);
  // The parser would stop at a zero byte, and run a statement without the rest of its WHERE clause.
  if (bytes.find('\0') != std::string::npos) refuse(origin, "it holds a zero byte, so it is not SQL text");
  return bytes;
}

void read_settings(const std::string& text, const std::string& origin,
                   const std::function<void(const std::string& name, const std::string& value)>& take) {
  int number = 0;
  for (const std::string& untrimmed : split(text, text.find('\n') == std::string::npos ? '\r' : '\n')) {
    ++number;
    const std::string_view line = trim(untrimmed);
    if (line.empty() || line.starts_with('#')) continue;
    try {
      const std::size_t equals = line.find('=');
      if (equals == std::string_view::npos) fail(ErrorKind::Invalid, "expected NAME=VALUE");
      take(std::string(trim(line.substr(0, equals))), std::string(trim(line.substr(equals + 1))));
    } catch (const Error& error) {
      fail(error.kind(), "{}, line {}: {}", origin, number, error.what());
    }
  }
}

}  // namespace tarn::sources
