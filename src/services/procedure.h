// The procedures that CALL runs, under Hudi's names and with Hudi's arguments and columns.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "services/job.h"

namespace tarn::services {

// A column has the type of its value in `blank`.
struct Report {
  using Row = std::vector<Literal>;

  std::vector<std::string> columns;
  Row blank;
  std::vector<Row> rows;
};

struct Call {
  std::string text(const std::string& name, const std::string& fallback = "") const;
  std::optional<std::int64_t> number(const std::string& name) const;
  bool flag(const std::string& name, bool fallback) const;

  Job job;
  Properties arguments;
  // The partitions with a row that passes a SQL condition.
  std::function<std::set<std::string>(const std::string&)> find_partitions;
  // Returns whether there was such a consumer.
  std::function<bool(const std::string&)> forget_consumer;
};

struct Procedure {
  bool takes_table() const { return name != "help"; }

  std::string name;
  std::vector<std::string> parameters;  // In order. Any procedure that takes `table` takes `path` in its place.
  std::string purpose;
  Report (*run)(Call&);
};

const std::vector<Procedure>& procedures();
const Procedure* find_procedure(const std::string& name);

}  // namespace tarn::services
