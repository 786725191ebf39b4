#include "timeline/checkpoint.h"

#include <unordered_map>

#include "base/error.h"
#include "format/bytes.h"

namespace tarn::timeline {
namespace {

constexpr std::string_view kMagic = "TARNPAST";
constexpr std::int64_t kFormat = 1;

// Schemas, partitions and file ids repeat, so a text is spelt once and numbered after that.
class Writer {
 public:
  void number(std::int64_t value) { format::put_zigzag(bytes, value); }
  void text(const std::string& value) {
    const auto [known, is_new] = numbers_.try_emplace(value, std::ssize(numbers_));
    number(known->second);
    if (is_new) format::put_avro_bytes(bytes, value);
  }
  void pairs(const auto& map) {
    number(std::ssize(map));
    for (const auto& [name, value] : map) {
      text(name);
      text(value);
    }
  }
  void lists(const Listing& map) {
    number(std::ssize(map));
    for (const auto& [name, values] : map) {
      text(name);
      number(std::ssize(values));
      for (const std::string& value : values) text(value);
    }
  }

  std::string bytes{kMagic};

 private:
  std::unordered_map<std::string, std::int64_t> numbers_;
};

class Reader {
 public:
  explicit Reader(std::string_view bytes) : in_(bytes) {}

  std::int64_t number() { return in_.zigzag(); }
  std::string text() {
    const std::size_t index = number();
    if (index == texts_.size()) texts_.push_back(in_.avro_bytes());
    return std::string(texts_.at(index));
  }
  void pairs(auto& map) {
    for (std::int64_t left = number(); left > 0; --left) {
      std::string& value = map[text()];
      value = text();
    }
  }
  void lists(Listing& map) {
    for (std::int64_t left = number(); left > 0; --left) {
      std::vector<std::string>& values = map[text()];
      for (std::int64_t count = number(); count > 0; --count) values.push_back(text());
    }
  }

 private:
  format::ByteReader in_;
  std::vector<std::string_view> texts_;
};

Commit read_commit(Reader& in) {
  Commit commit{{in.text(), in.text(), in.text(), State::Completed}, {in.text()}};
  for (std::int64_t left = in.number(); left > 0; --left) {
    commit.metadata.stats.push_back(
        {in.text(), in.text(), in.text(), in.number(), in.number(), in.number(), in.number(), in.number(), in.text()});
  }
  in.lists(commit.metadata.replaced);
  in.pairs(commit.metadata.extra);
  return commit;
}

void write_commit(const Commit& commit, Writer& out) {
  for (const auto& text :
       {commit.instant.time, commit.instant.completed, commit.instant.action, commit.metadata.operation})
    out.text(text);
  out.number(std::ssize(commit.metadata.stats));
  for (const WriteStat& stat : commit.metadata.stats) {
    for (const auto& text : {stat.partition, stat.file_id, stat.name}) out.text(text);
    for (const auto count : {stat.size_bytes, stat.rows, stat.inserts, stat.updates, stat.deletes}) out.number(count);
    out.text(stat.previous_instant);
  }
  out.lists(commit.metadata.replaced);
  out.pairs(commit.metadata.extra);
}

}  // namespace

std::optional<Checkpoint> read_checkpoint(storage::Storage& storage, const std::string& table_path, int table_version) {
  const std::string bytes = storage.read_if_present(storage::join_path(table_path, kCheckpointFile)).value_or("");
  if (!bytes.starts_with(kMagic) || bytes.size() <= kMagic.size() + 4) return std::nullopt;
  const std::string_view body = std::string_view(bytes).substr(0, bytes.size() - 4);
  if (format::crc32(body) != format::ByteReader(std::string_view(bytes).substr(body.size())).little<std::uint32_t>())
    return std::nullopt;
  Reader in(body.substr(kMagic.size()));
  if (in.number() != kFormat) return std::nullopt;
  Checkpoint checkpoint{in.text(), in.text(), {.checkpoint_horizon = in.text()}};
  in.lists(checkpoint.unnamed);
  in.pairs(checkpoint.archive.completions);
  for (std::int64_t left = in.number(); left > 0; --left) {
    const auto commit = std::make_shared<Commit>(read_commit(in));
    if (table_version < 8) commit->instant.completed.clear();
    checkpoint.archive.completions[commit->instant.time] = commit->instant.position();
    checkpoint.archive.commits[commit->instant.time] = commit;
  }
  return checkpoint;
}

std::string format_checkpoint(const Checkpoint& checkpoint) {
  const Archive& archive = checkpoint.archive;
  Writer out;
  out.number(kFormat);
  for (const auto& text : {checkpoint.until, checkpoint.next_write, archive.checkpoint_horizon.value_or("")})
    out.text(text);
  out.lists(checkpoint.unnamed);
  out.pairs(archive.completions);
  out.number(std::ssize(archive.commits));
  for (const auto& [time, commit] : archive.commits) write_commit(*commit, out);
  format::put_little(out.bytes, format::crc32(out.bytes));
  return std::move(out.bytes);
}

}  // namespace tarn::timeline
