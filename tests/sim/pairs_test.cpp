// Two writes that overlap, one committing while the other has its files ready: which must try again, and which must
// not.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include "base/error.h"
#include "world.h"

namespace tarn::sim {
namespace {

using Kind = Op::Kind;

constexpr Layout kMor;
constexpr Layout kCow{.is_cow = true};
constexpr Layout kBuckets{.has_buckets = true};
constexpr Layout kGlobal{.is_global = true};

Op upsert(int id, int ver, const std::string& part = "a") {
  return {Kind::Upsert, {{id, part, ver, fmt::format("<{}>", ver)}}};
}
Op removal(int id, std::optional<int> ver) { return {Kind::Upsert, {{id, "a", ver, std::nullopt, true}}}; }
Op append(int id) { return {Kind::Append, {{id, "a", 5, "+"}}}; }
Op overwrite(const std::string& part) { return {Kind::Overwrite, {{7, part, 1, "<o>"}}}; }

// Keys 1 to 4 are stored at version 5, in partition `a`. Returns how often the slow write tried again.
int retries(const Layout& layout, const Op& slow, const Op& fast) {
  World world(layout, 1);
  world.client().run({Kind::Upsert, {{1, "a", 5, "<1>"}, {2, "a", 5, "<2>"}, {3, "a", 5, "<3>"}, {4, "a", 5, "<4>"}}});
  std::optional<WriteResult> first;
  const auto second = world.client().run(slow, [&] { first = world.client().run(fast); });
  EXPECT_EQ(world.check(), "");
  EXPECT_EQ(first.value_or(WriteResult{.retries = -1}).retries, 0);
  return second.value_or(WriteResult{.retries = -1}).retries;
}

struct Pair {
  const char* name;
  Layout layout;
  Op one;
  Op other;
  bool collides;
};

TEST(Pairs, OnlyThoseThatCollideTryAgainInEitherOrder) {
  const std::vector<Pair> pairs = {
      {"updates of two keys", kMor, upsert(1, 6), upsert(2, 6), false},
      {"updates of one key", kMor, upsert(1, 6), upsert(1, 7), false},
      {"an update and a late row", kMor, upsert(1, 6), upsert(1, 2), false},
      {"a tie", kMor, upsert(1, 6), {Kind::Upsert, {{1, "a", 6, "<tie>"}}}, true},
      {"two new keys", kMor, upsert(8, 1), upsert(9, 1), false},
      {"one new key", kMor, upsert(8, 20), upsert(8, 10), true},
      {"one new key in a bucket", kBuckets, upsert(8, 20), upsert(8, 10), false},
      {"a new bucket", kBuckets, upsert(8, 20, "b"), upsert(8, 10, "b"), true},
      {"two new keys, copy on write", kCow, upsert(8, 1), upsert(9, 1), false},
      {"one new key, copy on write", kCow, upsert(8, 20), upsert(8, 10), true},
      {"one file, copy on write", kCow, upsert(1, 6), upsert(2, 6), true},
      {"two partitions, copy on write", kCow, upsert(1, 6), upsert(1, 6, "b"), false},
      {"one key in two partitions", kMor, upsert(8, 1), upsert(8, 2, "b"), false},
      {"one global key in two partitions", kGlobal, upsert(8, 1), upsert(8, 2, "b"), true},
      {"two global keys", kGlobal, upsert(1, 6, "b"), upsert(2, 6, "b"), false},
      {"a delete and another key", kMor, removal(1, 6), upsert(2, 6), false},
      {"a delete and its key", kMor, removal(1, 9), upsert(1, 6), true},
      {"a delete and its absent key", kMor, removal(8, 9), upsert(8, 6), true},
      {"an unconditional delete and its key", kMor, removal(1, std::nullopt), upsert(1, 9), true},
      {"statements on two rows", kMor, append(1), append(2), false},
      {"statements on one row", kMor, append(1), append(1), true},
      {"statements on one absent row", kBuckets, append(8), append(8), true},
      {"a statement and another key", kMor, append(1), upsert(2, 6), false},
      {"an overwrite and its partition", kMor, overwrite("a"), upsert(1, 6), true},
      {"an overwrite and another partition", kMor, overwrite("b"), upsert(1, 6), false},
      {"overwrites of one partition", kBuckets, overwrite("a"), overwrite("a"), true},
      {"overwrites of two partitions", kBuckets, overwrite("a"), overwrite("b"), false},
      {"a new column and a write", kMor, {Kind::AddColumn}, upsert(1, 6), true},
      {"a renamed column and a write", kCow, {Kind::RenameColumn}, upsert(1, 6), true},
      {"two new columns", kMor, {Kind::AddColumn}, {Kind::AddColumn}, true},
      {"one batch twice", kMor, {Kind::Batch, upsert(8, 1).rows}, {Kind::Batch, upsert(9, 1).rows}, true}};
  for (Pair pair : pairs) {
    for (const bool is_on_s3 : {false, true}) {
      pair.layout.is_on_s3 = is_on_s3;
      SCOPED_TRACE(fmt::format("{}, {}", pair.name, pair.layout.text()));
      EXPECT_EQ(retries(pair.layout, pair.one, pair.other), pair.collides ? 1 : 0);
      EXPECT_EQ(retries(pair.layout, pair.other, pair.one), pair.collides ? 1 : 0);
    }
  }
}

// The key rule catches every other rewrite, since the new file holds the key. Random runs seldom come upon this one.
TEST(WithoutTheRewrittenRule, ALateRowIsLostToARowThatIsGone) {
  const auto problem = [](const std::string& rule_off) {
    World world(kCow, 1, rule_off);
    world.client().run(upsert(1, 5));
    world.client().run(upsert(1, 2), [&] { world.client().run(removal(1, std::nullopt)); });
    return world.check();
  };
  EXPECT_EQ(problem(""), "");
  EXPECT_NE(problem("rewritten"), "");
}

struct ServicePair {
  const char* name;
  Layout layout;
  Op write;
  Kind service;
  const char* rule;  // By which the write starts again, if it does.
  bool is_wrong_without = true;
};

// Keys 1 and 2 are in one group with a log, and key 3 in another. Key 2 is deleted.
void fill_for_services(World& world) {
  world.client().run({Kind::Upsert, {{1, "a", 5, "<1>"}, {2, "a", 5, "<2>"}}});
  world.client().run(
      {Kind::Upsert, {{1, "a", 6, "<6>"}, {2, "a", std::nullopt, std::nullopt, true}, {3, "a", 5, "<3>"}}});
}

TEST(Pairs, AWriteStartsAgainOnlyIfAServiceTookWhatItNeeds) {
  constexpr Layout kOld{.version = 6};
  const std::vector<ServicePair> pairs = {
      {"a log", kMor, upsert(1, 7), Kind::Compact, nullptr},
      {"a delete", kMor, removal(1, 7), Kind::Compact, nullptr},
      {"a statement", kBuckets, append(1), Kind::Compact, nullptr},
      {"a new key", kMor, upsert(8, 1), Kind::Cluster, nullptr},
      {"a rewrite", kMor, upsert(2, 1), Kind::Compact, "compacted"},
      {"a key that only Spark would miss", kMor, upsert(2, 9), Kind::Compact, "revived", false},
      {"a log that Spark's run of the plan would miss", kOld, upsert(1, 7), Kind::PlanCompaction, "renamed", false},
      {"a later instant in version 6", kOld, upsert(8, 1, "b"), Kind::Compact, "order", false},
      {"a clustered group", kMor, upsert(1, 7), Kind::Cluster, "clustered"}};
  for (const ServicePair& pair : pairs) {
    SCOPED_TRACE(pair.name);
    const auto run = [&](const std::string& rule_off) {
      World world(pair.layout, 1, rule_off);
      fill_for_services(world);
      const auto result = world.client().run(pair.write, [&] { world.client().run({pair.service}); });
      return std::pair(result.value_or(WriteResult{.retries = -1}).retries, world.check());
    };
    EXPECT_EQ(run(""), std::pair(pair.rule != nullptr ? 1 : 0, std::string()));
    if (pair.rule != nullptr) {
      const auto [retries, problem] = run(pair.rule);
      EXPECT_EQ(retries, 0);
      EXPECT_EQ(problem.empty(), !pair.is_wrong_without);
    }
  }
}

TEST(Pairs, AServiceUnderWayHoldsUpNoWriteAndLosesNone) {
  const Op update_and_delete{Kind::Upsert, {{1, "a", 7, "<7>"}, {3, "a", 7, std::nullopt, true}}};
  for (const Layout& layout : {kMor, kCow, Layout{.version = 6}}) {
    for (const Kind service : {Kind::Compact, Kind::Cluster}) {
      for (const Op& write : {update_and_delete, Op{Kind::OverwriteTable, upsert(9, 1).rows}, Op{Kind::RenameColumn}}) {
        if (layout.is_cow && service == Kind::Compact) continue;
        World world(layout, 1);
        fill_for_services(world);
        std::optional<WriteResult> written;
        EXPECT_TRUE(world.client().run({service}, [&] { written = world.client().run(write); }).has_value());
        EXPECT_EQ(written.value_or(WriteResult{.retries = -1}).retries, 0) << layout.text();
        EXPECT_EQ(world.check(), "");
      }
    }
  }
}

TEST(Pairs, InVersion6WritesOfOneGroupOrOutOfOrderStartAgain) {
  EXPECT_EQ(retries({.version = 6}, upsert(1, 6), upsert(2, 6)), 1);
  EXPECT_EQ(retries({.version = 6}, upsert(8, 6), upsert(9, 6)), 1);
}

constexpr int kQuickWrites = 120;

// How many writes four quick writers make to a row before a slow one gets its own in.
int writes_before_a_slow_one(const std::string& rule_off) {
  World world(kCow, 1, rule_off);
  world.client().run(upsert(1, 1));
  int quick = 0;
  for (int writer = 0; writer < 4; ++writer) {
    world.scheduler().spawn([&] {
      World::Client& client = world.client();
      for (int i = 0; i < kQuickWrites / 4; ++i, ++quick) client.run(append(1));
    });
  }
  int before = -1;
  world.scheduler().spawn([&] {
    World::Client& slow = world.client([&] {
      world.scheduler().sleep_ms(2);
      return Fault::None;
    });
    EXPECT_TRUE(slow.run(append(1)).has_value());
    before = quick;
  });
  world.scheduler().run();
  EXPECT_EQ(world.check(), "");
  return before;
}

TEST(Fairness, AWriterThatKeepsLosingGetsItsTurn) {
  EXPECT_LT(writes_before_a_slow_one(""), kQuickWrites / 4);
  EXPECT_GT(writes_before_a_slow_one("turn"), kQuickWrites * 3 / 4);
}

TEST(ObjectStore, OneThatIgnoresConditionsIsNotWritten) {
  Dice dice(1);
  Scheduler scheduler(dice, 1);
  const auto bucket = memory_bucket(scheduler, dice, /*obeys_conditions=*/false);
  const auto storage = bucket->connect(std::make_shared<Process>(scheduler, dice, [] { return Fault::None; }, 0));
  try {
    create_table(std::make_shared<Env>(storage, 1, 1 << 30), {.is_on_s3 = true});
    ADD_FAILURE() << "the table was created";
  } catch (const Error& error) {
    EXPECT_EQ(error.kind(), ErrorKind::Unsupported) << error.what();
  }
  EXPECT_TRUE(storage->list("s3://bucket").empty());
}

}  // namespace
}  // namespace tarn::sim
