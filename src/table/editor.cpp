#include "table/editor.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace tarn::table {

Editor::Editor(std::shared_ptr<const timeline::Snapshot> snapshot, const RowPreparer& preparer, ChangeBuffer& buffer)
    : snapshot_(std::move(snapshot)), addresses_(*snapshot_), preparer_(preparer), buffer_(buffer) {}

void Editor::claim(const Edits& edits) {
  const std::scoped_lock lock(mutex_);
  for (std::int64_t row = 0; row < std::ssize(edits.addresses); ++row) {
    std::vector<Claim>& claimed = claimed_[edits.addresses[row] >> 32];
    const auto position = static_cast<std::uint32_t>(edits.addresses[row]);
    if (position >= claimed.size()) claimed.resize(std::max<std::size_t>(position + 1, claimed.size() * 2));
    if (claimed[position] != Claim::None) refuse_repeated_key(edits.keys->GetView(row));
    claimed[position] = edits.rows ? Claim::Updated : Claim::Deleted;
  }
}

bool Editor::has_deleted(Address address) {
  const std::scoped_lock lock(mutex_);
  const auto slice = claimed_.find(address >> 32);
  const auto position = static_cast<std::uint32_t>(address);
  return slice != claimed_.end() && position < slice->second.size() && slice->second[position] == Claim::Deleted;
}

Partitioned Editor::stored_partitions(const Edits& edits) const {
  Partitioned partitions;
  std::map<const std::string*, std::uint32_t> numbers;
  for (const Address address : edits.addresses) {
    const auto [known, is_new] = numbers.try_emplace(&addresses_.partition(address), numbers.size());
    if (is_new) partitions.paths.push_back({*known->first});
    partitions.path_of_row.push_back(known->second);
  }
  return partitions;
}

std::vector<bool> Editor::find_moves(const Edits& edits, PreparedRows& rows) const {
  const timeline::TableConfig& config = *snapshot_->config;
  const bool has_key = !config.key_fields.empty();
  const slice::StringsPtr new_keys = std::exchange(rows.keys, edits.keys);
  std::vector<bool> moves(rows.rows);
  for (std::int64_t row = 0; row < rows.rows; ++row) {
    if (has_key && new_keys->GetView(row) != edits.keys->GetView(row)) {
      rows.reject(row, join(config.key_fields, ","), "a row's key cannot change; delete the row and insert another");
    }
    moves[row] = !rows.is_delete(row) && rows.partitions.paths[rows.partitions.path_of_row[row]].path !=
                                             addresses_.partition(edits.addresses[row]);
    if (moves[row] && has_key && !config.has_global_keys()) {
      rows.reject(
          row, join(config.partition_fields, ","),
          "a row's partition cannot change, since keys are unique only within one; delete the row and insert another");
    }
  }
  return moves;
}

WriteResult Editor::edit(const Edits& edits) {
  const std::int64_t count = std::ssize(edits.addresses);
  if (count == 0) return {};
  claim(edits);
  std::vector<Place> targets;
  targets.reserve(count);
  for (const Address address : edits.addresses) targets.push_back(addresses_.place(address));
  const auto remove = [&](const std::vector<bool>& left_out) {
    buffer_.add(preparer_.removals(edits.keys, stored_partitions(edits)), {Role::Edit}, left_out, targets);
  };
  if (!edits.rows) {
    remove({});
    return {.deleted = count};
  }

  // A stored null may stay, but none may be assigned.
  const auto ordering = slice::KeyReader(*snapshot_).ordering();
  const bool sets_ordering = std::ranges::any_of(
      ordering, [&](const slice::FieldRef& field) { return std::ranges::count(edits.assigned, field.column) > 0; });
  PreparedRows rows = preparer_.prepare({Operation::Upsert, edits.rows}, sets_ordering);
  const std::vector<bool> moves = find_moves(edits, rows);
  refuse_bad_rows(rows.bad_rows());
  if (std::ranges::count(moves, true) > 0) {
    std::vector<bool> stays = moves;
    stays.flip();
    remove(stays);
    buffer_.add(rows, {Role::Put}, stays);
  }
  rows.partitions = stored_partitions(edits);
  buffer_.add(rows, {.role = Role::Edit, .assigned = edits.assigned, .clears_values = edits.clears_values}, moves,
              targets);
  const std::int64_t deleted = std::ranges::count(rows.deleted, 1);
  return {.updated = count - deleted, .deleted = deleted};
}

void Editor::probe(const Edits& rows) {
  const std::scoped_lock lock(mutex_);
  Address last_slice = -1;
  Footprint* footprint = nullptr;
  for (std::int64_t row = 0; row < std::ssize(rows.addresses); ++row) {
    const Address address = rows.addresses[row];
    if (footprint == nullptr || last_slice != address >> 32) {
      last_slice = address >> 32;
      const std::string& partition = addresses_.partition(address);
      footprint = &probed_[partition];
      footprint->read.emplace(partition, snapshot_->slices(partition)[addresses_.place(address).slice].file_id);
    }
    footprint->keys.push_back(slice::hash_key(rows.keys->GetView(row)));
  }
}

std::vector<Footprint> Editor::probed() const {
  std::vector<Footprint> footprints;
  footprints.reserve(probed_.size());
  for (const auto& [partition, rows] : probed_) {
    footprints.push_back(
        {.partition = partition, .keys = slice::distinct_hashes(slice::sort_by_hash(rows.keys)), .read = rows.read});
  }
  return footprints;
}

void Editor::put(const std::shared_ptr<arrow::RecordBatch>& rows) {
  if (rows->num_rows() == 0) return;
  const PreparedRows prepared = preparer_.prepare({Operation::Upsert, rows}, false);
  refuse_bad_rows(prepared.bad_rows());
  buffer_.add(prepared, {Role::Put});
}

void refuse_repeated_key(std::string_view key) {
  throw Error(
      ErrorKind::Invalid,
      fmt::format(
          "several source rows meet the key {}, and no ordering value chooses between them; nothing was written", key),
      {.key = std::string(key)});
}

void refuse_bad_rows(const std::vector<BadRow>& bad) {
  if (bad.empty()) return;
  const BadRow& first = bad[0];
  throw Error(ErrorKind::Invalid,
              fmt::format("column {}{}: {}", first.column, first.key.empty() ? "" : ", key " + first.key, first.reason),
              {.key = first.key});
}

}  // namespace tarn::table
