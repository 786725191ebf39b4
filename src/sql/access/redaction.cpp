#include "sql/access/redaction.h"

#include <algorithm>
#include <utility>

#include "catalog/credentials.h"
#include "sql/tokens.h"

namespace tarn::sql {

std::string without_secrets(std::string_view statement) {
  const std::vector<Token> tokens = tokenize(statement);
  const auto mark = std::ranges::find_if(tokens, [](const Token& token) {
    return is_any(token, {"PASSWORD", "IDENTIFIED", "TOKEN", "ATTACH", "SECRET"});
  });
  if (mark == tokens.end()) return std::string(statement);
  // Where a secret has no place, a quoted name is a name, and the log must keep it.
  const bool is_about_rows = is_any(tokens[0], {"SELECT", "FROM", "WITH", "INSERT", "UPDATE", "DELETE", "MERGE"});
  std::string text;
  const char* copied = statement.begin();
  for (auto token = mark + 1; token != tokens.end(); ++token) {
    const bool follows_password = is_any(*(token - 1), {"PASSWORD", "BY"}) && is_any(tokens[1], {"USER", "ROLE"});
    const bool is_quoted = token->kind != TokenKind::Word && token->kind != TokenKind::Symbol;
    if (follows_password || token->text.starts_with(catalog::kTokenPrefix) ||
        (is_about_rows ? token->text.ends_with('\'') : is_quoted))
      text.append(std::exchange(copied, token->text.end()), token->text.begin()) += "'***'";
  }
  return text.append(copied, statement.end());
}

}  // namespace tarn::sql
