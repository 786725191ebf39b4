#include "jobs/run_feed.h"

#include <algorithm>
#include <ranges>
#include <thread>

#include "base/error.h"
#include "jobs/dead_letters.h"
#include "jobs/table_sink.h"
#include "sources/names.h"

namespace tarn::jobs {
namespace {

using connectors::EventBatch;
using connectors::TablePath;
using std::chrono::milliseconds;

constexpr std::size_t kBatchBytes = 32 << 20;
constexpr milliseconds kPoll(50);
constexpr std::int64_t kMaxPauseMs = 2000;
constexpr std::int64_t kMaxOutageMs = 120'000;  // For a job that is to catch up and end.

// What is learned in one connection, and holds for the next.
struct Experience {
  std::atomic<bool> has_connected = false;
  bool needs_whole_transaction = false;
  bool has_flowed = false;  // The last connection got as far as a batch.
};

// One connection to the source.
class Session {
 public:
  Session(Context& context, connectors::Feed& feed, const FeedRules& rules, Experience& experience)
      : context_(context),
        feed_(feed),
        rules_(rules),
        experience_(experience),
        outlet_({milliseconds(context.options.interval_ms), std::min(kBatchBytes, context.env().memory_bytes / 32),
                 experience.needs_whole_transaction}),
        reader_([this] { read(); }) {}

  ~Session() {
    outlet_.close();
    reader_.join();
  }

  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

  void run() {
    while (context_.goes_on() && !outlet_.has_ended()) {
      if (const auto batch = outlet_.take(kPoll)) {
        experience_.has_flowed = true;
        apply(*batch);
      } else if (!is_within_transaction_ && !ends_.empty()) {
        commit({});
        for_each_upkeep(&services::StreamUpkeep::proceed);
      }
    }
    if (context_.goes_on()) for_each_upkeep(&services::StreamUpkeep::finish);
  }

 private:
  void for_each_upkeep(void (services::StreamUpkeep::*step)()) {
    for (TableSink& sink : sinks_ | std::views::values) {
      if (sink.upkeep() != nullptr) (sink.upkeep()->*step)();
    }
  }

  void read() {
    try {
      feed_.run({[this](const TablePath& table) { return follow(table); }, [this] { experience_.has_connected = true; },
                 [this](const std::string& text) { context_.notice(text); }},
                outlet_);
      outlet_.end(nullptr);
    } catch (...) {
      outlet_.end(std::current_exception());
    }
  }

  // The feed does this before its first batch, so the job's thread is not yet looking.
  connectors::Progress follow(const TablePath& table) {
    const table::Directory& directory = context_.names.directory();
    if (!rules_.fills_database)
      return sinks_.try_emplace({}, context_, directory.resolve(context_.target), rules_.file).first->second.progress();
    const std::string name = table::is_legal_name(table.name) ? table.name : sources::avro_name(table.name);
    for (const TablePath& other : sinks_ | std::views::keys) {
      if (sources::match_key(other.name) != sources::match_key(name)) continue;
      fail(ErrorKind::Invalid, "{} and {} would both be {}.{}; give each its own job", other.text(), table.text(),
           context_.target, name);
    }
    return sinks_.try_emplace(table, context_, directory.resolve_in(context_.target, name)).first->second.progress();
  }

  std::vector<BadEvent> stage(const EventBatch& batch) {
    std::map<TablePath, std::vector<std::uint32_t>> by_table;
    const connectors::Shape* last = nullptr;
    std::vector<std::uint32_t>* events = nullptr;
    for (std::uint32_t i = 0; i < batch.events.size(); ++i) {
      if (std::exchange(last, batch.events[i].shape) != last)
        events = &by_table[rules_.fills_database ? last->table : TablePath()];
      events->push_back(i);
    }
    std::vector<BadEvent> bad;
    for (auto& [table, list] : by_table) sinks_.at(table).stage(batch, std::move(list), bad);
    std::ranges::stable_sort(bad, {}, &BadEvent::event);
    return bad;
  }

  void apply(EventBatch& batch) {
    const std::vector<BadEvent> bad = stage(batch);
    const auto fatal = std::ranges::find_if(
        bad, [&](const BadEvent& event) { return event.is_fatal || context_.options.dead_letters.empty(); });
    if (fatal != bad.end()) stop_at(batch, *fatal);
    if (!bad.empty()) write_dead_letters(context_, feed_, batch, bad);
    dead_letters_ += std::ssize(bad);
    is_within_transaction_ = !batch.is_whole;
    if (batch.is_whole) commit(batch);
  }

  // Commits what comes before the event, where that ends at a position.
  [[noreturn]] void stop_at(EventBatch& batch, const BadEvent& bad) {
    const connectors::Event& event = batch.events[bad.event];
    const bool is_file = !rules_.file.empty();
    const std::string message = fmt::format("{}: {}{}", feed_.locate(event), bad.reason,
                                            bad.is_fatal ? "" : "; to set such events aside, give --dead-letters");
    const ErrorContext where{.table = context_.target,
                             .file = is_file ? std::string(event.place.part) : "",
                             .line = is_file ? event.place.offset : 0};
    if (!is_file && !is_within_transaction_ && event.place.offset >= 0) {
      for (TableSink& sink : sinks_ | std::views::values) sink.abandon();
      batch.cut_before(bad.event);
      batch.is_whole = true;
      if (!batch.events.empty()) apply(batch);
    }
    throw Error(ErrorKind::Invalid, message, where);
  }

  void commit(const EventBatch& batch) {
    // Each table's position holds the source's log back, so even an idle one is stored now and then.
    const milliseconds patience(batch.is_last ? 0 : 1000 * std::max<std::size_t>(10, sinks_.size()));
    if (!batch.copied) {
      for (const auto& [part, end] : batch.ends) ends_[part] = end;
    }
    std::vector<std::pair<TableSink*, IngestCommit>> commits;
    for (auto& [table, sink] : sinks_) {
      if (batch.copied && rules_.fills_database && table != batch.copied) continue;
      auto done = sink.commit(batch.copied ? batch.ends : ends_, patience);
      if (!done) continue;
      done->dead_letters = std::exchange(dead_letters_, 0);
      done->behind = batch.behind;
      if (batch.oldest_ms && done->events > 0)
        done->lag_ms = std::max<std::int64_t>(0, context_.env().clock->now_ms() - *batch.oldest_ms);
      sink.record_lineage(rules_.fills_database ? table.text() : context_.options.source_table, *done);
      if (context_.options.on_commit) context_.options.on_commit(*done);
      commits.emplace_back(&sink, std::move(*done));
    }
    outlet_.set_stored(stored_by_all());
    for (const auto& [sink, done] : commits) sink->keep_up(done);
  }

  Offsets stored_by_all() const {
    Offsets least = sinks_.begin()->second.offsets();
    for (const TableSink& sink : sinks_ | std::views::values) {
      if (sink.offsets().empty() || least.empty()) return {};
      for (auto& [part, offset] : least) offset = std::min(offset, sink.offsets().at(part));
    }
    return least;
  }

  Context& context_;
  connectors::Feed& feed_;
  const FeedRules& rules_;
  Experience& experience_;
  std::map<TablePath, TableSink> sinks_;
  Offsets ends_;
  std::int64_t dead_letters_ = 0;
  bool is_within_transaction_ = false;
  connectors::Outlet outlet_;
  std::thread reader_;
};

}  // namespace

void run_feed(Context& context, connectors::Feed& feed, const FeedRules& rules) {
  Experience experience;
  std::int64_t outage_ms = 0;
  std::string trouble;
  while (context.goes_on()) {
    try {
      return Session(context, feed, rules, experience).run();
    } catch (const connectors::Reopen&) {
      continue;
    } catch (const NeedsWholeTransaction&) {
      experience.needs_whole_transaction = true;
    } catch (const Error& error) {
      const bool is_conflict = error.kind() == ErrorKind::Conflict || error.kind() == ErrorKind::CommitUnknown;
      if (!is_conflict && (error.kind() != ErrorKind::Unavailable || !experience.has_connected)) throw;
      if (std::exchange(experience.has_flowed, false) && error.what() != trouble) outage_ms = 0;
      if (context.options.once && outage_ms > kMaxOutageMs) throw;
      if (std::exchange(trouble, error.what()) != trouble)
        context.notice(trouble + "; trying again", /*may_repeat=*/true);
      const std::int64_t pause_ms = std::clamp<std::int64_t>(outage_ms / 2, 100, kMaxPauseMs);
      outage_ms += pause_ms;
      context.pause(pause_ms);
    }
  }
}

}  // namespace tarn::jobs
