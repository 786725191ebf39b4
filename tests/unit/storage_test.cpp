// What every back end must do. TARN_TEST_STORAGE names a folder on another than the local one.
#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>
#include <gmock/gmock.h>

#include <atomic>
#include <cstdlib>

#include "scratch.h"
#include "storage/object_store.h"
#include "timeline/head_pointer.h"

namespace tarn::test {
namespace {

using storage::Moved;
using testing::ElementsAre;
using testing::IsEmpty;

class StorageContract : public testing::Test {
 protected:
  StorageContract() {
    const char* given = std::getenv("TARN_TEST_STORAGE");  // NOLINT(concurrency-mt-unsafe)
    root = (given != nullptr ? given : scratch.path()) + "/" + env.random->nonce();
    files.make_directories(root);
  }

  std::string at(const std::string& name) const { return root + "/" + name; }
  Lines names(const std::string& folder = "") const {
    Lines found;
    for (const auto& entry : files.list(storage::join_path(root, folder)))
      found.push_back(entry.name + (entry.is_directory ? "/" : ""));
    return found;
  }

  Scratch scratch;
  Env env{storage::any_storage(), 2, 1 << 30};
  storage::Storage& files = *env.storage;
  std::string root;
};

TEST_F(StorageContract, AbsentPathsAreEmptyOrNotFound) {
  EXPECT_THAT(names("none"), IsEmpty());
  EXPECT_FALSE(files.stat(at("none")));
  EXPECT_FALSE(files.read_if_present(at("none/deeper")));
  expect_error(ErrorKind::NotFound, "none", [&] { files.open(at("none")); });
  expect_error(ErrorKind::NotFound, "none", [&] { files.map(at("none")); });
  EXPECT_EQ(files.rename(at("none"), at("other")), Moved::SourceMissing);
  EXPECT_EQ(files.link(at("none"), at("other")), Moved::SourceMissing);
  files.remove(at("none"));
  files.write(at("file"), "x");
  EXPECT_FALSE(files.stat(at("file/below")));
  EXPECT_THAT(names("file"), IsEmpty());
}

TEST_F(StorageContract, KeepsAnyNameAndListsInOrder) {
  const Lines given = {".hidden", "a=b%2Fc", "b c+d&e?f#g;h", "empty", "é城"};
  files.make_directories(at("dir/inner"));
  files.touch(at("dir/inner/leaf"));
  for (const std::string& name : given) {
    files.write(at("dir/staged"), name == "empty" ? "" : name);
    ASSERT_EQ(files.rename(at("dir/staged"), at("dir/" + name)), Moved::Done);
    EXPECT_EQ(files.read(at("dir/" + name)), name == "empty" ? "" : name);
    files.write(at(name), name);
    EXPECT_EQ(files.map(at(name))->ToString(), name);
  }
  EXPECT_THAT(names("dir"), ElementsAre(given[0], given[1], given[2], given[3], "inner/", given[4]));
  files.remove(at("dir"));
  EXPECT_EQ(names(), given);
}

TEST_F(StorageContract, ReadsAnyRangeOfALargeFile) {
  std::string bytes(40 << 20, '\0');
  for (std::size_t i = 0; i < bytes.size(); i += 509) bytes[i] = static_cast<char>(i / 509);
  const auto output = files.create(at("large"));
  for (std::size_t i = 0; i < bytes.size(); i += 3'000'000)
    output->append(std::string_view(bytes).substr(i, 3'000'000));
  output->close();
  files.sync(at("large"));
  const auto input = files.open(at("large"));
  ASSERT_EQ(unwrap(input->GetSize()), std::ssize(bytes));
  for (const std::int64_t offset : {0L, (16L << 20) - 7, std::ssize(bytes) - 10})
    EXPECT_TRUE(unwrap(input->ReadAt(offset, 17 << 20))->ToString() == bytes.substr(offset, 17 << 20)) << offset;
}

TEST_F(StorageContract, TouchMakesAFileAndRenewsItsTime) {
  files.touch(at("beat"));
  const auto first = files.stat(at("beat")).value_or(storage::FileInfo{-1});
  EXPECT_EQ(first.size_bytes, 0);
  // An object store counts seconds.
  env.clock->sleep_ms(files.is_object_store(root) ? 1100 : 20);
  files.touch(at("beat"));
  EXPECT_GT(files.stat(at("beat")).value_or(first).modified_ms, first.modified_ms);
}

TEST_F(StorageContract, RenameReplacesAFile) {
  files.write(at("a"), "new");
  files.write(at("b"), "old");
  EXPECT_EQ(files.rename(at("a"), at("b")), Moved::Done);
  EXPECT_EQ(files.read(at("b")), "new");
  EXPECT_THAT(names(), ElementsAre("b"));
}

TEST_F(StorageContract, PicksAWinnerByNameOrByVersion) {
  if (files.is_object_store(root)) {
    ASSERT_EQ(files.write_if(at("a"), "1", ""), storage::Swapped::Done);
    const std::string version = files.read_versioned(at("a")).value_or(storage::Versioned()).version;
    EXPECT_EQ(files.write_if(at("a"), "2", ""), storage::Swapped::Refused);
    EXPECT_EQ(files.write_if(at("a"), "3", version), storage::Swapped::Done);
    EXPECT_EQ(files.write_if(at("a"), "4", version), storage::Swapped::Refused);
    return;
  }
  files.make_directories(at("full"));
  for (const char* name : {"a", "b", "full/c"}) files.write(at(name), name);
  EXPECT_THROW(files.write(at("a"), "again"), Error);
  EXPECT_EQ(files.link(at("a"), at("b")), Moved::TargetExists);
  EXPECT_EQ(files.read(at("a")) + files.read(at("b")), "ab");
  files.make_directories(at("writing"));
  EXPECT_EQ(files.rename(at("writing"), at("full")), Moved::TargetExists);
  // This is how a rollback fences a writer.
  EXPECT_EQ(files.rename(at("writing"), at("fenced")), Moved::Done);
  expect_error(ErrorKind::NotFound, "writing", [&] { files.write(at("writing/late"), "x"); });
  expect_error(ErrorKind::NotFound, "writing", [&] { files.touch(at("writing/late")); });
  expect_error(ErrorKind::NotFound, "writing", [&] { files.sync(at("writing")); });
  expect_error(ErrorKind::NotFound, "", [&] { files.rename(at("a"), at("writing/a")); });
}

TEST_F(StorageContract, OneOfManyRivalsSwapsTheHead) {
  files.make_directories(at("steps"));
  const auto head = timeline::HeadPointer::open(env, root);
  for (int round = 0; round < 5; ++round) {
    const auto before = head->read();
    std::atomic<int> winners = 0;
    env.io.for_each(
        6, [&](std::size_t rival) { winners += head->swap(before, fmt::format("{}-{}", round, rival)) ? 1 : 0; });
    EXPECT_EQ(winners, 1);
    EXPECT_TRUE(head->read().value_or(timeline::HeadValue{{""}}).steps[0].starts_with(std::to_string(round)));
  }
}

}  // namespace
}  // namespace tarn::test
