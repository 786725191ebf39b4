#pragma once

#include <string>
#include <string_view>

namespace tarn::sql {

// The statement as the audit log keeps it: `'***'` stands for whatever could be a password or token.
std::string without_secrets(std::string_view statement);

}  // namespace tarn::sql
