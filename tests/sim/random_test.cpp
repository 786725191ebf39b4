// Seeded runs of several writers and a reader under random faults, and proof that they notice a missing rule.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <array>
#include <cstdlib>

#include "world.h"

namespace tarn::sim {
namespace {

using Kind = Op::Kind;

Layout random_layout(Dice& dice, bool has_services) {
  Layout layout{.is_cow = dice.one_in(4),
                .has_buckets = dice.one_in(3),
                .is_partial = dice.one_in(8),
                .has_ordering = !dice.one_in(6),
                .logs_changes = dice.one_in(10),
                .has_partial_blocks = dice.one_in(8),
                .is_on_s3 = dice.one_in(3)};
  layout.is_global = !layout.has_buckets && dice.one_in(5);
  if (!has_services) return layout;
  layout.version = std::array{6, 6, 8, 9, 9, 9}.at(dice.below(6));
  layout.is_kept_up = true;
  return layout;
}

class Workload {
 public:
  Workload(Dice& dice, const Layout& layout)
      : dice_(dice), layout_(layout), keys_(2 + dice.below(5)), partitions_(1 + dice.below(2)) {
    // A run that leaves out some kinds goes deeper into the others.
    for (const auto& [kind, weight] : {std::pair(Kind::Upsert, 8),
                                       {Kind::Append, 4},
                                       {Kind::Remove, 1},
                                       {Kind::Overwrite, 1},
                                       {Kind::OverwriteTable, 1},
                                       {Kind::Batch, 4},
                                       {Kind::AddColumn, 1},
                                       {Kind::RenameColumn, 1}}) {
      if (kind == Kind::Upsert || dice.one_in(2)) kinds_.insert(kinds_.end(), weight, kind);
    }
  }

  Op next() {
    Op op{kinds_[dice_.below(std::ssize(kinds_))]};
    if (op.kind == Kind::Overwrite && layout_.is_global) op.kind = Kind::OverwriteTable;
    if (op.kind == Kind::AddColumn || op.kind == Kind::RenameColumn) return op;
    const bool edits = op.kind == Kind::Append || op.kind == Kind::Remove;
    const int first_key = dice_.below(keys_);
    for (int i = 0, count = op.kind == Kind::Remove ? 1 : 1 + dice_.below(2); i < count; ++i) {
      Row& row = op.rows.emplace_back(edits ? (first_key + i) % keys_ : dice_.below(keys_),
                                      std::string(1, static_cast<char>('a' + dice_.below(partitions_))));
      row.is_delete = (op.kind == Kind::Upsert || op.kind == Kind::Batch) && dice_.one_in(5);
      // Values rise slowly, so that there are ties, late rows and winners alike.
      if (!row.is_delete || !dice_.one_in(3)) row.ver = 1 + (values_ / 6) + dice_.below(3);
      if (edits || !dice_.one_in(6)) row.val = fmt::format("<{}>", ++values_);
    }
    return op;
  }

 private:
  Dice& dice_;
  const Layout layout_;
  const int keys_;
  const int partitions_;
  std::vector<Kind> kinds_;
  int values_ = 0;
};

std::vector<Op> random_services(Dice& dice, const Layout& layout, bool has_savepoint) {
  std::vector<Op> services = {{Kind::Compact}, {Kind::Compact},  {Kind::PlanCompaction},
                              {Kind::Cluster}, {Kind::Cluster},  {Kind::Clean},
                              {Kind::Archive}, {Kind::Maintain}, {Kind::Purge}};
  if (has_savepoint) services.insert(services.end(), 3, {Kind::Restore});
  if (layout.has_buckets && !has_savepoint)
    services.insert(services.end(), 2, {.kind = Kind::Rescale, .number = 1 + dice.below(3)});
  // Going down to version 6 changes the positions by which a history is judged, so only the crash sweep does that.
  if (dice.one_in(5))
    services.insert(services.end(), 6, {.kind = Kind::Upgrade, .number = layout.version == 8 ? 9 : 8 + dice.below(2)});
  std::vector<Op> chosen(1 + dice.below(4));
  for (Op& op : chosen) op = services.at(dice.below(std::ssize(services)));
  return chosen;
}

Process::Fate random_fate(Dice& dice, bool is_on_s3) {
  constexpr std::array kOdds = {0, 60, 200, 600};
  constexpr std::array kFaults = {Fault::Refused, Fault::Unheard, Fault::Late,  Fault::Stall,
                                  Fault::Stall,   Fault::Pause,   Fault::Crash, Fault::PowerCut};
  const int odds = kOdds.at(dice.below(kOdds.size()));
  // A store that is flaky and no worse gets far into the resending of a step.
  const bool is_only_flaky = is_on_s3 && dice.one_in(2);
  return [&dice, odds, is_only_flaky, kFaults] {
    if (is_only_flaky) return dice.one_in(12) ? kFaults.at(dice.below(3)) : Fault::None;
    return dice.one_in(odds) ? kFaults.at(dice.below(kFaults.size())) : Fault::None;
  };
}

// Returns what went wrong, if anything did.
std::string simulate(int seed, bool has_services, const std::string& rule_off = "") {
  constexpr int kWritesEach = 3;
  Dice choices(seed);
  const Layout layout = random_layout(choices, has_services);
  World world(layout, choices.next(), rule_off);
  Dice& dice = world.dice();
  Workload workload(dice, layout);
  for (int i = dice.below(3); i > 0; --i) world.client().run(workload.next());

  const bool has_savepoint = has_services && dice.one_in(6);
  if (has_savepoint) {
    world.client().run({.rows = {{0, "a", 1, "<saved>"}}});
    world.client().run({Kind::Savepoint});
  }
  // On an object store, only what is some minutes old is archived.
  const int pause_ms = has_services && layout.is_on_s3 && dice.one_in(2) ? 400'000 : 0;

  const Process::Fate fate = random_fate(dice, layout.is_on_s3);
  for (int runners = has_services ? 1 + dice.below(2) : 0; runners > 0; --runners) {
    world.scheduler().spawn([&, &client = world.client(fate)] {
      for (const Op& op : random_services(dice, layout, has_savepoint)) {
        world.scheduler().sleep_ms(pause_ms + dice.below(200));
        client.run(op);
      }
    });
  }
  for (int writers = 2 + dice.below(3); writers > 0; --writers) {
    world.scheduler().spawn([&, &client = world.client(fate)] {
      for (int i = 0; i < kWritesEach; ++i) {
        world.scheduler().sleep_ms(pause_ms + dice.below(30));
        Op op = workload.next();
        if (op.kind == Kind::Batch) op.offset = client.next_offset();
        if (op.offset >= 0) client.run(op);
      }
    });
  }
  world.scheduler().spawn([&, &reader = world.client(fate)] {
    for (int i = 0; i < 3; ++i) {
      world.scheduler().sleep_ms(pause_ms + dice.below(150));
      reader.read();
    }
  });
  world.scheduler().run();
  return world.check();
}

void expect_right_histories(bool has_services) {
  const char* given = std::getenv("TARN_FIRST_SEED");
  const int first = given == nullptr ? 0 : std::stoi(given);
  for (int seed = first; seed < first + seed_count(200); ++seed)
    EXPECT_EQ(simulate(seed, has_services), "") << "seed " << seed;
}

TEST(Simulation, EveryHistoryMatchesTheModel) { expect_right_histories(false); }
TEST(Simulation, ServicesChangeNoHistory) { expect_right_histories(true); }

class WithoutRule : public testing::TestWithParam<const char*> {};

TEST_P(WithoutRule, SomeHistoryIsWrong) {
  constexpr int kMostSeeds = 2000;
  int seed = 0;
  while (seed < kMostSeeds && simulate(seed, false, GetParam()).empty()) ++seed;
  ASSERT_LT(seed, kMostSeeds);
  EXPECT_EQ(simulate(seed, false), "") << "seed " << seed << " fails with the rule too";
}

INSTANTIATE_TEST_SUITE_P(Simulation, WithoutRule,
                         testing::Values("key", "tie", "delete", "rewriting", "replacing", "replaced", "whole",
                                         "schema", "read", "offsets", "resend"),
                         [](const auto& rule) { return rule.param; });

}  // namespace
}  // namespace tarn::sim
