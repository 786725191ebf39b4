// Buffers changes that are already decided: those to stored rows, by address, and new rows that meet no rival.
#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "table/change_buffer.h"
#include "table/footprint.h"

namespace tarn::table {

// Thread safe. Any bad row throws Invalid. The references must outlive this.
class Editor {
 public:
  Editor(std::shared_ptr<const timeline::Snapshot> snapshot, const RowPreparer& preparer, ChangeBuffer& buffer);

  // Each row can be edited once. Returns how many were updated and deleted.
  WriteResult edit(const Edits& edits);
  void put(const std::shared_ptr<arrow::RecordBatch>& rows);
  bool has_deleted(Address address);

  // Notes rows that were looked at and left alone.
  void probe(const Edits& rows);
  std::vector<Footprint> probed() const;

 private:
  enum class Claim : std::uint8_t { None, Updated, Deleted };

  void claim(const Edits& edits);
  Partitioned stored_partitions(const Edits& edits) const;
  std::vector<bool> find_moves(const Edits& edits, PreparedRows& rows) const;

  const std::shared_ptr<const timeline::Snapshot> snapshot_;
  const Addresses addresses_;
  const RowPreparer& preparer_;
  ChangeBuffer& buffer_;
  std::mutex mutex_;
  std::map<Address, std::vector<Claim>> claimed_;  // By slice and position.
  std::map<std::string, Footprint> probed_;        // By partition, with keys in any order.
};

// For a statement that gives one key several rows, with nothing to choose between them.
[[noreturn]] void refuse_repeated_key(std::string_view key);

// Throws Invalid for the first, if there is one.
void refuse_bad_rows(const std::vector<BadRow>& bad);

}  // namespace tarn::table
