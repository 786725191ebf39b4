#include "services/foreign_deletes.h"

#include <algorithm>
#include <map>

#include "index/delete_ledger.h"
#include "slice/log_blocks.h"
#include "table/window.h"
#include "table/write_plan.h"

namespace tarn::services {
namespace {

using timeline::FileSlice;
using timeline::Snapshot;

bool is_tarns(const Snapshot& snapshot, const timeline::DataFile& log) {
  const auto commit =
      snapshot.commits.find(timeline::parse_file_name(log.name).value_or(timeline::FileName()).writer());
  return commit != snapshot.commits.end() && commit->second->metadata.extra.contains(timeline::kWriterKey);
}

}  // namespace

void remember_foreign_deletes(Env& env, const Snapshot& snapshot, const std::vector<FileSlice>& slices,
                              table::PendingWrite& pending) {
  if (!table::remembers_deletes(*snapshot.config) || snapshot.config->key_fields.empty()) return;
  std::map<std::string, slice::KeyColumns> deletes;
  for (const FileSlice& slice : slices) {
    if (std::ranges::all_of(slice.logs,
                            [&](const auto& log) { return !log.may_have_deletes || is_tarns(snapshot, log); }))
      continue;
    const slice::LogBlocks blocks(env, snapshot, slice);
    for (std::size_t block = 0; block < blocks.size(); ++block) {
      const slice::KeyColumns keys = blocks.read_keys(block, slice::KeyReader(snapshot));
      for (std::size_t row = 0; row < keys.size(); ++row) {
        if (keys.effect(row) == slice::Effect::Delete) deletes[slice.partition].append(keys, row, 1);
      }
    }
  }
  for (const auto& [partition, keys] : deletes) {
    index::store_segment(env, index::DeleteLedger(env, snapshot, partition).encode(pending.instant(), 0, keys));
    pending.note(std::string(table::kLedgerKey) + partition, std::to_string(keys.size()));
  }
}

}  // namespace tarn::services
