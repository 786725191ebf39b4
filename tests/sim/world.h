// A table, the processes that work on it, and a record of what each was told. check() holds that record against the
// model.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "backend.h"
#include "base/error.h"
#include "driver.h"
#include "timeline/history.h"

namespace tarn::sim {

class World {
 public:
  World(const Layout& layout, std::uint64_t seed, const std::string& rule_off = "");

  // A process with the table open, which starts again after a crash.
  class Client {
   public:
    Client(World& world, Process::Fate fate) : world_(world), fate_(std::move(fate)) {}

    // Nothing if it failed.
    std::optional<WriteResult> run(const Op& op, const std::function<void()>& midway = {});
    // Reads the table, and the changes since its last read.
    void read();
    int next_offset();

   private:
    const std::shared_ptr<table::Table>& table();
    // Returns the kind of error, which is a problem unless a fault explains it.
    std::optional<ErrorKind> attempt(const std::function<void()>& work, bool may_be_refused = false);
    void follow(const std::shared_ptr<const timeline::Snapshot>& snapshot, const Lines& rows);

    World& world_;
    const Process::Fate fate_;
    bool has_had_fault_ = false;
    bool has_paused_ = false;
    bool is_pinned_ = false;  // As a consumer.
    std::string consumer_ = std::to_string(world_.clients_.size());
    std::shared_ptr<Process> process_;
    std::shared_ptr<table::Table> table_;
    std::string position_;
    Lines followed_;
  };

  Client& client(Process::Fate fate = {}) { return clients_.emplace_back(*this, std::move(fate)); }
  Scheduler& scheduler() { return scheduler_; }
  Dice& dice() { return dice_; }

  // Lets a last writer clear up. Returns what is wrong, if anything is.
  std::string check();

 private:
  enum class Told : std::uint8_t { Unknown, Committed, Nothing };

  struct Write {
    Op op;
    int began = 0;
    int ended = 0;
    Told told = Told::Unknown;
  };

  struct Read {
    int began = 0;
    std::string position;
    Lines rows;
  };

  std::shared_ptr<Env> new_env(const std::shared_ptr<Process>& process);
  std::shared_ptr<Process> start(Process::Fate fate);
  void require(bool holds, const std::string& otherwise);
  bool has(Op::Kind kind) const;
  bool may_be_undone(const Write& write) const;
  bool must_be_undone(const Write& write) const;
  std::string tell(const timeline::History& history) const;
  void check_snapshots(const std::shared_ptr<Env>& env, const timeline::History& history,
                       const std::map<std::string, Lines>& states);
  void check_history(table::Table& table);
  void check_files(Env& env, const timeline::Snapshot& snapshot);

  const Layout layout_;
  const std::string rule_off_;
  Dice dice_;
  Scheduler scheduler_;
  const std::unique_ptr<Backend> backend_;
  std::vector<std::weak_ptr<Process>> processes_;
  std::deque<Client> clients_;

  int moments_ = 0;  // Orders what the clients did, without the table's own times.
  std::deque<Write> writes_;
  std::vector<Read> reads_;
  std::string problem_;
};

// A test's share of a long run: TARN_TEST_SEEDS, or else `quick`.
int seed_count(int quick);

}  // namespace tarn::sim
