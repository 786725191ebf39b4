#include "connectors/event_parser.h"

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "connectors/feed.h"
#include "sources/names.h"
#include "sources/utf8.h"

namespace tarn::connectors {
namespace {

constexpr std::size_t kMaxColumns = 2000;
constexpr std::size_t kMaxShapes = 1000;

// What Debezium sends for a large value that did not change: as text, as bytes, and in an array.
bool is_placeholder(const Cell& cell) {
  return cell.text == "__debezium_unavailable_value" || cell.text == "X19kZWJleml1bV91bmF2YWlsYWJsZV92YWx1ZQ==" ||
         cell.text == R"(["__debezium_unavailable_value"])" ||
         cell.text ==
             "[95,95,100,101,98,101,122,105,117,109,95,117,110,97,118,97,105,108,97,98,108,101,95,118,97,108,117,101]";
}

bool has(const Members& members, std::string_view name) { return std::ranges::count(members, name, &Member::name) > 0; }

}  // namespace

std::optional<EventFormat> event_format(const std::string& name) {
  const std::string word = lower(name);
  if (word.empty()) return EventFormat::Detected;
  if (word == "debezium-json") return EventFormat::Debezium;
  if (word == "canal-json") return EventFormat::Canal;
  return word == "json" ? std::optional(EventFormat::Plain) : std::nullopt;
}

void EventParser::parse(std::string_view key, std::string_view value, Place place, EventBatch& batch) {
  batch_ = &batch;
  key_ = trim(key);
  event_ = {.place = place};
  committed_ms_.reset();
  const std::size_t count = batch.events.size();
  try {
    value = trim(value);
    if (!value.empty() && value != "null") return read(value);
    // In the other formats a tombstone follows the delete that says it all.
    if (format_ != EventFormat::Plain) return;
    if (!key_.starts_with('{')) fail(ErrorKind::Invalid, "a tombstone's key must be a JSON object of the key columns");
    if (open_envelope(key_)) read_plain(Change::Delete);
  } catch (const Error& error) {
    batch.events.resize(count);
    batch.add_problem(Change::Unreadable, std::make_shared<const Shape>(), place, error.what(), value);
  }
}

void EventParser::read(std::string_view value) {
  if (!value.starts_with('{')) fail(ErrorKind::Invalid, "{} is not a JSON object", sources::shown(value));
  if (!open_envelope(value)) return;
  last_format_ = format_ == EventFormat::Detected ? detect() : format_;
  if (last_format_ == EventFormat::Canal) return read_canal();
  if (last_format_ == EventFormat::Debezium) return read_debezium();
  read_plain(Change::Upsert);
}

// Leaves the payload's members in `top_`. False if it is null.
bool EventParser::open_envelope(std::string_view value) {
  Arena& arena = batch_->arena;
  if (!prefix_.empty() && value.starts_with(prefix_) && value.ends_with("}}")) {
    event_.original = arena.copy(value.substr(prefix_.size(), value.size() - prefix_.size() - 1));
    try {
      splitter_.split(event_.original, arena, top_);
      return true;
    } catch (const Error&) {
      prefix_.clear();  // More members may follow the payload.
    }
  }
  event_.original = arena.copy(value);
  splitter_.split(event_.original, arena, top_);
  const Cell payload = find_member(top_, "payload");
  const bool is_wrapped = has(top_, "payload") && top_.size() == (has(top_, "schema") ? 2 : 1) &&
                          (top_.size() == 2 || format_ == EventFormat::Debezium);
  if (!is_wrapped) {
    if (!has(top_, "mysqlType")) use_schema("", nullptr);
    return true;
  }
  if (!payload.has_value()) return false;
  use_schema(find_member(top_, "schema").text, connect_columns);
  const bool is_last = top_.back().name == "payload";
  split(payload, '{', "payload", top_);
  if (is_last) prefix_ = event_.original.substr(0, payload.text.data() - event_.original.data());
  return true;
}

void EventParser::use_schema(std::string_view text, ColumnsByName (*read_columns)(std::string_view)) {
  if (text == schema_) return;
  typed_ = text.empty() ? ColumnsByName() : read_columns(text);
  schema_ = text;
  prefix_.clear();
  shape_.reset();
}

EventFormat EventParser::detect() const {
  const bool has_image = has(top_, "after") || has(top_, "before");
  if (has(top_, "op") && (has_image || has(top_, "source"))) return EventFormat::Debezium;
  const bool has_canal_field = has(top_, "isDdl") || has(top_, "mysqlType") || has(top_, "old") || has(top_, "pkNames");
  const bool has_rows = find_member(top_, "data").text.starts_with("[{") && find_member(top_, "type").text == "INSERT";
  return has(top_, "type") && (has_canal_field || has_rows) ? EventFormat::Canal : EventFormat::Plain;
}

void EventParser::split(const Cell& cell, char bracket, const char* what, Members& members) {
  if (cell.kind != Cell::Kind::Bare || !cell.text.starts_with(bracket))
    fail(ErrorKind::Invalid, "its `{}` is not {}", what, bracket == '{' ? "an object" : "an array");
  splitter_.split(cell.text, batch_->arena, members);
}

bool EventParser::is_wanted(std::string_view schema, std::string_view table) {
  if (table_.schema == schema && table_.name == table) return wants_table_;
  table_ = {std::string(schema), std::string(table)};
  shape_.reset();
  return wants_table_ = tables_.empty() || table.empty() || matches(tables_, table_, "");
}

std::vector<std::string> EventParser::key_names() {
  std::vector<std::string> names;
  Members members;
  if (const Cell listed = find_member(top_, "pkNames"); last_format_ == EventFormat::Canal && listed.has_value()) {
    split(listed, '[', "pkNames", members);
    for (const Member& member : members) names.emplace_back(member.value.text);
  } else if (key_.starts_with('{')) {
    splitter_.split(batch_->arena.copy(key_), batch_->arena, members);
    if (has(members, "schema") && has(members, "payload")) split(find_member(members, "payload"), '{', "key", members);
    for (const Member& member : members) names.emplace_back(member.name);
  }
  return names;
}

void EventParser::choose_shape(const Members& row) {
  if (shape_ && std::ranges::equal(row, shape_->columns, {}, &Member::name, &SourceColumn::name)) return;
  if (row.size() > kMaxColumns) fail(ErrorKind::Invalid, "it has more than {} columns", kMaxColumns);
  std::string signature = fmt::format("{}\n{}", std::hash<std::string>()(schema_), table_.text());
  for (const Member& member : row) (signature += '\0') += member.name;
  if (shapes_.size() > kMaxShapes) shapes_.clear();
  ShapePtr& known = shapes_[signature];
  if (!known) {
    Shape shape{.table = table_, .key = key_names()};
    std::set<std::string> seen;
    for (const auto& [name, value] : row) {
      if (!seen.insert(sources::match_key(name)).second)
        fail(ErrorKind::Invalid, "key {} is given twice", sources::shown(name));
      const auto typed = typed_.find(name);
      const Spelling untyped = last_format_ == EventFormat::Debezium ? Spelling::Guess : Spelling::Plain;
      shape.columns.push_back(typed == typed_.end() ? SourceColumn{.spelling = untyped} : typed->second);
      shape.columns.back().name = name;
    }
    known = std::make_shared<const Shape>(std::move(shape));
  }
  shape_ = known;
}

Event& EventParser::add(Change change, const Members& row) {
  choose_shape(row);
  Event& event = batch_->events.emplace_back(event_);
  event.change = change;
  event.shape = batch_->hold(shape_);
  event.row = std::ssize(batch_->cells);
  for (const auto& [name, value] : row) {
    const bool is_left_out = last_format_ == EventFormat::Debezium && is_placeholder(value);
    batch_->cells.push_back(is_left_out ? Cell{Cell::Kind::Unchanged} : value);
  }
  return event;
}

// In the columns of the row just added. Those that `old` lacks come from the cells at `fallback`.
std::int64_t EventParser::add_before(const Members& old, std::optional<std::int64_t> fallback) {
  std::vector<Cell>& cells = batch_->cells;
  const std::int64_t start = std::ssize(cells);
  for (std::size_t i = 0; i < shape_->columns.size(); ++i) {
    const std::string& name = shape_->columns[i].name;
    const auto found = i < old.size() && old[i].name == name ? old.begin() + static_cast<std::ptrdiff_t>(i)
                                                             : std::ranges::find(old, name, &Member::name);
    const Cell otherwise = fallback ? cells[*fallback + i] : Cell();
    cells.push_back(found == old.end() || is_placeholder(found->value) ? otherwise : found->value);
  }
  return start;
}

void EventParser::read_plain(Change change) {
  last_format_ = EventFormat::Plain;
  is_wanted("", "");
  add(find_member(top_, sources::kDeletedColumn).text == "true" ? Change::Delete : change, top_);
}

// Gives the event's position, or -1.
std::int64_t EventParser::read_source() {
  const Cell source = find_member(top_, "source");
  inner_.clear();
  if (source.has_value()) split(source, '{', "source", inner_);
  const auto number = [&](const char* name) { return parse_integer(find_member(inner_, name).text); };
  committed_ms_ = number("ts_ms");
  const Cell schema = find_member(inner_, "schema");
  is_wanted((schema.has_value() ? schema : find_member(inner_, "db")).text, find_member(inner_, "table").text);
  if (const auto lsn = number("lsn")) return *lsn;
  const std::string_view file = find_member(inner_, "file").text;
  const auto file_number = parse_integer(file.substr(file.rfind('.') + 1));
  // A row has at least a byte, so this stays below the next event's offset.
  if (const auto offset = number("pos"); file_number && offset)
    return (*file_number << 32) + *offset + number("row").value_or(0);
  return parse_integer(find_member(inner_, "commit_scn").text).value_or(number("scn").value_or(-1));
}

void EventParser::read_debezium() {
  const std::string_view op = find_member(top_, "op").text;
  event_.position = read_source();
  if (!wants_table_ || op == "m") return;
  if (op == "r" && event_.position < 0 && has(inner_, "connector") && (has(inner_, "lsn") || has(inner_, "pos")))
    event_.position = kAsStored;
  // PostgreSQL's rows have the place where they were written, which for a transaction that spans the snapshot is before
  // it.
  if (has(inner_, "sequence") && has(inner_, "lsn") && event_.position > kAsStored) {
    event_.position = std::max(event_.position, snapshot_position_);
    if (op == "r") snapshot_position_ = event_.position;
  }
  if (op == "t")
    return batch_->add_problem(Change::Truncate, std::make_shared<const Shape>(table_), event_.place, "TRUNCATE");
  const Cell before = find_member(top_, "before");
  if (op == "d") {
    split(before, '{', "before", row_);
    add(Change::Delete, row_);
    return;
  }
  if (op != "c" && op != "r" && op != "u")
    fail(ErrorKind::Invalid, "its `op` is {}, and not c, r, u, d or t", sources::shown(op));
  split(find_member(top_, "after"), '{', "after", row_);
  Event& event = add(Change::Upsert, row_);
  if (!before.has_value()) return;
  split(before, '{', "before", inner_);
  event.before = add_before(inner_, std::nullopt);
}

void EventParser::read_canal() {
  const std::string type = lower(find_member(top_, "type").text);
  committed_ms_ = parse_integer(find_member(top_, "es").text);
  if (!is_wanted(find_member(top_, "database").text, find_member(top_, "table").text)) return;
  if (type == "truncate" || type == "erase")
    return batch_->add_problem(Change::Truncate, std::make_shared<const Shape>(table_), event_.place,
                               "TRUNCATE or DROP");
  if (find_member(top_, "isDdl").text == "true" || type == "query") return;
  if (type != "insert" && type != "update" && type != "delete" && type != "init")
    fail(ErrorKind::Invalid, "its `type` is {}, and not INSERT, UPDATE or DELETE", sources::shown(type));
  use_schema(find_member(top_, "mysqlType").text, canal_columns);
  read_canal_rows(type == "delete" ? Change::Delete : Change::Upsert);
}

void EventParser::read_canal_rows(Change change) {
  Members rows;
  Members olds;
  split(find_member(top_, "data"), '[', "data", rows);
  if (const Cell old = find_member(top_, "old"); old.has_value()) split(old, '[', "old", olds);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    split(rows[i].value, '{', "data", row_);
    Event& event = add(change, row_);
    if (change == Change::Delete || i >= olds.size() || !olds[i].value.has_value()) continue;
    split(olds[i].value, '{', "old", inner_);
    event.before = add_before(inner_, event.row);
  }
}

}  // namespace tarn::connectors
