// Which tables and columns were made from which. Thread safe.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tarn/options.h"

namespace tarn::catalog {

class Names;
class Store;

// Without `field`, the source's column only chooses or groups rows. Without either column, it is just read.
struct Edge {
  auto operator<=>(const Edge&) const = default;

  std::string source;  // `database.name`, an attached `database.schema.name`, or an address.
  std::string source_field;
  std::string field;
};

// A view's edges replace those that it had.
inline constexpr const char* kViewKind = "view";

// What a transform's edges call the rows that it is given.
inline constexpr const char* kTransformInput = "input";

struct Assertion {
  std::string name;
  bool holds = false;
};

// One piece of work on one table or view.
struct Derivation {
  std::string target;
  std::string kind;  // Such as "insert" or "load".
  std::string job;   // A pipeline's step, or empty.
  std::string sql;
  std::vector<Edge> edges;
  std::int64_t started_ms = 0;
  std::optional<WriteResult> written;
  std::vector<Assertion> assertions;  // The target's checks, if that is all that the work did.
  std::string failure;
};

// Stores the edges that are new, and sends events if OPENLINEAGE_URL is set. The work stands whatever becomes of that,
// so what goes wrong is added to `notices`.
void record_lineage(Names& names, Derivation derivation, std::vector<std::string>& notices);

struct StoredEdge : Edge {
  std::string target;
  std::string kind;
  std::string job;
  std::int64_t time_ms = 0;  // When it was first seen.
};

std::vector<StoredEdge> all_edges(Store& store);
std::vector<StoredEdge> edges_into(Store& store, const std::string& target);
std::vector<StoredEdge> edges_from(Store& store, const std::string& source);

// A path or URL as a source, without its user, password and query. The second is for the folder that a file is in.
std::string address_source(const std::string& address);
std::string folder_source(const std::string& file);
bool is_in_lake(const std::string& source);

// The source's columns went to those of the same names, unless a transform has edges.
std::vector<Edge> copied_edges(const std::string& source, const std::vector<std::string>& columns,
                               const std::vector<Edge>& transform);

}  // namespace tarn::catalog
