#include "sql/hive/hive_types.h"

#include <map>

#include "base/error.h"
#include "base/text.h"
#include "format/avro_schema.h"

namespace tarn::sql {
namespace {

using duckdb::LogicalType;

class TypeReader {
 public:
  explicit TypeReader(std::string_view text) : rest_(text) {}

  LogicalType whole() {
    LogicalType read = type(0);
    if (!rest_.empty()) refuse();
    return read;
  }

 private:
  [[noreturn]] static void refuse() { fail(ErrorKind::Unsupported, "is not supported"); }

  bool accept(char mark) {
    if (!rest_.starts_with(mark)) return false;
    rest_ = trim(rest_.substr(1));
    return true;
  }

  void expect(char mark) {
    if (!accept(mark)) refuse();
  }

  std::string word() {
    const std::string_view taken = rest_.substr(0, rest_.find_first_of("<>(),:"));
    rest_.remove_prefix(taken.size());
    std::string bare(trim(taken));
    std::erase(bare, '`');
    return bare;
  }

  LogicalType nested(const std::string& name, int depth) {
    if (name == "array") return LogicalType::LIST(type(depth));
    if (name == "map") {
      LogicalType key = type(depth);
      expect(',');
      return LogicalType::MAP(std::move(key), type(depth));
    }
    if (name != "struct") refuse();
    duckdb::child_list_t<LogicalType> members;
    do {
      std::string member = word();
      expect(':');
      members.emplace_back(std::move(member), type(depth));
    } while (accept(','));
    return LogicalType::STRUCT(std::move(members));
  }

  LogicalType type(int depth) {
    using Id = duckdb::LogicalTypeId;
    // Spark takes Hive's timestamps for instants.
    static const std::map<std::string, Id> kPlain = {
        {"boolean", Id::BOOLEAN},       {"tinyint", Id::TINYINT}, {"smallint", Id::SMALLINT}, {"int", Id::INTEGER},
        {"bigint", Id::BIGINT},         {"float", Id::FLOAT},     {"double", Id::DOUBLE},     {"string", Id::VARCHAR},
        {"varchar", Id::VARCHAR},       {"char", Id::VARCHAR},    {"binary", Id::BLOB},       {"date", Id::DATE},
        {"timestamp", Id::TIMESTAMP_TZ}};
    const std::string name = lower(word());
    if (depth > format::avro::kMaxNesting) refuse();
    if (accept('<')) {
      LogicalType inner = nested(name, depth + 1);
      expect('>');
      return inner;
    }
    std::int64_t precision = 10;
    std::int64_t scale = 0;
    if (accept('(')) {
      precision = parse_integer(word()).value_or(0);
      if (accept(',')) scale = parse_integer(word()).value_or(-1);
      expect(')');
    }
    if (name == "decimal" && precision >= 1 && precision <= 38 && scale >= 0 && scale <= precision)
      return LogicalType::DECIMAL(precision, scale);
    if (!kPlain.contains(name)) refuse();
    return kPlain.at(name);
  }

  std::string_view rest_;
};

}  // namespace

Columns hive_columns(const metastore::Table& table) {
  Columns columns;
  for (const auto* some : {&table.layout.columns, &table.partition_keys}) {
    for (const metastore::Column& column : *some) {
      columns.names.push_back(column.name);
      try {
        columns.types.push_back(TypeReader(column.type).whole());
      } catch (const Error& error) {
        fail(error.kind(), "{}, column {}: the type {} {}", table.text(), column.name, column.type, error.what());
      }
    }
  }
  return columns;
}

}  // namespace tarn::sql
