// A file of SQL or settings, as editors save one.
#pragma once

#include <functional>
#include <string>

namespace tarn::sources {

// From UTF-8 or, with a byte order mark, UTF-16, to UTF-8 without one. Errors call it `origin`.
std::string script_text(std::string bytes, const std::string& origin);

// Lines of NAME=VALUE, and # comments. An error names the line and does not show it, since it may hold a secret.
void read_settings(const std::string& text, const std::string& origin,
                   const std::function<void(const std::string& name, const std::string& value)>& take);

}  // namespace tarn::sources
