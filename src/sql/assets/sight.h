// How much of an asset a user may see.
#pragma once

#include "catalog/asset.h"
#include "sql/access/guard.h"

namespace tarn::sql::assets {

inline bool is_in_folder(const catalog::Facts& facts) { return facts.database.starts_with(catalog::kFolderPrefix); }

class Sight {
 public:
  Sight(const Guard& guard, const catalog::Object& object, const catalog::Facts& facts);

  bool sees() const { return sees_; }
  bool sees_column(const std::string& name) const { return restriction_.shows(name); }
  // Sizes and times tell of rows that a rule hides.
  bool sees_figures() const;
  // Whether it may see the profiles of the columns that it sees plainly.
  bool sees_values() const;
  bool sees_plainly(const std::string& column) const { return restriction_.shows_plainly(column); }

 private:
  const Guard& guard_;
  const catalog::Object& object_;
  const catalog::Facts& facts_;
  bool sees_;
  catalog::Restriction restriction_;
};

}  // namespace tarn::sql::assets
