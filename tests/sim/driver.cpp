#include "driver.h"

#include <arrow/api.h>

#include <algorithm>

#include "base/error.h"
#include "changes/change_feed.h"
#include "services/archival.h"
#include "services/cleaning.h"
#include "services/clustering.h"
#include "services/compaction.h"
#include "services/savepoints.h"
#include "services/upgrade.h"
#include "services/upkeep.h"
#include "slice/record_key.h"
#include "table/scan.h"
#include "table/transaction.h"

namespace tarn::sim {
namespace {

namespace key = timeline::key;
using Kind = Op::Kind;
using table::ColumnChange;

// The value's column is renamed now and then, so these go by position.
enum Column : std::uint8_t { kId, kPart, kVer, kVal, kColumnCount };

std::shared_ptr<arrow::RecordBatch> to_batch(const arrow::Schema& table, const std::vector<Row>& rows) {
  arrow::Int64Builder ids;
  arrow::StringBuilder parts;
  arrow::Int64Builder versions;
  arrow::StringBuilder values;
  arrow::BooleanBuilder marks;
  for (const Row& row : rows) {
    check(ids.Append(row.id));
    check(parts.Append(row.part));
    check(row.ver ? versions.Append(*row.ver) : versions.AppendNull());
    check(row.val ? values.Append(*row.val) : values.AppendNull());
    check(marks.Append(row.is_delete));
  }
  arrow::FieldVector fields(table.fields().begin(), table.fields().begin() + kColumnCount);
  fields.push_back(arrow::field(timeline::kIsDeletedColumn, arrow::boolean()));
  return arrow::RecordBatch::Make(arrow::schema(fields), std::ssize(rows),
                                  {unwrap(ids.Finish()), unwrap(parts.Finish()), unwrap(versions.Finish()),
                                   unwrap(values.Finish()), unwrap(marks.Finish())});
}

Row to_row(const arrow::ArrayVector& columns, std::int64_t row) {
  const auto number = [&](Column column) {
    return static_cast<int>(static_cast<const arrow::Int64Array&>(*columns[column]).Value(row));
  };
  const auto text = [&](Column column) {
    return static_cast<const arrow::StringArray&>(*columns[column]).GetString(row);
  };
  return {number(kId), text(kPart), number(kVer),
          columns[kVal]->IsValid(row) ? std::optional(text(kVal)) : std::nullopt};
}

std::vector<std::pair<table::Address, Row>> stored_rows(const std::shared_ptr<Env>& env,
                                                        const std::shared_ptr<const timeline::Snapshot>& snapshot) {
  const table::Scan scan(env, snapshot, {});
  const table::Addresses addresses(*snapshot);
  std::vector<std::pair<table::Address, Row>> rows;
  for (std::size_t i = 0; i < scan.tasks().size(); ++i) {
    const table::OpenTask task = scan.open(i);
    const table::Address first = addresses.first_of(scan.tasks()[i].slice.partition, scan.tasks()[i].place);
    for (const int part : task.parts) {
      const arrow::ArrayVector columns = scan.read(task, part)->columns();
      const std::vector<std::uint32_t> positions = task.reader->positions(part);
      for (std::int64_t row = 0; row < std::ssize(positions); ++row)
        rows.emplace_back(first + positions[row], to_row(columns, row));
    }
  }
  return rows;
}

// As the SQL statements do.
void add_edits(table::Transaction& transaction, const Op& op,
               const std::vector<std::pair<table::Address, Row>>& stored) {
  for (const Row& given : op.rows) {
    const auto match = std::ranges::find_if(stored, [&](const auto& entry) {
      return entry.second.id == given.id && (entry.second.part == given.part || transaction.config().has_global_keys());
    });
    if (match == stored.end()) {
      if (op.kind == Kind::Append) transaction.add({Operation::Upsert, to_batch(*transaction.schema(), {given})});
      continue;
    }
    table::Edits edits{{match->first}, slice::key_text(slice::repeat_text(std::to_string(given.id), 1))};
    if (op.kind == Kind::Append) {
      Row row = match->second;
      row.val = row.val.value_or("") + given.val.value_or("");
      edits.rows = to_batch(*transaction.schema(), {row});
      edits.assigned = {int{timeline::kMetaColumnCount} + int{kVal}};
    }
    transaction.edit(edits);
  }
}

WriteResult attempt(const std::shared_ptr<table::Table>& table, const Op& op, std::size_t number,
                    const std::shared_ptr<table::Turn>& turn, std::function<void()>& midway) {
  const bool edits = op.kind == Kind::Append || op.kind == Kind::Remove;
  table::TransactionOptions options{.read = edits || op.kind == Kind::RenameColumn ? table->pinned_snapshot() : nullptr,
                                    .turn = turn,
                                    .skips_empty = edits};
  const std::string name = fmt::format("c{}", number);
  if (op.kind == Kind::AddColumn) options.column_changes = {{ColumnChange::Kind::Add, {name}, arrow::int32()}};
  if (op.kind == Kind::RenameColumn)
    options.column_changes = {
        {ColumnChange::Kind::Rename, {options.read->schema->data->field(kVal)->name()}, nullptr, name}};
  table::Transaction transaction(table, options);
  transaction.set_metadata(kOpKey, std::to_string(number));
  if (op.kind == Kind::Batch) transaction.set_source({kJob, {{"", {op.offset, op.offset + 1}}}});
  if (edits) {
    add_edits(transaction, op, stored_rows(table->env(), options.read));
  } else if (!op.rows.empty()) {
    const Operation operation = op.kind == Kind::Overwrite
                                    ? Operation::Overwrite
                                    : (op.kind == Kind::OverwriteTable ? Operation::OverwriteTable : Operation::Upsert);
    if (!transaction.add({operation, to_batch(*transaction.schema(), op.rows)}).empty())
      fail(ErrorKind::Internal, "a row was refused");
  }
  transaction.prepare();
  if (midway) std::exchange(midway, nullptr)();
  return transaction.commit();
}

}  // namespace

std::string table_path(const Layout& layout) { return layout.is_on_s3 ? "s3://bucket/t" : "/lake/t"; }

void create_table(const std::shared_ptr<Env>& env, const Layout& layout) {
  TableOptions options{
      .key = {"id"}, .partition_by = {"part"}, .type = layout.is_cow ? TableType::CopyOnWrite : TableType::MergeOnRead};
  if (layout.has_ordering) options.order_by = {"ver"};
  if (layout.has_buckets) options.properties[key::kBucketCount] = "2";
  if (layout.is_global) options.properties[key::kIndexType] = "GLOBAL_SIMPLE";
  if (layout.is_partial) options.properties[key::kPartialMode] = "IGNORE_DEFAULTS";
  if (layout.logs_changes) options.properties[key::kCdc] = "true";
  if (layout.has_partial_blocks) options.properties[key::kPartialBlocks] = "true";
  options.properties[key::kVersion] = std::to_string(layout.version);
  if (layout.is_kept_up) {
    options.properties.insert({{"hoodie.compact.inline.max.delta.commits", "2"},
                               {"hoodie.clean.commits.retained", "1"},
                               {"hoodie.keep.min.commits", "1"},
                               {"hoodie.keep.max.commits", "2"}});
  }
  const arrow::Schema schema({arrow::field("id", arrow::int64()), arrow::field("part", arrow::utf8()),
                              arrow::field("ver", arrow::int64()), arrow::field("val", arrow::utf8())});
  table::Table::define(env, {"default", "t", table_path(layout)}, schema, options)->create();
}

WriteResult perform(const std::shared_ptr<table::Table>& table, const Op& op, std::size_t number,
                    std::function<void()> midway) {
  const auto turn = std::make_shared<table::Turn>(table->env(), table->path());
  while (true) {
    turn->wait({});
    try {
      return attempt(table, op, number, turn, midway);
    } catch (const LostRace&) {
      turn->lose();
    }
  }
}

void run_service(const std::shared_ptr<table::Table>& table, const Op& op, std::function<void()> midway) {
  // A service reports first once it has read its snapshot and begun.
  const services::Job job{table, [&](const Progress& progress) {
                            if (midway && progress.stage == "writing") std::exchange(midway, nullptr)();
                            return true;
                          }};
  switch (op.kind) {
    case Kind::Compact:
      services::compact(job, services::Reach::All);
      break;
    case Kind::PlanCompaction:
      services::schedule_compaction(job, services::Reach::All);
      break;
    case Kind::Cluster:
      services::cluster(job, services::Reach::All);
      break;
    case Kind::Clean:
      services::clean(job, services::Depth::Latest);
      break;
    case Kind::Archive:
      services::archive(job);
      break;
    case Kind::Purge:
      services::purge_deleted(job);
      break;
    case Kind::Rescale:
      services::rescale_buckets(job, op.number);
      break;
    case Kind::Savepoint:
      services::create_savepoint(job, "", "", "");
      break;
    case Kind::Restore:
      services::restore(job, "");
      break;
    case Kind::Upgrade:
      services::upgrade(job, op.number);
      break;
    default:
      services::maintain(job, /*is_full=*/true);
  }
}

Lines read_rows(const std::shared_ptr<Env>& env, const std::shared_ptr<const timeline::Snapshot>& snapshot) {
  Lines lines;
  for (const auto& [address, row] : stored_rows(env, snapshot)) lines.insert(row.text());
  return lines;
}

bool replay_changes(const std::shared_ptr<Env>& env, const std::shared_ptr<const timeline::Snapshot>& snapshot,
                    const std::string& since, Lines& rows) {
  const auto feed = changes::read_changes(env, {snapshot, since.empty() ? "earliest" : since, ""});
  while (const auto batch = unwrap(feed->Next())) {
    const auto before = std::static_pointer_cast<arrow::StructArray>(batch->GetColumnByName("before"));
    const auto after = std::static_pointer_cast<arrow::StructArray>(batch->GetColumnByName("after"));
    for (std::int64_t row = 0; row < batch->num_rows(); ++row) {
      if (before->IsValid(row) && !rows.extract(to_row(before->fields(), row).text())) return false;
      if (after->IsValid(row)) rows.insert(to_row(after->fields(), row).text());
    }
  }
  return true;
}

}  // namespace tarn::sim
