#include "changes/partition_replay.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "changes/slice_changes.h"
#include "slice/record_key.h"

namespace tarn::changes {
namespace {

using table::Address;
using table::KeyedRows;
using timeline::FileSlice;
using Rows = std::vector<std::uint32_t>;

const FileSlice* find_group(std::span<const FileSlice> slices, const FileSlice& wanted) {
  const auto found = std::ranges::find(slices, wanted.file_id, &FileSlice::file_id);
  return found == slices.end() ? nullptr : &*found;
}

bool clears_values(const SliceChanges& changes) {
  for (std::size_t column = 1; column < changes.after.columns.size(); ++column) {
    for (std::size_t i = 0; i < changes.diff.updated_to.size(); ++i) {
      if (changes.after.columns[column]->IsNull(changes.diff.updated_to[i]) &&
          changes.before.columns[column]->IsValid(changes.diff.updated_from[i]))
        return true;
    }
  }
  return false;
}

// A key may leave one file group and come to another, and a put must not meet its key. So deletes wait to the end,
// and one whose key returns becomes an update.
class Replay {
 public:
  Replay(Env& env, const timeline::Snapshot& after, table::Transaction& transaction, ProgressMeter& meter)
      : env_(env), after_(after), transaction_(transaction), meter_(meter) {}

  void compare_groups(const timeline::Snapshot& before, const std::string& partition) {
    const table::Addresses addresses(before);
    const auto slices = before.slices(partition);
    const CompareOptions options{[&](std::string_view instant) { return !before.timeline->is_committed(instant); },
                                 true};
    std::vector<SliceChanges> with_new_rows;
    for (std::uint32_t place = 0; place < slices.size(); ++place) {
      const Address first = addresses.first_of(partition, place);
      const FileSlice* now = find_group(after_.slices(partition), slices[place]);
      if (now == nullptr) {
        for_each_part(before, slices[place], {timeline::kRecordKey},
                      [&](const KeyedRows& rows, const Rows& all) { depart(rows, all, first); });
      } else if (!is_same_version(slices[place], *now)) {
        SliceChanges changes = compare_slices(env_, {before, slices[place]}, {after_, *now}, options);
        std::vector<Address> updated;
        updated.reserve(changes.diff.updated_from.size());
        for (const std::uint32_t row : changes.diff.updated_from)
          updated.push_back(first + changes.before.positions[row]);
        update(std::move(updated), changes.after, changes.diff.updated_to, clears_values(changes));
        depart(changes.before, changes.diff.deleted, first);
        if (!changes.diff.inserted.empty()) with_new_rows.push_back(std::move(changes));
      }
    }
    for (const SliceChanges& changes : with_new_rows) arrive(changes.after, changes.diff.inserted);
  }

  void add_group(const FileSlice& slice) {
    for_each_part(after_, slice, table::key_and_data_columns(*after_.schema),
                  [&](const KeyedRows& rows, const Rows& all) { arrive(rows, all); });
  }

  void delete_departed() {
    std::vector<Rows> rows(departed_keys_.size());
    std::vector<std::vector<Address>> addresses(departed_keys_.size());
    for (const auto& [key, row] : departed_) {
      rows[row.piece].push_back(row.row);
      addresses[row.piece].push_back(row.address);
    }
    for (std::size_t i = 0; i < rows.size(); ++i) {
      if (!rows[i].empty())
        transaction_.edit({std::move(addresses[i]), slice::key_text(slice::take(departed_keys_[i], rows[i]))});
    }
  }

 private:
  struct Departed {
    Address address = 0;
    std::uint32_t piece = 0;  // Where its record key is.
    std::uint32_t row = 0;
  };

  template <class Visit>
  void for_each_part(const timeline::Snapshot& snapshot, const FileSlice& slice, const std::vector<int>& columns,
                     const Visit& visit) {
    const slice::SliceReader reader(env_, snapshot, slice, {});
    for (int part = 0; part < reader.part_count(); ++part) {
      const KeyedRows rows{reader.read(part, columns)->columns(), table::read_keys(snapshot, reader, part),
                           reader.positions(part)};
      Rows all(rows.size());
      std::iota(all.begin(), all.end(), 0);
      visit(rows, all);
    }
  }

  std::shared_ptr<arrow::RecordBatch> batch_of(const KeyedRows& all, const Rows& rows) {
    meter_.advance(std::ssize(rows), 0);
    return arrow::RecordBatch::Make(transaction_.schema(), std::ssize(rows), table::data_of(all, rows));
  }

  void update(std::vector<Address> addresses, const KeyedRows& all, const Rows& rows, bool may_clear) {
    if (rows.empty()) return;
    transaction_.edit({.addresses = std::move(addresses),
                       .keys = slice::key_text(slice::take(all.columns[0], rows)),
                       .rows = batch_of(all, rows),
                       .clears_values = may_clear});
  }

  void depart(const KeyedRows& all, const Rows& rows, Address first) {
    const auto piece = static_cast<std::uint32_t>(departed_keys_.size());
    departed_keys_.push_back(all.columns[0]);
    for (const std::uint32_t row : rows)
      departed_.emplace(all.keys.hashes()[row], Departed{first + all.positions[row], piece, row});
  }

  void arrive(const KeyedRows& all, const Rows& rows) {
    Rows fresh;
    Rows returning;
    std::vector<Address> addresses;
    for (const std::uint32_t row : rows) {
      const auto earlier = departed_.find(all.keys.hashes()[row]);
      (earlier == departed_.end() ? fresh : returning).push_back(row);
      if (earlier != departed_.end()) addresses.push_back(departed_.extract(earlier).mapped().address);
    }
    update(std::move(addresses), all, returning, true);
    transaction_.put(batch_of(all, fresh));
  }

  Env& env_;
  const timeline::Snapshot& after_;
  table::Transaction& transaction_;
  ProgressMeter& meter_;
  std::multimap<slice::KeyHash, Departed> departed_;
  arrow::ArrayVector departed_keys_;
};

}  // namespace

bool is_same_version(const FileSlice& a, const FileSlice& b) {
  const auto base_name = [](const FileSlice& slice) { return slice.base ? slice.base->name : ""; };
  return base_name(a) == base_name(b) &&
         std::ranges::equal(a.logs, b.logs, {}, &timeline::DataFile::name, &timeline::DataFile::name);
}

void replay_partition(Env& env, const timeline::Snapshot* before, const timeline::Snapshot& after,
                      const std::string& partition, table::Transaction& transaction, ProgressMeter& meter) {
  Replay replay(env, after, transaction, meter);
  if (before != nullptr) replay.compare_groups(*before, partition);
  for (const FileSlice& slice : after.slices(partition)) {
    if (before == nullptr || find_group(before->slices(partition), slice) == nullptr) replay.add_group(slice);
  }
  replay.delete_departed();
}

}  // namespace tarn::changes
