// What following a database's log takes, whichever database it is: choosing tables, their first copies, and new
// columns.
#pragma once

#include <chrono>
#include <map>
#include <set>

#include "connectors/database.h"
#include "connectors/feed.h"

namespace tarn::connectors {

// One connected run. A position is where the log's next transaction begins.
class Capture {
 public:
  Capture(const IngestOptions& options, const FeedHost& host, Outlet& outlet, std::string_view part)
      : options_(options), host_(host), outlet_(outlet), part_(part) {}
  virtual ~Capture() = default;
  Capture(const Capture&) = delete;
  Capture& operator=(const Capture&) = delete;

 protected:
  struct Candidate {
    TablePath path;
    std::string obstacle;         // Why it cannot be captured, if it cannot.
    std::int64_t id = 0;          // If the source has one that a table keeps for life.
    bool logs_whole_rows = true;  // Or else, of an old row, just the key.
  };

  struct Followed {
    TablePath path;
    std::int64_t id = 0;
    std::vector<std::string> key;
    std::int64_t key_digits = 0;
    std::optional<std::int64_t> start;  // The lake has the transactions before this.
    std::optional<std::set<std::string>> columns;
    std::set<std::string> dropped;  // The lake still has their values.
    ShapePtr seen;
  };

  virtual Database& control() = 0;
  virtual std::vector<Candidate> candidates() = 0;
  // A position after all that has been committed, which the stream will reach.
  virtual std::int64_t mark() = 0;

  void choose_tables();
  std::vector<Followed*> tables_without_copy();
  // `snapshot` sees exactly the transactions before `position`.
  void copy(Followed& table, Database& snapshot, std::int64_t position);

  // Sets the position to the earliest that a table needs.
  void begin_stream();
  // Before each of the table's rows. Old rows get a new column's default without an event, so those are read again.
  void see(Followed& table, const ShapePtr& shape);
  Event& add_row(Change change, const ShapePtr& shape, std::int64_t row, std::int64_t before = -1);
  // Between transactions, and when idle. Returns false once the job is done.
  bool reach(std::int64_t position);
  void check_catalog_soon() { next_check_ = {}; }

  const IngestOptions& options() const { return options_; }
  const FeedHost& host() const { return host_; }
  Outlet& outlet() const { return outlet_; }
  std::map<TablePath, Followed>& tables() { return tables_; }
  std::int64_t position() const { return position_; }
  Place place() const { return {part_, position_}; }

 private:
  std::vector<Candidate> matching();
  std::int64_t key_digits(const Shape& shape) const;
  void follow(const Candidate& candidate);
  ShapePtr describe(Database& database, const TablePath& table);
  void read_rows(Database& database, const ShapePtr& shape, const std::string& sql, bool is_copy);
  void refill(const Shape& shape, const std::vector<std::string>& fresh, bool reads_all);
  void check_catalog();

  const IngestOptions& options_;
  const FeedHost& host_;
  Outlet& outlet_;
  const std::string_view part_;
  std::map<TablePath, Followed> tables_;
  std::int64_t position_ = -1;
  std::int64_t reported_ = -1;
  std::int64_t goal_ = 0;
  std::chrono::steady_clock::time_point next_check_;
  std::vector<ShapePtr> changed_;  // As the catalog has them, to be announced once the stream is at `changed_at_`.
  std::int64_t changed_at_ = 0;
};

// The address in the options, with the password from their file.
Address source_address(Dialect dialect, const IngestOptions& options);

}  // namespace tarn::connectors
