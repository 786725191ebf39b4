// What a table must hold after some operations in turn, by docs/tables.md alone. It shares no code with tarn.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace tarn::sim {

struct Layout {
  bool is_cow = false;
  bool has_buckets = false;
  bool is_global = false;
  bool is_partial = false;
  bool has_ordering = true;
  bool logs_changes = false;
  bool has_partial_blocks = false;
  bool is_on_s3 = false;
  int version = 9;
  bool is_kept_up = false;  // Writers run the services, which keep next to no history.

  std::string text() const;
};

struct Row {
  int id = 0;
  std::string part;
  std::optional<int> ver;  // Only a delete may lack it.
  std::optional<std::string> val;
  bool is_delete = false;

  std::string text() const;
};

struct Op {
  enum class Kind : std::uint8_t {
    Upsert,
    Append,  // Adds `val` to the end of each row's, as UPDATE would, or else inserts the row, as MERGE would.
    Remove,  // As DELETE would.
    Overwrite,
    OverwriteTable,
    Batch,  // An upsert with offsets.
    AddColumn,
    RenameColumn,
    // The rest change no row, but for a restore.
    Compact,
    PlanCompaction,
    Cluster,
    Clean,
    Archive,
    Maintain,
    Purge,
    Rescale,  // To `number` buckets.
    Savepoint,
    Restore,
    Upgrade,  // To the version `number`.
  };

  bool is_service() const { return kind >= Kind::Compact; }

  Kind kind = Kind::Upsert;
  std::vector<Row> rows;
  int offset = 0;  // A batch's own. It ends at the next.
  int number = 0;
};

using Lines = std::multiset<std::string>;

class Model {
 public:
  explicit Model(const Layout& layout) : layout_(layout) {}

  // False for a batch that is out of turn.
  bool apply(const Op& op);
  Lines lines() const;
  int added_columns() const { return added_columns_; }

 private:
  using Key = std::pair<std::string, int>;

  Key key_of(const Row& row) const { return {layout_.is_global ? "" : row.part, row.id}; }
  void upsert(Row row);

  Layout layout_;
  std::map<Key, Row> rows_;
  std::map<Key, int> deleted_at_;
  std::optional<int> offset_;
  int added_columns_ = 0;
};

}  // namespace tarn::sim
