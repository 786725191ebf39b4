// A transaction that can be cancelled while it reads its input.
#pragma once

#include <optional>

#include "rows.h"
#include "tarn/transaction.h"

namespace tarn::python {

class Writer : public Resource {
 public:
  explicit Writer(Transaction transaction);

  void write(Call& call, Operation operation, Rows& rows);
  WriteResult commit(Call& call);

 private:
  void release() override { transaction_.reset(); }

  std::optional<Transaction> transaction_;
};

}  // namespace tarn::python
