// Writers that overlap on a real disk: in a set order, and as racing threads, which ThreadSanitizer also runs.
#include <algorithm>
#include <atomic>
#include <thread>
#include <utility>

#include "scratch.h"
#include "timeline/config.h"
#include "watched_storage.h"

namespace tarn::test {
namespace {

using testing::ElementsAre;
using testing::SizeIs;

std::vector<TableOptions> every_layout() {
  std::vector<TableOptions> layouts;
  for (const TableType type : {TableType::MergeOnRead, TableType::CopyOnWrite}) {
    layouts.push_back(plain_options(type));
    layouts.push_back(plain_options(type));
    layouts.back().properties = {{timeline::key::kIndexType, "BUCKET"}, {"hoodie.bucket.index.num.buckets", "1"}};
  }
  return layouts;
}

TEST(Writers, TwoThatFindOneKeyAbsentLeaveItsNewestRowInEitherOrder) {
  for (const TableOptions& options : every_layout()) {
    for (const bool is_swapped : {false, true}) {
      const Scratch scratch;
      table::Transaction a(scratch.create(options));
      table::Transaction b(scratch.open());
      add(a, R"([[1, 20, "A"], [2, 1, "onlyA"]])");
      add(b, R"([[1, 10, "B"], [3, 1, "onlyB"]])");
      a.prepare();
      b.prepare();
      (is_swapped ? b : a).commit();
      (is_swapped ? a : b).commit();
      EXPECT_THAT(read(scratch.open()), ElementsAre("1,20,A", "2,1,onlyA", "3,1,onlyB"));
      if (options.properties.empty()) continue;
      EXPECT_THAT(scratch.open()->snapshot()->partitions.at("").slices, SizeIs(1));
    }
  }
}

TEST(Writers, LogAppendsToOneKeyDoNotStartAgain) {
  const Scratch scratch;
  write(scratch.create(), R"([[1, 1, "a"]])");
  table::Transaction slow(scratch.open());
  add(slow, R"([[1, 2, "slow"]])");
  slow.prepare();
  write(scratch.open(), R"([[1, 3, "fast"]])");
  EXPECT_EQ(slow.commit().retries, 0);
  EXPECT_THAT(read(scratch.open()), ElementsAre("1,3,fast"));
}

TEST(Writers, OneWhoseInstantIsOlderThanARenameStartsAgain) {
  const Scratch scratch;
  write(scratch.create(), R"([[1, 1, "a"]])");
  bool has_renamed = false;
  const auto rename_at_begin = [&](const auto& /*call*/, const std::string& path) {
    if (!path.ends_with("/open") || std::exchange(has_renamed, true)) return;
    table::Transaction(scratch.open(),
                       {.column_changes = {{table::ColumnChange::Kind::Rename, {"val"}, nullptr, "note"}}})
        .commit();
  };
  const auto env = std::make_shared<Env>(std::make_shared<WatchedStorage>(rename_at_begin), 1, 1 << 30);
  EXPECT_EQ(write(scratch.open(env), R"([[2, 1, "b"]])").retries, 1);
  EXPECT_THAT(read(scratch.open()), ElementsAre("1,1,a", "2,1,b"));
}

TEST(Writers, ThreadsThatShareATableAllFinishWhileAReaderSeesEachKeyOnce) {
  constexpr int kWriters = 4;
  constexpr int kWrites = 8;
  for (const TableOptions& options : every_layout()) {
    const Scratch scratch;
    const auto table = scratch.create(options);
    Lines expected = {fmt::format("-1,{},shared", (kWriters * kWrites) - 1)};
    for (int id = 0; id < kWriters * kWrites; ++id) expected.push_back(fmt::format("{},1,x", id));
    std::atomic<int> finished = 0;
    {
      std::vector<std::jthread> writers;
      writers.reserve(kWriters);
      for (int writer = 0; writer < kWriters; ++writer) {
        writers.emplace_back([&, writer] {
          for (int id = writer; id < kWriters * kWrites; id += kWriters) {
            EXPECT_NO_THROW(write(table, fmt::format(R"([[{0}, 1, "x"], [-1, {0}, "shared"]])", id)));
          }
          ++finished;
        });
      }
      while (finished < kWriters) {
        const Lines lines = read(table);
        EXPECT_EQ(std::ranges::count_if(lines, [](const auto& line) { return line.starts_with("-1,"); }),
                  lines.empty() ? 0 : 1);
      }
    }
    EXPECT_THAT(read(scratch.open()), testing::UnorderedElementsAreArray(expected));
  }
}

}  // namespace
}  // namespace tarn::test
