#include "spread/tasks.h"

#include <arrow/api.h>

#include "base/error.h"
#include "index/bucket.h"
#include "index/delete_ledger.h"
#include "index/key_index.h"
#include "table/window.h"

namespace tarn::spread {
namespace {

using timeline::Snapshot;

constexpr std::uint32_t kNoLane = ~std::uint32_t{0};

std::shared_ptr<const Snapshot> snapshot_for(table::Table& table, const Ticket& ticket) {
  auto snapshot = table.snapshot();
  if (snapshot->schema->fingerprint != ticket.fingerprint)
    fail(ErrorKind::Conflict, "{}: its columns changed during the write; nothing was written", ticket.path);
  return snapshot;
}

class Router {
 public:
  Router(Env& env, const Snapshot& snapshot, const Json& task, LaneWriter& lanes)
      : snapshot_(&snapshot), lanes_(&lanes), ways_(task.at("ways")), buckets_(index::Buckets::of(*snapshot.config)) {
    for (const auto& [path, partition] : snapshot.partitions) indexes_.try_emplace(path, env, snapshot, path);
  }

  std::vector<std::uint32_t> lanes_of(const arrow::StringArray& keys) {
    const slice::KeyColumns columns(keys, {});
    const auto sorted = slice::sort_by_hash(columns.hashes());
    const auto distinct = slice::distinct_hashes(sorted);
    std::vector<std::uint32_t> of_key(distinct.size(), kNoLane);
    for (auto& [path, index] : indexes_) {
      std::vector<std::uint32_t> of_slice;
      for (const timeline::FileSlice& slice : snapshot_->slices(path))
        of_slice.push_back(lanes_->lane(storage::join_path(path, slice.file_id)));
      for (const index::Hit& hit : index.look_up_untidily(distinct)) {
        if (of_key[hit.key] == kNoLane) of_key[hit.key] = of_slice[hit.slice];
      }
    }
    std::vector<std::uint32_t> of_way(buckets_ ? buckets_->count() : ways_);
    for (std::size_t way = 0; way < of_way.size(); ++way) of_way[way] = lanes_->lane(fmt::format("/{}", way));
    std::vector<std::uint32_t> of_row(sorted.size());
    std::size_t key = 0;
    for (const slice::HashedRow& row : sorted) {
      key += distinct[key] == row.hash ? 0 : 1;
      const std::size_t way = buckets_ ? buckets_->bucket_of_key(keys.GetView(row.row)) : row.hash.low % ways_;
      of_row[row.row] = of_key[key] == kNoLane ? of_way[way] : of_key[key];
    }
    return of_row;
  }

 private:
  const Snapshot* snapshot_;
  LaneWriter* lanes_;
  std::size_t ways_;
  std::optional<index::Buckets> buckets_;
  std::map<std::string, index::KeyIndex> indexes_;
};

Json save(const table::Footprint& footprint, table::TaskOutput& output) {
  return {
      {"partition", footprint.partition}, {"keys", footprint.keys.empty() ? "" : output.leave(footprint.pack_keys())},
      {"logged", footprint.logged},       {"read", footprint.read},
      {"rewritten", footprint.rewritten}, {"revived", footprint.revived}};
}

table::Footprint restore(const Json& saved) {
  table::Footprint footprint;
  if (!saved.at("partition").is_null()) footprint.partition = saved.at("partition").get<std::string>();
  saved.at("keys").get_to(footprint.keys_file);
  saved.at("logged").get_to(footprint.logged);
  saved.at("read").get_to(footprint.read);
  saved.at("rewritten").get_to(footprint.rewritten);
  saved.at("revived").get_to(footprint.revived);
  return footprint;
}

}  // namespace

Sender::Sender(table::Table& table, Ticket ticket)
    : ticket_(std::move(ticket)),
      snapshot_(snapshot_for(table, ticket_)),
      preparer_(snapshot_, ticket_.prefixed_keys),
      lanes_(table.env(), ticket_.inbox) {}

std::vector<table::BadRow> Sender::add(const std::shared_ptr<arrow::RecordBatch>& rows) {
  if (rows->num_rows() == 0) return {};
  const bool compares = ticket_.operation != Operation::Insert || !table::takes_plain_inserts(*snapshot_->config);
  table::PreparedRows prepared = preparer_.prepare({ticket_.operation, rows}, compares);
  if (!prepared.bad.empty()) return prepared.bad_rows();
  has_deletes_ = has_deletes_ || !prepared.deleted.empty();
  const bool is_whole = prepared.everywhere || snapshot_->config->has_global_keys();
  std::vector<std::uint32_t> of_path;
  of_path.reserve(prepared.partitions.paths.size());
  for (const auto& path : prepared.partitions.paths) of_path.push_back(lanes_.lane(is_whole ? kWholeTable : path.path));
  for (std::uint32_t& place : prepared.partitions.path_of_row) place = of_path[place];
  lanes_.add(rows, prepared.partitions.path_of_row);
  return {};
}

Json routing_task(const Ticket& ticket, const std::string& scope, std::span<const Piece> pieces, std::int64_t ways,
                  const std::vector<timeline::FileSlice>& groups) {
  return {{"kind", "route"}, {"path", ticket.path}, {"ticket", ticket},
          {"scope", scope},  {"ways", ways},        {"pieces", Pieces(pieces.begin(), pieces.end())},
          {"groups", groups}};
}

Json route(table::Table& table, const Json& task) {
  const Ticket ticket = task.at("ticket");
  const auto snapshot = std::make_shared<Snapshot>(*snapshot_for(table, ticket));
  snapshot->partitions.clear();
  for (const Json& group : task.at("groups")) snapshot->partitions[group.at("partition")].slices.push_back(group);
  const table::RowPreparer preparer(snapshot, ticket.prefixed_keys);
  LaneWriter lanes(table.env(), ticket.inbox);
  Router router(*table.env(), *snapshot, task, lanes);
  for (const Piece& piece : task.at("pieces").get<Pieces>()) {
    const auto rows = read_piece(*table.env(), ticket.inbox, piece);
    lanes.add(rows, router.lanes_of(*preparer.prepare({ticket.operation, rows}, false).keys));
  }
  return {{"scope", task.at("scope")}, {"lanes", lanes.finish()}};
}

Json writing_task(const Ticket& ticket, const table::WriteTicket& write, const Pieces& pieces,
                  const table::WriteOptions& options, std::size_t number) {
  return {{"kind", "write"},  {"path", ticket.path},  {"ticket", ticket}, {"write", write},
          {"pieces", pieces}, {"mode", options.mode}, {"number", number}, {"is_blind", options.is_blind}};
}

Json write(table::Table& table, const Json& task, const ProgressCallback& progress) {
  const Ticket ticket = task.at("ticket");
  Env& env = *table.env();
  table::TaskOutput output(table, task.at("write"));
  table::Stage stage(table.env(), output.snapshot(), ticket.prefixed_keys);
  std::uint64_t sequence = 0;
  ProgressMeter meter(progress, "reading", 0);
  for (const Piece& piece : task.at("pieces").get<Pieces>()) {
    table::refuse_bad_rows(stage.add({ticket.operation, read_piece(env, ticket.inbox, piece), sequence++}));
    meter.advance(piece.rows, 0);
  }
  const table::WriteOptions options{
      .mode = task.at("mode"), .is_blind = task.at("is_blind"), .task = task.at("number")};
  const table::Stage::Written written = stage.write(output.snapshot(), output, options, progress);
  Json result = {{"stats", written.stats},
                 {"counts", written.counts},
                 {"held", written.held},
                 {"footprints", Json::array()},
                 {"remembered", Json::object()}};
  for (const table::Footprint& footprint : written.footprints) result["footprints"].push_back(save(footprint, output));
  for (const auto& [partition, keys] : written.remembered) {
    output.add_segment(
        index::DeleteLedger(env, *output.snapshot(), partition).encode(output.instant(), options.task, keys));
    result["remembered"][partition] = keys.size();
  }
  result["files"] = output.finish();
  return result;
}

table::StagedFiles add_result(const Json& result, table::Stage::Written& written) {
  for (const Json& stat : result.at("stats")) written.stats.push_back(stat);
  table::add_counts(result.at("counts"), written.counts);
  written.held.merge(result.at("held").get<Properties>());
  for (const Json& footprint : result.at("footprints")) written.footprints.push_back(restore(footprint));
  for (const auto& [partition, count] : result.at("remembered").items())
    written.in_ledger[partition] += count.get<std::size_t>();
  return result.at("files");
}

}  // namespace tarn::spread
