// What the change feed reads, and the all-or-nothing of the writes that have more to them than data files.
#include <filesystem>

#include "changes/change_feed.h"
#include "changes/draft.h"
#include "scratch.h"
#include "timeline/config.h"
#include "watched_storage.h"

namespace tarn::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using TablePtr = std::shared_ptr<table::Table>;

// Each as its op, and the values of `val` before and after.
Lines changes_since(const TablePtr& table, const std::string& since) {
  Lines lines;
  const auto feed = changes::read_changes(table->env(), {table->snapshot(), since, ""});
  while (const auto batch = unwrap(feed->Next())) {
    const auto val = [&](const char* image, std::int64_t row) {
      const auto& rows = static_cast<const arrow::StructArray&>(*batch->GetColumnByName(image));
      return rows.IsNull(row) ? "-" : unwrap(rows.field(2)->GetScalar(row))->ToString();
    };
    for (std::int64_t row = 0; row < batch->num_rows(); ++row) {
      lines.push_back(fmt::format("{} {} {}", unwrap(batch->column(0)->GetScalar(row))->ToString(), val("before", row),
                                  val("after", row)));
    }
  }
  return lines;
}

TEST(Changes, OnlyFilesWithTheChangedKeysAreRead) {
  const Scratch scratch;
  const auto table = scratch.create();
  const std::string other_group = write(table, R"([[9, 1, "other"]])").instant;
  write(table, R"([[1, 1, "a"], [2, 1, "a"]])");
  const std::string other_log = write(table, R"([[2, 2, "other"]])").instant;
  const std::string since = write(table, R"([[1, 2, "b"]])").instant;
  write(table, R"([[1, 3, "c"]])");
  for (const std::string& name : {other_group + ".parquet", other_log + ".log"})
    std::filesystem::resize_file(scratch.files(name).at(0), 0);
  EXPECT_THAT(changes_since(scratch.open(), since), ElementsAre("u b c"));
  expect_error(ErrorKind::Corrupt, other_group, [&] { changes_since(scratch.open(), "earliest"); });
}

TEST(Changes, ASlowCommitIsDeliveredOnceAfterOneThatOvertookIt) {
  for (const TableType type : {TableType::MergeOnRead, TableType::CopyOnWrite}) {
    const Scratch scratch;
    TableOptions options = plain_options(type);
    options.partition_by = {"val"};
    table::Transaction slow(scratch.create(options));
    add(slow, R"([[1, 1, "slow"]])");
    slow.prepare();
    write(scratch.open(), R"([[2, 1, "fast"]])");
    std::string position = "earliest";
    const auto consume = [&] {
      const auto table = scratch.open();
      return changes_since(table, std::exchange(position, changes::ChangeRange(table->snapshot(), position, "").until));
    };
    EXPECT_THAT(consume(), ElementsAre("i - fast"));
    EXPECT_EQ(slow.commit().retries, 0);
    EXPECT_THAT(consume(), ElementsAre("i - slow"));
    EXPECT_THAT(consume(), IsEmpty());
  }
}

TEST(Changes, AMissingFileIsAnErrorThatNamesWhereToGoOn) {
  const Scratch scratch;
  const auto table = scratch.create(plain_options(TableType::CopyOnWrite));
  const std::string first = write(table, R"([[1, 1, "a"], [2, 1, "a"]])").instant;
  const std::string second = write(table, R"([[2, 9, "a"]])", Operation::Delete).instant;
  write(table, R"([[1, 2, "b"]])");
  std::filesystem::remove(scratch.files(first + ".parquet").at(0));
  const std::string position(table->snapshot()->position_of(second));
  expect_error(ErrorKind::NotFound, "read from is " + position, [&] { changes_since(scratch.open(), first); });
  EXPECT_THAT(changes_since(scratch.open(), position), ElementsAre("u a b"));
}

// Runs `change` as a process that dies at each of its storage calls in turn. `state` tells whether it happened.
void expect_all_or_nothing(const Properties& settings, const std::function<void(const TablePtr&)>& change,
                           const std::function<Lines(const TablePtr&)>& state, const Lines& before,
                           const Lines& after) {
  bool died = true;
  for (int call = 1; died && !testing::Test::HasFailure(); ++call) {
    SCOPED_TRACE(call);
    const Scratch scratch;
    TableOptions options{.key = {"id"}, .order_by = {"ver"}, .properties = settings};
    if (settings.contains(timeline::key::kIndexType)) options.partition_by = {"val"};
    write(scratch.create(options), R"([[1, 1, "a"], [2, 1, "a"]])");
    int calls = 0;
    const auto storage = std::make_shared<WatchedStorage>([&](const std::string&, const std::string&) {
      if (++calls >= call) fail(ErrorKind::Unavailable, "dead");
    });
    std::optional<ErrorKind> failure;
    try {
      change(scratch.open(std::make_shared<Env>(storage, 1, 1 << 30)));
    } catch (const Error& error) {
      failure = error.kind();
    }
    died = calls >= call;
    if (failure != ErrorKind::CommitUnknown) {
      EXPECT_EQ(state(scratch.open()), failure ? before : after);
    }

    for (const auto& path : scratch.files("/.heartbeat/")) std::filesystem::remove(path);
    const auto later = scratch.open();
    later->set_properties({});  // Any step publishes a commit that was decided.
    table::Transaction(later).commit();
    const Lines settled = state(later);
    EXPECT_THAT(settled, testing::AnyOf(before, after));
    for (const char* kind : {".cdc", ".schemacommit"}) {
      if (settled == before) {
        EXPECT_THAT(scratch.files(kind), IsEmpty());
      }
    }
  }
}

TEST(Crash, RenamingAColumn) {
  const auto rename = [](const TablePtr& table) {
    table::Transaction(table, {.column_changes = {{table::ColumnChange::Kind::Rename, {"val"}, nullptr, "note"}}})
        .commit();
  };
  const auto state = [](const TablePtr& table) {
    Lines lines = read(table);
    lines.push_back(table->snapshot()->schema->data->field(2)->name());
    return lines;
  };
  expect_all_or_nothing({}, rename, state, {"1,1,a", "2,1,a", "val"}, {"1,1,a", "2,1,a", "note"});
}

TEST(Crash, CommittingADraftThatMovesARowAndLogsIt) {
  const auto move = [](const TablePtr& table) {
    changes::Draft draft(table, table->snapshot());
    for (const char* rows : {R"([[1, 2, "b"]])", R"([[1, 3, "c"]])"}) {
      table::Transaction statement(draft.copy());
      add(statement, rows);
      draft.apply(statement, {});
    }
    draft.commit({});
  };
  const auto feed = [](const TablePtr& table) { return changes_since(table, "earliest"); };
  expect_all_or_nothing({{timeline::key::kIndexType, "GLOBAL_SIMPLE"}, {timeline::key::kCdc, "true"}}, move, feed,
                        {"i - a", "i - a"}, {"i - a", "i - a", "d a -", "i - c"});
}

}  // namespace
}  // namespace tarn::test
