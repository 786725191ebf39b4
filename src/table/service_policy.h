// The settings that say who runs a table's services, and how soon. docs/server.md describes them.
#pragma once

namespace tarn::table {

inline constexpr const char* kServicesSetting = "tarn.services";
inline constexpr const char* kPrioritySetting = "tarn.services.priority";
inline constexpr const char* kEngineSetting = "tarn.services.engine";

}  // namespace tarn::table
