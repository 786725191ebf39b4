// Rows that are encoded early or spilled come out as those that are not.
#include <map>
#include <random>

#include "base/spill.h"
#include "base/text.h"
#include "scratch.h"

namespace tarn::test {
namespace {

// Row groups then hold some 80 rows.
TableOptions small_files() {
  TableOptions options = plain_options();
  options.properties["hoodie.parquet.max.file.size"] = "16384";
  return options;
}

class Script {
 public:
  explicit Script(int seed) : random_(seed) {}

  // Mostly new keys, with one in `repeat_every` an earlier one.
  std::string next_rows(int count, int repeat_every) {
    std::vector<std::string> rows;
    for (int i = 0; i < count; ++i) {
      const int id =
          next_id_ > 0 && random_() % repeat_every == 0 ? static_cast<int>(random_() % next_id_) : next_id_++;
      const int version = static_cast<int>(random_() % 3);
      const std::string value = fmt::format("v{}", ++serial_);
      rows.push_back(fmt::format(R"([{}, {}, "{}"])", id, version, value));
      if (auto& best = best_[id]; version >= best.first) best = {version, value};
    }
    return fmt::format("[{}]", join(rows, ","));
  }

  Lines expected(const std::string& suffix = "") const {
    Lines lines;
    for (const auto& [id, best] : best_)
      lines.push_back(fmt::format("{},{},{}{}", id, best.first, best.second, suffix));
    std::ranges::sort(lines);
    return lines;
  }

 private:
  std::mt19937 random_;
  int next_id_ = 0;
  int serial_ = 0;
  std::map<int, std::pair<int, std::string>> best_;
};

TEST(PackedRows, GiveTheWinnersHoweverThreadsAddThem) {
  for (int seed = 0; seed < seed_count(8); ++seed) {
    SCOPED_TRACE(seed);
    const Scratch scratch;
    scratch.create(small_files());
    const auto table = scratch.open(Scratch::new_env(4, seed % 2 == 0 ? 1 : 1 << 30));
    Script script(seed);
    std::vector<std::string> batches(20);
    for (std::string& batch : batches) batch = script.next_rows(seed % 4 < 2 ? 30 : 300, seed % 3 == 0 ? 5 : 200);
    table::Transaction transaction(table);
    table->env()->cpu.for_each(batches.size(), [&](std::size_t i) {
      transaction.add({Operation::Upsert, rows_of(transaction.schema(), batches[i]), i});
    });
    transaction.commit();
    ASSERT_EQ(read(table), script.expected());
    // The index must have each row's true place in its file.
    write(table, script.next_rows(200, 1));
    ASSERT_EQ(read(scratch.open()), script.expected());
  }
}

TEST(PackedRows, MeetTheRowsOfAWriterThatGotInFirst) {
  const Scratch scratch;
  Script script(1);
  table::Transaction late(scratch.create(small_files()));
  const std::string first = script.next_rows(300, 1000);
  add(late, script.next_rows(300, 3));
  write(scratch.open(), first);
  EXPECT_GT(late.commit().updated, 0);
  EXPECT_EQ(read(scratch.open()), script.expected());
}

TEST(PackedRows, FollowAColumnThatWasAddedMeanwhile) {
  const Scratch scratch;
  Script script(2);
  table::Transaction late(scratch.create(small_files()));
  add(late, script.next_rows(300, 1000));
  table::Transaction(scratch.open(), {.column_changes = {{.path = {"more"}, .type = arrow::int32()}}}).commit();
  late.commit();
  EXPECT_EQ(read(scratch.open()), script.expected(",null"));
}

TEST(Spill, KeepsSlicedNestedAndNullColumns) {
  const auto schema = arrow::schema({arrow::field("a", arrow::list(arrow::utf8())), arrow::field("b", arrow::boolean()),
                                     arrow::field("c", arrow::struct_({arrow::field("d", arrow::int64())}))});
  const auto rows =
      rows_of(schema, R"([[["x", null], true, {"d": 1}], [null, null, null], [[""], false, {"d": null}]])");
  for (const auto& some : {rows, rows->Slice(1), rows->Slice(2), rows->Slice(3)}) {
    const auto spilled = arrow::RecordBatch::Make(schema, some->num_rows(), spill(some->columns()));
    EXPECT_TRUE(spilled->ValidateFull().ok());
    EXPECT_TRUE(spilled->Equals(*some));
  }
}

TEST(Spill, SortsKeysThatLieInFilesAndKeepsEqualOnesInOrder) {
  const MemoryCap cap(1);
  for (const std::uint32_t distinct : {3U, 5000U, 400'000U}) {
    Pooled<slice::KeyHash> hashes;
    std::vector<slice::HashedRow> expected;
    for (std::uint32_t row = 0; row < 400'000; ++row) {
      hashes.push_back(slice::hash_key(std::to_string(row % distinct)));
      expected.push_back({hashes.back(), row});
    }
    std::ranges::stable_sort(expected, [](const auto& a, const auto& b) { return a.hash < b.hash; });
    EXPECT_TRUE(
        std::ranges::equal(slice::sort_by_hash(hashes), expected, {}, &slice::HashedRow::row, &slice::HashedRow::row));
  }
}

}  // namespace
}  // namespace tarn::test
