#include "sql/assets/sight.h"

namespace tarn::sql::assets {

Sight::Sight(const Guard& guard, const catalog::Object& object, const catalog::Facts& facts)
    : guard_(guard),
      object_(object),
      facts_(facts),
      sees_(guard.is_administrator() ||
            (is_in_folder(facts) ? guard.is_granted_path(facts.location) : guard.sees(object))) {
  if (sees_ && !is_in_folder(facts)) restriction_ = guard.restriction(object);
}

bool Sight::sees_figures() const {
  if (is_in_folder(facts_)) return sees_;
  // Only for a materialized view is that more than a look at the grants.
  return restriction_.is_none() &&
         (facts_.kind == "materialized view" ? guard_.may_read(object_) : guard_.has(Privilege::Select, object_));
}

bool Sight::sees_values() const {
  if (is_in_folder(facts_)) return guard_.may_use_path(Privilege::Read, facts_.location);
  return !restriction_.policies && guard_.may_read(object_);
}

}  // namespace tarn::sql::assets
