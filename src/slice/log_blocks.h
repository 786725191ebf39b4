// The blocks of a slice's logs that count, in merge order. Thread safe; every error names the file.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/env.h"
#include "format/avro_schema.h"
#include "format/log_block.h"
#include "slice/column_map.h"
#include "slice/key_reader.h"

namespace tarn::slice {

// Columns are positions in the table's full schema. The snapshot and the slice must outlive this.
class LogBlocks {
 public:
  LogBlocks(Env& env, const timeline::Snapshot& snapshot, const timeline::FileSlice& slice);

  std::size_t size() const { return blocks_.size(); }
  std::size_t log_of(std::size_t block) const { return blocks_[block].log; }

  std::string instant(std::size_t block) const { return blocks_[block].instant(); }
  std::int64_t size_bytes(std::size_t block) const;

  // A partial block holds only some columns.
  bool is_partial(std::size_t block) const;
  bool has_column(std::size_t block, int column) const;

  KeyColumns read_keys(std::size_t block, const KeyReader& reader) const;

  // Of a data block. `rows` may repeat and come in any order.
  arrow::ArrayVector read(std::size_t block, const std::vector<int>& columns,
                          std::span<const std::uint32_t> rows) const;

  // The base row of each record, where the writer noted them against this base file.
  std::optional<std::vector<std::int64_t>> positions(std::size_t block) const;

 private:
  struct Block {
    std::size_t log = 0;
    format::LogBlock stored;

    std::string instant() const { return std::string(stored.value(format::HeaderKey::Instant)); }
  };
  class Data;

  void add_log(std::size_t log);
  void drop_compacted();
  std::string path(std::size_t log) const;

  Env* env_;
  const timeline::Snapshot* snapshot_;
  const timeline::FileSlice* slice_;
  std::vector<Block> blocks_;
};

}  // namespace tarn::slice
