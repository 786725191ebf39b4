// The commit step: atomicity under failures, conflicts, rollback, time and the order of syncs.
#include <filesystem>
#include <thread>

#include "scratch.h"
#include "table/rollback.h"
#include "timeline/instant_time.h"
#include "watched_storage.h"

namespace tarn::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::SizeIs;

class ShiftedClock : public Clock {
 public:
  explicit ShiftedClock(std::int64_t shift_ms) : shift_ms_(shift_ms) {}
  std::int64_t now_ms() override { return SystemClock().now_ms() + shift_ms_; }
  void sleep_ms(std::int64_t duration_ms) override { shift_ms_ += duration_ms; }

 private:
  std::atomic<std::int64_t> shift_ms_;
};

std::shared_ptr<Env> shifted_env(std::int64_t shift_ms) {
  auto env = Scratch::new_env();
  env->clock = std::make_shared<ShiftedClock>(shift_ms);
  return env;
}

std::shared_ptr<Env> watched_env(WatchedStorage::Watch watch) {
  return std::make_shared<Env>(std::make_shared<WatchedStorage>(std::move(watch)), 1, 1 << 30);
}

void age_heartbeats(const Scratch& scratch) {
  for (const auto& path : scratch.files("/.heartbeat/")) {
    std::filesystem::last_write_time(path, std::filesystem::last_write_time(path) - std::chrono::minutes(3));
  }
}

// Writes until just before this call on a path with this ending, and then does nothing more, like a killed process.
void die_at(const Scratch& scratch, const std::string& call, const std::string& ending, const std::string& json) {
  bool dead = false;
  const auto doomed = scratch.open(watched_env([&](const std::string& name, const std::string& path) {
    dead = dead || (name == call && path.ends_with(ending));
    if (dead) fail(ErrorKind::Unavailable, "dead");
  }));
  EXPECT_THROW(write(doomed, json), Error);
}

// Every data file belongs to a commit, and nothing is pending or marked.
void expect_tidy(const Scratch& scratch) {
  const auto snapshot = scratch.open()->snapshot();
  std::set<std::string> named;
  for (const auto& [time, commit] : snapshot->commits) {
    for (const auto& stat : commit->metadata.stats) named.insert(stat.name);
  }
  for (const char* kind : {".parquet", ".log."}) {
    for (const auto& path : scratch.files(kind)) EXPECT_TRUE(named.contains(storage::file_name(path))) << path;
  }
  for (const auto& instant : snapshot->timeline->instants()) EXPECT_TRUE(instant.is_completed()) << instant.file_name();
  EXPECT_THAT(scratch.files("/.temp/"), IsEmpty());
  EXPECT_THAT(scratch.files("/.tarn/writes/"), IsEmpty());
  EXPECT_THAT(scratch.files("/.tarn/steps/"), SizeIs(1));
}

struct Fault {
  TableType type;
  Operation operation;
  bool crashes;  // Every later call fails too, as if the process had died.
};

// Returns false once `call` is past the write's last.
bool fail_at(const Fault& fault, int call) {
  const Scratch scratch;
  TableOptions options = plain_options(fault.type);
  options.partition_by = {"val"};
  write(scratch.create(options), R"([[1, 1, "a"], [2, 1, "a"]])");
  int calls = 0;
  const auto env = watched_env([&](const std::string& name, const std::string& path) {
    ++calls;
    if (calls == call || (fault.crashes && calls > call))
      fail(ErrorKind::Unavailable, "injected into {} {}", name, path);
  });
  std::optional<ErrorKind> failure;
  try {
    table::Transaction transaction(scratch.open(env));
    add(transaction, R"([[1, 2, "a"], [3, 1, "b"]])", fault.operation);
    if (fault.operation == Operation::Upsert) add(transaction, R"([[2, 9, "a"]])", Operation::Delete);
    transaction.commit();
  } catch (const Error& error) {
    failure = error.kind();
  }
  const Lines before = {"1,1,a", "2,1,a"};
  const Lines after = {"1,2,a", "3,1,b"};
  const Lines seen = read(scratch.open());
  if (failure == ErrorKind::CommitUnknown) {
    EXPECT_THAT(seen, testing::AnyOf(before, after));
  } else {
    EXPECT_EQ(seen, failure ? before : after);
  }

  // A later writer finishes or rolls back whatever was left. A delete that never committed must not be remembered.
  const auto later = scratch.open(shifted_env(600'000));
  write(later, R"([[2, 5, "a"]])");
  const Lines settled = read(later);
  const Lines aborted = {"1,1,a", "2,5,a"};
  const Lines committed = fault.operation == Operation::Upsert ? after : Lines{"1,2,a", "2,5,a", "3,1,b"};
  if (failure == ErrorKind::CommitUnknown && seen == before) {
    EXPECT_THAT(settled, testing::AnyOf(aborted, committed));
  } else {
    EXPECT_EQ(settled, seen == before ? aborted : committed);
  }
  expect_tidy(scratch);
  return calls >= call;
}

TEST(Commit, AFailureOrCrashAtAnyCallLeavesAllOrNothing) {
  for (const Fault fault :
       {Fault{TableType::MergeOnRead, Operation::Upsert, false}, Fault{TableType::MergeOnRead, Operation::Upsert, true},
        Fault{TableType::CopyOnWrite, Operation::Upsert, true},
        Fault{TableType::CopyOnWrite, Operation::Overwrite, false}}) {
    int call = 1;
    for (bool more = true; more && !HasFailure(); ++call) {
      SCOPED_TRACE(fmt::format("type {}, operation {}, crashes {}, call {}", static_cast<int>(fault.type),
                               static_cast<int>(fault.operation), fault.crashes, call));
      more = fail_at(fault, call);
    }
    EXPECT_GT(call, 50);
  }
}

TEST(Commit, ARollbackThatIsItselfCutShortIsFinishedByTheNextWriter) {
  for (int call = 1, calls = 1; calls >= call - 1 && !HasFailure(); ++call) {
    SCOPED_TRACE(call);
    const Scratch scratch;
    write(scratch.create(), R"([[1, 1, "a"]])");
    die_at(scratch, "sync", "/default/t", R"([[1, 2, "b"], [2, 1, "b"]])");
    calls = 0;
    const auto env = watched_env([&](const std::string&, const std::string&) {
      if (++calls >= call) fail(ErrorKind::Unavailable, "dead too");
    });
    env->clock = std::make_shared<ShiftedClock>(300'000);
    try {
      table::recover(env, *scratch.open()->snapshot());
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the fault that was injected.
    }
    write(scratch.open(shifted_env(600'000)), R"([[3, 1, "c"]])");
    EXPECT_THAT(read(scratch.open()), ElementsAre("1,1,a", "3,1,c"));
    expect_tidy(scratch);
  }
}

TEST(Commit, TheFilesOfARolledBackFirstWriteNeverPassForArchivedOnes) {
  const Scratch scratch;
  scratch.create();
  die_at(scratch, "sync", "/default/t", R"([[1, 1, "dead"]])");
  const auto table = scratch.open();
  write(table, R"([[1, 2, "a"]])");
  EXPECT_THAT(read(table), ElementsAre("1,2,a"));
  age_heartbeats(scratch);
  write(table, R"([[1, 3, "b"]])");
  EXPECT_THAT(read(table), ElementsAre("1,3,b"));
  expect_tidy(scratch);
}

TEST(Commit, ADecidedCommitIsFinishedUnlessAnotherEngineHasRolledItBack) {
  for (const bool rolled_back : {false, true}) {
    const Scratch scratch;
    write(scratch.create(), R"([[1, 1, "a"]])");
    die_at(scratch, "link", ".deltacommit", R"([[2, 1, "decided"]])");
    if (rolled_back) {
      const std::string time = scratch.open()->snapshot()->timeline->last_time();
      for (const char* ending : {".parquet", ".deltacommit."}) {
        for (const auto& path : scratch.files(time + ending)) std::filesystem::remove(path);
      }
    }
    write(scratch.open(), R"([[3, 1, "c"]])");
    EXPECT_THAT(read(scratch.open()), SizeIs(rolled_back ? 2 : 3));
    expect_tidy(scratch);
  }
}

TEST(Commit, EverythingIsDurableBeforeWhatDependsOnIt) {
  const Scratch scratch;
  write(scratch.create(), R"([[1, 1, "a"]])");
  std::vector<std::string> log;
  write(scratch.open(
            watched_env([&](const std::string& call, const std::string& path) { log.push_back(call + " " + path); })),
        R"([[2, 1, "b"]])");
  auto at = log.begin();
  for (const char* step :
       {"touch .*/.heartbeat/[0-9]+", "link .*requested", "touch .*parquet.marker.CREATE", "sync .*/.temp/[0-9]+",
        "sync .*/writes/[0-9]+/0", "rename .*parquet", "sync .*/default/t", "sync .*/steps", "sync .*/steps/.*\\.0",
        "rename .*/head/.*", "sync .*/head", "link .*deltacommit", "sync .*/timeline", "remove .*/steps/.*\\.0",
        "remove .*/.temp/[0-9]+", "remove .*/.heartbeat/[0-9]+"}) {
    at = std::find_if(at, log.end(),
                      [&](const std::string& line) { return testing::Value(line, testing::MatchesRegex(step)); });
    ASSERT_NE(at, log.end()) << step << " is missing or out of order";
  }
}

TEST(Commit, TheSecondOfTwoOverlappingWritesStartsAgainAndLeavesNothingOfItsFirstTry) {
  const Scratch scratch;
  write(scratch.create(), R"([[1, 1, "a"]])");
  table::Transaction slow(scratch.open());
  add(slow, R"([[1, 3, "slow"], [2, 1, "slow"]])");
  slow.prepare();
  EXPECT_THAT(scratch.files("/.heartbeat/"), SizeIs(1));
  write(scratch.open(), R"([[2, 1, "fast"]])");
  EXPECT_EQ(slow.commit().retries, 1);
  EXPECT_THAT(read(scratch.open()), ElementsAre("1,3,slow", "2,1,slow"));
  EXPECT_THAT(scratch.files("/.heartbeat/"), IsEmpty());
  expect_tidy(scratch);
}

TEST(Commit, AWriterTakenForDeadStartsAgain) {
  const Scratch scratch;
  table::Transaction paused(scratch.create());
  add(paused, R"([[1, 1, "paused"]])");
  paused.prepare();
  age_heartbeats(scratch);
  table::recover(Scratch::new_env(), *scratch.open()->snapshot());
  EXPECT_EQ(paused.commit().retries, 1);
  EXPECT_THAT(read(scratch.open()), ElementsAre("1,1,paused"));
  expect_tidy(scratch);
}

TEST(Commit, TimesAscendWhenTheClockStepsBackAndAWrongZoneIsRefused) {
  const Scratch scratch;
  const std::string first = write(scratch.create(), R"([[1, 1, "a"]])").instant;
  const auto behind = shifted_env(-30'000);
  const std::string second = write(scratch.open(behind), R"([[1, 1, "b"]])").instant;
  EXPECT_GT(second, first);
  EXPECT_LE(timeline::parse_instant(second), behind->clock->now_ms() + 1000);
  expect_error(ErrorKind::Invalid, "ahead of this machine's time",
               [&] { write(scratch.open(shifted_env(-3'600'000)), R"([[1, 1, "c"]])"); });
  EXPECT_THAT(read(scratch.open()), ElementsAre("1,1,b"));
}

TEST(Commit, AMetadataTableListedDuringTheWriteRefusesIt) {
  const Scratch scratch;
  const auto table = scratch.create();
  table::Transaction transaction(table);
  add(transaction, R"([[1, 1, "a"]])");
  transaction.prepare();
  Properties properties = table->snapshot()->config->properties;
  properties[timeline::key::kMetadataPartitions] = "column_stats,files";
  const std::string path = scratch.files("hoodie.properties").at(0);
  std::filesystem::remove(path);
  table->env()->storage->write(path, timeline::format_config(properties));
  expect_error(ErrorKind::Denied, "metadata table", [&] { transaction.commit(); });
  expect_tidy(scratch);
  table->set_properties({{"tarn.writers", "solo"}});
  EXPECT_EQ(write(table, R"([[1, 1, "a"]])").inserted, 1);
}

TEST(Commit, ACancelledWriteRollsBack) {
  const Scratch scratch;
  table::Transaction transaction(scratch.create());
  add(transaction, R"([[1, 1, "a"]])");
  expect_error(ErrorKind::Cancelled, "nothing was written",
               [&] { transaction.commit([](const Progress&) { return false; }); });
  EXPECT_THAT(scratch.files(".rollback"), SizeIs(3));
  expect_tidy(scratch);
}

}  // namespace
}  // namespace tarn::test
