// Reads the fields of Hudi's records, where any may be null or absent.
#pragma once

#include <nlohmann/json.hpp>

namespace tarn::timeline {

inline const nlohmann::json& member(const nlohmann::json& object, const char* name) {
  static const nlohmann::json kNull;
  const auto found = object.find(name);
  return found == object.end() ? kNull : *found;
}

template <class T>
T value_of(const nlohmann::json& object, const char* name) {
  const nlohmann::json& value = member(object, name);
  return value.is_null() ? T{} : value.get<T>();
}

}  // namespace tarn::timeline
