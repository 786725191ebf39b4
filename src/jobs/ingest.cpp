#include "jobs/ingest.h"

#include <algorithm>
#include <ranges>

#include "base/error.h"
#include "base/text.h"
#include "connectors/address.h"
#include "format/bytes.h"
#include "jobs/run_feed.h"
#include "table/offsets.h"

namespace tarn::jobs {
namespace {

constexpr const char* kHudiCheckpoint = "hudi-checkpoint";

std::shared_ptr<table::Table> find_target(Context& context) {
  table::Directory& directory = context.names.directory();
  return directory.find(directory.resolve(context.target));
}

std::string streamer_checkpoint(Context& context) {
  if (const auto table = find_target(context)) {
    const auto snapshot = table->snapshot_with_archive();
    for (const auto& [time, commit] : snapshot->commits | std::views::reverse) {
      for (const char* key : {"streamer.checkpoint.key.v2", "deltastreamer.checkpoint.key"}) {
        const auto found = commit->metadata.extra.find(key);
        if (found != commit->metadata.extra.end() && !found->second.empty()) return found->second;
      }
    }
  }
  fail(ErrorKind::Invalid, "no commit of {} has a checkpoint of Hudi Streamer's", context.target);
}

// The same for each run of the job, and different for the same table of another lake.
std::string name_in_source(const Context& context) {
  constexpr std::size_t kMaxBytes = 40;
  std::string name = lower(context.target.substr(context.target.rfind('/') + 1, kMaxBytes));
  if (name.starts_with("default.")) name.erase(0, name.find('.') + 1);
  std::ranges::replace_if(name, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
  const std::string whole = join(
      {context.names.directory().path(), name, context.options.job, connectors::Url(context.options.from).path}, "\n");
  return fmt::format("tarn_{}_{:08x}", name, format::crc32(whole));
}

void from_kafka(Context& context) {
  IngestOptions& options = context.options;
  if (options.start == kHudiCheckpoint) {
    const auto table = find_target(context);
    const bool has_position = table && !table::stored_offsets(*table->snapshot(), options.job).empty();
    options.start = has_position ? "" : streamer_checkpoint(context);
  }
  run_feed(context, *connectors::kafka_feed(options, name_in_source(context)), {});
}

void from_database(Context& context, connectors::Dialect dialect) {
  IngestOptions& options = context.options;
  if (!options.start.empty() && options.start != "earliest" && options.start != "latest")
    fail(ErrorKind::Invalid, "from a database, --start is earliest, which copies the rows first, or latest");
  const bool fills_database = connectors::names_many(options.source_table);
  if (fills_database && !table::is_legal_name(context.target))
    fail(ErrorKind::Invalid, "for several source tables, the target must be a database's name, and not {}",
         context.target);
  if (options.source_table.empty()) options.source_table = context.names.directory().resolve(context.target).name;
  const auto feed = dialect == connectors::Dialect::Postgres
                        ? connectors::postgres_feed(options, name_in_source(context))
                        : connectors::mysql_feed(options);
  run_feed(context, *feed, {.fills_database = fills_database});
}

void from_files(Context& context, const LoadFile& load) {
  const std::string& start = context.options.start;
  if (start.empty() || start == "earliest") return watch_folder(context, load, std::nullopt);
  if (start != kHudiCheckpoint || storage::is_remote_path(context.options.from))
    fail(ErrorKind::Invalid, "from files, --start is earliest or, on a local disk, hudi-checkpoint");
  const std::string checkpoint = streamer_checkpoint(context);
  const auto changed_ms = parse_integer(checkpoint);
  if (!changed_ms) fail(ErrorKind::Invalid, "Hudi Streamer's checkpoint {} is not a folder's", checkpoint);
  watch_folder(context, load, changed_ms);
}

}  // namespace

void ingest(Context& context, const LoadFile& load) {
  const IngestOptions& options = context.options;
  if (options.from.empty() || options.job.empty() || options.interval_ms < 0)
    fail(ErrorKind::Invalid, "a job needs a source, a name, and an interval that is not negative");
  const std::size_t mark = options.from.find("://");
  const std::string scheme = mark == std::string::npos ? "" : lower(options.from.substr(0, mark));
  if (scheme == "kafka") return from_kafka(context);
  if (scheme.empty() || storage::is_remote_path(options.from)) return from_files(context, load);
  const auto dialect = connectors::dialect_named(scheme);
  if (dialect != connectors::Dialect::Postgres && dialect != connectors::Dialect::Mysql)
    fail(ErrorKind::Unsupported,
         "tarn ingests from kafka://, postgresql://, mysql://, s3://, hdfs:// and local files, and not {}://", scheme);
  from_database(context, dialect.value());
}

}  // namespace tarn::jobs
