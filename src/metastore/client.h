// The tables and partitions of a Hive Metastore. For one thread at a time.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "metastore/thrift_client.h"
#include "tarn/options.h"

namespace tarn::metastore {

struct Column {
  bool operator==(const Column&) const = default;

  std::string name;
  std::string type;  // As Hive spells it.
  std::string comment;
};

// Hive's storage descriptor.
struct Layout {
  bool operator==(const Layout&) const = default;

  std::vector<Column> columns;
  std::string location;
  std::string input_format;
  std::string output_format;
  std::string serde;
  Properties serde_parameters;
};

struct Table {
  bool operator==(const Table&) const = default;
  std::string text() const { return database + "." + name; }
  // Empty if it is not set.
  std::string parameter(const std::string& key) const;

  std::string database;
  std::string name;
  std::string kind;
  Layout layout;
  std::vector<Column> partition_keys;
  Properties parameters;
};

struct Partition {
  std::vector<std::string> values;
  Layout layout;
};

// The values that a name such as day=1/city=a%2Fb spells.
std::vector<std::string> values_of_partition(const std::string& name);

class Client {
 public:
  explicit Client(const std::string& addresses);

  std::vector<std::string> databases();
  std::vector<std::string> tables(const std::string& database);
  std::optional<Table> find_table(const std::string& database, const std::string& name);
  std::vector<std::string> partition_names(const Table& table);
  std::vector<Partition> partitions(const Table& table, const std::vector<std::string>& names);

  // None of these minds finding its work done, and none deletes a file.
  void create_table(const Table& table);  // And its database.
  // Leaves alone what Table does not hold, such as the owner.
  void alter_table(const Table& table);
  void drop_table(const Table& table);
  void add_partitions(const Table& table, const std::vector<Partition>& partitions);
  void drop_partition(const Table& table, const std::string& name);

 private:
  // Empty if it returns nothing, or throws the exception of the number `excused`.
  std::optional<Node> call(const std::string& method, std::vector<Node> arguments, int excused = 0);
  std::optional<Node> get_table(const std::string& database, const std::string& name);

  ThriftClient thrift_;
};

}  // namespace tarn::metastore
