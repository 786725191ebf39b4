// SQL over lake tables, through the public API.
#include <arrow/c/bridge.h>

#include <random>

#include "base/text.h"
#include "scratch.h"
#include "sql/dialect.h"
#include "tarn/lake.h"

namespace tarn::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class Sql : public testing::Test {
 protected:
  Lines query(const std::string& statement, TextStyle style = TextStyle::Plain) {
    Result result = connection.query(statement);
    Lines lines;
    for (TextRows rows = result.next_text(style); !rows.empty(); rows = result.next_text(style)) {
      for (const auto& row : rows) {
        Lines cells;
        for (const auto& cell : row) cells.push_back(cell.value_or("NULL"));
        lines.push_back(join(cells, ","));
      }
    }
    return lines;
  }

  // Through Arrow streams in both directions.
  void upsert(const Table& table, const std::string& select) {
    ArrowArrayStream stream{};
    connection.query(select).to_arrow(&stream);
    Transaction transaction = table.begin();
    transaction.upsert(&stream);
    transaction.commit();
  }

  Scratch scratch;
  Lake lake = Lake::open(scratch.path(), {.threads = 2});
  Connection connection = lake.connect();
};

TEST_F(Sql, BothReadersAgreeWithAPlainTableOnRandomFilters) {
  const auto schema = arrow::schema({{"id", arrow::int64()},
                                     {"ver", arrow::int64()},
                                     {"day", arrow::date32()},
                                     {"tag", arrow::utf8()},
                                     {"x", arrow::float64()},
                                     {"fee", arrow::decimal128(12, 4)},
                                     {"p", arrow::struct_({{"n", arrow::int64()}})}});
  ArrowSchema exported{};
  check(arrow::ExportSchema(*schema, &exported));
  const Table table = lake.create_table("t", &exported,
                                        {.key = {"id"},
                                         .order_by = {"ver"},
                                         .partition_by = {"day"},
                                         .properties = {{"hoodie.parquet.max.file.size", "60000"}}});
  query(
      R"(CREATE TEMP TABLE events AS SELECT id, ver, DATE '2026-03-01' + nullif(id % 4, 3)::INT AS day, nullif('t' || (id + ver) % 7, 't0') AS tag,
           CASE WHEN id % 501 = 0 THEN 'NaN'::DOUBLE ELSE id / (ver + 1) END AS x, (id * ver % 100)::DECIMAL(12, 4) AS fee, {'n': id % 5 + ver} AS p,
           ver > 0 AND id % 11 = ver AS _hoodie_is_deleted
           FROM range(20000) a(id), range(3) b(ver) WHERE ver = 0 OR hash(id, ver) % 5 = 0)");
  for (int ver = 0; ver < 3; ++ver) upsert(table, fmt::format("FROM events WHERE ver = {} ORDER BY id", ver));
  query(
      "CREATE TEMP TABLE plain AS SELECT * EXCLUDE _hoodie_is_deleted FROM (FROM events QUALIFY ver = max(ver) OVER "
      "(PARTITION BY id)) WHERE NOT _hoodie_is_deleted");
  const Lines tests = {"id = {0}",
                       "id IN ({0}, 7, 19999)",
                       "id < {0}",
                       "(id = {0} OR id = 5)",
                       "id BETWEEN {0} AND {0} + 300",
                       "ver = 1",
                       "ver <> 1",
                       "day = '2026-03-02'",
                       "day > '2026-03-01'",
                       "day IS NULL",
                       "day IS NOT NULL",
                       "tag IS NULL",
                       "tag LIKE 't1%'",
                       "tag IN ('t2', 't3')",
                       "x > 30000",
                       "x < {0}",
                       "fee >= 50.5",
                       "p.n = 3",
                       "id IN (SELECT range * 9 + {0} FROM range(20))"};
  std::mt19937 random(7);  // NOLINT(bugprone-random-generator-seed)
  for (int trial = 0; trial < 6 * seed_count(20) && !HasFailure(); ++trial) {
    const auto pick = [&] { return fmt::format(fmt::runtime(tests[random() % tests.size()]), random() % 20000); };
    const std::string where = trial % 2 == 0 ? pick() : pick() + " AND " + pick();
    for (const char* shape :
         {"SELECT count(*), sum(hash(id, ver, day, tag, x, fee, p)) FROM {} WHERE {}",
          "SELECT count(*) FROM {} WHERE {}", "SELECT id FROM {} WHERE {} ORDER BY id DESC LIMIT 3"}) {
      const Lines expected = query(fmt::format(fmt::runtime(shape), "plain", where));
      for (const bool direct : {true, false}) {
        query(fmt::format("SET tarn_direct_parquet = {}", direct));
        EXPECT_EQ(query(fmt::format(fmt::runtime(shape), "t", where)), expected) << where << ", direct " << direct;
      }
    }
  }
}

TEST_F(Sql, ScansOfTwoTablesOrTwoInstantsAreNotTakenForOne) {
  const auto first = scratch.create();
  const std::string then = write(first, R"([[1, 1, "a"]])").instant;
  write(first, R"([[1, 2, "a"]])");
  write(scratch.create(plain_options(), plain_schema(), "u"), R"([[1, 7, "a"]])");
  const std::string sum = "SELECT sum(ver) FROM ";
  EXPECT_THAT(query(fmt::format("FROM ({0}t UNION ALL {0}u UNION ALL {0}t TIMESTAMP AS OF '{1}' UNION ALL "
                                "{0}hudi_query('t') UNION ALL {0}hudi_query('t', 'read_optimized')) ORDER BY 1",
                                sum, then)),
              ElementsAre("1", "1", "2", "2", "7"));
  EXPECT_THAT(query("WITH c AS NOT MATERIALIZED (FROM t) SELECT a.ver + b.ver FROM c a, c b"), ElementsAre("4"));
}

TEST_F(Sql, MetaColumnsAreHiddenUntilNamedAndPreparedStatementsSeeNewCommits) {
  const auto table = scratch.create();
  const std::string instant = write(table, R"([[1, 1, "a"]])").instant;
  EXPECT_THAT(query("SELECT * FROM default.`T`"), ElementsAre("1,1,a"));
  EXPECT_THAT(query("SELECT _hoodie_commit_time FROM t WHERE _hoodie_record_key = '1'"), ElementsAre(instant));
  query("PREPARE p AS SELECT count(*) FROM t");
  EXPECT_THAT(query("EXECUTE p"), ElementsAre("1"));
  write(table, R"([[2, 1, "b"]])");
  EXPECT_THAT(query("EXECUTE p"), ElementsAre("2"));
  EXPECT_THAT(query("SHOW TABLES"), ElementsAre("t"));
  EXPECT_THAT(query("SHOW ALL TABLES"), ElementsAre(HasSubstr("t,[id, ver, val]")));
}

TEST_F(Sql, ExplainShowsPrunedFiles) {
  write(scratch.create({.key = {"id"}, .partition_by = {"val"}}), R"([[1, 1, "a"], [2, 1, "b"], [3, 1, "c"]])");
  EXPECT_THAT(query("EXPLAIN FROM t WHERE val > 'a'").at(0), HasSubstr("2 of 3"));
  EXPECT_THAT(query("EXPLAIN FROM t WHERE id = 3").at(0), HasSubstr("1 of 3"));
}

TEST_F(Sql, ADamagedPageIsAnErrorOfItsOwnKindAndTheSessionLivesOn) {
  std::string json = R"([[0, 1, "a"])";
  for (int id = 1; id < 3000; ++id) json += fmt::format(R"(,[{}, 1, "{}"])", id, Random(id).nonce());
  write(scratch.create(), json + "]");
  const std::string base = scratch.files(".parquet").at(0);
  garble(base, 0.6);
  expect_error(ErrorKind::Corrupt, base, [&] { query("SELECT max(val) FROM t"); });
  expect_error(ErrorKind::NotFound, "nope", [&] { query("FROM hudi_query('nope')"); });
  expect_error(ErrorKind::Corrupt, base, [&] { query("UPDATE t SET ver = 2"); });
  EXPECT_THAT(query("SELECT count(*) FROM t"), ElementsAre("3000"));
}

TEST_F(Sql, JsonKeepsEveryDigitAndQuotesWhatIsNotANumber) {
  EXPECT_THAT(
      query(
          R"(SELECT {'d': 12345678901234567890.12, 'l': [0.5::DECIMAL(1, 1), NULL], 'm': MAP {'k"': 'NaN'::DOUBLE}}, true, 'a' || chr(10))",
          TextStyle::Json),
      ElementsAre(R"({"d":12345678901234567890.12,"l":[0.5,null],"m":{"k\"":"nan"}},true,"a\n")"));
}

TEST_F(Sql, ABadRowEndsTheTransaction) {
  scratch.create();
  Transaction transaction = lake.table("t").begin();
  ArrowArrayStream stream{};
  connection.query("FROM (VALUES (1, 1, 'a'), (NULL, 1, 'b')) v(id, ver, val)").to_arrow(&stream);
  expect_error(ErrorKind::Invalid, "row 2, column id", [&] { transaction.upsert(&stream); });
  expect_error(ErrorKind::Invalid, "ended", [&] { transaction.commit(); });
  EXPECT_EQ(lake.table("t").scan().task_count(), 0);
}

TEST_F(Sql, ParametersAreValuesAndCountsComeBack) {
  scratch.create();
  const std::string text = "'); DROP TABLE t; --";
  const Result result = connection.execute("INSERT INTO t VALUES (?, ?, ?), (2, 1, ?)",
                                           {{"1", 1}, {"2", "5"}, {"3", text}, {"4", std::nullopt}});
  const WriteResult written = result.written().value_or(WriteResult());
  EXPECT_EQ(written.inserted, 2);
  EXPECT_THAT(query("SELECT DISTINCT _hoodie_commit_time FROM t"), ElementsAre(written.instant));
  EXPECT_THAT(query("FROM t ORDER BY id"), ElementsAre("1,5," + text, "2,1,NULL"));
  expect_error(ErrorKind::Invalid, "val", [&] { connection.execute("DELETE FROM t WHERE val = $val", {{"id", 1}}); });
  EXPECT_FALSE(connection.query("SELECT 1").written());
}

TEST_F(Sql, ATransactionIsUnseenUntilItCommitsAndConflictsWithALaterCommit) {
  write(scratch.create(), R"([[1, 1, "a"], [2, 1, "a"]])");
  query("BEGIN");
  query("UPDATE t SET val = 'mine' WHERE id = 1");
  EXPECT_TRUE(connection.has_uncommitted_writes());
  EXPECT_THAT(read(scratch.open()), ElementsAre("1,1,a", "2,1,a"));
  write(scratch.open(), R"([[2, 2, "theirs"], [3, 1, "theirs"]])");
  query("DELETE FROM t WHERE id > 1");
  EXPECT_THAT(query("FROM t"), ElementsAre("1,1,mine"));
  expect_error(ErrorKind::Conflict, "another commit", [&] { query("COMMIT"); });
  EXPECT_FALSE(connection.has_uncommitted_writes());
  EXPECT_THAT(query("FROM t ORDER BY id"), ElementsAre("1,1,a", "2,2,theirs", "3,1,theirs"));
}

TEST_F(Sql, AStatementThatIsOvertakenRunsAgainOnTheNewRows) {
  write(scratch.create(), R"([[1, 1, "a"]])");
  bool overtaken = false;
  connection.query("UPDATE t SET val = val || '+'", [&](const Progress& progress) {
    if (progress.stage == "reading" && !std::exchange(overtaken, true)) write(scratch.open(), R"([[1, 2, "b"]])");
    return true;
  });
  EXPECT_THAT(query("FROM t"), ElementsAre("1,2,b+"));
}

TEST_F(Sql, AChangeThatIsCancelledAtAnyStageWritesNothing) {
  write(scratch.create(), R"([[1, 1, "a"]])");
  for (const std::string_view stage : {"reading", "writing"}) {
    const auto cancel = [&](const Progress& progress) {
      if (progress.stage == stage) connection.cancel();
      return true;
    };
    expect_error(ErrorKind::Cancelled, "cancelled", [&] { connection.query("UPDATE t SET val = 'b'", cancel); });
    EXPECT_THAT(query("FROM t"), ElementsAre("1,1,a"));
  }
}

TEST(Dialect, LeavesStringsAndCommentsAlone) {
  EXPECT_EQ(
      sql::to_duckdb_dialect("SELECT `a\"b`, '`x`' /* `y` */ FROM default.t TIMESTAMP AS OF '2026-03-01' AS v WHERE 1"),
      "SELECT \"a\"\"b\", '`x`' /* `y` */ FROM \"default\".t v AT (TIMESTAMP => '2026-03-01') WHERE 1");
  const auto statements = split_statements("-- a;\nSELECT ';', $$;$$;;\n\nSELECT E'\\';' /* ; */ ; SELECT 'open;");
  ASSERT_EQ(statements.size(), 3);
  EXPECT_EQ(statements[1].text, "SELECT E'\\';'");
  EXPECT_EQ(statements[1].line, 4);
  EXPECT_FALSE(statements[2].terminated);
}

}  // namespace
}  // namespace tarn::test
