// Writes the files of one partition's plan, a file group at a time. Thread safe.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "format/delete_block.h"
#include "slice/log_writer.h"
#include "table/partition_writer.h"
#include "table/stored_rows.h"
#include "table/write_plan.h"

namespace tarn::table {

struct Written {
  std::vector<timeline::WriteStat> stats;
  slice::KeyColumns keys;  // Of those files' rows, end to end. Empty in a table without a key.
};

class GroupWriter {
 public:
  GroupWriter(const WriteContext& context, std::string partition, std::size_t number, const PartitionChanges& changes);

  // New groups of about the target size; or, given a `file_id`, that one group whatever its size.
  Written create(std::span<const std::uint32_t> rows, const std::string& file_id) const;
  // `place` is the slice's in its partition.
  Written append_log(std::uint32_t place, const GroupChange& change, const slice::FindInBase& find_in_base) const;
  Written rewrite(std::uint32_t place, const GroupChange& change, const slice::FindInBase& find_in_base) const;

 private:
  std::int64_t max_file_bytes() const;
  void add_log_rows(slice::LogWriter& log, const GroupChange& change,
                    std::map<std::vector<int>, slice::LogColumns>& layouts, Written& written) const;
  KeyedRows whole_rows(std::span<const std::uint32_t> rows) const;
  format::DeleteList list_deletes(std::span<const std::uint32_t> rows, bool valued) const;

  const WriteContext* context_;
  const timeline::Snapshot* snapshot_;
  std::string partition_;
  std::size_t number_;
  const PartitionChanges* changes_;
};

}  // namespace tarn::table
