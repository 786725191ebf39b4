// Cuts SQL into tokens, so that tarn can read its own statements and mend Spark's spellings without touching what
// is inside strings, quoted names and comments.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

namespace tarn::sql {

enum class TokenKind : std::uint8_t { Word, QuotedName, String, Number, Symbol, Unclosed };

struct Token {
  TokenKind kind = TokenKind::Symbol;
  std::string_view text;  // As typed, quotes included. It points into the statement.

  // A keyword in any case, or a symbol.
  bool is(std::string_view spelling) const;
  bool is_name() const { return kind == TokenKind::Word || kind == TokenKind::QuotedName; }

  // Without its quotes.
  std::string value() const;
};

bool is_any(const Token& token, std::initializer_list<std::string_view> spellings);

// Comments and white space are left out. A quote or comment that never ends is one Unclosed token.
std::vector<Token> tokenize(std::string_view sql);

std::string quote_name(std::string_view name);
std::string quote_string(std::string_view text);

}  // namespace tarn::sql
