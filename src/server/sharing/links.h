// Signed links to a recipient's files. One needs no token, and dies with the token that it was made for.
#pragma once

#include <cstdint>
#include <string>

#include "catalog/estate.h"

namespace tarn::server {

struct Link {
  std::string tenant;
  std::string token_id;
  std::string share;
  std::string table;   // The lake's `database.name`.
  std::string reader;  // The names of the folders and the file, as catalog/shared_files.h has them.
  std::string copy;
  std::string file;
  std::int64_t expires_ms = 0;
};

// For one part of a URL's path.
std::string sign_link(const catalog::Account& recipient, const Link& link);

// Gives the file's path. Throws Denied unless the link is genuine, and all that it rests on still holds.
std::string redeem_link(catalog::Estate& estate, const std::string& text);

}  // namespace tarn::server
