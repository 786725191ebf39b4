// The rows of a transaction that other processes send and write. This process sees only where they lie.
#pragma once

#include <set>

#include "spread/tasks.h"
#include "table/inbox.h"
#include "table/transaction.h"

namespace tarn::spread {

// For one thread at a time.
class SpreadStage : public table::DistantStage {
 public:
  SpreadStage(std::shared_ptr<table::Table> table, Operation operation);

  const Ticket& ticket() const { return ticket_; }
  void add(const Receipt& receipt);
  // `prepare` is given the transaction first.
  WriteResult commit(const Cluster& cluster, const ProgressCallback& progress,
                     const std::function<void(table::Transaction&)>& prepare);

 private:
  table::Stage::Summary summary() const override;
  table::Stage::Written write(const timeline::Snapshot& snapshot, table::PendingWrite& pending,
                              const table::WriteOptions& options) override;

  std::int64_t weight_of(const timeline::Snapshot& snapshot, const std::string& scope) const;
  std::map<std::string, Lanes> part_scopes(const timeline::Snapshot& snapshot, table::WriteMode mode,
                                           std::int64_t most_bytes);

  const std::shared_ptr<table::Table> table_;
  const std::shared_ptr<const timeline::Snapshot> first_;
  const table::Inbox inbox_;
  const Ticket ticket_;
  Receipt sent_;
  const Cluster* cluster_ = nullptr;
  // Scopes that one task must write, as parting them has gone wrong before.
  std::set<std::string> whole_;
};

}  // namespace tarn::spread
