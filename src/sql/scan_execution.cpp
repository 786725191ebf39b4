#include "sql/scan_execution.h"

#include <arrow/builder.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>

#include <atomic>
#include <condition_variable>
#include <deque>
#include <duckdb/execution/execution_context.hpp>
#include <duckdb/main/client_context.hpp>
#include <optional>

#include "base/error.h"
#include "sql/arrow_import.h"
#include "sql/direct_parquet.h"
#include "sql/errors.h"
#include "sql/filters.h"
#include "sql/scan_function.h"
#include "table/address.h"
#include "table/scan.h"

namespace tarn::sql {
namespace {

using duckdb::ClientContext;
using duckdb::idx_t;

// Below this, one thread is as quick, and rows come in the same order each time.
constexpr std::int64_t kParallelBytes = 1 << 20;

struct OpenSlice {
  table::OpenTask task;
  const timeline::FileSlice* files = nullptr;
  table::Address first_address = 0;
  std::unique_ptr<DirectFile> direct;  // Null where base parts too go through Arrow.
};

struct Part {
  std::shared_ptr<const OpenSlice> slice;
  int number = 0;
};

// The columns that are really read: all that DuckDB asks for but its stand-in for counting rows.
struct Request {
  Request(const ScanBinding& binding, const duckdb::TableFunctionInitInput& input) {
    options.mode = binding.mode;
    only = binding.only;
    options.filter = only ? only->filter : binding.hints;
    std::vector<std::int64_t> place_of(input.column_ids.size(), -1);
    const auto add = [&](idx_t i, const std::shared_ptr<arrow::Field>& field) {
      place_of[i] = std::ssize(fields);
      fields.push_back(field);
      if (!input.filters || !input.filters->filters.contains(i)) return;
      const auto& filter = filters.filters[place_of[i]] = input.filters->filters.at(i)->Copy();
      if (!is_address(input.column_ids[i])) add_conditions(*filter, field->name(), options.filter);
    };
    for (idx_t i = 0; i < input.column_ids.size(); ++i) {
      const int position = full_schema_position(input.column_ids[i]);
      if (position < 0) continue;
      add(i, binding.snapshot->schema->full->field(position));
      columns.push_back(position);
    }
    for (idx_t i = 0; i < input.column_ids.size(); ++i) {
      if (is_address(input.column_ids[i])) add(i, arrow::field(kAddressColumn, arrow::int64()));
    }
    for (const idx_t i : input.projection_ids) outputs.push_back(place_of[i]);
    if (input.projection_ids.empty()) outputs = place_of;
  }

  bool has_address() const { return fields.size() > columns.size(); }

  std::shared_ptr<arrow::RecordBatch> read(const OpenSlice& slice, int part) const {
    auto batch = slice.task.reader->read(part, columns);
    if (has_address()) {
      arrow::Int64Builder addresses;
      for (const std::uint32_t position : slice.task.reader->positions(part))
        check(addresses.Append(slice.first_address + position));
      batch = unwrap(batch->AddColumn(batch->num_columns(), fields.back(), unwrap(addresses.Finish())));
    }
    if (!only) return batch;
    const auto rows = only->rows(*slice.files, *slice.task.reader, part);
    arrow::ArrayVector kept;
    for (const auto& column : batch->columns()) kept.push_back(slice::take(column, rows));
    return arrow::RecordBatch::Make(batch->schema(), std::ssize(rows), std::move(kept));
  }

  std::vector<int> columns;
  arrow::FieldVector fields;  // Those of `columns`, and then any address.
  std::shared_ptr<const changes::LatestState> only;
  duckdb::TableFilterSet filters;
  ScanOptions options;
  std::vector<std::int64_t> outputs;  // For each output vector, its place among `fields`, or -1.
};

// Hands out parts to threads. A thread with no part to take opens the next slice, so merges resolve in parallel.
class SharedScan : public duckdb::GlobalTableFunctionState {
 public:
  SharedScan(ClientContext& context, const ScanBinding& binding, const duckdb::TableFunctionInitInput& input)
      : lake_(binding.lake),
        request_(binding, input),
        types_(context, request_.fields),
        scan_(binding.env, binding.snapshot, request_.options) {
    duckdb::Value direct;
    use_direct_ = !context.TryGetCurrentSetting(kDirectParquetSetting, direct) || direct.GetValue<bool>();
    use_direct_ = use_direct_ && !request_.has_address() && !request_.only;
    if (request_.has_address()) addresses_.emplace(*binding.snapshot);
  }

  const Request& request() const { return request_; }
  const ArrowTypes& types() const { return types_; }

  idx_t MaxThreads() const override {
    std::int64_t bytes = 0;
    const auto add = [&](const timeline::DataFile& file) {
      bytes += file.size_bytes < 0 ? kParallelBytes : file.size_bytes;
    };
    for (const auto& task : scan_.tasks()) {
      if (task.slice.base) add(*task.slice.base);
      for (const auto& log : task.slice.logs) add(log);
    }
    return bytes < kParallelBytes ? 1 : MAX_THREADS;
  }

  double percent() const {
    return scan_.tasks().empty() ? 100 : 100 * tasks_done_ / static_cast<double>(scan_.tasks().size());
  }

  std::optional<Part> claim(ClientContext& context) {
    std::unique_lock lock(mutex_);
    while (parts_.empty()) {
      if (next_task_ < scan_.tasks().size()) {
        open_next(context, lock);
      } else if (opening_ > 0) {
        opened_.wait(lock);
      } else {
        return std::nullopt;
      }
    }
    Part part = std::move(parts_.front());
    parts_.pop_front();
    tasks_done_ += 1.0 / static_cast<double>(part.slice->task.parts.size());
    return part;
  }

 private:
  void open_next(ClientContext& context, std::unique_lock<std::mutex>& lock) {
    const std::size_t task = next_task_++;
    ++opening_;
    lock.unlock();
    auto slice = std::make_shared<OpenSlice>();
    std::exception_ptr failure;
    try {
      if (context.interrupted) throw duckdb::InterruptException();
      slice->task = scan_.open(task);
      slice->files = &scan_.tasks()[task].slice;
      if (addresses_) slice->first_address = addresses_->first_of(slice->files->partition, scan_.tasks()[task].place);
      if (use_direct_ && !slice->task.parts.empty()) {
        slice->direct = DirectFile::open(context, *scan_.env(), lake_->open_files, *slice->task.reader,
                                         {request_.columns, types_.types(), &request_.filters});
      }
    } catch (...) {
      failure = std::current_exception();
    }
    lock.lock();
    --opening_;
    opened_.notify_all();
    if (failure) std::rethrow_exception(failure);
    for (const int number : slice->task.parts) parts_.push_back({slice, number});
    if (slice->task.parts.empty()) tasks_done_ += 1;
  }

  const std::shared_ptr<LakeContext> lake_;
  const Request request_;
  const ArrowTypes types_;
  const table::Scan scan_;
  std::optional<table::Addresses> addresses_;
  bool use_direct_ = true;

  std::mutex mutex_;
  std::condition_variable opened_;
  std::deque<Part> parts_;
  std::size_t next_task_ = 0;
  int opening_ = 0;
  std::atomic<double> tasks_done_ = 0;
};

class ScanThread : public duckdb::LocalTableFunctionState {
 public:
  ScanThread(ClientContext& context, const SharedScan& scan) : filter_(context, &scan.request().filters) {
    if (!scan.types().types().empty()) chunk_.Initialize(context, scan.types().types());
  }

  void read(ClientContext& context, SharedScan& scan, duckdb::DataChunk& output) {
    do {
      if (context.interrupted) throw duckdb::InterruptException();
      if (!next_chunk() && !next_part(context, scan)) return;
    } while (chunk_.size() == 0);
    const auto& outputs = scan.request().outputs;
    for (idx_t i = 0; i < outputs.size(); ++i) {
      if (outputs[i] >= 0) {
        output.data[i].Reference(chunk_.data[outputs[i]]);
      } else {
        output.data[i].Reference(duckdb::Value(output.data[i].GetType()));
      }
    }
    output.SetCardinality(chunk_.size());
  }

 private:
  bool next_chunk() {
    chunk_.Reset();
    chunk_.SetCardinality(0);
    if (direct_) return direct_->next(chunk_);
    if (!batch_ || !batch_->next(chunk_)) return false;
    filter_.apply(chunk_);
    return true;
  }

  bool next_part(ClientContext& context, SharedScan& scan) {
    direct_.reset();
    batch_.reset();
    part_ = scan.claim(context);
    if (!part_) return false;
    const OpenSlice& slice = *part_->slice;
    if (slice.direct && part_->number < slice.task.reader->base_part_count()) {
      direct_.emplace(context, *slice.direct, part_->number);
    } else {
      batch_.emplace(context, scan.types(), *scan.request().read(slice, part_->number));
    }
    return true;
  }

  ChunkFilter filter_;
  duckdb::DataChunk chunk_;
  std::optional<Part> part_;
  std::optional<DirectCursor> direct_;
  std::optional<BatchCursor> batch_;
};

}  // namespace

duckdb::unique_ptr<duckdb::GlobalTableFunctionState> start_scan(ClientContext& context,
                                                                duckdb::TableFunctionInitInput& input) {
  return called_by_duckdb(
      [&] { return duckdb::make_uniq<SharedScan>(context, input.bind_data->Cast<ScanBinding>(), input); });
}

duckdb::unique_ptr<duckdb::LocalTableFunctionState> start_scan_thread(duckdb::ExecutionContext& context,
                                                                      duckdb::TableFunctionInitInput& /*input*/,
                                                                      duckdb::GlobalTableFunctionState* shared) {
  return duckdb::make_uniq<ScanThread>(context.client, shared->Cast<SharedScan>());
}

void read_chunk(ClientContext& context, duckdb::TableFunctionInput& input, duckdb::DataChunk& output) {
  called_by_duckdb(
      [&] { input.local_state->Cast<ScanThread>().read(context, input.global_state->Cast<SharedScan>(), output); });
}

double scan_progress(ClientContext& /*context*/, const duckdb::FunctionData* /*data*/,
                     const duckdb::GlobalTableFunctionState* shared) {
  return shared->Cast<SharedScan>().percent();
}

}  // namespace tarn::sql
