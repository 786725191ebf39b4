#include "world.h"

#include <arrow/type.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstdlib>

#include "base/error.h"
#include "services/upkeep.h"
#include "table/offsets.h"
#include "table/pins.h"
#include "timeline/file_name.h"
#include "timeline/history.h"

namespace tarn::sim {
namespace {

void list_files(storage::Storage& storage, const std::string& folder, std::vector<std::string>& paths) {
  for (const storage::Entry& entry : storage.list(folder)) {
    const std::string path = storage::join_path(folder, entry.name);
    entry.is_directory ? list_files(storage, path, paths) : paths.push_back(path);
  }
}

}  // namespace

int seed_count(int quick) {
  const char* given = std::getenv("TARN_TEST_SEEDS");
  return given == nullptr ? quick : std::stoi(given);
}

World::World(const Layout& layout, std::uint64_t seed, const std::string& rule_off)
    : layout_(layout),
      rule_off_(rule_off),
      dice_(seed),
      scheduler_(dice_, 1 << (1 + dice_.below(6))),
      backend_(layout.is_on_s3 ? memory_bucket(scheduler_, dice_) : memory_disk(scheduler_, dice_)) {
  create_table(new_env(start([] { return Fault::None; })), layout);
}

std::shared_ptr<Process> World::start(Process::Fate fate) {
  constexpr int kMaxSkewMs = 400;
  const auto process =
      std::make_shared<Process>(scheduler_, dice_, std::move(fate), dice_.one_in(4) ? dice_.below(kMaxSkewMs) : 0);
  processes_.push_back(process);
  return process;
}

std::shared_ptr<Env> World::new_env(const std::shared_ptr<Process>& process) {
  auto env = std::make_shared<Env>(backend_->connect(process), 1, 1 << 30);
  env->clock = process;
  env->random = std::make_shared<Random>(dice_.next());
  env->rules_off = {rule_off_};
  return env;
}

void World::require(bool holds, const std::string& otherwise) {
  if (!holds && problem_.empty()) problem_ = otherwise;
}

const std::shared_ptr<table::Table>& World::Client::table() {
  if (table_ && !process_->is_dead()) return table_;
  process_ = world_.start([this] {
    const Fault fault = fate_ ? fate_() : Fault::None;
    has_had_fault_ = has_had_fault_ || fault == Fault::Refused || fault == Fault::Unheard || fault == Fault::Late;
    has_paused_ = has_paused_ || fault == Fault::Pause;
    if (fault != Fault::PowerCut) return fault;
    for (const auto& other : world_.processes_) {
      if (const auto alive = other.lock()) alive->kill();
    }
    world_.backend_->cut_power();
    return fault;
  });
  return table_ = std::make_shared<table::Table>(world_.new_env(process_), table_path(world_.layout_), nullptr);
}

std::optional<ErrorKind> World::Client::attempt(const std::function<void()>& work, bool may_be_refused) {
  has_had_fault_ = has_paused_ = false;
  table();
  try {
    work();
    return process_->is_dead() ? std::optional(ErrorKind::CommitUnknown) : std::nullopt;
  } catch (const Error& error) {
    if (process_->is_dead()) return ErrorKind::CommitUnknown;
    const ErrorKind kind = error.kind();
    // A pin is lost by a long pause, or was never stored. An upgrade takes files whoever holds them.
    const bool may_have_expired =
        (has_had_fault_ || has_paused_ || world_.has(Op::Kind::Upgrade) || world_.has(Op::Kind::Restore)) &&
        (world_.layout_.is_kept_up || world_.has(Op::Kind::Upgrade) || world_.has(Op::Kind::Restore));
    const bool is_explained =
        (has_had_fault_ && (kind == ErrorKind::Unavailable || kind == ErrorKind::CommitUnknown)) ||
        (may_have_expired && (kind == ErrorKind::NotFound || kind == ErrorKind::CommitUnknown)) ||
        (kind == ErrorKind::Conflict &&
         (may_be_refused || world_.has(Op::Kind::Upgrade) || world_.has(Op::Kind::Restore)));
    world_.require(is_explained, fmt::format("a client failed without cause: {}", error.what()));
    return error.kind();
  }
}

std::optional<WriteResult> World::Client::run(const Op& op, const std::function<void()>& midway) {
  const std::size_t number = world_.writes_.size();
  Write& write = world_.writes_.emplace_back(Write{op, ++world_.moments_});
  WriteResult result;
  const auto failure = attempt(
      [&] { op.is_service() ? run_service(table_, op, midway) : void(result = perform(table_, op, number, midway)); },
      op.is_service());
  write.ended = ++world_.moments_;
  if (failure != ErrorKind::CommitUnknown) write.told = result.instant.empty() ? Told::Nothing : Told::Committed;
  if (op.is_service()) write.told = failure ? Told::Unknown : Told::Committed;
  if (!failure && world_.layout_.is_kept_up) {
    attempt([&] {
      const std::string problem = services::keep_up_after(table_, result.instant, {});
      world_.require(problem.empty() || has_had_fault_ || has_paused_ || process_->is_dead() ||
                         world_.has(Op::Kind::Upgrade) || world_.has(Op::Kind::Restore),
                     problem);
    });
  }
  return failure ? std::nullopt : std::optional(result);
}

int World::Client::next_offset() {
  int offset = -1;
  attempt([&] { offset = static_cast<int>(table::stored_offsets(*table_->snapshot(), kJob)[""]); });
  return offset;
}

// Without its pin, a consumer may be told that its history is lost. It must never get a wrong one.
void World::Client::follow(const std::shared_ptr<const timeline::Snapshot>& snapshot, const Lines& rows) {
  Env& env = *table_->env();
  const std::string position = snapshot->last_position();
  Lines followed = followed_;
  try {
    const bool has_before_images = replay_changes(table_->env(), snapshot, position_, followed);
    world_.require(
        process_->is_dead() || (has_before_images && followed == rows),
        fmt::format("the changes from {} up to {} give {}, and the table has {}", position_, position, followed, rows));
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::NotFound || is_pinned_ || !world_.layout_.is_kept_up) throw;
  }
  position_ = position;
  followed_ = rows;
  is_pinned_ = false;
  if (world_.layout_.is_kept_up) table::pin_consumer(env, *snapshot, consumer_, position);
  is_pinned_ = !has_had_fault_ && !has_paused_ && !process_->is_dead();
}

void World::Client::read() {
  Read read{++world_.moments_};
  attempt([&] {
    const auto snapshot = table_->pinned_snapshot();
    read.position = snapshot->last_position();
    read.rows = read_rows(table_->env(), snapshot);
    if (process_->is_dead()) return;
    world_.reads_.push_back(read);
    follow(snapshot, read.rows);
  });
}

bool World::has(Op::Kind kind) const {
  return std::ranges::any_of(writes_, [&](const Write& write) { return write.op.kind == kind; });
}

// A world has at most one savepoint, made while nothing else runs.
bool World::may_be_undone(const Write& write) const {
  const auto saved = std::ranges::find(writes_, Op::Kind::Savepoint, [](const Write& other) { return other.op.kind; });
  return saved != writes_.end() && write.began > saved->began && std::ranges::any_of(writes_, [&](const Write& other) {
           return other.op.kind == Op::Kind::Restore && (other.ended > write.began || other.told == Told::Unknown);
         });
}

bool World::must_be_undone(const Write& write) const {
  return may_be_undone(write) && write.told == Told::Committed && std::ranges::any_of(writes_, [&](const Write& other) {
           return other.op.kind == Op::Kind::Restore && other.told == Told::Committed && other.began > write.ended;
         });
}

std::string World::check() {
  constexpr int kLongerThanAnyTimeOutMs = 700'000;
  scheduler_.sleep_ms(kLongerThanAnyTimeOutMs);
  try {
    table::Table table(new_env(start([] { return Fault::None; })), table_path(layout_), nullptr);
    Client& last = client();
    // A step settles whatever was decided.
    timeline::Head(table.env(), table.path()).step([](const timeline::StepContext&) {
      return std::vector<timeline::Publication>();
    });
    if (const std::string mark = table.snapshot()->config->get(timeline::key::kUpgrade); !mark.empty())
      require(last.run({.kind = Op::Kind::Upgrade, .number = mark[0] - '0'}).has_value(),
              "an upgrade cannot be finished");
    require(last.run({.rows = {{99, "last", 1, "last"}}}).has_value(), "the last write failed");
    last.read();
    check_history(table);
    if (layout_.is_kept_up || std::ranges::any_of(writes_, [](const Write& write) { return write.op.is_service(); })) {
      scheduler_.sleep_ms(kLongerThanAnyTimeOutMs);
      require(last.run({Op::Kind::Maintain}).has_value(), "the last upkeep failed");
      check_history(table);
    }
    check_files(*table.env(), *table.snapshot_with_archive());
  } catch (const Error& error) {
    require(false, fmt::format("the table cannot be read: {}", error.what()));
  }
  return problem_.empty() ? "" : fmt::format("{}: {}", layout_.text(), problem_);
}

std::string World::tell(const timeline::History& history) const {
  std::string story;
  for (const timeline::Commit* commit : history.commits("", history.last_position())) {
    story +=
        fmt::format("\n{} to {}, {}:", commit->instant.time, commit->instant.position(), commit->metadata.operation);
    if (!commit->metadata.extra.contains(kOpKey)) continue;
    const Op& op = writes_.at(std::stoul(commit->metadata.extra.at(kOpKey))).op;
    story += fmt::format(" kind {}", static_cast<int>(op.kind));
    for (const Row& row : op.rows) story += (row.is_delete ? " -" : " ") + row.text();
  }
  return story;
}

// Every one that the cleaner has left, and so at least the last.
void World::check_snapshots(const std::shared_ptr<Env>& env, const timeline::History& history,
                            const std::map<std::string, Lines>& states) {
  timeline::StoredFiles files(*env->storage, history.latest()->path);
  const auto compare = [&](const std::string& position, const Lines& rows) {
    if (rows == states.at(position)) return;
    require(false, fmt::format("at {} the table has {}, and should have {}{}", position, rows, states.at(position),
                               tell(history)));
  };
  compare(history.last_position(), read_rows(env, history.latest()));
  for (const timeline::Commit* commit : history.commits(history.horizon(), history.last_position())) {
    const std::string& position = commit->instant.position();
    const timeline::SlicesByPartition slices = history.groups().all_at(position);
    const bool may_be_cleaned = layout_.is_kept_up || has(Op::Kind::Upgrade);
    if (!may_be_cleaned || files.has_all(slices)) compare(position, read_rows(env, history.view(position, slices)));
  }
}

void World::check_history(table::Table& table) {
  const timeline::History history(table.snapshot_with_archive());
  Model model(layout_);
  std::map<std::string, Lines> states = {{"", {}}};
  std::map<std::size_t, std::string> positions;
  int latest_start = 0;
  for (const timeline::Commit* commit : history.commits("", history.last_position())) {
    const std::string& position = commit->instant.position();
    if (!timeline::is_service(*commit)) {
      const std::size_t number = std::stoul(commit->metadata.extra.at(kOpKey));
      const Write& write = writes_.at(number);
      require(positions.emplace(number, position).second, fmt::format("operation {} committed twice", number));
      require(write.told != Told::Nothing,
              fmt::format("operation {} committed, though its client was told otherwise", number));
      require(!must_be_undone(write), fmt::format("operation {} has outlived a restore", number));
      require(write.told != Told::Committed || write.ended > latest_start,
              fmt::format("operation {} is ordered after one that began when it had ended", number));
      latest_start = std::max(latest_start, write.began);
      require(model.apply(write.op), fmt::format("operation {} repeats or skips offsets", number));
    }
    require(states.emplace(position, model.lines()).second, "two commits share the position " + position);
  }
  check_snapshots(table.env(), history, states);
  // The same by way of the checkpoint.
  const auto snapshot = table.snapshot();
  if (snapshot->archive->checkpoint_horizon) check_snapshots(table.env(), timeline::History(snapshot), states);
  require(snapshot->schema->data->num_fields() == 4 + model.added_columns(), "a column that was added is missing");
  require(table::stored_offsets(*snapshot, kJob) == table::stored_offsets(*history.latest(), kJob), "offsets are lost");

  for (std::size_t number = 0; number < writes_.size(); ++number) {
    if (writes_[number].told != Told::Committed || writes_[number].op.is_service() || may_be_undone(writes_[number]))
      continue;
    require(positions.contains(number), fmt::format("operation {} was acknowledged, and is lost", number));
    for (const Read& read : reads_) {
      require(read.began < writes_[number].ended || read.position >= positions[number],
              fmt::format("a read missed operation {}, which had ended", number));
    }
  }
  for (const Read& read : reads_) {
    require(states.contains(read.position) ? states[read.position] == read.rows : has(Op::Kind::Restore),
            fmt::format("a read at {} gave {}", read.position, read.rows));
  }
}

void World::check_files(Env& env, const timeline::Snapshot& snapshot) {
  for (const timeline::Instant& instant : snapshot.timeline->instants())
    require(instant.is_completed(), instant.file_name() + " is still pending");
  std::set<std::string> named;
  for (const auto& [time, commit] : snapshot.commits) {
    for (const timeline::WriteStat& stat : commit->metadata.stats) named.insert(stat.name);
  }
  // Hudi knows nothing of the archive, so a group whose replacement is there must have gone.
  std::set<std::string> retired;
  for (const auto& [time, commit] : snapshot.archive->commits) {
    for (const auto& [partition, ids] : commit->metadata.replaced) {
      for (const std::string& id : ids)
        retired.insert(storage::join_path(storage::join_path(snapshot.path, partition), id));
    }
  }
  std::vector<std::string> paths;
  list_files(*env.storage, snapshot.path, paths);
  for (const std::string& path : paths) {
    const bool is_in_partition = path.find("/.hoodie/") == std::string::npos;
    const auto data_file = is_in_partition ? timeline::parse_file_name(storage::file_name(path)) : std::nullopt;
    const bool is_scratch =
        path.find("/.temp/") != std::string::npos || path.find("/.tarn/writes/") != std::string::npos;
    const bool is_retired =
        data_file && retired.contains(storage::join_path(storage::parent_path(path), data_file->file_id));
    require(!is_scratch && !is_retired && (!data_file || named.contains(storage::file_name(path))),
            path + " was left behind");
  }
}

}  // namespace tarn::sim
