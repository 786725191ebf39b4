#include "world.h"

#include <fmt/ranges.h>

#include <cstdlib>

#include "base/error.h"
#include "table/offsets.h"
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
    if (fault != Fault::PowerCut) return fault;
    for (const auto& other : world_.processes_) {
      if (const auto alive = other.lock()) alive->kill();
    }
    world_.backend_->cut_power();
    return fault;
  });
  return table_ = std::make_shared<table::Table>(world_.new_env(process_), table_path(world_.layout_), nullptr);
}

std::optional<ErrorKind> World::Client::attempt(const std::function<void()>& work) {
  has_had_fault_ = false;
  table();
  try {
    work();
    return process_->is_dead() ? std::optional(ErrorKind::CommitUnknown) : std::nullopt;
  } catch (const Error& error) {
    if (process_->is_dead()) return ErrorKind::CommitUnknown;
    const bool is_explained =
        has_had_fault_ && (error.kind() == ErrorKind::Unavailable || error.kind() == ErrorKind::CommitUnknown);
    world_.require(is_explained, fmt::format("a client failed without cause: {}", error.what()));
    return error.kind();
  }
}

std::optional<WriteResult> World::Client::run(const Op& op, const std::function<void()>& midway) {
  const std::size_t number = world_.writes_.size();
  Write& write = world_.writes_.emplace_back(Write{op, ++world_.moments_});
  WriteResult result;
  const auto failure = attempt([&] { result = perform(table_, op, number, midway); });
  write.ended = ++world_.moments_;
  if (failure != ErrorKind::CommitUnknown) write.told = result.instant.empty() ? Told::Nothing : Told::Committed;
  return failure ? std::nullopt : std::optional(result);
}

int World::Client::next_offset() {
  int offset = -1;
  attempt([&] { offset = static_cast<int>(table::stored_offsets(*table_->snapshot(), kJob)[""]); });
  return offset;
}

void World::Client::read() {
  Read read{++world_.moments_};
  Lines followed = followed_;
  bool has_before_images = true;
  const auto failure = attempt([&] {
    const auto snapshot = table_->snapshot();
    read.position = timeline::History(snapshot).last_position();
    read.rows = read_rows(table_->env(), snapshot);
    has_before_images = replay_changes(table_->env(), snapshot, position_, followed);
  });
  if (failure) return;
  world_.require(has_before_images && followed == read.rows,
                 fmt::format("the changes up to {} give {}, and the table has {}", read.position, followed, read.rows));
  position_ = read.position;
  followed_ = followed;
  world_.reads_.push_back(std::move(read));
}

std::string World::check() {
  constexpr int kLongerThanAnyTimeOutMs = 600'000;
  scheduler_.sleep_ms(kLongerThanAnyTimeOutMs);
  Client& last = client();
  last.run({.rows = {{99, "last", 1, "last"}}});
  last.read();
  try {
    const auto env = new_env(start([] { return Fault::None; }));
    const auto snapshot = table::Table(env, table_path(layout_), nullptr).snapshot();
    check_history(env, snapshot);
    check_files(*env, *snapshot);
  } catch (const Error& error) {
    require(false, fmt::format("the table cannot be read: {}", error.what()));
  }
  return problem_.empty() ? "" : fmt::format("{}: {}", layout_.text(), problem_);
}

void World::check_history(const std::shared_ptr<Env>& env, const std::shared_ptr<const timeline::Snapshot>& snapshot) {
  const timeline::History history(snapshot);
  Model model(layout_);
  std::map<std::string, Lines> states = {{"", {}}};
  std::map<std::size_t, std::string> positions;
  int latest_start = 0;
  std::string story;
  for (const timeline::Commit* commit : history.commits("", history.last_position())) {
    const Op& op = writes_.at(std::stoul(commit->metadata.extra.at(kOpKey))).op;
    story += fmt::format("\n{} to {}, kind {}:", commit->instant.time, commit->instant.position(),
                         static_cast<int>(op.kind));
    for (const Row& row : op.rows) story += (row.is_delete ? " -" : " ") + row.text();
  }
  for (const auto& [time, ids] : snapshot->schema->history) story += "\ncolumns changed at " + time;
  for (const timeline::Commit* commit : history.commits("", history.last_position())) {
    const std::string& position = commit->instant.position();
    const std::size_t number = std::stoul(commit->metadata.extra.at(kOpKey));
    const Write& write = writes_.at(number);
    require(positions.emplace(number, position).second, fmt::format("operation {} committed twice", number));
    require(write.told != Told::Nothing,
            fmt::format("operation {} committed, though its client was told otherwise", number));
    require(write.told != Told::Committed || write.ended > latest_start,
            fmt::format("operation {} is ordered after one that began when it had ended", number));
    latest_start = std::max(latest_start, write.began);
    require(model.apply(write.op), fmt::format("operation {} repeats or skips offsets", number));
    require(states.emplace(position, model.lines()).second, "two commits share the position " + position);
    const Lines rows = read_rows(env, history.view(position, history.groups().all_at(position)));
    require(rows == model.lines(), fmt::format("after operation {} at {} the table has {}, and should have {}{}",
                                               number, position, rows, model.lines(), story));
  }
  require(snapshot->schema->data->num_fields() == 4 + model.added_columns(), "a column that was added is missing");

  for (std::size_t number = 0; number < writes_.size(); ++number) {
    if (writes_[number].told != Told::Committed) continue;
    require(positions.contains(number), fmt::format("operation {} was acknowledged, and is lost", number));
    for (const Read& read : reads_) {
      require(read.began < writes_[number].ended || read.position >= positions[number],
              fmt::format("a read missed operation {}, which had ended", number));
    }
  }
  for (const Read& read : reads_) {
    require(states.contains(read.position) && states[read.position] == read.rows,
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
  std::vector<std::string> paths;
  list_files(*env.storage, snapshot.path, paths);
  for (const std::string& path : paths) {
    const auto data_file = timeline::parse_file_name(storage::file_name(path));
    const bool is_scratch =
        path.find("/.temp/") != std::string::npos || path.find("/.tarn/writes/") != std::string::npos;
    require(!is_scratch && (!data_file || named.contains(storage::file_name(path))), path + " was left behind");
  }
}

}  // namespace tarn::sim
