#include "cli/completion.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <string_view>

#include "base/encoding.h"
#include "base/text.h"
#include "sql/tokens.h"
#include "tarn/error.h"

namespace tarn::cli {
namespace {

// DuckDB returns no more than this, so a list this long may lack candidates.
constexpr std::size_t kSuggestionLimit = 20;

bool is_word_byte(char byte) {
  const auto code = static_cast<unsigned char>(byte);
  return code >= 0x80 || byte == '_' || std::isalnum(code) != 0;
}

std::string last_word(const std::string& line) {
  return {std::find_if_not(line.rbegin(), line.rend(), is_word_byte).base(), line.end()};
}

// DuckDB also suggests near misses, which Tab must not put in place of what was typed.
bool continues(std::string_view suggestion, std::string_view typed) {
  if (suggestion.starts_with('"')) suggestion.remove_prefix(1);
  return equals_ignoring_case(suggestion.substr(0, typed.size()), typed);
}

std::vector<std::string> suggestions(Connection& connection, const std::string& text) {
  std::vector<std::string> found;
  try {
    Result result =
        connection.query(fmt::format("SELECT suggestion FROM sql_auto_complete({})", sql::quote_string(text)));
    for (TextRows rows = result.next_text(); !rows.empty(); rows = result.next_text()) {
      for (const auto& row : rows) found.push_back(row.front().value_or(""));
    }
  } catch (const Error&) {
    return {};  // Half a statement is often wrong; running it will say how.
  }
  return found;
}

std::string common_prefix(const std::vector<std::string>& sorted) {
  const std::string& first = sorted.front();
  auto end = std::ranges::mismatch(first, sorted.back()).in1;
  while (end != first.begin() && end != first.end() && !starts_character(*end)) --end;
  return {first.begin(), end};
}

}  // namespace

Completion complete(Connection& connection, const std::string& earlier, const std::string& line) {
  const std::string typed = last_word(line);
  std::set<std::string> matches;
  for (const std::string& suggestion : suggestions(connection, earlier + line)) {
    if (continues(suggestion, typed)) matches.insert(suggestion);
  }
  Completion completion{typed, typed, {matches.begin(), matches.end()}};
  if (!matches.empty() && matches.size() < kSuggestionLimit) {
    const std::string agreed = common_prefix(completion.candidates);
    if (agreed.size() > typed.size()) completion.replacement = agreed;
  }
  return completion;
}

}  // namespace tarn::cli
