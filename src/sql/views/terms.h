// Numbers expressions and relations so that two get one number only if they mean the same, and mostly if they do.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "sql/views/relation.h"

namespace tarn::sql::views {

using Term = std::size_t;

// The relations must outlive this.
class Terms {
 public:
  using Resolve = std::function<Term(Column)>;

  Term of(const duckdb::Expression& expression, const Resolve& resolve);
  // Which rows it has, whatever columns it shows of them.
  Term rows_of(const Relation& relation) { return study(relation).rows; }
  // A column of its, where it is the input in this place.
  Term column_of(const Relation& relation, std::size_t index, std::size_t place);

 private:
  struct Meaning {
    Term rows = 0;
    std::vector<Term> columns;
  };

  const Meaning& study(const Relation& relation);
  Term named(const std::string& text) { return names_.try_emplace(text, count()).first->second; }
  Term count() const { return names_.size() + expressions_.size(); }

  std::map<std::string, Term> names_;
  std::multimap<std::string, std::pair<Expr, Term>> expressions_;  // Their text leaves out what some functions bind.
  std::map<const Relation*, Meaning> meanings_;
};

}  // namespace tarn::sql::views
