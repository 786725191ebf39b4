// The races of services with writers that other lakehouses have lost, in a set order on a real disk.
#include <utility>

#include "scratch.h"
#include "services/archival.h"
#include "services/cleaning.h"
#include "services/clustering.h"
#include "services/compaction.h"

namespace tarn::test {
namespace {

using services::Reach;
using testing::ElementsAre;

TEST(Services, Fr19AWriteThatStraddlesACompactionIsNeverJudgedByItsName) {
  for (const bool archives : {false, true}) {
    const Scratch scratch;
    TableOptions options = plain_options();
    options.properties = {{"hoodie.bucket.index.num.buckets", "1"},
                          {"hoodie.clean.commits.retained", "1"},
                          {"hoodie.keep.min.commits", "1"},
                          {"hoodie.keep.max.commits", "1"}};
    const services::Job job{scratch.create(options)};
    write(job.table, R"([[1, 1, "a"], [2, 1, "b"]])");
    write(job.table, R"([[1, 2, "a2"]])");
    table::Transaction slow(scratch.open());
    add(slow, R"([[2, 2, "b2"]])");
    slow.prepare();
    ASSERT_EQ(services::compact(job, Reach::All).size(), 1);
    EXPECT_THAT(read(scratch.open()), ElementsAre("1,2,a2", "2,1,b"));
    const WriteResult straddler = slow.commit();
    EXPECT_EQ(straddler.retries, 0);
    if (archives) {
      write(job.table, R"([[1, 2, "a2"]])");
      EXPECT_TRUE(services::archive(job).has_value());
      EXPECT_EQ(job.snapshot()->timeline->find(straddler.instant), nullptr);
    }
    const std::string planned = services::schedule_compaction(job, Reach::All).value_or(ServiceResult()).instant;
    EXPECT_TRUE(services::clean(job, services::Depth::Latest).has_value());
    EXPECT_THAT(read(scratch.open()), ElementsAre("1,2,a2", "2,2,b2"));
    EXPECT_TRUE(services::run_compaction(job, planned).has_value());
    EXPECT_THAT(read(scratch.open(), {.mode = ReadMode::ReadOptimized}), ElementsAre("1,2,a2", "2,2,b2"));
  }
}

Lines after_clustering_beside(TableType type, const std::function<void(const std::shared_ptr<table::Table>&)>& rival) {
  const Scratch scratch;
  services::Job job{scratch.create(plain_options(type))};
  for (const char* rows : {R"([[1, 1, "a"]])", R"([[2, 1, "b"]])", R"([[1, 2, "a2"]])"}) write(job.table, rows);
  bool has_run = false;
  job.progress = [&](const Progress& /*progress*/) {
    if (!std::exchange(has_run, true)) rival(scratch.open());
    return true;
  };
  services::cluster(job, Reach::All);
  EXPECT_TRUE(has_run);
  EXPECT_EQ(job.snapshot()->slices("").size(), 1);
  return read(scratch.open());
}

TEST(Services, Fr20AWriteDuringClusteringSurvivesIt) {
  const auto update_and_delete = [](const auto& table) {
    table::Transaction transaction(table);
    add(transaction, R"([[1, 3, "a3"]])");
    add(transaction, R"([[2, 9, null]])", Operation::Delete);
    EXPECT_EQ(transaction.commit().retries, 0);
  };
  const auto overwrite = [](const auto& table) { write(table, R"([[9, 1, "z"]])", Operation::OverwriteTable); };
  for (const TableType type : {TableType::MergeOnRead, TableType::CopyOnWrite}) {
    EXPECT_THAT(after_clustering_beside(type, [](const auto& /*table*/) {}), ElementsAre("1,2,a2", "2,1,b"));
    EXPECT_THAT(after_clustering_beside(type, update_and_delete), ElementsAre("1,3,a3"));
    EXPECT_THAT(after_clustering_beside(type, overwrite), ElementsAre("9,1,z"));
  }
}

}  // namespace
}  // namespace tarn::test
