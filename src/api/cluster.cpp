#include "tarn/cluster.h"

#include <arrow/c/bridge.h>
#include <arrow/record_batch.h>

#include "api/add_rows.h"
#include "api/lake_state.h"
#include "api/load_on_cluster.h"
#include "base/error.h"
#include "services/distant_rewrite.h"
#include "spread/spread_stage.h"

namespace tarn {
namespace {

using table::Json;

template <class T>
std::unique_ptr<T> take(std::unique_ptr<T>& state) {
  if (!state) fail(ErrorKind::Invalid, "the write has already ended");
  return std::move(state);
}

}  // namespace

struct SpreadWrite::State {
  State(std::shared_ptr<table::Table> table, Operation operation) : stage(std::move(table), operation) {}

  spread::SpreadStage stage;
  std::optional<SourceBatch> source;
};

SpreadWrite Table::begin_spread(Operation operation) const {
  return SpreadWrite(std::make_unique<SpreadWrite::State>(table_, operation));
}

SpreadWrite::SpreadWrite(std::unique_ptr<State> state) : state_(std::move(state)) {}
SpreadWrite::SpreadWrite(SpreadWrite&&) noexcept = default;
SpreadWrite& SpreadWrite::operator=(SpreadWrite&&) noexcept = default;
SpreadWrite::~SpreadWrite() = default;

std::string SpreadWrite::ticket() const {
  if (!state_) fail(ErrorKind::Invalid, "the write has already ended");
  return table::to_message(state_->stage.ticket());
}

void SpreadWrite::add(const std::string& receipt) {
  auto state = take(state_);
  state->stage.add(table::from_message(receipt));
  state_ = std::move(state);
}

void SpreadWrite::set_source(SourceBatch batch) {
  state_ = take(state_);
  state_->source = std::move(batch);
}

WriteResult SpreadWrite::commit(const Cluster& cluster, const ProgressCallback& progress) {
  const auto state = take(state_);
  return state->stage.commit(cluster, progress, [&](table::Transaction& transaction) {
    if (state->source) transaction.set_source(*state->source);
  });
}

struct RowSender::State {
  State(table::Table& table, const spread::Ticket& ticket) : operation(ticket.operation), sender(table, ticket) {}

  Operation operation;
  spread::Sender sender;
};

RowSender Lake::send_rows(const std::string& ticket) const {
  const spread::Ticket given = table::from_message(ticket);
  table::Directory& directory = state_->directory();
  return RowSender(std::make_unique<RowSender::State>(*directory.open(directory.resolve(given.path)), given));
}

RowSender::RowSender(std::unique_ptr<State> state) : state_(std::move(state)) {}
RowSender::RowSender(RowSender&&) noexcept = default;
RowSender& RowSender::operator=(RowSender&&) noexcept = default;
RowSender::~RowSender() = default;

void RowSender::write(ArrowArrayStream* rows) {
  const auto reader = unwrap(arrow::ImportRecordBatchReader(rows), ErrorKind::Invalid);
  auto state = take(state_);
  const timeline::Snapshot& snapshot = state->sender.snapshot();
  api::conform_rows(*reader, *snapshot.schema->data, *snapshot.config, state->operation,
                    [&](const auto& batch) { return state->sender.add(batch); });
  state_ = std::move(state);
}

std::string RowSender::finish() { return table::to_message(take(state_)->sender.finish()); }

std::string Lake::run_task(const std::string& task, const ProgressCallback& progress) const {
  return table::answer(
      [&]() -> Json {
        const Json given = table::from_message(task);
        const auto table = state_->directory().open(state_->directory().resolve(given.at("path")));
        const std::string kind = given.at("kind");
        if (kind == "send") return api::run_sending_task(*table, given, progress);
        if (kind == "route") return spread::route(*table, given);
        if (kind == "write") return spread::write(*table, given, progress);
        return services::run_rewrite_task(table, given, progress);
      },
      /*is_repeatable=*/true);
}

}  // namespace tarn
