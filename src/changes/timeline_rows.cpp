#include "changes/timeline_rows.h"

#include <arrow/builder.h>
#include <arrow/record_batch.h>

#include <array>
#include <set>

#include "base/error.h"

namespace tarn::changes {
namespace {

constexpr std::array kTexts = {"Timestamp", "Action", "State", "Completion_Time", "File_Name"};
constexpr std::array kCounts = {"Total_Bytes_Written",   "Total_Files_Updated",           "Total_Partitions_Written",
                                "Total_Records_Written", "Total_Updated_Records_Written", "Total_Write_Errors"};
constexpr std::array kStates = {"REQUESTED", "INFLIGHT", "COMPLETED"};

std::array<std::int64_t, kCounts.size()> counts_of(const timeline::Snapshot& snapshot,
                                                   const timeline::Instant& instant) {
  const auto commit = snapshot.commits.find(instant.time);
  if (!instant.is_write() || commit == snapshot.commits.end()) return {-1, -1, -1, -1, -1, -1};
  std::int64_t bytes = 0;
  std::int64_t files_updated = 0;
  std::int64_t rows = 0;
  std::int64_t updates = 0;
  std::set<std::string_view> partitions;
  for (const timeline::WriteStat& stat : commit->second->metadata.stats) {
    bytes += stat.size_bytes;
    files_updated += stat.previous_instant.empty() ? 0 : 1;
    rows += stat.rows;
    updates += stat.updates;
    partitions.insert(stat.partition);
  }
  // Hudi does not complete a write that had errors.
  return {bytes, files_updated, std::ssize(partitions), rows, updates, 0};
}

}  // namespace

std::shared_ptr<arrow::RecordBatch> timeline_rows(const timeline::Snapshot& snapshot, bool with_archived) {
  std::vector<timeline::Instant> instants;
  for (const auto& [time, commit] : snapshot.archive->commits) {
    if (with_archived && snapshot.timeline->find(time) == nullptr) instants.push_back(commit->instant);
  }
  instants.insert(instants.end(), snapshot.timeline->instants().begin(), snapshot.timeline->instants().end());

  std::array<arrow::StringBuilder, kTexts.size()> texts;
  std::array<arrow::Int64Builder, kCounts.size()> counts;
  for (const timeline::Instant& instant : instants) {
    const std::array<std::string, kTexts.size()> words = {
        instant.time, instant.action, kStates.at(static_cast<std::size_t>(instant.state)),
        instant.is_completed() ? instant.position() : "", instant.file_name()};
    for (std::size_t i = 0; i < words.size(); ++i)
      check(words.at(i).empty() ? texts.at(i).AppendNull() : texts.at(i).Append(words.at(i)));
    const auto numbers = counts_of(snapshot, instant);
    for (std::size_t i = 0; i < numbers.size(); ++i) check(counts.at(i).Append(numbers.at(i)));
  }
  arrow::FieldVector fields;
  arrow::ArrayVector columns;
  const auto add = [&](const auto& names, auto& builders) {
    for (std::size_t i = 0; i < names.size(); ++i)
      fields.push_back(arrow::field(names.at(i), columns.emplace_back(unwrap(builders.at(i).Finish()))->type()));
  };
  add(kTexts, texts);
  add(kCounts, counts);
  return arrow::RecordBatch::Make(arrow::schema(std::move(fields)), std::ssize(instants), std::move(columns));
}

}  // namespace tarn::changes
