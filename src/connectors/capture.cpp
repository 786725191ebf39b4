#include "connectors/capture.h"

#include <algorithm>
#include <ranges>

#include "base/error.h"
#include "base/text.h"
#include "sources/names.h"

namespace tarn::connectors {
namespace {

constexpr std::chrono::seconds kCatalogPeriod(5);

// Stored beside the position.
constexpr const char* kTableId = "table";
constexpr const char* kKeyDigits = "key_digits";

std::set<std::string> match_keys(const std::vector<std::string>& names) {
  std::set<std::string> keys;
  for (const std::string& name : names) keys.insert(sources::match_key(name));
  return keys;
}

std::set<std::string> column_keys(const Shape& shape) {
  std::set<std::string> keys;
  for (const SourceColumn& column : shape.columns) keys.insert(sources::match_key(column.name));
  return keys;
}

}  // namespace

Address source_address(Dialect dialect, const IngestOptions& options) {
  Address address(dialect, options.from);
  if (!options.password_file.empty()) address.password = read_password(options.password_file);
  return address;
}

std::vector<Capture::Candidate> Capture::matching() {
  const std::string home = control().default_schema();
  std::vector<Candidate> found = candidates();
  std::erase_if(found, [&](const Candidate& table) { return !matches(options_.source_table, table.path, home); });
  return found;
}

// A decimal or a time in a key is text in the lake, so with more digits after the point it would be another key.
std::int64_t Capture::key_digits(const Shape& shape) const {
  const std::set<std::string> key = match_keys(options_.key.empty() ? shape.key : options_.key);
  std::int64_t digits = 0;
  for (const SourceColumn& column : shape.columns)
    digits += key.contains(sources::match_key(column.name)) ? column.scale : 0;
  return digits;
}

void Capture::follow(const Candidate& candidate) {
  const TablePath& path = candidate.path;
  Progress progress = host_.follow(path);
  const Shape shape = control().describe(path);
  Followed& table =
      tables_[path] = {.path = path, .id = candidate.id, .key = shape.key, .key_digits = key_digits(shape)};
  if (!progress.offsets.empty()) {
    if (!progress.offsets.contains(std::string(part_)))
      fail(ErrorKind::Invalid, "the job {} has read another kind of source; name this one differently with --job",
           options_.job);
    if (progress.offsets[kTableId] != table.id) {
      fail(ErrorKind::Invalid,
           "{} is not the table that the job copied; give another source another --job, or drop the lake's table to "
           "copy a replaced one",
           path.text());
    }
    table.start = progress.offsets[std::string(part_)];
  }
  if (progress.key && match_keys(*progress.key) != match_keys(table.key) &&
      (options_.key.empty() || !candidate.logs_whole_rows)) {
    fail(ErrorKind::Invalid,
         "the key of {} is ({}), and the lake's is ({}); drop the lake's table to copy it again or, to keep its key, "
         "give that as --key{}",
         path.text(), join(table.key, ", "), join(*progress.key, ", "),
         candidate.logs_whole_rows ? "" : ", and run ALTER TABLE ... REPLICA IDENTITY FULL");
  }
  if (table.start && progress.offsets[kKeyDigits] != table.key_digits) {
    fail(ErrorKind::Invalid,
         "the key of {} has another number of digits after the point than the lake's, so its rows would not be found; "
         "drop the lake's table to copy it again",
         path.text());
  }
  if (progress.columns) table.columns = match_keys(*progress.columns);
}

void Capture::choose_tables() {
  const std::vector<Candidate> found = matching();
  const bool is_one = !names_many(options_.source_table);
  if (is_one && found.size() > 1) {
    fail(ErrorKind::Invalid, "--source-table {} could be {} or {}", options_.source_table, found[0].path.text(),
         found[1].path.text());
  }
  for (const Candidate& table : found) {
    if (table.obstacle.empty()) {
      follow(table);
    } else if (is_one) {
      fail(ErrorKind::Invalid, "{} cannot be captured: {}", table.path.text(), table.obstacle);
    } else {
      host_.notice(fmt::format("{} is left out: {}", table.path.text(), table.obstacle));
    }
  }
  const std::string home = control().default_schema();
  for (const std::string& pattern : split_list(options_.source_table)) {
    const auto is_meant = [&](const Candidate& table) { return matches(pattern, table.path, home); };
    if (!tables_.empty() && std::ranges::none_of(found, is_meant))
      host_.notice("The source has no table " + pattern + ".");
  }
  if (tables_.empty()) {
    fail(ErrorKind::NotFound, "{} has no table {} that can be captured; name one with --source-table",
         control().address().text, options_.source_table);
  }
}

std::vector<Capture::Followed*> Capture::tables_without_copy() {
  std::vector<Followed*> fresh;
  for (Followed& table : tables_ | std::views::values) {
    if (!table.start) fresh.push_back(&table);
  }
  return fresh;
}

ShapePtr Capture::describe(Database& database, const TablePath& table) {
  // A change of columns is in the log a moment before it shows in the catalog. This waits for its lock.
  database.query("SELECT 1 FROM " + database.quote_table(table) + " LIMIT 0");
  Shape shape = database.describe(table);
  std::erase_if(shape.columns, [&](const SourceColumn& column) {
    if (column.is_generated)
      host_.notice(
          fmt::format("{}: the generated column {} is not in the log, and is left out", table.text(), column.name));
    return column.is_generated;
  });
  return std::make_shared<const Shape>(std::move(shape));
}

Event& Capture::add_row(Change change, const ShapePtr& shape, std::int64_t row, std::int64_t before) {
  EventBatch& batch = outlet_.batch();
  return batch.events.emplace_back(
      Event{.change = change, .shape = batch.hold(shape), .row = row, .before = before, .place = place()});
}

void Capture::read_rows(Database& database, const ShapePtr& shape, const std::string& sql, bool is_copy) {
  database.start(sql);
  for (std::vector<Cell> cells; database.next(cells);) {
    EventBatch& batch = outlet_.batch();
    add_row(Change::Upsert, shape, std::ssize(batch.cells));
    for (const Cell& cell : cells) batch.cells.push_back({cell.kind, batch.arena.copy(cell.text)});
    outlet_.within_transaction(is_copy);
  }
}

void Capture::copy(Followed& table, Database& snapshot, std::int64_t position) {
  const ShapePtr shape = describe(snapshot, table.path);
  add_row(Change::Describe, shape, -1);
  if (options_.start.empty() || options_.start == "earliest") read_rows(snapshot, shape, snapshot.select(*shape), true);
  outlet_.batch().ends = {{std::string(part_), position}};
  if (table.id != 0) outlet_.batch().ends[kTableId] = table.id;
  if (table.key_digits != 0) outlet_.batch().ends[kKeyDigits] = table.key_digits;
  outlet_.batch().copied = table.path;
  outlet_.flush();
  table.start = position;
  table.columns = column_keys(*shape);
}

void Capture::begin_stream() {
  position_ =
      std::ranges::min(tables_ | std::views::transform([](const auto& table) { return table.second.start.value(); }));
  check_catalog();
  goal_ = options_.once ? mark() : 0;
}

void Capture::see(Followed& table, const ShapePtr& shape) {
  if (table.seen == shape) return;
  table.seen = shape;
  const Shape now = control().describe(table.path);
  if (!now.columns.empty() && (now.key != table.key || key_digits(now) != table.key_digits)) throw Reopen();
  if (!table.columns) table.columns = column_keys(*shape);
  std::set<std::string> present = column_keys(*shape);
  std::ranges::set_difference(*table.columns, present, std::inserter(table.dropped, table.dropped.end()));
  std::vector<std::string> fresh;
  bool has_stale_values = false;
  for (const SourceColumn& column : shape->columns) {
    const std::string key = sources::match_key(column.name);
    if (!table.columns->contains(key)) fresh.push_back(column.name);
    has_stale_values = table.dropped.erase(key) > 0 || has_stale_values;
  }
  table.columns = std::move(present);
  if (!fresh.empty()) refill(*shape, fresh, has_stale_values);
}

// The rows may be newer than the stream. Their events are still to come, and bring them to the same end.
void Capture::refill(const Shape& shape, const std::vector<std::string>& fresh, bool reads_all) {
  Database& database = control();
  if (database.describe(shape.table).columns.empty()) return;
  Shape now = *describe(database, shape.table);
  std::erase_if(now.columns, [&](const SourceColumn& column) {
    return std::ranges::count(shape.columns, column.name, &SourceColumn::name) == 0;
  });
  std::vector<std::string> tests;
  for (const SourceColumn& column : now.columns) {
    if (std::ranges::count(fresh, column.name) > 0) tests.push_back(database.quote_name(column.name) + " IS NOT NULL");
  }
  if (tests.empty()) return;
  const auto held = std::make_shared<const Shape>(std::move(now));
  add_row(Change::Describe, held, -1);
  read_rows(database, held, database.select(*held) + (reads_all ? "" : " WHERE " + join(tests, " OR ")), false);
}

// The log shows neither a new table nor a new column until a row of it changes.
void Capture::check_catalog() {
  std::size_t followed = 0;
  changed_.clear();
  for (const Candidate& candidate : matching()) {
    const TablePath& path = candidate.path;
    const auto table = tables_.find(path);
    if (table == tables_.end() ? candidate.obstacle.empty() : table->second.id != candidate.id) throw Reopen();
    if (table == tables_.end()) continue;
    ++followed;
    Shape shape = control().describe(path);
    std::erase_if(shape.columns, [](const SourceColumn& column) { return column.is_generated; });
    auto& known = table->second.columns;
    if (!known) known = column_keys(shape);
    if (*known != column_keys(shape)) changed_.push_back(std::make_shared<const Shape>(std::move(shape)));
  }
  if (followed == 0 && !names_many(options_.source_table)) {
    outlet_.drain();
    throw Reopen();
  }
  if (!changed_.empty()) changed_at_ = mark();
  next_check_ = std::chrono::steady_clock::now() + kCatalogPeriod;
}

bool Capture::reach(std::int64_t position) {
  position_ = std::max(position_, position);
  if (position_ >= changed_at_) {
    for (const ShapePtr& shape : std::exchange(changed_, {})) {
      see(tables_.at(shape->table), shape);
      reported_ = -1;
    }
  }
  if (std::exchange(reported_, position_) != position_) outlet_.batch().ends[std::string(part_)] = position_;
  if (options_.once && position_ >= goal_) {
    outlet_.drain();
    return false;
  }
  outlet_.between_transactions();
  if (!options_.once && changed_.empty() && std::chrono::steady_clock::now() >= next_check_) check_catalog();
  return true;
}

}  // namespace tarn::connectors
