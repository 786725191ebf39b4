#include "changes/draft.h"

#include <arrow/record_batch.h>

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "changes/partition_replay.h"
#include "storage/overlay.h"
#include "table/review.h"
#include "table/write_rules.h"
#include "timeline/head.h"

namespace tarn::changes {
namespace {

using storage::join_path;
using timeline::Snapshot;

// The copy sees the timeline as it was, and nothing of the table's other writers.
std::function<bool(const std::string&)> hidden_paths(const Snapshot& base) {
  std::set<std::string> instants;
  for (const timeline::Instant& instant : base.timeline->instants()) {
    for (const auto state : {timeline::State::Requested, timeline::State::Inflight, instant.state})
      instants.insert(instant.file_name(state));
  }
  const std::string own = timeline::kOwnFolder;
  const std::vector<std::string> folders = {own + "/head", own + "/steps",       own + "/writes", own + "/turns",
                                            own + "/pins", ".hoodie/.heartbeat", ".hoodie/.temp"};
  return [instants, folders, config = base.config](const std::string& path) {
    // In version 6 the timeline shares its folder with all else.
    if (storage::parent_path(path) == config->timeline_folder && all_digits(storage::file_name(path).substr(0, 1)))
      return !instants.contains(storage::file_name(path));
    return std::ranges::any_of(folders, [&](const std::string& folder) { return path.starts_with(folder); });
  };
}

bool has_same_files(const Snapshot& a, const Snapshot& b, const std::string& partition) {
  return std::ranges::equal(a.slices(partition), b.slices(partition), is_same_version);
}

}  // namespace

Draft::Draft(std::shared_ptr<table::Table> table, std::shared_ptr<const Snapshot> base)
    : table_(std::move(table)), base_(std::move(base)) {
  table::check_writable(*base_);
  const Env& real = *table_->env();
  const auto env = std::make_shared<Env>(storage::overlay(real.storage, base_->path, hidden_paths(*base_)),
                                         real.cpu.threads(), real.memory_bytes);
  env->clock = real.clock;
  // Logs are the cheapest way to write, and nobody reads the copy's CDC files.
  Properties properties = base_->config->properties;
  properties[timeline::key::kType] = "MERGE_ON_READ";
  properties.erase(timeline::key::kCdc);
  properties.erase(table::kChecksSetting);  // They judge the transaction as a whole, at its commit.
  properties.erase(timeline::key::kPartialBlocks);
  const std::string file = join_path(base_->path, timeline::kPropertiesFile);
  env->storage->remove(file);
  env->storage->write(file, timeline::format_config(properties));
  copy_ = std::make_shared<table::Table>(env, base_->path, nullptr);
}

WriteResult Draft::apply(table::Transaction& transaction, const ProgressCallback& progress) {
  WriteResult result = transaction.commit(progress);
  if (!result.instant.empty()) remembered_[std::exchange(result.instant, "")] = std::move(transaction.remembered());
  return result;
}

std::string Draft::commit(const ProgressCallback& progress) {
  if (!has_writes()) return "";
  const auto last = copy_->snapshot();
  std::vector<std::string> changed;
  for (const auto& [path, partition] : last->partitions) {
    if (!has_same_files(*base_, *last, path)) changed.push_back(path);
  }
  // One commit either replaces partitions or changes them in place.
  const bool overwrites = !changed.empty() && std::ranges::all_of(changed, [&](const std::string& path) {
    return last->overwritten_at(path) != base_->overwritten_at(path);
  });
  table::Transaction transaction(table_, {.read = base_, .replaced_partitions = changed, .skips_empty = true});
  if (overwrites) {
    const bool is_whole = last->table_overwritten_at != base_->table_overwritten_at;
    transaction.add({is_whole ? Operation::OverwriteTable : Operation::Overwrite,
                     unwrap(arrow::RecordBatch::MakeEmpty(transaction.schema()))});
  }
  ProgressMeter meter(progress, "reading", 0);
  for (const std::string& path : changed)
    replay_partition(*copy_->env(), overwrites ? nullptr : base_.get(), *last, path, transaction, meter);
  for (const auto& [instant, deletes] : remembered_) {
    for (const auto& [path, keys] : deletes) {
      if (instant >= last->overwritten_at(path)) transaction.remembered()[path].append(keys);
    }
  }
  return transaction.commit(progress).instant;
}

}  // namespace tarn::changes
