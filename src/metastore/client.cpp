#include "metastore/client.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "slice/record_key.h"
#include "storage/hadoop_settings.h"

namespace tarn::metastore {
namespace {

using format::thrift::binary;
using format::thrift::i32;
using format::thrift::list;
using format::thrift::structure;
using format::thrift::Type;

// The numbers of fields are those of hive_metastore.thrift.
enum TableField : std::uint8_t {
  kName = 1,
  kDatabase,
  kOwner,
  kTableLayout = 7,
  kPartitionKeys,
  kParameters,
  kKind = 12
};
enum LayoutField : std::uint8_t { kColumns = 1, kLocation, kInputFormat, kOutputFormat, kBuckets = 6, kSerde };
enum SerdeField : std::uint8_t { kSerdeClass = 2, kSerdeParameters };
enum PartitionField : std::uint8_t { kValues = 1, kPartitionDatabase, kPartitionTable, kPartitionLayout = 6 };

constexpr std::size_t kBatchPartitions = 300;

const Node& field(const Node& node, int id) {
  static const Node kAbsent;
  const Node* found = node.find(id);
  return found == nullptr ? kAbsent : *found;
}

Node flag(int id, bool value) { return {.id = id, .type = Type::True, .number = value ? 1 : 0}; }

std::vector<std::string> to_texts(const Node& node) {
  std::vector<std::string> texts;
  texts.reserve(node.children.size());
  for (const Node& item : node.children) texts.push_back(item.bytes);
  return texts;
}

Node from_texts(int id, const std::vector<std::string>& texts) {
  Node node = list(id, Type::Binary, {});
  for (const std::string& text : texts) node.children.push_back(binary(0, text));
  return node;
}

Properties to_properties(const Node& node) {
  Properties properties;
  for (std::size_t i = 0; i + 1 < node.children.size(); i += 2)
    properties[node.children[i].bytes] = node.children[i + 1].bytes;
  return properties;
}

Node from_properties(int id, const Properties& properties) {
  Node node{.id = id, .type = Type::Map, .item_type = Type::Binary};
  for (const auto& [name, value] : properties)
    node.children.insert(node.children.end(), {binary(0, name), binary(0, value)});
  return node;
}

std::vector<Column> to_columns(const Node& node) {
  std::vector<Column> columns;
  columns.reserve(node.children.size());
  for (const Node& item : node.children)
    columns.push_back({field(item, 1).bytes, field(item, 2).bytes, field(item, 3).bytes});
  return columns;
}

Node from_columns(int id, const std::vector<Column>& columns) {
  Node node = list(id, Type::Struct, {});
  for (const auto& [name, type, comment] : columns)
    node.children.push_back(structure(0, {binary(1, name), binary(2, type), binary(3, comment)}));
  return node;
}

Layout to_layout(const Node& node) {
  const Node& serde = field(node, kSerde);
  return {to_columns(field(node, kColumns)), field(node, kLocation).bytes,
          field(node, kInputFormat).bytes,   field(node, kOutputFormat).bytes,
          field(serde, kSerdeClass).bytes,   to_properties(field(serde, kSerdeParameters))};
}

Node from_layout(int id, const Layout& layout, Node node = {}) {
  node.id = id;
  node.set(from_columns(kColumns, layout.columns));
  node.set(binary(kLocation, layout.location));
  node.set(binary(kInputFormat, layout.input_format));
  node.set(binary(kOutputFormat, layout.output_format));
  node.set(structure(kSerde,
                     {binary(kSerdeClass, layout.serde), from_properties(kSerdeParameters, layout.serde_parameters)}));
  return node;
}

Node from_table(int id, const Table& table, Node node) {
  node.id = id;
  node.set(binary(kName, table.name));
  node.set(binary(kDatabase, table.database));
  node.set(from_layout(kTableLayout, table.layout, field(node, kTableLayout)));
  node.set(from_columns(kPartitionKeys, table.partition_keys));
  node.set(from_properties(kParameters, table.parameters));
  node.set(binary(kKind, table.kind));
  return node;
}

}  // namespace

std::string Table::parameter(const std::string& key) const {
  const auto found = parameters.find(key);
  return found == parameters.end() ? "" : found->second;
}

std::vector<std::string> values_of_partition(const std::string& name) {
  std::vector<std::string> values = split(name, '/');
  for (std::string& value : values) value = slice::unescape_partition(value.substr(value.find('=') + 1));
  return values;
}

Client::Client(const std::string& addresses) : thrift_(addresses) {}

std::optional<Node> Client::call(const std::string& method, std::vector<Node> arguments, int excused) {
  Node result = thrift_.call(method, std::move(arguments));
  if (result.children.empty()) return std::nullopt;
  Node& outcome = result.children[0];
  if (outcome.id == 0) return std::move(outcome);
  if (outcome.id == excused) return std::nullopt;
  fail(ErrorKind::Invalid, "the metastore refused {}: {}", method, field(outcome, 1).bytes);
}

std::vector<std::string> Client::databases() { return to_texts(call("get_all_databases", {}).value_or(Node())); }

std::vector<std::string> Client::tables(const std::string& database) {
  return to_texts(call("get_all_tables", {binary(1, database)}).value_or(Node()));
}

std::optional<Node> Client::get_table(const std::string& database, const std::string& name) {
  constexpr int kNoSuchTable = 2;
  const std::vector<Node> names = {binary(1, database), binary(2, name)};
  try {
    // Hive 3 will not even describe an insert-only table to a client that does not claim to know them.
    constexpr int kInsertOnlyTables = 2;
    const Node claims = structure(3, {list(1, Type::I32, {format::thrift::i32(0, kInsertOnlyTables)})});
    const auto result = call("get_table_req", {structure(1, {names[0], names[1], claims})}, kNoSuchTable);
    return result ? std::optional(field(*result, 1)) : std::nullopt;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::Unsupported) throw;
    return call("get_table", names, kNoSuchTable);  // Before Hive 2.3.
  }
}

std::optional<Table> Client::find_table(const std::string& database, const std::string& name) {
  const auto node = get_table(database, name);
  if (!node) return std::nullopt;
  return Table{field(*node, kDatabase).bytes,
               field(*node, kName).bytes,
               field(*node, kKind).bytes,
               to_layout(field(*node, kTableLayout)),
               to_columns(field(*node, kPartitionKeys)),
               to_properties(field(*node, kParameters))};
}

std::vector<std::string> Client::partition_names(const Table& table) {
  const Node all{.id = 3, .type = Type::I16, .number = -1};
  return to_texts(
      call("get_partition_names", {binary(1, table.database), binary(2, table.name), all}).value_or(Node()));
}

std::vector<Partition> Client::partitions(const Table& table, const std::vector<std::string>& names) {
  std::vector<Partition> found;
  for (auto first = names.begin(); first != names.end();) {
    const auto last = first + std::min<std::ptrdiff_t>(kBatchPartitions, names.end() - first);
    const Node some = call("get_partitions_by_names", {binary(1, table.database), binary(2, table.name),
                                                       from_texts(3, {std::exchange(first, last), last})})
                          .value_or(Node());
    for (const Node& node : some.children)
      found.push_back({to_texts(field(node, kValues)), to_layout(field(node, kPartitionLayout))});
  }
  return found;
}

void Client::create_table(const Table& table) {
  constexpr int kExists = 1;
  if (std::ranges::count(databases(), table.database) == 0)
    call("create_database", {structure(1, {binary(1, table.database)})}, kExists);
  const Node fresh =
      structure(0, {binary(kOwner, storage::hadoop_user()), structure(kTableLayout, {i32(kBuckets, 0)})});
  call("create_table", {from_table(1, table, fresh)}, kExists);
}

void Client::alter_table(const Table& table) {
  const auto stored = get_table(table.database, table.name);
  if (!stored) return create_table(table);
  // Partitions have columns of their own. Statistics would have the metastore list every file.
  Properties context = {{"DO_NOT_UPDATE_STATS", "true"}};
  if (to_layout(field(*stored, kTableLayout)).columns != table.layout.columns) context["CASCADE"] = "true";
  call("alter_table_with_environment_context",
       {binary(1, table.database), binary(2, table.name), from_table(3, table, *stored),
        structure(4, {from_properties(1, context)})});
}

void Client::drop_table(const Table& table) {
  call("drop_table", {binary(1, table.database), binary(2, table.name), flag(3, false)}, 1);
}

void Client::add_partitions(const Table& table, const std::vector<Partition>& partitions) {
  Node batch = list(3, Type::Struct, {});
  for (const Partition& partition : partitions) {
    batch.children.push_back(
        structure(0, {from_texts(kValues, partition.values), binary(kPartitionDatabase, table.database),
                      binary(kPartitionTable, table.name), from_layout(kPartitionLayout, partition.layout)}));
    if (batch.children.size() < kBatchPartitions && &partition != &partitions.back()) continue;
    call("add_partitions_req",
         {structure(1, {binary(1, table.database), binary(2, table.name), batch, flag(4, true), flag(5, false)})});
    batch.children.clear();
  }
}

void Client::drop_partition(const Table& table, const std::string& name) {
  call("drop_partition_by_name", {binary(1, table.database), binary(2, table.name), binary(3, name), flag(4, false)},
       1);
}

}  // namespace tarn::metastore
