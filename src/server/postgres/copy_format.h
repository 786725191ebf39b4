// The rows of a COPY, in its text, CSV and binary formats.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "api/row_text.h"

namespace tarn::server::postgres {

struct CopyFormat {
  enum class Kind : std::uint8_t { Text, Csv, Binary };

  std::string start() const;
  std::string encode(const api::Cells& row) const;
  std::string end() const;

  Kind kind = Kind::Text;
  char delimiter = '\t';
  char quote = '"';
  std::string null_text = "\\N";
  bool has_header = false;
};

// Takes the bytes in pieces of any size.
class CopyDecoder {
 public:
  CopyDecoder(CopyFormat format, std::int64_t max_row_bytes)
      : format_(std::move(format)), max_row_bytes_(max_row_bytes) {}

  void add(std::string_view bytes);
  void finish();  // No more will be added.
  // Nothing until the next row is whole.
  std::optional<api::Cells> next();

 private:
  std::optional<std::string_view> next_line();
  std::optional<api::Cells> next_binary();
  api::Cells split_text(std::string_view line) const;
  api::Cells split_csv(std::string_view line) const;

  CopyFormat format_;
  std::int64_t max_row_bytes_;
  std::string pending_;
  std::size_t taken_ = 0;
  std::size_t scanned_ = 0;  // Of the line that is not yet whole.
  bool is_quoted_ = false;
  bool has_started_ = false;
  bool has_ended_ = false;
  bool is_finished_ = false;
};

}  // namespace tarn::server::postgres
