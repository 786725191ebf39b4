#include "jobs/folder.h"

#include <filesystem>

#include "base/error.h"
#include "connectors/event_parser.h"
#include "jobs/run_feed.h"
#include "sources/source.h"

namespace tarn::jobs {
namespace {

using connectors::EventFormat;

constexpr std::int64_t kSettleMs = 1000;

// Calls `take` with each record and its line, until that returns false.
void read_records(const sources::Source& source, Executor& cpu,
                  const std::function<bool(std::string_view, std::int64_t)>& take) {
  const auto reader = source.open(cpu);
  while (const sources::Piece piece = reader->next()) {
    while (const auto rows = piece()) {
      for (std::size_t i = 0; i < rows->originals.size(); ++i) {
        if (!take(rows->originals[i], rows->lines[i])) return;
      }
    }
  }
}

class FileFeed : public connectors::Feed {
 public:
  FileFeed(Context& context, const sources::Source& source, EventFormat format, std::string fingerprint)
      : context_(context), source_(source), format_(format), fingerprint_(std::move(fingerprint)) {}

  void run(const connectors::FeedHost& host, connectors::Outlet& outlet) override {
    table::Directory& directory = context_.names.directory();
    const auto table = directory.find(directory.resolve(context_.target));
    if (table && table::loaded_files(*table->snapshot()).contains(fingerprint_)) return;
    host.follow({});
    connectors::EventParser parser(format_, context_.options.source_table);
    Executor alone(1);
    read_records(source_, alone, [&](std::string_view record, std::int64_t line) {
      outlet.throw_if_closed();
      // A dump of a topic has its tombstones as nulls, without their keys.
      if (record != "null") parser.parse({}, record, {source_.file().name(), line}, outlet.batch());
      outlet.within_transaction();
      return true;
    });
    outlet.drain();
  }

  std::string locate(const connectors::Event& event) const override {
    return fmt::format("{}, line {}", event.place.part, event.place.offset);
  }

 private:
  Context& context_;
  const sources::Source& source_;
  const EventFormat format_;
  const std::string fingerprint_;
};

class Watcher {
 public:
  Watcher(Context& context, const LoadFile& load, std::optional<std::int64_t> after_ms)
      : context_(context),
        options_(context.options),
        load_(load),
        after_ms_(after_ms),
        format_(connectors::event_format(options_.input_format)) {
    const bool has_events = format_ == EventFormat::Debezium || format_ == EventFormat::Canal;
    file_format_ = has_events ? sources::Format::Json : sources::parse_format(options_.input_format);
  }

  // In the order of their names. One that is still being written holds up those after it.
  void take_new_files() {
    std::map<std::string, Stamp> present;
    bool is_held_up = false;
    for (sources::FoundFile& file : list()) {
      const std::string path = file.path;
      const Stamp stamp = stamp_of(file);
      const auto known = taken_.find(path);
      const bool is_new =
          (known == taken_.end() || known->second != stamp) && stamp.changed_ms > after_ms_.value_or(-1);
      const std::int64_t age_ms = context_.env().clock->now_ms() - stamp.changed_ms;
      is_held_up = is_held_up || !context_.goes_on() || (is_new && !options_.once && std::abs(age_ms) < kSettleMs);
      if (is_new && is_held_up) continue;
      if (is_new && stamp.size_bytes > 0) take(std::move(file));
      present[path] = stamp;
    }
    taken_ = std::move(present);
  }

 private:
  struct Stamp {
    bool operator==(const Stamp&) const = default;

    std::uintmax_t size_bytes = 0;
    std::int64_t changed_ms = 0;
  };

  std::vector<sources::FoundFile> list() const {
    std::error_code ignored;
    if (options_.from == "-" || std::filesystem::is_other(options_.from, ignored))
      fail(ErrorKind::Invalid, "--from needs a file or folder, which can be read again, and not a pipe");
    try {
      auto files = sources::find_inputs({options_.from}, file_format_.has_value(), context_.env().storage);
      std::erase_if(files, [&](const sources::FoundFile& file) {
        return file.path != options_.from && (file.path.ends_with(".tmp") || file.path.ends_with(".part"));
      });
      return files;
    } catch (const Error& error) {
      const bool may_fill = std::filesystem::is_directory(options_.from, ignored) ||
                            options_.from.find_first_of("*:") != std::string::npos;
      if (error.kind() != ErrorKind::NotFound || !may_fill) throw;
      return {};
    }
  }

  // An object appears whole, and is taken as never changing.
  static Stamp stamp_of(const sources::FoundFile& file) {
    if (file.remote) return {1, 0};
    std::error_code gone;
    const auto changed = std::chrono::file_clock::to_sys(std::filesystem::last_write_time(file.path, gone));
    const std::uintmax_t size_bytes = std::filesystem::file_size(file.path, gone);
    if (gone) return {};
    return {size_bytes, std::chrono::duration_cast<std::chrono::milliseconds>(changed.time_since_epoch()).count()};
  }

  bool has_events(const sources::Source& source) const {
    const sources::Format format = source.file().format();
    if (format != sources::Format::Json && format != sources::Format::JsonLines) return false;
    if (format_ == EventFormat::Debezium || format_ == EventFormat::Canal || !options_.dead_letters.empty())
      return true;
    if (format_ != EventFormat::Detected) return false;
    connectors::EventParser parser(EventFormat::Detected, "");
    connectors::EventBatch ignored;
    read_records(source, context_.env().cpu, [&](std::string_view record, std::int64_t /*line*/) {
      parser.parse({}, record, {}, ignored);
      return parser.last_format() == EventFormat::Detected;
    });
    return parser.last_format() != EventFormat::Plain;
  }

  void take(sources::FoundFile file) {
    const sources::FoundFile found = file;
    const sources::Source source({std::move(file), file_format_}, {.records_only = true});
    if (has_events(source)) {
      const std::string fingerprint = source.file().fingerprint(context_.env().cpu);
      FileFeed feed(context_, source, format_.value_or(EventFormat::Plain), fingerprint);
      return run_feed(context_, feed, {.file = fingerprint});
    }
    const LoadResult result = load_(found, {.key = options_.key,
                                            .order_by = options_.order_by,
                                            .partition_by = options_.partition_by,
                                            .type = options_.type,
                                            .properties = options_.properties,
                                            .input_format = options_.input_format,
                                            .timezone = options_.timezone,
                                            .transform = options_.transform,
                                            .skip_loaded = true,
                                            .add_columns = true});
    for (const std::string& notice : result.notices) context_.notice(notice);
    if (!options_.on_commit || result.write.instant.empty()) return;
    IngestCommit done{.table = context_.target, .events = result.read, .write = result.write};
    if (const std::int64_t changed_ms = stamp_of(found).changed_ms; changed_ms > 0)
      done.lag_ms = std::max<std::int64_t>(0, context_.env().clock->now_ms() - changed_ms);
    options_.on_commit(done);
  }

  Context& context_;
  const IngestOptions& options_;
  const LoadFile& load_;
  const std::optional<std::int64_t> after_ms_;
  const std::optional<EventFormat> format_;
  std::optional<sources::Format> file_format_;
  std::map<std::string, Stamp> taken_;  // Spares reading them again for their fingerprints.
};

}  // namespace

void watch_folder(Context& context, const LoadFile& load, std::optional<std::int64_t> after_ms) {
  Watcher watcher(context, load, after_ms);
  watcher.take_new_files();
  while (!context.options.once && context.pause(std::max<std::int64_t>(context.options.interval_ms, 50)))
    watcher.take_new_files();
}

}  // namespace tarn::jobs
