#include <atomic>

#include "base/cache.h"
#include "base/executor.h"
#include "scratch.h"

namespace tarn::test {
namespace {

TEST(Executor, RunsNestedLoopsAndThrowsTheLowestFailure) {
  Executor executor(4);
  std::atomic<std::size_t> sum = 0;
  executor.for_each(20, [&](std::size_t i) { executor.for_each(50, [&](std::size_t j) { sum += (i * 50) + j; }); });
  EXPECT_EQ(sum, 999 * 1000 / 2);
  for (int trial = 0; trial < 100; ++trial) {
    expect_error(ErrorKind::Invalid, "item 3.", [&] {
      executor.for_each(100, [](std::size_t i) {
        if (i >= 3) fail(ErrorKind::Invalid, "item {}.", i);
      });
    });
  }
}

TEST(Cache, DropsTheLeastRecentlyUsed) {
  Cache cache(2500);
  for (const char* key : {"a", "b"}) cache.put(key, std::make_shared<int>(1), 1000);
  EXPECT_NE(cache.find<int>("a"), nullptr);
  cache.put("c", std::make_shared<int>(1), 1000);
  EXPECT_NE(cache.find<int>("a"), nullptr);
  EXPECT_EQ(cache.find<int>("b"), nullptr);
}

}  // namespace
}  // namespace tarn::test
