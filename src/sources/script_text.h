// A file of SQL or settings, as editors save one.
#pragma once

#include <string>

namespace tarn::sources {

// From UTF-8 or, with a byte order mark, UTF-16, to UTF-8 without one. Errors call it `origin`.
std::string script_text(std::string bytes, const std::string& origin);

}  // namespace tarn::sources
