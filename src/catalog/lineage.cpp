#include "catalog/lineage.h"

#include <algorithm>
#include <filesystem>
#include <set>

#include "base/error.h"
#include "catalog/names.h"
#include "catalog/open_lineage.h"

namespace tarn::catalog {
namespace {

// Loads from a new folder each day would otherwise add edges for ever.
constexpr int kMaxEdgesOfTarget = 10'000;

std::vector<StoredEdge> select(Store& store, const std::string& condition, const Store::Row& values) {
  std::vector<StoredEdge> edges;
  for (const auto& row :
       store.read("SELECT source, source_field, target_field, target, kind, job, time_ms FROM lineage "
                  "WHERE " +
                      condition + " ORDER BY 4, 3, 1, 2",
                  values))
    edges.push_back({{row[0], row[1], row[2]}, row[3], row[4], row[5], std::stoll(row[6])});
  return edges;
}

void store_edges(Store& store, const Derivation& work, std::int64_t now_ms) {
  const bool replaces = work.kind == kViewKind;
  const std::set<Edge> made(work.edges.begin(), work.edges.end());
  const auto stored = [&] {
    std::set<Edge> edges;
    for (const StoredEdge& edge : edges_into(store, work.target)) {
      if (edge.kind == work.kind && (replaces || edge.job == work.job)) edges.insert(edge);
    }
    return edges;
  };
  if (replaces ? stored() == made : made.empty() || std::ranges::includes(stored(), made)) return;
  store.atomically([&] {
    if (replaces) store.write("DELETE FROM lineage WHERE target = ? AND kind = ?", {work.target, work.kind});
    const std::set<Edge> known = stored();
    for (const Edge& edge : made) {
      if (known.contains(edge)) continue;
      store.write(
          "INSERT INTO lineage VALUES (?, ?, ?, ?, ?, ?, ?)",
          {work.target, edge.field, edge.source, edge.source_field, work.kind, work.job, std::to_string(now_ms)});
    }
    store.write(fmt::format("DELETE FROM lineage WHERE target = ?1 AND time_ms < (SELECT time_ms FROM lineage "
                            "WHERE target = ?1 ORDER BY time_ms DESC LIMIT 1 OFFSET {})",
                            kMaxEdgesOfTarget),
                {work.target});
  });
}

}  // namespace

void record_lineage(Names& names, Derivation derivation, std::vector<std::string>& notices) {
  // A row's own columns, carried over by an update, tell nothing.
  std::erase_if(derivation.edges,
                [&](const Edge& edge) { return edge.source == derivation.target && edge.field == edge.source_field; });
  try {
    store_edges(names.catalog().store(), derivation, names.directory().env()->clock->now_ms());
    if (const std::string problem = send_events(names, derivation); !problem.empty())
      notices.push_back("The lineage event was not delivered: " + problem);
  } catch (const Error& error) {
    notices.push_back(fmt::format("The lineage was not recorded: {}", error.what()));
  }
}

std::vector<StoredEdge> all_edges(Store& store) { return select(store, "1 = 1", {}); }
std::vector<StoredEdge> edges_into(Store& store, const std::string& target) {
  return select(store, "target = ?", {target});
}
std::vector<StoredEdge> edges_from(Store& store, const std::string& source) {
  return select(store, "source = ?", {source});
}

std::string address_source(const std::string& address) {
  const std::size_t scheme = address.find("://");
  if (scheme == std::string::npos) {
    std::error_code ignored;
    std::string path = std::filesystem::absolute(address, ignored).lexically_normal().string();
    if (path.size() > 1 && path.ends_with('/')) path.pop_back();
    return "file://" + path;
  }
  std::string rest = address.substr(scheme + 3);
  if (const std::size_t at = rest.rfind('@'); at != std::string::npos) rest.erase(0, at + 1);
  return address.substr(0, scheme + 3) + rest.substr(0, rest.find('?'));
}

std::string folder_source(const std::string& file) {
  const std::string source = address_source(file);
  const std::size_t slash = source.rfind('/');
  return source.find('.', slash) == std::string::npos && source.find('*', slash) == std::string::npos
             ? source
             : source.substr(0, slash);
}

bool is_in_lake(const std::string& source) {
  return std::ranges::count(source, '.') == 1 && source.find(':') == std::string::npos;
}

std::vector<Edge> copied_edges(const std::string& source, const std::vector<std::string>& columns,
                               const std::vector<Edge>& transform) {
  std::vector<Edge> edges = transform;
  for (Edge& edge : edges) {
    if (edge.source == kTransformInput) edge.source = source;
  }
  if (!edges.empty()) return edges;
  edges.push_back({.source = source});
  for (const std::string& column : columns) edges.push_back({source, lower(column), lower(column)});
  return edges;
}

}  // namespace tarn::catalog
