#include "format/hfile.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <random>
#include <string>

#include "tarn/error.h"

namespace tarn::format {
namespace {

HFile sample(int cells) {
  HFile file{.info = {{"schema", "{}"}}};
  for (int i = 0; i < cells; ++i) file.cells[fmt::format("day={}", i)] = std::string(i * 37 % 5000, char(i));
  return file;
}

TEST(HFile, GivesBackWhatWasWritten) {
  for (const int cells : {1, 3000}) {
    const HFile read = read_hfile(write_hfile(sample(cells)));
    EXPECT_EQ(read.cells, sample(cells).cells);
    EXPECT_EQ(read.info.at("schema"), "{}");
  }
}

TEST(HFile, RefusesACutFile) {
  const std::string bytes = write_hfile(sample(20));
  for (std::size_t size = 0; size < bytes.size(); size += 13) EXPECT_THROW(read_hfile(bytes.substr(0, size)), Error);
}

TEST(HFile, AChangedByteGivesAnErrorOrTheSameCells) {
  const HFile file = sample(20);
  const std::string bytes = write_hfile(file);
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  int refused = 0;
  for (std::size_t place = 0; place < bytes.size(); ++place) {
    std::string damaged = bytes;
    damaged[place] = static_cast<char>(damaged[place] ^ (1 + (random() % 255)));
    try {
      EXPECT_TRUE(read_hfile(damaged).cells == file.cells) << place;
    } catch (const Error&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 0);
}

}  // namespace
}  // namespace tarn::format
