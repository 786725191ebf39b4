#include "connectors/logged_statement.h"

#include <algorithm>

#include "base/text.h"

namespace tarn::connectors {
namespace {

struct Word {
  std::string text;
  bool is_quoted = false;
};

bool is_name_character(unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '$' || c >= 0x80; }

// Names, keywords and dots. Strings, comments and other marks are left out.
std::vector<Word> words_of(std::string_view sql) {
  std::vector<Word> words;
  const auto skip_past = [&](std::string_view end, std::size_t from) {
    const std::size_t at = sql.find(end, from);
    sql.remove_prefix(at == std::string_view::npos ? sql.size() : at + end.size());
  };
  while (!sql.empty()) {
    const char c = sql[0];
    if (sql.starts_with("/*")) {
      skip_past("*/", 2);
    } else if (sql.starts_with("-- ") || c == '#') {
      skip_past("\n", 1);
    } else if (c == '`' || c == '"' || c == '\'') {
      std::string text;
      std::size_t at = 1;
      while (at < sql.size()) {
        const char next = sql[at++];
        if (next == c && !sql.substr(at).starts_with(c)) break;
        if (next == c) ++at;
        text += next;
      }
      if (c != '\'') words.push_back({text, true});
      sql.remove_prefix(at);
    } else {
      const auto size = std::max<std::size_t>(1, std::ranges::find_if_not(sql, is_name_character) - sql.begin());
      if (c == '.' || is_name_character(c)) words.push_back({std::string(sql.substr(0, size))});
      sql.remove_prefix(size);
    }
  }
  return words;
}

}  // namespace

LoggedStatement::LoggedStatement(std::string_view sql, const std::string& home) {
  if (sql == "BEGIN") {
    begins = true;
    return;
  }
  const std::vector<Word> words = words_of(sql);
  const auto keyword = [&](std::size_t i) {
    return i < words.size() && !words[i].is_quoted ? lower(words[i].text) : "";
  };
  const auto has = [&](const std::string& first, const std::string& second) {
    for (std::size_t i = 0; i < words.size(); ++i) {
      if (keyword(i) == first && keyword(i + 1) == second) return true;
    }
    return false;
  };
  const std::string verb = keyword(0);
  const std::string object = keyword(1);
  if (verb == "drop" && (object == "database" || object == "schema")) {
    kind = Kind::Empties;
    tables = {{words.back().text, ""}};
    return;
  }
  begins = verb == "xa" && object == "start";
  if (verb == "create" && object == "table") {
    // CREATE TABLE ... SELECT is logged so, with its rows after it.
    begins = has("start", "transaction");
    if (keyword(2) == "if" || words.size() < 3) return;
    kind = Kind::Empties;
    tables = {keyword(3) == "." && words.size() > 4 ? TablePath{words[2].text, words[4].text}
                                                    : TablePath{home, words[2].text}};
    return;
  }
  if (verb == "commit" || (verb == "rollback" && object != "to")) kind = Kind::End;
  if (verb == "truncate" || (verb == "drop" && (object == "table" || object == "tables"))) kind = Kind::Empties;
  const bool moves_partition = has("drop", "partition") || has("truncate", "partition") || has("exchange", "partition");
  if (verb == "insert" || verb == "update" || verb == "delete" || verb == "replace" || verb == "with" ||
      (verb == "alter" && moves_partition))
    kind = Kind::Changes;
  const bool renames_part = has("rename", "column") || has("rename", "index") || has("rename", "key");
  if (object == "table" && (verb == "rename" || (verb == "alter" && kind == Kind::Other && !renames_part)))
    kind = Kind::Replaces;
  if (kind != Kind::Empties && kind != Kind::Changes && kind != Kind::Replaces) return;
  for (std::size_t i = object == "table" ? 2 : 1; i < words.size(); ++i) {
    const bool is_new_name = keyword(i - 1) == "to" || keyword(i - 1) == "rename" ||
                             (i > 1 && keyword(i - 2) == "rename" && keyword(i - 1) == "as");
    if (kind == Kind::Replaces && !is_new_name) continue;
    const bool has_schema = keyword(i + 1) == "." && i + 2 < words.size();
    tables.push_back(has_schema ? TablePath{words[i].text, words[i + 2].text} : TablePath{home, words[i].text});
    if (has_schema) i += 2;
  }
}

}  // namespace tarn::connectors
