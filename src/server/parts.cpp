#include "server/parts.h"

#include <arrow/buffer.h>
#include <arrow/io/file.h>
#include <arrow/ipc/reader.h>

#include <algorithm>
#include <optional>

#include "api/add_rows.h"
#include "base/error.h"
#include "base/text.h"
#include "services/upkeep.h"
#include "table/offsets.h"
#include "timeline/head.h"

namespace tarn::server {
namespace {

constexpr std::int64_t kLifeMs = 7LL * 24 * 3600 * 1000;
constexpr std::int64_t kMaxOffset = 1LL << 53;

bool is_plain(std::string_view word) {
  const auto is_allowed = [](unsigned char c) { return c < 128 && (std::isalnum(c) != 0 || c == '-' || c == '_'); };
  return !word.empty() && word.size() <= 64 && std::ranges::all_of(word, is_allowed);
}

struct Id {
  std::string source;
  std::int64_t offset = 0;
  std::int64_t made_ms = 0;
  std::string job_mark;
};

std::string mark_of(const std::string& job) {
  return job.empty() ? "" : fmt::format("{:016x}_", +slice::hash_key(job).high);
}

// SOURCE.OFFSET.TIME.[JOB_]NONCE
std::optional<Id> parse_id(const std::string& id) {
  const std::vector<std::string> words = split(id, '.');
  if (words.size() != 4 || !std::ranges::all_of(words, is_plain)) return std::nullopt;
  const Id parsed{words[0], parse_integer(words[1]).value_or(-1), parse_integer(words[2]).value_or(-1),
                  words[3].substr(0, words[3].find('_') + 1)};
  return parsed.offset < 0 || parsed.offset > kMaxOffset || parsed.made_ms < 0 ? std::nullopt : std::optional(parsed);
}

bool is_committed(const Id& id, const Offsets& committed) {
  return committed.contains(id.source) && id.offset < committed.at(id.source);
}

void upsert(table::Transaction& transaction, const std::shared_ptr<arrow::io::InputStream>& bytes,
            std::uint64_t& sequence) {
  const auto reader = unwrap(arrow::ipc::RecordBatchStreamReader::Open(bytes), ErrorKind::Invalid);
  api::add_rows(transaction, Operation::Upsert, *reader, sequence);
}

}  // namespace

Parts::Parts(std::shared_ptr<table::Table> table, const std::string& user_id)
    : table_(std::move(table)),
      owner_(fmt::format("{:016x}", +slice::hash_key(user_id).high)),
      folder_(fmt::format("{}/{}/parts", table_->path(), timeline::kOwnFolder)) {}

std::string Parts::path_of(const std::string& id) const { return fmt::format("{}/{}.{}", folder_, owner_, id); }

std::string Parts::add(const Spool& rows, const std::string& job, const std::string& source,
                       std::int64_t offset) const {
  if (!is_plain(source)) fail(ErrorKind::Invalid, "source is up to 64 letters, digits, hyphens and underscores");
  if (offset < 0 || offset > kMaxOffset) fail(ErrorKind::Invalid, "offset is a number from 0 to {}", kMaxOffset);
  {
    table::Transaction trial(table_);
    std::uint64_t sequence = 0;
    upsert(trial, unwrap(arrow::io::ReadableFile::Open(rows.path())), sequence);
  }
  const Env& env = *table_->env();
  const std::string id =
      fmt::format("{}.{}.{}.{}{}", source, offset, env.clock->now_ms(), mark_of(job), env.random->nonce());
  timeline::make_durable_directory(*env.storage, folder_);
  rows.copy_to(*env.storage, path_of(id));
  env.storage->sync(path_of(id));
  env.storage->sync(folder_);
  return id;
}

WriteResult Parts::commit(const std::string& job, const std::vector<std::string>& ids,
                          const ProgressCallback& progress) const {
  if (job.empty() || job.size() > 200) fail(ErrorKind::Invalid, "a job's name is from 1 to 200 bytes");
  SourceBatch batch{job + "@" + owner_};
  const Offsets committed = table::stored_offsets(*table_->snapshot(), batch.job);
  table::Transaction transaction(table_);
  std::uint64_t sequence = 0;
  for (const std::string& text : ids) {
    const auto id = parse_id(text);
    if (!id) fail(ErrorKind::Invalid, "'{}' is no part's id", text);
    if (is_committed(*id, committed)) continue;
    SourceBatch::Range& range = batch.ranges.try_emplace(id->source, id->offset, id->offset).first->second;
    if (range.to++ != id->offset) fail(ErrorKind::Invalid, "the part {} does not follow its source's last", text);
    try {
      upsert(transaction, table_->env()->storage->open(path_of(text)), sequence);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::NotFound) throw;
      // The same request, sent twice, may just have committed it.
      if (table::stored_offsets(*table_->snapshot(), batch.job) != committed) return commit(job, ids, progress);
      fail(ErrorKind::NotFound, "the part {} is another user's, or over a week old; nothing was written", text);
    }
    if (progress && !progress({.stage = "reading"})) fail(ErrorKind::Cancelled, "cancelled");
  }
  WriteResult result{.already_applied = true};
  if (!batch.ranges.empty()) {
    transaction.set_source(batch);
    result = transaction.commit(progress);
  }
  remove_spent(job, table::stored_offsets(*table_->snapshot(), batch.job));
  result.upkeep_problem = services::keep_up_after(table_, result.instant, progress);
  return result;
}

// A client that failed has left other parts for the same offsets.
void Parts::remove_spent(const std::string& job, const Offsets& committed) const {
  const Env& env = *table_->env();
  try {
    for (const storage::Entry& entry : env.storage->list(folder_)) {
      const auto id = parse_id(entry.name.substr(entry.name.find('.') + 1));
      if (!id) continue;
      const bool is_own = entry.name.starts_with(owner_) && (id->job_mark.empty() || id->job_mark == mark_of(job));
      if ((is_own && is_committed(*id, committed)) || id->made_ms < env.clock->now_ms() - kLifeMs)
        env.storage->remove_file(storage::join_path(folder_, entry.name));
    }
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the commit stands, and the next one removes them.
  }
}

}  // namespace tarn::server
