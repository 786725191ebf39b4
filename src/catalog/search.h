// Finds assets by words. Words match anywhere in a text, so Chinese needs no dictionary.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "catalog/asset.h"

namespace tarn::catalog {

// An asset's texts, without their case and width.
struct SearchText {
  static SearchText of(const Asset& asset);

  std::string name;
  std::string database;
  std::string tags;
  std::string about;
  std::string owner;
  std::vector<std::string> columns;  // Each with its comment.
};

class Search {
 public:
  struct Match {
    int score = 0;  // 0 unless each word was found.
    std::string place;
  };
  // Null for a column that the searcher may not see, and else its tags.
  using ColumnTags = std::function<const std::string*(const AssetColumn&)>;

  // Throws Invalid if the query is too long.
  explicit Search(std::string_view query);

  Match match(const Asset& asset, const SearchText& text, const ColumnTags& tags_of) const;

 private:
  struct Word {
    // 2 for the word itself, 1 for enough of its parts, or 0.
    int weight_in(std::string_view haystack) const;

    std::string text;
    std::vector<std::string> parts;
    std::size_t parts_needed = 1;
  };

  std::vector<Word> words_;
};

}  // namespace tarn::catalog
