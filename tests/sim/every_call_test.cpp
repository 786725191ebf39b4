// Each kind of fault at each storage call of each kind of write, and then of the recovery from it.
#include <gtest/gtest.h>

#include <iostream>

#include "world.h"

namespace tarn::sim {
namespace {

using Kind = Op::Kind;

struct Scene {
  Layout layout;
  Op op;
  std::vector<Op> before;
};

std::vector<Scene> scenes() {
  const std::vector<Row> mixed = {{1, "a", 3, "<x>"}, {5, "b", 1, "<y>"}, {2, "a", 4, std::nullopt, true}};
  const std::vector<Row> plain = {{1, "a", 3, "<x>"}, {5, "b", 1, "<y>"}};
  std::vector<Scene> all;
  for (const bool is_on_s3 : {false, true}) {
    const Layout mor{.is_on_s3 = is_on_s3};
    all.insert(all.end(), {{mor, {Kind::Upsert, mixed}},
                           {{.is_cow = true, .logs_changes = true, .is_on_s3 = is_on_s3}, {Kind::Upsert, mixed}},
                           {{.has_buckets = true, .is_on_s3 = is_on_s3}, {Kind::Batch, mixed}},
                           {{.is_global = true, .is_partial = true, .is_on_s3 = is_on_s3},
                            {Kind::Upsert, {{1, "b", 3, std::nullopt}}}},
                           {{.has_partial_blocks = true, .is_on_s3 = is_on_s3}, {Kind::Append, plain}},
                           {mor, {Kind::Remove, {{1, "a"}}}},
                           {mor, {Kind::Overwrite, plain}},
                           {{.has_buckets = true, .is_on_s3 = is_on_s3}, {Kind::OverwriteTable, plain}},
                           {mor, {Kind::AddColumn}},
                           {mor, {Kind::RenameColumn}}});
  }
  return all;
}

// Counts calls, and has one fault at one of them.
struct Trap {
  Process::Fate fate(const std::function<void()>& then = {}) {
    return [this, then] {
      if (++calls != at) return Fault::None;
      if (then) then();
      return fault;
    };
  }
  bool has_sprung() const { return calls >= at; }

  Fault fault;
  int at;
  int calls = 0;
};

void fill(World& world) { world.client().run({Kind::Upsert, {{1, "a", 1, "<a>"}, {2, "a", 1, "<b>"}}}); }

const Op& rival_op() {
  static const Op kRival{Kind::Upsert, {{1, "a", 2, "<r>"}, {2, "a", 2, "<r>"}}};
  return kRival;
}

// Without TARN_TEST_SEEDS, only a sample of the calls is tried.
int stride(int sampled) { return seed_count(0) > 0 ? 1 : sampled; }

std::vector<Scene> service_scenes() {
  const Op update{Kind::Upsert, {{1, "a", 3, "<x>"}, {2, "a", 4, std::nullopt, true}, {5, "a", 1, "<y>"}}};
  const auto to = [](int version) { return Op{.kind = Kind::Upgrade, .number = version}; };
  std::vector<Scene> all;
  for (const bool is_on_s3 : {false, true}) {
    for (const int version : {6, 9}) {
      const Layout plain{.is_on_s3 = is_on_s3, .version = version};
      const Layout kept_up{.is_on_s3 = is_on_s3, .version = version, .is_kept_up = true};
      all.insert(all.end(),
                 {{plain, {Kind::Compact}, {update}},
                  {plain, {Kind::Cluster}, {update}},
                  {kept_up, {Kind::Purge}, {update}},
                  {kept_up, update, {update, {Kind::Compact}, {Kind::Batch, update.rows}}},
                  {plain, {Kind::Savepoint}},
                  {plain, {Kind::Restore}, {{Kind::Savepoint}, update, {Kind::RenameColumn}, {Kind::Compact}}},
                  {{.has_buckets = true, .is_on_s3 = is_on_s3, .version = version},
                   {.kind = Kind::Rescale, .number = 3},
                   {update}},
                  {kept_up, to(version == 6 ? 9 : 6), {{Kind::RenameColumn}, update, update}}});
    }
  }
  return all;
}

// Returns whether the operation got as far as the fault.
bool try_fault(const Scene& scene, Trap trap, int seed) {
  constexpr int kAfterTimeOutsMs = 150'000;
  constexpr int kAfterQuarantineMs = 700'000;
  World world(scene.layout, seed);
  fill(world);
  for (const Op& op : scene.before) world.client().run(op);
  if (scene.layout.is_kept_up) world.scheduler().sleep_ms(kAfterQuarantineMs);
  // The rival finds a paused writer dead, and runs to its end before that wakes.
  const auto start_rival = [&] {
    world.scheduler().spawn([&] {
      world.scheduler().sleep_ms(trap.fault == Fault::Pause ? kAfterTimeOutsMs : 0);
      world.client().run(rival_op());
    });
  };
  world.scheduler().spawn([&] { world.client(trap.fate(start_rival)).run(scene.op); });
  world.scheduler().run();
  if (!trap.has_sprung()) return false;
  EXPECT_EQ(world.check(), "") << "operation " << static_cast<int>(scene.op.kind) << ", fault "
                               << static_cast<int>(trap.fault) << ", call " << trap.at << ", seed " << seed;
  return true;
}

// Returns the number of faults.
int sweep(const std::vector<Scene>& all, int step) {
  int points = 0;
  for (const Scene& scene : all) {
    for (const Fault fault :
         {Fault::Refused, Fault::Unheard, Fault::Late, Fault::Pause, Fault::Crash, Fault::PowerCut}) {
      if (fault == (scene.layout.is_on_s3 ? Fault::PowerCut : Fault::Late)) continue;
      for (int call = 1 + (points % step); try_fault(scene, {fault, call}, points); call += step) ++points;
    }
  }
  return points;
}

TEST(EveryCall, OfAWriteMayFailCrashOrPause) {
  const int points = sweep(scenes(), stride(47));
  EXPECT_GT(points, 200);
  std::cout << points << " faults in writes\n";
}

TEST(EveryCall, OfAServiceOrAnUpgradeMayFailCrashOrPause) {
  const int points = sweep(service_scenes(), stride(97));
  EXPECT_GT(points, 200);
  std::cout << points << " faults in services\n";
}

// The rival archives every commit that the compaction has listed, while that waits to list them again.
TEST(EveryCall, AsACompactionLoadsItsSnapshotMayLetAnArchivalIn) {
  const Op update{Kind::Upsert, {{1, "a", 3, "<x>"}, {2, "a", 4, std::nullopt, true}}};
  const Scene scene{{.is_on_s3 = true, .version = 6, .is_kept_up = true}, {Kind::Purge}, {update}};
  for (int seed = 0; seed < 60; ++seed) EXPECT_TRUE(try_fault(scene, {Fault::Unheard, 55 + (seed % 15)}, seed));
}

TEST(EveryCall, OfARescaleMayFallIntoTheLoadingOfARivalsSnapshot) {
  const Op update{Kind::Upsert, {{1, "a", 3, "<x>"}, {2, "a", 4, std::nullopt, true}, {5, "a", 1, "<y>"}}};
  const Scene scene{{.has_buckets = true}, {.kind = Kind::Rescale, .number = 3}, {update}};
  EXPECT_TRUE(try_fault(scene, {Fault::Refused, 68}, 19262));
}

TEST(EveryCall, OfARecoveryMayCrashToo) {
  constexpr int kAfterTimeOutsMs = 150'000;
  const int first_step = seed_count(0) > 0 ? 5 : 31;
  const int step = stride(23);
  int points = 0;
  for (const bool is_on_s3 : {false, true}) {
    const Fault fault = is_on_s3 ? Fault::Crash : Fault::PowerCut;
    bool has_crashed = true;
    for (int first_call = 1; has_crashed; first_call += first_step) {
      for (Trap second{fault, 1 + (points % step)};; second = {fault, second.at + step}) {
        World world({.is_on_s3 = is_on_s3}, points);
        fill(world);
        Trap first{fault, first_call};
        world.client(first.fate()).run(scenes()[0].op);
        has_crashed = first.has_sprung();
        world.scheduler().sleep_ms(kAfterTimeOutsMs);
        world.client(second.fate()).run(rival_op());
        if (!has_crashed || !second.has_sprung()) break;
        ASSERT_EQ(world.check(), "") << "calls " << first_call << " and " << second.at;
        ++points;
      }
    }
  }
  EXPECT_GT(points, 50);
  std::cout << points << " crashes in recoveries\n";
}

}  // namespace
}  // namespace tarn::sim
