// What a lake offers to the outside, and where it looks for assets. Definitions stores them.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "catalog/definitions.h"

namespace tarn::catalog {

struct Field {
  std::string name;
  std::string type;
  bool is_required = true;
  bool is_null = false;  // Of a parameter's default, as is the next.
  std::string fallback;
};

struct EndpointVersion {
  std::int64_t number = 1;
  std::string id;
  std::vector<Field> parameters;
  std::vector<Field> columns;
  std::string query;  // As typed.
  std::string home;
  std::string zone;
  std::string comment;
  std::vector<std::string> sources;
  std::set<std::string> lost;  // Sources that were dropped or renamed since.
  std::int64_t cache_seconds = 0;
  std::int64_t page_rows = 1000;
  std::int64_t rate = 0;  // Requests of one user in the next, or 0 for any number.
  std::int64_t rate_seconds = 1;
  std::int64_t created_ms = 0;
};

struct Endpoint {
  std::string name;
  std::vector<EndpointVersion> versions;  // Oldest first.
  std::int64_t last_number = 0;
};

struct SharedTable {
  std::string table;   // The lake's `database.name`.
  std::string schema;  // As recipients know it, as is the next.
  std::string name;
};

struct Share {
  std::string name;
  std::string comment;
  std::vector<SharedTable> tables;
};

// The lake and each attached database is a source even without one of these.
struct Source {
  std::string name;
  std::string folder;
  Schedule schedule;
  bool profiles = false;
  Author author;
  std::int64_t due_ms = 0;
  std::int64_t harvested_ms = 0;
  std::string failure;
};

}  // namespace tarn::catalog
