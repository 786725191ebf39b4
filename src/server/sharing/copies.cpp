#include "server/sharing/copies.h"

#include <arrow/io/memory.h>
#include <arrow/table.h>
#include <parquet/arrow/writer.h>

#include <nlohmann/json.hpp>
#include <optional>

#include "base/error.h"
#include "catalog/crypto.h"
#include "catalog/rights.h"
#include "catalog/shared_files.h"
#include "timeline/head.h"

namespace tarn::server {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Copy::File, name, size_bytes, rows)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Copy, schema, files)

namespace {

using storage::join_path;

constexpr const char* kList = "files.json";
constexpr std::int64_t kFileBytes = 64 << 20;
// A policy may depend on the time.
constexpr std::int64_t kRuledLifeMs = 600'000;

std::string state_of(table::Table& table) {
  const auto snapshot = table.snapshot();
  // In version 6 a commit can complete behind the last.
  return catalog::short_digest(
      fmt::format("{} {} {}", snapshot->last_position(), snapshot->commits.size(), snapshot->schema->fingerprint));
}

std::optional<Copy> find_copy(Env& env, const std::string& folder, const std::string& state, std::int64_t life_ms) {
  const std::vector<storage::Entry> entries = env.storage->list(folder);
  if (entries.empty()) return std::nullopt;
  const auto newest = catalog::SharedCopy::named(entries.back().name);
  if (newest.state != state || newest.made_ms + life_ms < env.clock->now_ms()) return std::nullopt;
  const auto list = nlohmann::json::parse(
      env.storage->read_if_present(join_path(join_path(folder, newest.name()), kList)).value_or(""), nullptr, false);
  if (!list.is_object()) return std::nullopt;
  Copy copy = list.get<Copy>();
  copy.reader_folder = folder;
  copy.name = newest.name();
  return copy;
}

// Nothing after the last row.
std::shared_ptr<arrow::Buffer> next_file(sql::Rows& rows, std::int64_t& count, const ProgressCallback& goes_on) {
  const auto sink = unwrap(arrow::io::BufferOutputStream::Create());
  const auto properties = parquet::WriterProperties::Builder().compression(parquet::Compression::SNAPPY)->build();
  const auto writer =
      unwrap(parquet::arrow::FileWriter::Open(*rows.schema(), arrow::default_memory_pool(), sink, properties));
  while (unwrap(sink->Tell()) < kFileBytes) {
    const auto batch = rows.next_batch();
    if (!batch) break;
    if (!goes_on({.stage = "writing"})) fail(ErrorKind::Cancelled, "cancelled");
    check(writer->WriteTable(*unwrap(arrow::Table::FromRecordBatches({batch}))));
    count += batch->num_rows();
  }
  check(writer->Close());
  return count == 0 ? nullptr : unwrap(sink->Finish());
}

void write_copy(storage::Storage& storage, sql::Rows& rows, Copy& copy, const ProgressCallback& goes_on) {
  const std::string folder = join_path(copy.reader_folder, copy.name);
  timeline::make_durable_directory(storage, folder);
  try {
    while (true) {
      Copy::File file{fmt::format("part-{:05}.parquet", copy.files.size())};
      const auto bytes = next_file(rows, file.rows, goes_on);
      if (!bytes) break;
      file.size_bytes = bytes->size();
      storage.write(join_path(folder, file.name), std::string_view(*bytes));
      storage.sync(join_path(folder, file.name));
      copy.files.push_back(file);
    }
    storage.write(join_path(folder, kList), nlohmann::json(copy).dump());
  } catch (const std::exception&) {
    storage.remove(folder);
    throw;
  }
}

}  // namespace

std::shared_ptr<void> Copies::take_turn(const std::string& folder, const ProgressCallback& goes_on) {
  std::unique_lock lock(mutex_);
  while (!busy_.insert(folder).second) {
    freed_.wait_for(lock, std::chrono::milliseconds(100));
    if (!goes_on({.stage = "waiting"})) fail(ErrorKind::Cancelled, "cancelled");
  }
  return {nullptr, [this, folder](void* /*nothing*/) {
            const std::scoped_lock again(mutex_);
            busy_.erase(folder);
            freed_.notify_all();
          }};
}

Copy Copies::current(sql::Session& session, const catalog::Account& recipient, const table::TableName& table,
                     const ProgressCallback& goes_on) {
  catalog::Names& names = *recipient.realm.names;
  Env& env = *names.directory().env();
  const auto rules = recipient.realm.access().rules();
  const std::string folder = catalog::reader_folder(names, table, recipient.user);
  const auto turn = take_turn(folder, goes_on);
  // The files must be made by the very rules that name their folder.
  const bool has_same_rules =
      sql::refresh_rights(session) == rules->version && recipient.realm.access().rules()->version == rules->version;
  if (!has_same_rules) fail(ErrorKind::Unavailable, "the access rules have just changed; try again");
  const sql::SharedShape shape = sql::describe_shared(session, table);
  const auto opened = names.directory().open(table);
  const std::string state = state_of(*opened);
  const bool is_ruled = !catalog::Rights(rules, recipient.user).restriction({table.database, table.name}).is_none();
  if (auto copy = find_copy(env, folder, state, is_ruled ? kRuledLifeMs : catalog::kCopyLifeMs)) return *copy;

  const auto rows = sql::read_shared(session, shape, goes_on);
  // After a commit in between, it is not known which of the two states the query reads.
  const catalog::SharedCopy name{env.clock->now_ms(), state_of(*opened) == state ? state : "unknown",
                                 catalog::random_text(4)};
  Copy copy{folder, name.name(), shape.schema};
  write_copy(*env.storage, *rows, copy, goes_on);
  return copy;
}

}  // namespace tarn::server
