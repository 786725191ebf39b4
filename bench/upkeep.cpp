// Small commits for ever, one a second on a simulated clock, with default settings. docs/performance.md has the method.
// Usage: bench_upkeep FOLDER fixed|growing COMMITS
#include "services/upkeep.h"

#include <arrow/builder.h>
#include <arrow/record_batch.h>
#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <numeric>
#include <set>

#include "base/error.h"
#include "table/scan.h"
#include "table/transaction.h"

namespace tarn {
namespace {

constexpr std::int64_t kKeys = 100'000;
constexpr std::int64_t kRowsPerCommit = 100;
constexpr std::int64_t kPartitions = 2;
// Every figure saws up and down with the services, so each is a mean over so many commits.
constexpr int kWindow = 1000;
constexpr int kSampleEvery = 37;

class SteppedClock : public Clock {
 public:
  std::int64_t now_ms() override { return time_ms_; }
  void sleep_ms(std::int64_t duration_ms) override { time_ms_ += duration_ms; }

 private:
  std::int64_t time_ms_ = 1'700'000'000'000;
};

template <class Work>
double milliseconds(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
}

double mean(const std::vector<double>& values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

class Run {
 public:
  Run(const std::string& folder, bool grows) : path_(folder + "/t"), grows_(grows) {
    const arrow::Schema schema({arrow::field("id", arrow::int64()), arrow::field("ver", arrow::int64()),
                                arrow::field("note", arrow::utf8()), arrow::field("part", arrow::int64())});
    table_ = table::Table::define(new_env(), {"default", "t", path_}, schema, {{"id"}, {"ver"}, {"part"}});
    std::vector<std::int64_t> keys(grows ? 0 : kKeys);
    std::iota(keys.begin(), keys.end(), 0);
    commit(keys, 0);
  }

  void go(int commits) {
    fmt::print(
        "| Commit | Files on disk | Live files | Active instants | Commit, ms | Scan, ms | Fresh scan, ms | Write "
        "amplification |\n");
    for (int number = 1; number <= commits; ++number) {
      std::set<std::int64_t> keys;
      while (std::ssize(keys) < kRowsPerCommit)
        keys.insert(grows_ ? std::ssize(versions_) + std::ssize(keys)
                           : static_cast<std::int64_t>(random_.next() % kKeys));
      clock_->sleep_ms(1000);
      commit({keys.begin(), keys.end()}, number);
      if (number % kSampleEvery == 0) sample();
      if (number % kWindow != 0) continue;
      fmt::print("| {} | {:.0f} | {:.0f} | {:.0f} | {:.1f} | {:.1f} | {:.1f} | {:.2f} |\n", number, mean(files_),
                 mean(live_), mean(instants_), mean(commit_ms_), mean(scan_ms_), mean(fresh_ms_),
                 (own_bytes_ + service_bytes_) / own_bytes_);
      std::fflush(stdout);
      for (auto* values : {&files_, &live_, &instants_, &commit_ms_, &scan_ms_, &fresh_ms_}) values->clear();
    }
  }

 private:
  std::shared_ptr<Env> new_env() const {
    auto env = std::make_shared<Env>(storage::local_storage(), 0, 0);
    env->clock = clock_;
    return env;
  }

  void commit(const std::vector<std::int64_t>& keys, std::int64_t version) {
    arrow::Int64Builder ids;
    arrow::Int64Builder versions;
    arrow::StringBuilder notes;
    arrow::Int64Builder parts;
    for (const std::int64_t key : keys) {
      check(ids.Append(key));
      check(versions.Append(version));
      check(notes.Append(random_.nonce()));
      check(parts.Append(key % kPartitions));
      versions_.resize(std::max(std::ssize(versions_), key + 1));
      versions_[key] = version;
    }
    WriteResult result;
    commit_ms_.push_back(milliseconds([&] {
      table::Transaction transaction(table_);
      transaction.add({Operation::Upsert, arrow::RecordBatch::Make(transaction.schema(), std::ssize(keys),
                                                                   {unwrap(ids.Finish()), unwrap(versions.Finish()),
                                                                    unwrap(notes.Finish()), unwrap(parts.Finish())})});
      result = transaction.commit();
      if (const std::string problem = services::keep_up_after(table_, result.instant, {}); !problem.empty())
        fail(ErrorKind::Internal, "{}", problem);
    }));
    if (version > 0) own_bytes_ += static_cast<double>(result.bytes_written);
    const auto snapshot = table_->snapshot();
    for (auto later = snapshot->commits.upper_bound(result.instant); later != snapshot->commits.end(); ++later) {
      for (const auto& stat : later->second->metadata.stats) service_bytes_ += static_cast<double>(stat.size_bytes);
    }
  }

  void scan(table::Table& table) const {
    const auto scan =
        std::make_shared<table::Scan>(table.env(), table.pinned_snapshot(), ScanOptions{.columns = {{"ver"}}});
    const auto reader = table::read_tasks(scan, 0, scan->tasks().size());
    std::int64_t count = 0;
    std::int64_t sum = 0;
    while (const auto batch = unwrap(reader->Next())) {
      const auto* values = batch->column_data(0)->GetValues<std::int64_t>(1);
      sum = std::accumulate(values, values + batch->num_rows(), sum);
      count += batch->num_rows();
    }
    if (count != std::ssize(versions_) || sum != std::accumulate(versions_.begin(), versions_.end(), std::int64_t{0}))
      fail(ErrorKind::Internal, "a scan gave the wrong answer");
  }

  void sample() {
    scan_ms_.push_back(milliseconds([&] { scan(*table_); }));
    fresh_ms_.push_back(milliseconds([&] { scan(*table::Table::open(new_env(), path_)); }));
    const auto is_file = [](const auto& entry) { return entry.is_regular_file(); };
    files_.push_back(
        static_cast<double>(std::ranges::count_if(std::filesystem::recursive_directory_iterator(path_), is_file)));
    const auto snapshot = table_->snapshot();
    instants_.push_back(static_cast<double>(snapshot->timeline->instants().size()));
    double& live = live_.emplace_back();
    for (const auto& [path, partition] : snapshot->partitions) {
      for (const auto& slice : partition.slices) live += static_cast<double>(slice.file_names().size());
    }
  }

  const std::string path_;
  const bool grows_;
  const std::shared_ptr<SteppedClock> clock_ = std::make_shared<SteppedClock>();
  Random random_{1};
  std::shared_ptr<table::Table> table_;
  std::vector<std::int64_t> versions_;  // By key.
  double own_bytes_ = 0;
  double service_bytes_ = 0;
  std::vector<double> files_, live_, instants_, commit_ms_, scan_ms_, fresh_ms_;
};

}  // namespace
}  // namespace tarn

int main(int argc, char** argv) {
  try {
    if (argc != 4) tarn::fail(tarn::ErrorKind::Invalid, "usage: bench_upkeep FOLDER fixed|growing COMMITS");
    tarn::Run(std::filesystem::absolute(argv[1]), std::string_view(argv[2]) == "growing").go(std::stoi(argv[3]));
    return 0;
  } catch (const std::exception& error) {
    std::fputs(error.what(), stderr);
    return 1;
  }
}
