// Work that other processes do, at the bidding of a scheduler such as Spark. docs/spark.md describes it.
// Tickets, receipts and tasks are bytes that only this version of tarn can read.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "tarn/options.h"
#include "tarn/progress.h"

struct ArrowArrayStream;

namespace tarn {

struct Cluster {
  // Gives, in order, what Lake::run_task() returned for each task. It may run one several times, also at once.
  std::function<std::vector<std::string>(const std::vector<std::string>& tasks)> run;
  int workers = 1;              // How many tasks run at once.
  std::int64_t task_bytes = 0;  // The rows for one task. 0: by their amount and the workers.
};

// One commit of rows that other processes have. Dropping it abandons them. For one thread at a time.
class SpreadWrite {
 public:
  SpreadWrite(SpreadWrite&&) noexcept;
  SpreadWrite& operator=(SpreadWrite&&) noexcept;
  ~SpreadWrite();

  // For Lake::send_rows().
  std::string ticket() const;
  // Rows count only by their receipt, and apply in the order of the receipts.
  void add(const std::string& receipt);
  // See Transaction.
  void set_source(SourceBatch batch);
  WriteResult commit(const Cluster& cluster, const ProgressCallback& progress = {});

 private:
  friend class Table;
  struct State;
  explicit SpreadWrite(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

// Takes some of a SpreadWrite's rows, in any process that can reach the table. For one thread at a time.
class RowSender {
 public:
  RowSender(RowSender&&) noexcept;
  RowSender& operator=(RowSender&&) noexcept;
  ~RowSender();

  // As Transaction::write().
  void write(ArrowArrayStream* rows);
  // Gives the receipt.
  std::string finish();

 private:
  friend class Lake;
  struct State;
  explicit RowSender(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace tarn
