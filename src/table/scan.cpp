#include "table/scan.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>

#include <algorithm>
#include <deque>

#include "base/error.h"
#include "index/key_index.h"
#include "index/pruning.h"
#include "table/row_filter.h"

namespace tarn::table {
namespace {

class TaskReader : public arrow::RecordBatchReader {
 public:
  TaskReader(std::shared_ptr<const Scan> scan, std::size_t first, std::size_t end)
      : scan_(std::move(scan)), next_task_(first), end_(end) {}

  std::shared_ptr<arrow::Schema> schema() const override { return scan_->schema(); }

  arrow::Status ReadNext(std::shared_ptr<arrow::RecordBatch>* batch) override {
    try {
      while (failure_.ok() && ready_.empty() && (next_task_ < end_ || !parts_.empty())) read_ahead();
    } catch (const Error& error) {
      failure_ = to_status(error);
    }
    *batch = nullptr;
    if (failure_.ok() && !ready_.empty()) {
      *batch = std::move(ready_.front());
      ready_.pop_front();
    }
    return failure_;
  }

 private:
  void read_ahead() {
    Executor& cpu = scan_->env()->cpu;
    const std::size_t width = cpu.threads();
    if (parts_.size() < width) {
      std::vector<std::shared_ptr<OpenTask>> opened(std::min(width, end_ - next_task_));
      cpu.for_each(opened.size(),
                   [&](std::size_t i) { opened[i] = std::make_shared<OpenTask>(scan_->open(next_task_ + i)); });
      next_task_ += opened.size();
      for (const auto& task : opened) {
        for (const int part : task->parts) parts_.emplace_back(task, part);
      }
    }
    arrow::RecordBatchVector batches(std::min(width, parts_.size()));
    cpu.for_each(batches.size(), [&](std::size_t i) { batches[i] = scan_->read(*parts_[i].first, parts_[i].second); });
    for (auto& batch : batches) {
      if (batch->num_rows() > 0) ready_.push_back(std::move(batch));
      parts_.pop_front();
    }
  }

  std::shared_ptr<const Scan> scan_;
  std::size_t next_task_;
  std::size_t end_;
  std::deque<std::pair<std::shared_ptr<OpenTask>, int>> parts_;
  std::deque<std::shared_ptr<arrow::RecordBatch>> ready_;
  arrow::Status failure_;
};

}  // namespace

Scan::Scan(std::shared_ptr<Env> env, std::shared_ptr<const timeline::Snapshot> snapshot, const ScanOptions& options)
    : env_(std::move(env)), snapshot_(std::move(snapshot)), filter_(options.filter) {
  const arrow::Schema& full = *snapshot_->schema->full;
  arrow::FieldVector fields;
  for (const auto& name : options.columns.value_or(snapshot_->schema->data->field_names())) {
    fields.push_back(full.field(columns_.emplace_back(column_of(name))));
  }
  schema_ = arrow::schema(std::move(fields));
  for (Condition& condition : filter_) {
    const auto& field = full.field(filter_columns_.emplace_back(column_of(condition.column)));
    condition.column = field->name();
    check_condition(condition, field->type());
    index::sort_values(condition);
  }

  std::vector<std::string> partitions;
  for (const auto& [path, partition] : snapshot_->partitions) {
    if (index::partition_may_match(*snapshot_, path, filter_)) partitions.push_back(path);
  }
  const auto keys = index::wanted_keys(*snapshot_, filter_);
  for (const auto& partition : partitions)
    std::ranges::move(plan_partition(partition, options.mode, keys), std::back_inserter(tasks_));
}

Scan::~Scan() = default;

int Scan::column_of(const std::string& name) const {
  int column = snapshot_->schema->full->GetFieldIndex(name);
  if (column < 0) column = slice::find_source(name, snapshot_->schema->full->fields(), {}).index;
  if (column < 0) fail(ErrorKind::Invalid, "{} has no column {}", snapshot_->path, name);
  return column;
}

// Null for a table that tarn has never written, which has no index.
std::shared_ptr<const index::KeyIndex> Scan::index_of(const std::string& partition) const {
  if (snapshot_->config->get(timeline::key::kWriters).empty()) return nullptr;
  const std::scoped_lock lock(mutex_);
  auto& index = indexes_[partition];
  if (!index) index = std::make_shared<index::KeyIndex>(*env_, *snapshot_, partition);
  return index;
}

std::vector<ScanTask> Scan::plan_partition(const std::string& partition, ReadMode mode,
                                           const std::optional<std::vector<slice::KeyHash>>& keys) const {
  const auto slices = snapshot_->slices(partition);
  const auto index = keys ? index_of(partition) : nullptr;
  const auto hits = index && keys ? index->try_look_up(*keys) : std::nullopt;
  std::vector<std::vector<std::uint32_t>> base_rows(slices.size());
  std::vector<bool> in_logs(slices.size());
  for (const index::Hit& hit : hits.value_or(Pooled<index::Hit>())) {
    if (hit.file == 0) base_rows[hit.slice].push_back(hit.row);
    if (hit.file != 0) in_logs[hit.slice] = true;
  }
  std::vector<ScanTask> tasks;
  for (std::uint32_t i = 0; i < slices.size(); ++i) {
    // Logs without the wanted keys change only rows that the filter drops.
    const bool needs_logs =
        mode == ReadMode::Snapshot && !slices[i].logs.empty() && (!hits || in_logs[i] || !index->covers(i));
    const bool knows_rows = hits && index->covers_base(i);
    if (!needs_logs && (!slices[i].base || (knows_rows && base_rows[i].empty()))) continue;
    ScanTask& task = tasks.emplace_back(ScanTask{slices[i], i});
    if (!needs_logs) task.slice.logs.clear();
    if (knows_rows) task.base_rows = std::move(base_rows[i]);
  }
  return tasks;
}

OpenTask Scan::open(std::size_t task) const {
  const ScanTask& plan = tasks_.at(task);
  const auto find_in_base = [&](std::span<const slice::KeyHash> hashes) {
    const auto index = index_of(plan.slice.partition);
    return index ? index->find_in_base(plan.place, hashes) : std::nullopt;
  };
  OpenTask opened{std::make_unique<slice::SliceReader>(*env_, *snapshot_, plan.slice, find_in_base)};
  const slice::SliceReader& reader = *opened.reader;
  std::vector<bool> has_key(reader.base_part_count(), !plan.base_rows);
  for (const std::uint32_t row : plan.base_rows.value_or(std::vector<std::uint32_t>())) {
    if (row >= reader.base()->layout().rows())
      fail(ErrorKind::Corrupt, "{} has fewer rows than were indexed", reader.base()->path());
    if (reader.resolution() == nullptr || !reader.resolution()->is_superseded(row))
      has_key[reader.base()->layout().part_of_row(row)] = true;
  }
  for (int part = 0; part < reader.part_count(); ++part) {
    const bool is_base = part < reader.base_part_count();
    bool wanted = !is_base || (has_key[part] && reader.base()->layout().part_rows(part) > 0);
    for (std::size_t i = 0; i < filter_.size() && wanted && is_base; ++i) {
      wanted = index::may_match(filter_[i], reader.base()->bounds(part, filter_columns_[i]));
    }
    if (wanted) opened.parts.push_back(part);
  }
  return opened;
}

std::shared_ptr<arrow::RecordBatch> Scan::read(const OpenTask& task, int part) const {
  std::vector<int> columns = columns_;
  columns.insert(columns.end(), filter_columns_.begin(), filter_columns_.end());
  auto batch = task.reader->read(part, columns);
  if (filter_.empty()) return batch;
  arrow::ArrayVector arrays = batch->columns();
  const std::vector<std::uint32_t> rows = matching_rows(filter_, {arrays.begin() + std::ssize(columns_), arrays.end()});
  arrays.resize(columns_.size());
  for (auto& array : arrays) array = slice::take(array, rows);
  return arrow::RecordBatch::Make(schema_, std::ssize(rows), std::move(arrays));
}

std::shared_ptr<arrow::RecordBatchReader> read_tasks(std::shared_ptr<const Scan> scan, std::size_t first,
                                                     std::size_t end) {
  return std::make_shared<TaskReader>(std::move(scan), first, end);
}

}  // namespace tarn::table
