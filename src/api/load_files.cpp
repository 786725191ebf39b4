#include "api/load_files.h"

#include <arrow/type.h>

#include <filesystem>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "sources/names.h"
#include "timeline/snapshot.h"

namespace tarn::api {
namespace {

sources::ReadOptions read_options(const LoadOptions& options, table::Table* table) {
  sources::ReadOptions read{options.encoding, options.delimiter, options.header, options.columns, options.null_text};
  // With either of these, the file's own names need not be the table's.
  if (!options.transform.empty() || !options.columns.empty()) return read;
  if (table == nullptr) {
    for (const auto* names : {&options.key, &options.order_by, &options.partition_by}) {
      read.known_names.insert(read.known_names.end(), names->begin(), names->end());
    }
    return read;
  }
  const auto snapshot = table->snapshot();
  read.known_names = snapshot->schema->data->field_names();
  if (!options.header) {
    read.positional_names = options.operation == Operation::Delete ? snapshot->config->key_fields : read.known_names;
  }
  return read;
}

}  // namespace

void refuse_loaded(const LoadFiles& files, const timeline::Snapshot& now) {
  for (const std::string& fingerprint : table::loaded_files(now)) {
    if (files.unloaded.contains(fingerprint))
      throw StartAgain(now.path + ": another load has committed some of the same files; nothing was written");
  }
}

void refuse_empty_overwrite(const std::string& file) {
  fail(ErrorKind::Invalid, "{} is empty; to remove every row, give a file that has only a header", file);
}

sources::Sources typed_sources(const std::vector<sources::FoundFile>& inputs, const LoadOptions& options) {
  sources::Sources typed;
  for (const sources::FoundFile& found : inputs) {
    sources::InputFile file(found, sources::parse_format(options.input_format));
    typed.push_back(std::make_shared<const sources::Source>(std::move(file), read_options(options, nullptr)));
    if (!typed.back()->is_typed())
      fail(ErrorKind::Unsupported, "{} has no types, so create the table before a load on Spark", found.path);
  }
  return typed;
}

bool can_read_twice(const std::string& argument) {
  std::error_code absent;
  return argument != "-" && !std::filesystem::is_other(argument, absent);
}

LoadFiles choose_files(std::vector<sources::FoundFile> inputs, const LoadOptions& options, table::Table* table,
                       Env& env) {
  const auto format = sources::parse_format(options.input_format);
  const auto read = read_options(options, table);
  auto committed =
      options.skip_loaded && table != nullptr ? table::loaded_files(*table->snapshot()) : std::set<std::string>();
  // Leaving out some of an overwrite's files would drop their rows from the table.
  const bool all_or_none = options.operation == Operation::Overwrite || options.operation == Operation::OverwriteTable;
  LoadFiles files;
  std::vector<std::string> fingerprints;
  for (auto& found : inputs) {
    sources::InputFile file(std::move(found), format);
    if (!options.rejects.empty() && file.is(options.rejects)) {
      fail(ErrorKind::Invalid, "the rejects file {} is also an input, and would be overwritten", options.rejects);
    }
    // A file that was upserted has not thereby been deleted.
    const std::string fingerprint =
        (options.operation == Operation::Delete ? "delete:" : "") + file.fingerprint(env.cpu);
    const bool skip = options.skip_loaded && !committed.insert(fingerprint).second;
    files.skipped += skip ? 1 : 0;
    if (!skip) files.unloaded.insert(fingerprint);
    if (skip && !all_or_none) continue;
    fingerprints.push_back(fingerprint);
    files.sources.push_back(std::make_shared<const sources::Source>(std::move(file), read));
  }
  if (all_or_none && files.skipped == std::ssize(files.sources)) return {.skipped = files.skipped};
  if (all_or_none) files.skipped = 0;
  files.fingerprints = join(fingerprints, ",");
  return files;
}

}  // namespace tarn::api
