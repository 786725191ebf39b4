#include "catalog/search.h"

#include <unicode/bytestream.h>
#include <unicode/normalizer2.h>

#include <algorithm>
#include <utility>

#include "base/encoding.h"
#include "base/error.h"

namespace tarn::catalog {
namespace {

constexpr std::size_t kMaxQueryBytes = 500;

bool is_ascii(char c) { return (c & 0x80) == 0; }

std::string fold(std::string_view text) {
  if (std::ranges::all_of(text, is_ascii)) return lower(text);
  UErrorCode status = U_ZERO_ERROR;
  const icu::Normalizer2* folder = icu::Normalizer2::getNFKCCasefoldInstance(status);
  std::string folded;
  icu::StringByteSink<std::string> sink(&folded);
  if (U_SUCCESS(status) != 0) folder->normalizeUTF8(0, text, sink, nullptr, status);
  return U_SUCCESS(status) != 0 ? folded : lower(text);
}

// At spaces and commas, and where Latin letters meet others.
std::vector<std::string> words_of(std::string_view text) {
  std::vector<std::string> words(1);
  for (const char c : text) {
    const bool is_gap = c == ',' || static_cast<unsigned char>(c) <= ' ';
    if (!words.back().empty() && (is_gap || is_ascii(c) != is_ascii(words.back().back()))) words.emplace_back();
    if (!is_gap) words.back() += c;
  }
  if (words.back().empty()) words.pop_back();
  return words;
}

// Most Chinese words have two characters.
std::vector<std::string> pairs_of(const std::string& word) {
  std::vector<std::size_t> starts;
  for (std::size_t i = 0; i <= word.size(); ++i) {
    if (i == word.size() || starts_character(word[i])) starts.push_back(i);
  }
  std::vector<std::string> pairs;
  for (std::size_t i = 0; i + 2 < starts.size(); ++i)
    pairs.push_back(word.substr(starts[i], starts[i + 2] - starts[i]));
  return pairs;
}

// Any of them will do. A short stem would be found in too much, so a short word has its other forms whole.
std::vector<std::string> stems_of(const std::string& word) {
  const auto without = [&](std::size_t count) { return word.substr(0, word.size() - count); };
  if (word.size() < 4) return {};
  if (word.size() < 7 && (word.ends_with("ies") || word.ends_with("ied"))) return {without(3) + "y", without(1)};
  for (const std::string_view ending : {"ies", "ied", "ing", "ed", "es", "y"}) {
    if (word.ends_with(ending) && word.size() >= ending.size() + 4) return {without(ending.size())};
  }
  if (word.ends_with('y')) return {without(1) + "ies", without(1) + "ied"};
  if (word.ends_with("xes") || word.ends_with("ses")) return {without(word.size() > 4 ? 2 : 1)};
  if (word.ends_with('s') || word.ends_with("ed")) return {without(1)};
  return {};
}

}  // namespace

SearchText SearchText::of(const Asset& asset) {
  SearchText text{fold(asset.facts.name), fold(asset.facts.database + "." + asset.facts.name),
                  fold(join(asset.tags, " ")), fold(asset.description + "\n" + asset.facts.comment), fold(asset.owner)};
  text.columns.reserve(asset.facts.columns.size());
  for (const AssetColumn& column : asset.facts.columns)
    text.columns.push_back(fold(column.name + "\n" + column.comment));
  return text;
}

Search::Search(std::string_view query) {
  if (query.size() > kMaxQueryBytes) fail(ErrorKind::Invalid, "a search has at most {} bytes", kMaxQueryBytes);
  for (const std::string& text : words_of(fold(query))) {
    Word& word = words_.emplace_back(Word{text, is_ascii(text[0]) ? stems_of(text) : pairs_of(text)});
    word.parts_needed = std::max<std::size_t>((word.parts.size() + 1) / 2, 1);
  }
}

int Search::Word::weight_in(std::string_view haystack) const {
  const auto is_there = [&](const std::string& part) { return haystack.find(part) != std::string_view::npos; };
  if (is_there(text)) return 2;
  return std::cmp_greater_equal(std::ranges::count_if(parts, is_there), parts_needed) ? 1 : 0;
}

Search::Match Search::match(const Asset& asset, const SearchText& text, const ColumnTags& tags_of) const {
  Match all;
  for (const Word& word : words_) {
    Match best;
    const auto weigh = [&](std::string_view haystack, int worth, const char* place, std::string_view column = "") {
      if (const int score = worth * word.weight_in(haystack); score > best.score)
        best = {score, std::string(place).append(column)};
    };
    weigh(text.name, text.name == word.text ? 50 : 20, "name");
    weigh(text.tags, 12, "tag");
    weigh(text.about, 8, "description");
    weigh(text.database, 6, "database");
    weigh(text.owner, 4, "owner");
    for (std::size_t i = 0; i < text.columns.size() && best.score < 10; ++i) {
      const AssetColumn& column = asset.facts.columns[i];
      if (const std::string* tags = tags_of(column)) {
        weigh(text.columns[i], 5, "column ", column.name);
        weigh(*tags, 5, "column ", column.name);
      }
    }
    if (best.score == 0) return {};
    all.score += best.score;
    if (all.place.empty()) all.place = best.place;
  }
  return all;
}

}  // namespace tarn::catalog
