#include "tarn/changes.h"

#include "api/lake_state.h"
#include "base/error.h"
#include "changes/change_range.h"
#include "table/pins.h"
#include "tarn/lake.h"

namespace tarn {

struct ChangeReader::State {
  std::shared_ptr<catalog::Names> names;
  std::shared_ptr<table::Table> table;
  Connection connection;
  std::string consumer;
  std::optional<std::string> saved;
  std::string position;
  std::shared_ptr<const timeline::Snapshot> seen;
  // On the changes that were last given, so that they and all later ones stay until the next poll.
  std::shared_ptr<void> pin;
  std::string pinned;
};

ChangeReader Lake::changes(const std::string& table, const ChangeOptions& options) const {
  table::Directory& directory = state_->directory();
  auto state = std::make_unique<ChangeReader::State>(state_->names, directory.open(directory.resolve(table)), connect(),
                                                     options.consumer);
  if (!options.consumer.empty())
    state->saved = state->names->catalog().position(state->table->path(), options.consumer);
  state->position = options.since.empty() ? state->saved.value_or("")
                                          : changes::start_position({state->table->snapshot(), options.since, ""});

  if (state->saved)
    table::pin_consumer(*state->table->env(), *state->table->snapshot(), options.consumer, *state->saved);
  return ChangeReader(std::move(state));
}

ChangeReader::ChangeReader(std::unique_ptr<State> state) : state_(std::move(state)) {}
ChangeReader::ChangeReader(ChangeReader&&) noexcept = default;
ChangeReader& ChangeReader::operator=(ChangeReader&&) noexcept = default;
ChangeReader::~ChangeReader() = default;

std::optional<Result> ChangeReader::poll() {
  State& state = *state_;
  const auto snapshot = state.table->snapshot();
  if (!state.seen || state.pinned != state.position) {
    state.pin = table::pin_reader(*state.table->env(), *snapshot, state.position);
    state.pinned = state.position;
  }
  if (snapshot == state.seen) return std::nullopt;
  const std::string since = state.position.empty() ? "earliest" : state.position;
  const changes::ChangeRange range(snapshot, since, "");
  // Also with no new commit, since a restore may have undone those that were read.
  changes::require_history(*state.table->env(), range);
  changes::refuse_other_table(range);
  std::optional<Result> rows;
  if (range.until > range.since) {
    rows = state.connection.execute("FROM tarn_changes(?, ?, ?)",
                                    {{"1", state.table->path()}, {"2", since}, {"3", range.until}});
    state.position = range.until;
  }
  state.seen = snapshot;
  return rows;
}

const std::string& ChangeReader::position() const { return state_->position; }

void ChangeReader::acknowledge(const std::string& position) {
  State& state = *state_;
  if (state.consumer.empty() || position == state.saved) return;
  state.names->catalog().move_consumer(state.table->path(), state.consumer, state.saved, position);
  state.saved = position;
  table::pin_consumer(*state.table->env(), state.seen ? *state.seen : *state.table->snapshot(), state.consumer,
                      position);
}

void ChangeReader::cancel() { state_->connection.cancel(); }

}  // namespace tarn
