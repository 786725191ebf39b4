// Rows that clients send ahead, so that one commit can later take those of several, exactly once.
// A part is an Arrow stream in the table's folder. It belongs to its user, and is one offset of its source.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "server/spool.h"
#include "table/table.h"

namespace tarn::server {

class Parts {
 public:
  Parts(std::shared_ptr<table::Table> table, const std::string& user_id);

  // Gives the part's id once it is durable. A row that the table would refuse throws now, and not at the commit.
  // With a job, no other job's commit removes it.
  std::string add(const Spool& rows, const std::string& job, const std::string& source, std::int64_t offset) const;
  // Upserts, in this order, those that the job has not yet committed. Then it removes them all.
  WriteResult commit(const std::string& job, const std::vector<std::string>& ids,
                     const ProgressCallback& progress) const;

 private:
  std::string path_of(const std::string& id) const;
  void remove_spent(const std::string& job, const Offsets& committed) const;

  std::shared_ptr<table::Table> table_;
  std::string owner_;
  std::string folder_;
};

}  // namespace tarn::server
