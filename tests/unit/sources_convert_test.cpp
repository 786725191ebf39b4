#include <arrow/api.h>
#include <arrow/json/from_string.h>
#include <gtest/gtest.h>

#include "base/env.h"
#include "base/error.h"
#include "sources/conform.h"
#include "sources/names.h"

namespace tarn::sources {
namespace {

using arrow::TimeUnit;
using Rows = std::vector<std::int64_t>;

ArrayPtr array(const TypePtr& type, const std::string& json) {
  static const Env kStartsArrow(nullptr, 1, 0);
  return unwrap(arrow::json::ArrayFromJSONString(type, json));
}

// `expected` is compared in the good rows only.
void expect(const ArrayPtr& input, const TypePtr& type, const std::string& expected, const Rows& bad = {},
            const ConvertRules& rules = {}) {
  const Converted result = convert(input, type, rules);
  SCOPED_TRACE(input->ToString() + " gave " + result.array->ToString());
  ASSERT_TRUE(result.array->Validate().ok());
  ASSERT_TRUE(result.array->type()->Equals(*type));
  std::set<std::int64_t> found;
  for (const auto& problem : result.problems) found.insert(problem.row);
  EXPECT_EQ(Rows(found.begin(), found.end()), bad);
  const auto wanted = array(type, expected);
  ASSERT_EQ(result.array->length(), wanted->length());
  for (std::int64_t row = 0; row < wanted->length(); ++row) {
    EXPECT_TRUE(found.contains(row) || wanted->RangeEquals(row, row + 1, row, result.array)) << "row " << row;
  }
}

ArrayPtr text(const std::string& json) { return array(arrow::utf8(), json); }

TEST(Convert, ReadsIntegersExactly) {
  expect(text(R"([" 7 ", "+7", "007", "12.0", "1.2e3", "1,234,567", "−5", "", "-2147483648"])"), arrow::int32(),
         "[7, 7, 7, 12, 1200, 1234567, -5, null, -2147483648]");
  expect(text(R"(["2147483648", "1.5", "1,234", "0x10", "1e99", "-", "1 2"])"), arrow::int32(), "[0,0,0,0,0,0,0]",
         {0, 1, 2, 3, 4, 5, 6});
}

TEST(Convert, RefusesDigitsThatWouldBeLost) {
  expect(text(R"(["1.50", "1.500", "1.505", "1000", "-999.99", "12,5", "0e9"])"), arrow::decimal128(5, 2),
         R"(["1.50", "1.50", null, null, "-999.99", "12.50", "0.00"])", {2, 3});
  expect(text(R"(["0.1", "9007199254740993", "1e400", "9007199254740992"])"), arrow::float64(),
         "[0.1, 0, 0, 9007199254740992]", {1, 2});
  expect(array(arrow::float64(), "[0.5, 0.1, 0.123456789012, 1e300]"), arrow::float32(), "[0.5, 0.1, 0, 0]", {2, 3});
  expect(array(arrow::float64(), "[19.99, 0.125, null]"), arrow::decimal128(5, 2), R"(["19.99", null, null])", {1});
  expect(array(arrow::float64(), "[3, 3.5, 1e30, NaN]"), arrow::int64(), "[3, 0, 0, 0]", {1, 2, 3});
  expect(array(arrow::int64(), "[1, 9007199254740993]"), arrow::float64(), "[1, 0]", {1});
  expect(array(arrow::uint64(), "[1, 18446744073709551615]"), arrow::int64(), "[1, 0]", {1});
  expect(array(arrow::int64(), "[1, 1000]"), arrow::decimal128(5, 2), R"(["1.00", null])", {1});
  expect(array(arrow::decimal128(9, 3), R"(["1.230", "1.235", "1000.000"])"), arrow::decimal128(5, 2),
         R"(["1.23", null, null])", {1, 2});
}

TEST(Convert, ReadsDatesOnlyWhereTheyAreClear) {
  const auto days = text(R"(["1970-02-01", "1970/2/1", "1.2.1970", "1 Feb 1970", "Feb 1, 1970", "1970年2月1日",
                             "13/01/1970", "01/02/1970", "1970-02-30", "1970-02-01 10:00", "45000"])");
  expect(days, arrow::date32(), "[31, 31, 31, 31, 31, 31, 12, 0, 0, 0, 0]", {7, 8, 9, 10});
  for (const bool day_first : {true, false}) {
    expect(text(R"(["01/02/1970"])"), arrow::date32(), day_first ? "[31]" : "[1]", {},
           {.notation = [&] { return Notation{day_first}; }});
  }
}

TEST(Convert, ReadsWallTimesInTheZone) {
  const auto times = text(R"(["2026-01-10 12:00", "2026-07-10 1:30:00 PM", "2026-07-10T12:00:00.25+05:30",
                              "2026-03-29 02:30:00", "2026-10-25 02:30:00", "2026-01-10 12:00:00.0001",
                              "2090-07-10 12:00"])");
  expect(times, arrow::timestamp(TimeUnit::MILLI, "UTC"),
         R"(["2026-01-10 11:00", "2026-07-10 11:30", "2026-07-10 06:30:00.25", null, null, null, "2090-07-10 10:00"])",
         {3, 4, 5}, {.zone = TimeZone("Europe/Berlin")});
  EXPECT_THROW(TimeZone("Europe/Atlantis"), Error);
}

TEST(Convert, MovesTimestampsBetweenUnitsAndZones) {
  const auto instants = arrow::timestamp(TimeUnit::MICRO, "UTC");
  expect(array(arrow::timestamp(TimeUnit::NANO), "[-1000, 1001, null]"), instants, "[-1, 0, null]", {1});
  expect(array(arrow::timestamp(TimeUnit::SECOND), "[3600, 9223372036854775807]"), instants, "[0, 0]", {1},
         {.zone = TimeZone("+01:00")});
  expect(array(instants, "[0]"), arrow::timestamp(TimeUnit::MILLI), "[28800000]", {},
         {.zone = TimeZone("Asia/Shanghai")});
  expect(array(instants, "[86400000000, 1]"), arrow::date32(), "[1, 0]", {1});
  expect(array(arrow::time64(TimeUnit::NANO), "[2000000, 1]"), arrow::time32(TimeUnit::MILLI), "[2, 0]", {1});
  EXPECT_THROW(convert(array(arrow::int64(), "[1]"), instants, {}), Error);
}

TEST(Convert, BlamesTheRowThatHoldsABadElement) {
  const auto lists = array(arrow::large_list(arrow::int64()), "[[9999999999], [1], null, [], [2, 9999999999], [3]]");
  expect(lists->Slice(1), arrow::list(arrow::field("element", arrow::int32())), "[[1], null, [], null, [3]]", {3});
  expect(array(arrow::map(arrow::int8(), arrow::int64()), "[[[1, 2]], [[1, 9999999999]]]"),
         arrow::map(arrow::utf8(), arrow::int32()), R"([[["1", 2]], null])", {1});
}

TEST(Convert, ReadsNestedValuesFromJsonText) {
  const auto type = arrow::struct_({arrow::field("n", arrow::list(arrow::decimal128(20, 2))),
                                    arrow::field("m", arrow::map(arrow::utf8(), arrow::utf8()))});
  const auto cells = text(R"(["{\"N\": [123456789012345678.91, null], \"m\": {\"k\": \"a\\tb\"}}", "{}", null,
                              "{\"other\": 1}", "{\"n\": [1,,2]}", "[]", "{\"n\": [\"x\"]}"])");
  expect(cells, type,
         R"([{"n": ["123456789012345678.91", null], "m": [["k", "a\tb"]]}, {}, null, null, null, null, null])",
         {3, 4, 5, 6});
}

TEST(Convert, ChecksUtf8AndCopiesNothingThatFits) {
  const auto strings = text(R"(["é", null])");
  EXPECT_EQ(convert(strings, arrow::utf8(), {}).array->data()->buffers[2], strings->data()->buffers[2]);
  arrow::BinaryBuilder bytes;
  check(bytes.AppendValues({"ok", "\xC3", "\xA9"}));  // Valid only if read together.
  expect(unwrap(bytes.Finish()), arrow::utf8(), R"(["ok", null, null])", {1, 2});
}

TEST(Names, BecomeAvroNames) {
  EXPECT_EQ(avro_name("Order ID"), "Order_ID");
  EXPECT_EQ(avro_name(" Price ($) "), "Price");
  EXPECT_EQ(avro_name("2024"), "_2024");
  EXPECT_EQ(avro_name("客户 编号"), "客户_编号");
  EXPECT_EQ(match_key("E\u0301tat"), match_key("état"));
}

TEST(Conform, MatchesColumnsByOperation) {
  const arrow::Schema table({arrow::field("id", arrow::int32()), arrow::field("val", arrow::utf8())});
  const auto batch = [](const std::vector<std::string>& names, const std::string& values = "[1, 2]") {
    arrow::FieldVector fields;
    for (const auto& name : names) fields.push_back(arrow::field(name, arrow::int64()));
    return arrow::RecordBatch::Make(arrow::schema(fields), 2,
                                    arrow::ArrayVector(names.size(), array(arrow::int64(), values)));
  };
  const auto rows = [&](const std::vector<std::string>& names, Operation operation) {
    return conform(*batch(names), table, {.operation = operation}).rows;
  };
  EXPECT_TRUE(rows({"VAL", "_hoodie_file_name", "Id"}, Operation::Upsert)->schema()->Equals(table));
  EXPECT_EQ(rows({"id"}, Operation::Insert)->column(1)->null_count(), 2);
  EXPECT_EQ(rows({"id", "other"}, Operation::Delete)->num_columns(), 1);
  EXPECT_THROW(rows({"id"}, Operation::Upsert), Error);
  EXPECT_THROW(rows({"id", "other"}, Operation::Insert), Error);
  EXPECT_THROW(rows({"id", "ID"}, Operation::Insert), Error);
  const auto bad = conform(*batch({"id"}, "[1, 9999999999]"), table, {.operation = Operation::Insert}).bad;
  ASSERT_EQ(bad.size(), 1);
  EXPECT_EQ(bad[0].row, 1);
  EXPECT_EQ(bad[0].column + ": " + bad[0].reason, "id: '9999999999' is out of range for INT");
}

}  // namespace
}  // namespace tarn::sources
