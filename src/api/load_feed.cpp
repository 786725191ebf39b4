#include "api/load_feed.h"

#include <arrow/api.h>
#include <arrow/compute/api.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "sources/names.h"
#include "sources/utf8.h"

namespace tarn::api {
namespace {

using sources::BadValue;
using sources::Reject;
using sources::Rows;
using sources::Source;
using Names = std::vector<std::string>;

constexpr int kBitsPerPiece = 24;  // Numbers the batches within a piece.

std::string name_of(const Source* source) {
  return source != nullptr ? source->file().name() : "the transform's result";
}

// Only in JSON does a column begin at some line.
std::int64_t first_line_of_unknown_key(const Rows& rows, const arrow::Schema& table) {
  const int column = rows.cells == sources::Cells::Json ? sources::unknown_column(*rows.batch, table) : -1;
  for (std::int64_t row = 0; column >= 0 && row < rows.batch->num_rows(); ++row) {
    if (rows.batch->column(column)->IsValid(row)) return rows.line(row);
  }
  return 0;
}

sources::Conformed conform_naming_file(const Rows& rows, const Source* source, const FeedTarget& target) {
  try {
    return sources::conform(*rows.batch, *target.schema, options_for(target.options, source, rows.cells));
  } catch (const Error& error) {
    const std::int64_t line = first_line_of_unknown_key(rows, *target.schema);
    if (line > 0 && error.context().file.empty()) sources::refuse(name_of(source), line, error.what());
    rethrow_naming(name_of(source), ErrorKind::Internal);
  }
}

// Returns the bad rows in line order. Without `all`, only the first is sure to be there.
std::vector<Reject> feed_rows(Rows& rows, const Source* source, std::uint64_t sequence, const FeedTarget& target,
                              bool all) {
  auto [conformed, bad] = conform_naming_file(rows, source, target);
  std::vector<BadValue> refused;
  auto earlier = bad.begin();
  for (auto& row : target.add({target.options.operation, without(conformed, bad), sequence})) {
    // The transaction numbers only the rows that it was given.
    while (earlier != bad.end() && earlier->row <= row.row + (earlier - bad.begin())) ++earlier;
    refused.push_back({row.row + (earlier - bad.begin()), std::move(row.column), std::move(row.reason)});
  }
  std::vector<Reject> rejects = std::move(rows.malformed);
  for (const auto* list : {&bad, &refused}) {
    for (const BadValue& value : *list) {
      rejects.push_back(reject_of(rows, value, target.options.key));
      if (!all) break;
    }
  }
  std::ranges::stable_sort(rejects, {}, &Reject::line);
  return rejects;
}

// Passes on the rejects of pieces in the order of the input, whichever finishes first. Thread safe.
class InOrder {
 public:
  explicit InOrder(BadRows& bad_rows) : bad_rows_(bad_rows) {}

  void finish(std::size_t piece, const Source* source, std::vector<Reject> rejects) {
    const std::scoped_lock lock(mutex_);
    waiting_[piece] = {source, std::move(rejects)};
    while (const auto next = waiting_.extract(next_)) {
      bad_rows_.add(next.mapped().first, next.mapped().second);
      ++next_;
    }
  }

 private:
  BadRows& bad_rows_;
  std::mutex mutex_;
  std::size_t next_ = 0;
  std::map<std::size_t, std::pair<const Source*, std::vector<Reject>>> waiting_;
};

}  // namespace

void BadRows::add(const Source* source, const std::vector<Reject>& rejects) {
  if (rejects.empty()) return;
  const std::string name = name_of(source);
  if (!tolerated_) {
    const Reject& first = rejects.front();
    std::string place = fmt::format("{}, {} {}", name, source != nullptr ? source->line_word() : "row", first.line);
    if (!first.column.empty()) place += ", column " + first.column;
    if (!first.key.empty()) place += ", key " + first.key;
    throw Error(ErrorKind::Invalid,
                fmt::format("{}: {}. Nothing was loaded; --rejects FILE sets bad rows aside", place, first.reason),
                {.file = name, .line = first.line, .key = first.key});
  }
  count_ += std::ssize(rejects);
  if (file_ == nullptr) return;
  const std::scoped_lock lock(mutex_);
  for (const Reject& reject : rejects) file_->add(name, reject);
}

Names top_columns(std::initializer_list<const Names*> lists) {
  Names columns;
  for (const Names* fields : lists) {
    for (const auto& field : *fields) columns.push_back(field.substr(0, field.find('.')));
  }
  return columns;
}

FeedTarget feed_target(std::shared_ptr<arrow::Schema> schema, const timeline::TableConfig& config,
                       const LoadOptions& options, const sources::TimeZone& zone, decltype(FeedTarget::add) add) {
  if (options.operation == Operation::Delete) {
    const Names used = top_columns({&config.key_fields, &config.ordering_fields, &config.partition_fields});
    arrow::FieldVector fields = schema->fields();
    std::erase_if(fields, [&](const auto& field) { return std::ranges::count(used, field->name()) == 0; });
    schema = arrow::schema(std::move(fields));
  }
  return {std::move(schema),
          {.operation = options.operation,
           .rules = {.zone = zone, .null_text = options.null_text},
           .key = top_columns({&config.key_fields}),
           .null_leaves_alone = config.merge.partial != timeline::PartialMode::Never},
          std::move(add)};
}

sources::ConformOptions options_for(sources::ConformOptions options, const Source* source, sources::Cells cells) {
  options.rules.cells = cells;
  if (source != nullptr) options.notation = [source](const std::string& column) { return source->notation(column); };
  return options;
}

Reject reject_of(const Rows& rows, const BadValue& bad, const std::vector<std::string>& key) {
  constexpr std::size_t kMaxKeyBytes = 200;
  const auto names = rows.batch->schema()->field_names();
  std::vector<std::string> parts;
  for (const auto& name : key) {
    const auto column = sources::find_name(names, name);
    const std::string text = column ? rows.cell_text(static_cast<int>(*column), bad.row) : "";
    if (!text.empty()) parts.push_back(key.size() > 1 ? fmt::format("{}:{}", name, text) : text);
  }
  return {rows.line(bad.row), bad.column, bad.reason, rows.original(bad.row),
          sources::escape_invalid(join(parts, ",").substr(0, kMaxKeyBytes))};
}

std::shared_ptr<arrow::RecordBatch> without(const std::shared_ptr<arrow::RecordBatch>& rows,
                                            const std::vector<BadValue>& bad) {
  if (bad.empty()) return rows;
  std::vector<bool> keep(rows->num_rows(), true);
  for (const BadValue& value : bad) keep[value.row] = false;
  arrow::BooleanBuilder mask;
  check(mask.AppendValues(keep));
  return unwrap(arrow::compute::Filter(rows, unwrap(mask.Finish()))).record_batch();
}

std::int64_t feed(Executor& cpu, const std::function<sources::Task()>& next, const FeedTarget& target,
                  BadRows& bad_rows, ProgressMeter* meter) {
  std::atomic<std::int64_t> read = 0;
  InOrder in_order(bad_rows);
  sources::run_tasks(cpu, next, [&](std::size_t piece, sources::Task& task) {
    std::vector<Reject> rejects;
    std::uint64_t sequence = static_cast<std::uint64_t>(piece) << kBitsPerPiece;
    while (auto rows = task.piece()) {
      const std::int64_t count = rows->batch->num_rows() + std::ssize(rows->malformed);
      auto found = feed_rows(*rows, task.source, sequence++, target, bad_rows.tolerated());
      if (!bad_rows.tolerated()) bad_rows.add(task.source, found);
      std::ranges::move(found, std::back_inserter(rejects));
      read += count;
      if (meter != nullptr) meter->advance(count, rows->stored_bytes);
    }
    in_order.finish(piece, task.source, std::move(rejects));
  });
  return read;
}

}  // namespace tarn::api
