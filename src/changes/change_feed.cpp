#include "changes/change_feed.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>

#include <deque>
#include <functional>
#include <numeric>

#include "base/error.h"
#include "changes/slice_changes.h"

namespace tarn::changes {
namespace {

using timeline::Commit;
using timeline::GroupStep;
using Rows = std::span<const std::uint32_t>;

constexpr std::size_t kRowsAtOnce = 32 << 10;
// Past this, a group's changes are worked out twice rather than held between the deletes and the rest.
constexpr std::size_t kMaxHeldRows = 1 << 20;

// One side of a step.
struct Side {
  const timeline::FileSlice& slice() const { return snapshot->partitions.begin()->second.slices[0]; }
  Version version() const { return {*snapshot, slice()}; }

  std::shared_ptr<const timeline::Snapshot> snapshot;
};

std::shared_ptr<arrow::Schema> feed_schema(const arrow::FieldVector& fields) {
  const auto image = arrow::struct_(fields);
  return arrow::schema({arrow::field("op", arrow::utf8()), arrow::field("ts_ms", arrow::utf8()),
                        arrow::field("position", arrow::utf8()), arrow::field("before", image),
                        arrow::field("after", image)});
}

arrow::FieldVector fields_at(const timeline::TableSchema& schema, const std::vector<int>& columns) {
  arrow::FieldVector fields;
  for (const int column : columns) fields.push_back(schema.full->field(column));
  return fields;
}

class ChangeFeed : public arrow::RecordBatchReader {
 public:
  ChangeFeed(std::shared_ptr<Env> env, ChangeRange range, std::vector<int> columns, int share, int shares)
      : env_(std::move(env)),
        range_(std::move(range)),
        columns_(std::move(columns)),
        share_(share),
        shares_(shares),
        schema_(feed_schema(fields_at(*range_.history->latest()->schema, columns_))),
        commits_(range_.history->commits(range_.since, range_.until)) {}

  std::shared_ptr<arrow::Schema> schema() const override { return schema_; }

  arrow::Status ReadNext(std::shared_ptr<arrow::RecordBatch>* batch) override {
    try {
      while (failure_.ok() && !ready_ && !(work_.empty() && commits_.empty())) advance();
    } catch (const Error& error) {
      failure_ = to_status(error);
    }
    *batch = std::exchange(ready_, nullptr);
    return failure_;
  }

 private:
  // Each makes at most one batch ready, and may put more work at the front.
  using Work = std::function<void()>;

  void advance() {
    if (work_.empty()) return plan_next_commit();
    const Work next = std::move(work_.front());
    work_.pop_front();
    next();
  }

  void plan_next_commit() {
    commit_ = commits_.front();
    commits_ = commits_.subspan(1);
    if (timeline::is_service(*commit_)) return;
    held_rows_ = 0;
    std::vector<Work> rest;
    for (GroupStep& step : range_.history->steps(*commit_)) {
      const timeline::FileSlice& group = step.after.is_empty() ? step.before : step.after;
      if (slice::hash_key(group.partition + group.file_id).low % shares_ != share_) continue;
      const auto shared = std::make_shared<const GroupStep>(std::move(step));
      if (shared->before.is_empty() || shared->after.is_empty()) {
        if (!shared->before.is_empty()) work_.emplace_back([=, this] { queue_whole("d", before(*shared)); });
        if (!shared->after.is_empty()) rest.emplace_back([=, this] { queue_whole("i", after(*shared)); });
        continue;
      }
      const auto held = std::make_shared<std::shared_ptr<const SliceChanges>>();
      if (shared->may_delete) work_.emplace_back([=, this] { *held = queue_deletes(*shared); });
      rest.emplace_back([=, this] { queue_rest(*held ? *held : compare(*shared), !shared->may_delete); });
    }
    work_.insert(work_.end(), rest.begin(), rest.end());
  }

  Side side(std::string_view position, const timeline::FileSlice& slice) const {
    return {range_.history->view(position, {{slice.partition, {slice}}})};
  }
  Side before(const GroupStep& step) const { return side(range_.history->position_before(*commit_), step.before); }
  Side after(const GroupStep& step) const { return side(commit_->instant.position(), step.after); }

  std::shared_ptr<const SliceChanges> compare(const GroupStep& step) const {
    const CompareOptions options{
        .is_new = [this](std::string_view instant) { return instant == commit_->instant.time; }, .columns = columns_};
    return std::make_shared<SliceChanges>(
        compare_slices(*env_, before(step).version(), after(step).version(), options));
  }

  // Returns the changes, if there is room to hold them.
  std::shared_ptr<const SliceChanges> queue_deletes(const GroupStep& step) {
    const auto changes = compare(step);
    queue("d", changes, changes->diff.deleted, {});
    held_rows_ += changes->before.size() + changes->after.size();
    return held_rows_ <= kMaxHeldRows ? changes : nullptr;
  }

  void queue_rest(const std::shared_ptr<const SliceChanges>& changes, bool with_deletes) {
    queue("i", changes, {}, changes->diff.inserted);
    queue("u", changes, changes->diff.updated_from, changes->diff.updated_to);
    if (with_deletes) queue("d", changes, changes->diff.deleted, {});
  }

  void queue(const char* op, const std::shared_ptr<const SliceChanges>& changes, Rows old_rows, Rows new_rows) {
    if (old_rows.empty() && new_rows.empty()) return;
    work_.emplace_front([=, this] {
      const auto head = [](Rows rows) { return rows.first(std::min(rows.size(), kRowsAtOnce)); };
      const auto image = [&](const table::KeyedRows& all, Rows rows) {
        return rows.empty() ? arrow::ArrayVector() : table::data_of(all, head(rows));
      };
      emit(op, image(changes->before, old_rows), image(changes->after, new_rows));
      queue(op, changes, old_rows.subspan(head(old_rows).size()), new_rows.subspan(head(new_rows).size()));
    });
  }

  void queue_whole(const char* op, const Side& whole) {
    const auto reader =
        std::make_shared<slice::SliceReader>(*env_, *whole.snapshot, whole.slice(), slice::FindInBase());
    for (int part = reader->part_count() - 1; part >= 0; --part) {
      // The reader refers to the snapshot.
      work_.emplace_front([=, this, kept = whole.snapshot] {
        const arrow::ArrayVector rows = reader->read(part, columns_)->columns();
        *op == 'd' ? emit(op, rows, {}) : emit(op, {}, rows);
      });
    }
  }

  void emit(const char* op, const arrow::ArrayVector& old_columns, const arrow::ArrayVector& new_columns) {
    const std::int64_t rows = (old_columns.empty() ? new_columns : old_columns)[0]->length();
    if (rows == 0) return;
    const auto& type = schema_->fields().back()->type();
    const auto image = [&](const arrow::ArrayVector& columns) -> slice::ArrayPtr {
      return columns.empty() ? slice::nulls(type, rows) : std::make_shared<arrow::StructArray>(type, rows, columns);
    };
    ready_ = arrow::RecordBatch::Make(
        schema_, rows,
        {slice::repeat_text(op, rows), slice::repeat_text(commit_->instant.time, rows),
         slice::repeat_text(commit_->instant.position(), rows), image(old_columns), image(new_columns)});
  }

  const std::shared_ptr<Env> env_;
  const ChangeRange range_;
  const std::vector<int> columns_;
  const std::uint32_t share_;
  const std::uint32_t shares_;
  const std::shared_ptr<arrow::Schema> schema_;
  std::span<const Commit* const> commits_;  // Those not yet begun.
  const Commit* commit_ = nullptr;
  std::deque<Work> work_;
  std::size_t held_rows_ = 0;
  std::shared_ptr<arrow::RecordBatch> ready_;
  arrow::Status failure_;
};

}  // namespace

std::shared_ptr<arrow::Schema> change_schema(const timeline::TableSchema& table) {
  return feed_schema(table.data->fields());
}

std::shared_ptr<arrow::RecordBatchReader> read_changes(std::shared_ptr<Env> env, ChangeRange range, int share,
                                                       int shares) {
  if (share < 0 || share >= shares) fail(ErrorKind::Invalid, "there is no share {} of {}", share, shares);
  require_history(*env, range);
  std::vector<int> columns(range.history->latest()->schema->data->num_fields());
  std::iota(columns.begin(), columns.end(), int{timeline::kMetaColumnCount});
  return std::make_shared<ChangeFeed>(std::move(env), std::move(range), std::move(columns), share, shares);
}

std::shared_ptr<arrow::RecordBatchReader> read_changes_of(std::shared_ptr<Env> env, ChangeRange range,
                                                          std::vector<int> columns) {
  require_history(*env, range);
  return std::make_shared<ChangeFeed>(std::move(env), std::move(range), std::move(columns), 0, 1);
}

}  // namespace tarn::changes
