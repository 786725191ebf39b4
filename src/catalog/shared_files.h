// Where the files that were written for recipients lie, and when they must go. Thread safe.
// Their folders are <lake>/.tarn/shares/TABLE/READER/COPY.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "catalog/names.h"
#include "catalog/offerings.h"

namespace tarn::catalog {

// A copy is served for so long at most, and a link to it lasts for the next at most.
inline constexpr std::int64_t kCopyLifeMs = 24 * std::int64_t{3'600'000};
inline constexpr std::int64_t kMaxLinkMs = 3'600'000;

struct SharedCopy {
  // Of the folder COPY. `made_ms` is 0 for any other name.
  static SharedCopy named(const std::string& name);
  std::string name() const;

  std::int64_t made_ms = 0;
  std::string state;  // A digest of the table's snapshot.
  std::string nonce;
};

// Those that the recipient was granted.
std::vector<Share> shares_of(Names& names, const std::string& recipient);

// The folder READER, which changes with whatever decides what the recipient sees of the table.
std::string reader_folder(Names& names, const table::TableName& table, const std::string& recipient);

void remove_shared_files(Names& names, const std::string& table_path);
// Removes what no recipient may read any more, and copies that were superseded more than `link_ms` ago.
void sweep_shared_files(Names& names, std::int64_t link_ms = kMaxLinkMs);

}  // namespace tarn::catalog
