// Changes to one table that become one atomic, durable commit. For one thread at a time.
// Nothing touches the table before commit(), so dropping a transaction abandons it.
#pragma once

#include <memory>

#include "tarn/options.h"
#include "tarn/progress.h"

struct ArrowArrayStream;

namespace tarn {

class Transaction {
 public:
  Transaction(Transaction&&) noexcept;
  Transaction& operator=(Transaction&&) noexcept;
  ~Transaction();

  // Reads `rows` to the end and releases it. Columns match by name. Changes apply in the order given.
  // A bad row throws Invalid, and the transaction can then only be dropped.
  void write(Operation operation, ArrowArrayStream* rows);
  void upsert(ArrowArrayStream* rows) { write(Operation::Upsert, rows); }
  void insert(ArrowArrayStream* rows) { write(Operation::Insert, rows); }
  void remove(ArrowArrayStream* keys) { write(Operation::Delete, keys); }

  // Makes the commit carry these offsets. If the table has them already it writes nothing, and if they would leave a
  // gap or an overlap it throws Conflict.
  void set_source(SourceBatch batch);

  // Other writers may be at work. Where their commits collide with this one, it waits and tries again by itself.
  WriteResult commit(const ProgressCallback& progress = {});

 private:
  friend class Table;
  struct State;
  explicit Transaction(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace tarn
