#include "catalog/origins.h"

#include <algorithm>
#include <vector>

#include "catalog/definitions.h"

namespace tarn::catalog {

std::string hidden_origin(Store& store, const Rights& rights, const Object& table) {
  if (rights.has_by_name(Privilege::Select, table)) return "";
  const Definitions<MaterializedView> views(store);
  std::vector<Object> reached = {table};
  for (std::size_t i = 0; i < reached.size(); ++i) {
    const auto view = views.find(reached[i]).value_or(MaterializedView());
    if (view.outlived_rules) return "a dropped table";
    for (const std::string& name : view.origins()) {
      const Object source = object_named(name);
      if (!rights.restriction(source).is_none()) return name;
      if (std::ranges::count(reached, source) == 0) reached.push_back(source);
    }
  }
  return "";
}

}  // namespace tarn::catalog
