// What single writes do, on both table types.
#include <filesystem>

#include "scratch.h"

namespace tarn::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::SizeIs;

class Write : public testing::TestWithParam<TableType> {
 protected:
  Scratch scratch;
  TableOptions options = plain_options(GetParam());
};

INSTANTIATE_TEST_SUITE_P(BothTypes, Write, testing::Values(TableType::MergeOnRead, TableType::CopyOnWrite));

TEST_P(Write, StoredNullOrderingValueRanksLowestAndAnIncomingOneIsRefused) {
  const auto table = scratch.create(options);
  write(table, R"([[1, null, "old"]])", Operation::Insert);
  write(table, R"([[1, -7, "new"]])");
  expect_error(ErrorKind::Invalid, "column ver, key 3", [&] { write(table, R"([[2, 3, "ok"], [3, null, "bad"]])"); });
  EXPECT_THAT(read(scratch.open()), ElementsAre("1,-7,new"));
  // Hudi's releases disagree on merging with a stored null, so no log is left to do it.
  EXPECT_THAT(scratch.files(".log."), IsEmpty());
}

TEST_P(Write, MillisecondTimestampsKeepTheirUnit) {
  const auto table = scratch.create(
      options,
      unwrap(plain_schema()->SetField(2, arrow::field("at", arrow::timestamp(arrow::TimeUnit::MILLI, "UTC")))));
  write(table, "[[1, 1, 1772330400123], [2, 1, 1772330400123]]");
  write(table, "[[2, 2, 1772330700456]]");
  EXPECT_THAT(read(scratch.open()), ElementsAre("1,1,2026-03-01 02:00:00.123Z", "2,2,2026-03-01 02:05:00.456Z"));
  EXPECT_THAT(
      read(table, {.columns = Lines{"id"}, .filter = {{"at", Comparison::Greater, {std::int64_t{1772330400123000}}}}}),
      ElementsAre("2"));
}

TEST_P(Write, CountsEachRowOnce) {
  const auto table = scratch.create(options);
  write(table, R"([[1, 5, "a"], [2, 5, "b"], [3, 5, "c"]])");
  table::Transaction transaction(table);
  add(transaction, R"([[1, 6, "x"], [2, 4, "late"], [4, 1, "d"], [4, 1, "e"]])");
  add(transaction, "[[3, 9, null], [8, 9, null]]", Operation::Delete);
  const WriteResult result = transaction.commit();
  EXPECT_THAT((std::vector{result.inserted, result.updated, result.deleted, result.superseded, result.not_found}),
              ElementsAre(1, 1, 1, 2, 1));
}

TEST_P(Write, EveryCopyOfARepeatedKeyChanges) {
  const auto table = scratch.create(options);
  write(table, R"([[1, 1, "a"], [1, 9, "b"], [2, 1, "c"]])", Operation::Insert);
  write(table, R"([[1, 2, "d"]])", Operation::Insert);
  write(table, R"([[1, 5, "x"]])");
  EXPECT_THAT(read(table), ElementsAre("1,5,x", "1,5,x", "1,9,b", "2,1,c"));
  write(table, "[[1, null, null]]", Operation::Delete);
  EXPECT_THAT(read(scratch.open()), ElementsAre("2,1,c"));
}

TEST_P(Write, AKeyInsertedAfterItsDeleteIsInOneBaseFile) {
  const auto table = scratch.create(options);
  write(table, R"([[1, 5, "a"], [2, 5, "b"]])");
  write(table, "[[1, null, null]]", Operation::Delete);
  write(table, R"([[1, 1, "back"]])", Operation::Insert);
  EXPECT_THAT(read(table, {.mode = ReadMode::ReadOptimized}), ElementsAre("1,1,back", "2,5,b"));
}

TEST_P(Write, CompositeKeysThatHudiCannotTellApartAreRefused) {
  options.key = {"val", "id"};
  const auto table = scratch.create(options);
  for (const char* value : {"__null__", "a,id:1"}) {
    expect_error(ErrorKind::Invalid, "reads as another",
                 [&] { write(table, fmt::format(R"([[1, 1, "{}"]])", value)); });
  }
  EXPECT_EQ(write(table, R"([[1, 1, "a,b:c"], [1, 1, null], [1, 1, ""]])").inserted, 3);
}

TEST_P(Write, ForgetsDeletesWhenToldTo) {
  options.properties["tarn.remember.deletes"] = "false";
  const auto table = scratch.create(options);
  write(table, "[[1, 9, null]]", Operation::Delete);
  write(table, R"([[1, 2, "late"]])");
  EXPECT_THAT(read(table), ElementsAre("1,2,late"));
}

TEST_P(Write, ADeleteWithoutPartitionColumnsReachesEveryPartition) {
  options.partition_by = {"val"};
  const auto table = scratch.create(options);
  write(table, R"([[1, 1, "a"], [1, 1, "b"], [2, 1, "c"]])");
  table::Transaction transaction(table);
  ASSERT_THAT(transaction.add({Operation::Delete, rows_of(unwrap(plain_schema()->RemoveField(2)), "[[1, 5]]")}),
              IsEmpty());
  EXPECT_EQ(transaction.commit().deleted, 2);
  EXPECT_THAT(read(table), ElementsAre("2,1,c"));
  EXPECT_THAT(scratch.files("/deletes/"), SizeIs(2));
}

TEST_P(Write, OverwriteReplacesTouchedPartitionsOrTheTable) {
  options.partition_by = {"val"};
  const auto table = scratch.create(options);
  write(table, R"([[1, 5, "a"], [2, 5, "b"]])");
  EXPECT_EQ(write(table, R"([[3, 1, "b"]])", Operation::Overwrite).partitions_replaced, 1);
  EXPECT_THAT(read(table), ElementsAre("1,5,a", "3,1,b"));
  write(table, R"([[1, 1, "c"]])", Operation::OverwriteTable);
  EXPECT_THAT(read(table), ElementsAre("1,1,c"));
  write(table, "[]", Operation::OverwriteTable);
  EXPECT_THAT(read(table), IsEmpty());
}

TEST_P(Write, RowsWithoutAKeyGetDistinctGeneratedOnes) {
  const auto table = scratch.create({.partition_by = {"val"}, .type = GetParam()});
  for (int i = 0; i < 2; ++i) write(table, R"([[1, 1, "a"], [1, 1, "a"], [1, 1, "b"]])");
  const Lines keys = read(table, {.columns = Lines{"_hoodie_record_key"}});
  EXPECT_THAT(std::set(keys.begin(), keys.end()), SizeIs(6));
  expect_error(ErrorKind::Invalid, "has no key", [&] { write(table, R"([[1, 1, "a"]])", Operation::Delete); });
}

TEST_P(Write, UnencodedPartitionValuesCannotLeaveTheTable) {
  options.partition_by = {"val"};
  options.properties = {{"hoodie.datasource.write.hive_style_partitioning", "false"},
                        {"hoodie.datasource.write.partitionpath.urlencode", "false"}};
  const auto table = scratch.create(options);
  for (const std::string value : {"../x", "/x", "a//b", ".hoodie", "."}) {
    expect_error(ErrorKind::Invalid, "cannot name a partition",
                 [&] { write(table, fmt::format(R"([[1, 1, "{}"]])", value)); });
  }
  write(table, R"([[1, 1, "a/b"], [2, 1, "a"]])");
  EXPECT_THAT(read(scratch.open(), {.filter = {{"val", Comparison::In, {"a/b"}}}}), ElementsAre("1,1,a/b"));
}

TEST_P(Write, RequiredValuesAreCheckedAtAnyDepth) {
  const auto items = arrow::list(arrow::field("element", arrow::int32(), false));
  const auto table = scratch.create(options, unwrap(plain_schema()->SetField(2, arrow::field("val", items, false))));
  expect_error(ErrorKind::Invalid, "row 1, column val", [&] { write(table, "[[1, 1, [1]], [2, 1, [2, null]]]"); });
  expect_error(ErrorKind::Invalid, "row 0, column val", [&] { write(table, "[[1, 1, null]]"); });
  write(table, "[[1, 1, []]]");
  EXPECT_EQ(write(table, "[[1, 2, null]]", Operation::Delete).deleted, 1);
}

TEST_P(Write, BaseFilesCloseNearTheTargetWhateverTheCompression) {
  constexpr std::int64_t kTarget = 256 << 10;
  options.properties["hoodie.parquet.max.file.size"] = std::to_string(kTarget);
  const auto table = scratch.create(options);
  Random random(1);
  std::string json;
  for (int id = 0; id < 90'000; ++id)
    json += fmt::format(R"(,[{}, 1, "{}"])", id, id < 40'000 ? random.nonce() : std::string(200, 'x'));
  write(table, "[" + json.substr(1) + "]");
  std::vector<std::int64_t> sizes;
  for (const auto& path : scratch.files(".parquet"))
    sizes.push_back(static_cast<std::int64_t>(std::filesystem::file_size(path)));
  std::ranges::sort(sizes);
  ASSERT_GE(sizes.size(), 4);
  EXPECT_GT(sizes[1], kTarget * 9 / 10);
  EXPECT_LT(sizes.back(), kTarget * 11 / 10);
  write(table, R"([[0, 2, "first"], [89999, 2, "last"]])");
  EXPECT_THAT(read(table, {.filter = {{"ver", Comparison::Greater, {std::int64_t{1}}}}}),
              ElementsAre("0,2,first", "89999,2,last"));
  EXPECT_THAT(read(table, {.columns = Lines{"id"}}), SizeIs(90'000));
}

TEST(Settings, FoldersThatContradictThePropertiesAreNeitherPrunedNorWritten) {
  const Scratch scratch;
  const auto table = scratch.create({.key = {"id"}, .partition_by = {"val"}});
  write(table, R"([[1, 1, "50%"]])");
  const Properties original = table->snapshot()->config->properties;
  const std::string path = scratch.files("hoodie.properties").at(0);
  for (const char* lost : {timeline::key::kHiveStyle, timeline::key::kUrlEncode}) {
    Properties properties = original;
    properties.erase(lost);
    properties.erase(timeline::key::kWriters);
    std::filesystem::remove(path);
    table->env()->storage->write(path, timeline::format_config(properties));
    EXPECT_THAT(read(table, {.filter = {{"val", Comparison::In, {"50%"}}}}), SizeIs(1));
    expect_error(ErrorKind::Unsupported, "would belong in", [&] { table->set_properties({{"tarn.writers", "solo"}}); });
  }
}

TEST(Snapshots, AnyChangedByteOfALogIsAnError) {
  const Scratch scratch;
  const auto table = scratch.create();
  write(table, R"([[1, 1, "a"]])");
  write(table, R"([[1, 2, "b"]])");
  const std::string log = scratch.files(".log.").at(0);
  for (int thousandth = 0; thousandth < 1000; thousandth += 7) {
    garble(log, thousandth / 1000.0);
    expect_error(ErrorKind::Corrupt, log, [&] { read(scratch.open()); });
    garble(log, thousandth / 1000.0);
  }
  EXPECT_THAT(read(scratch.open()), ElementsAre("1,2,b"));
}

TEST(Snapshots, ALostTimelineOrAFileOfAnUnknownKindIsAnError) {
  const Scratch scratch;
  const auto table = scratch.create();
  write(table, R"([[1, 1, "a"]])");
  const std::string folder = scratch.table_path() + "/.hoodie/timeline";
  table->env()->storage->write(
      folder + "/30000101000000000_30000101000000001.commit",
      timeline::format_commit({.stats = {{"", "x", "part-0.parquet_30000101000000000_hudiext"}}}, false, 9));
  expect_error(ErrorKind::Unsupported, "hudiext", [&] { read(table); });
  std::filesystem::remove_all(folder);
  expect_error(ErrorKind::NotFound, folder, [&] { read(table); });
}

TEST(Settings, WhatWouldMisreadStoredRowsCannotChange) {
  const Scratch scratch;
  const auto table = scratch.create();
  write(table, R"([[1, 1, "a"]])");
  expect_error(ErrorKind::Invalid, "cannot change",
               [&] { table->set_properties({{"hoodie.table.recordkey.fields", "val"}}); });
  expect_error(ErrorKind::Invalid, "cannot change", [&] { table->set_properties({{"hoodie.index.type", "BUCKET"}}); });
  expect_error(ErrorKind::Invalid, "--key", [&] { table->set_properties({{"primaryKey", "id"}}); });
  expect_error(ErrorKind::Invalid, "no setting", [&] { table->set_properties({{"tarn.writer", "solo"}}); });
  EXPECT_THAT(table->set_properties({{"hoodie.upsert.shuffle.parallelism", "4"}}),
              testing::Contains(testing::HasSubstr("tarn ignores it")));
  EXPECT_EQ(scratch.open()->snapshot()->config->get("hoodie.upsert.shuffle.parallelism"), "4");
}

}  // namespace
}  // namespace tarn::test
