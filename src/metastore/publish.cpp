#include "metastore/publish.h"

#include <algorithm>
#include <set>

#include "base/error.h"
#include "format/bytes.h"
#include "metastore/entries.h"
#include "table/directory.h"
#include "timeline/head.h"

namespace tarn::metastore {
namespace {

using storage::join_path;
using timeline::Snapshot;

std::string address_of(const Snapshot& snapshot) {
  // A table that was handed back is its owner's to publish.
  return snapshot.config->get(timeline::key::kWriters).empty() ? "" : snapshot.config->get(timeline::key::kMetastore);
}

// It holds one empty file, named after what was published.
std::string memory_folder(const std::string& table_path) {
  return fmt::format("{}/{}/published", table_path, timeline::kOwnFolder);
}

std::string digest_of(const Snapshot& snapshot) {
  std::string definition = address_of(snapshot) + snapshot.path + snapshot.schema->json;
  for (const char* name : {timeline::key::kMetastoreTable, timeline::key::kDatabase, timeline::key::kName})
    definition += "\n" + snapshot.config->get(name);
  std::string paths;
  for (const auto& [path, partition] : snapshot.partitions) {
    if (!partition.slices.empty()) paths += path + "\n";
  }
  return fmt::format("{:08x}{:08x}{:x}", format::crc32(definition), format::crc32(paths), paths.size());
}

bool remembers(const table::Table& table, const Snapshot& snapshot) {
  const auto entries = table.env()->storage->list(memory_folder(table.path()));
  return entries.size() == 1 && entries[0].name == digest_of(snapshot);
}

// Empty for a kind of storage that tarn does not know.
std::string path_of(const Layout& layout) {
  try {
    return table::absolute_path(layout.location);
  } catch (const Error&) {
    return "";
  }
}

Table updated(Table stored, const Table& wanted) {
  std::vector<Column> columns = wanted.layout.columns;
  for (Column& column : columns) {
    const auto old = std::ranges::find(stored.layout.columns, column.name, &Column::name);
    if (old == stored.layout.columns.end()) continue;
    column.comment = old->comment;
    // Hudi's sync gives timestamps that type by default, and the metastore refuses the change.
    if (old->type == "bigint" && column.type == "timestamp") column.type = old->type;
  }
  stored.layout.columns = std::move(columns);
  std::erase_if(stored.parameters, [](const auto& parameter) { return parameter.first.starts_with(kSchemaPrefix); });
  for (const auto& [name, value] : wanted.parameters) {
    if (name.starts_with(kSchemaPrefix)) stored.parameters[name] = value;
  }
  return stored;
}

void publish_partitions(Client& client, const Table& entry, const Snapshot& snapshot) {
  auto missing = partition_values(snapshot);
  std::map<std::vector<std::string>, std::string> strangers;
  for (std::string& name : client.partition_names(entry)) strangers[values_of_partition(name)] = std::move(name);
  std::erase_if(missing, [&](const auto& partition) { return strangers.erase(partition.second) > 0; });
  std::vector<std::string> names;
  names.reserve(strangers.size());
  for (const auto& [values, name] : strangers) names.push_back(name);
  // Another sync may spell a live partition's values otherwise.
  for (const Partition& partition : client.partitions(entry, names)) {
    const std::string path = path_of(partition.layout);
    if (!path.starts_with(snapshot.path + "/")) continue;
    const std::string relative = path.substr(snapshot.path.size() + 1);
    missing.erase(relative);
    if (snapshot.slices(relative).empty()) client.drop_partition(entry, strangers[partition.values]);
  }
  std::vector<Partition> added;
  added.reserve(missing.size());
  for (const auto& [path, values] : missing)
    added.emplace_back(values, entry.layout).layout.location = join_path(entry.layout.location, path);
  client.add_partitions(entry, added);
}

void publish_snapshot(Client& client, const Snapshot& snapshot) {
  for (const Table& wanted : entries_of(snapshot)) {
    auto stored = client.find_table(wanted.database, wanted.name);
    if (!stored) {
      client.create_table(wanted);
      stored = client.find_table(wanted.database, wanted.name);
    }
    if (!stored || path_of(stored->layout) != snapshot.path) {
      fail(ErrorKind::Conflict, "the metastore's {} is another table, at {}; set {} to a free name", wanted.text(),
           stored ? stored->layout.location : "no location", timeline::key::kMetastoreTable);
    }
    Table entry = updated(*stored, wanted);
    if (entry != *stored) client.alter_table(entry);
    if (!entry.partition_keys.empty()) publish_partitions(client, entry, snapshot);
    // Hudi's own sync goes on from here.
    if (snapshot.commits.empty()) continue;
    const std::string& last_commit = snapshot.commits.rbegin()->first;
    if (std::exchange(entry.parameters["last_commit_time_sync"], last_commit) == last_commit) continue;
    if (snapshot.config->version >= 8) entry.parameters["last_commit_completion_time_sync"] = snapshot.last_position();
    client.alter_table(entry);
  }
}

}  // namespace

bool is_published(table::Table& table) {
  const auto snapshot = table.snapshot();
  return address_of(*snapshot).empty() || remembers(table, *snapshot);
}

bool publish(table::Table& table, bool checks) {
  constexpr int kMaxRounds = 5;
  const bool was_behind = !is_published(table);
  auto snapshot = table.snapshot();
  if (address_of(*snapshot).empty() || !(was_behind || checks)) return false;
  storage::Storage& storage = *table.env()->storage;
  const std::string folder = memory_folder(table.path());
  Client client(address_of(*snapshot));
  // This process may have undone the work of one with a newer snapshot, so it goes on until its own is the newest.
  for (int round = 0; round < kMaxRounds; ++round) {
    for (const storage::Entry& entry : storage.list(folder)) storage.remove_file(join_path(folder, entry.name));
    publish_snapshot(client, *snapshot);
    const std::string digest = digest_of(*std::exchange(snapshot, table.snapshot()));
    if (digest != digest_of(*snapshot)) continue;
    storage.make_directories(folder);
    storage.touch(join_path(folder, digest));
    break;
  }
  return was_behind;
}

void publish_or_tell(table::Table& table, std::vector<std::string>& notices) {
  try {
    const auto config = timeline::read_config(*table.env()->storage, table.path());
    if (config && config->properties.contains(timeline::key::kMetastore) && publish(table, /*checks=*/true))
      notices.emplace_back("The metastore is up to date.");
  } catch (const Error& error) {
    notices.push_back(fmt::format("The metastore is not up to date, and the next write tries again: {}", error.what()));
  }
}

void withdraw(table::Table& table) {
  const auto snapshot = table.snapshot();
  if (address_of(*snapshot).empty()) return;
  Client client(address_of(*snapshot));
  table.env()->storage->remove(memory_folder(table.path()));
  for (const Table& entry : entries_of(*snapshot)) {
    const auto stored = client.find_table(entry.database, entry.name);
    if (stored && path_of(stored->layout) == snapshot->path) client.drop_table(*stored);
  }
}

}  // namespace tarn::metastore
