// MySQL's changes, from its binary log. A position is the file's number, shifted by 32 bits, and the offset in it.
#include <algorithm>
#include <random>
#include <unordered_map>

#include "base/error.h"
#include "base/text.h"
#include "connectors/binlog_events.h"
#include "connectors/binlog_table.h"
#include "connectors/capture.h"
#include "connectors/logged_statement.h"
#include "connectors/mysql.h"

namespace tarn::connectors {
namespace {

using namespace binlog;
using format::ByteReader;

constexpr std::int64_t kOffsetMask = 0xFFFF'FFFF;

std::int64_t to_position(std::string_view file, std::uint64_t offset) {
  const auto number = parse_integer(file.substr(file.rfind('.') + 1));
  if (!number) fail(ErrorKind::Invalid, "{} is not the name of a binary log", file);
  return (*number << 32) | static_cast<std::int64_t>(offset);
}

class MysqlCapture : public Capture {
 public:
  MysqlCapture(const IngestOptions& options, const FeedHost& host, Outlet& outlet)
      : Capture(options, host, outlet, "binlog"),
        control_(source_address(Dialect::Mysql, options)),
        watch_(outlet, control_) {}

  void run() {
    check_server();
    host().connected();
    for (const auto& row : control_.query("SELECT id, character_set_name FROM information_schema.collations"))
      charsets_[std::stoul(row[0])] = row[1];
    choose_tables();
    check_log_filters();
    copy_new_tables();
    begin_stream();
    Mysql stream(control_.address());
    const Outlet::Watch watch(outlet(), stream);
    stream.query(
        "SET @master_binlog_checksum = @@global.binlog_checksum, @source_binlog_checksum = @@global.binlog_checksum, "
        "@master_heartbeat_period = 20000000, @source_heartbeat_period = 20000000");
    has_checksums_ = stream.value("SELECT @source_binlog_checksum") != "NONE";
    // The server drops an older reader with the same number.
    stream.start_stream(first_file(), position() & kOffsetMask, std::random_device()() | 0x4000'0000);
    for (read_to_ = position(); is_in_transaction_ || reach(read_to_);) decode(stream.receive());
  }

 private:
  struct Mapped {
    TablePath path;
    std::string columns;
    Followed* table = nullptr;  // Null for one that the job does not follow.
    std::optional<BinlogTable> decoder;
    std::string problem;  // Why there is no decoder.
  };

  Database& control() override { return control_; }

  std::vector<Candidate> candidates() override {
    std::vector<Candidate> found;
    for (const auto& row : control_.query(
             "SELECT table_schema, table_name, constraint_name FROM information_schema.tables LEFT JOIN (SELECT "
             "table_schema, table_name, constraint_name FROM information_schema.table_constraints "
             "WHERE constraint_type = 'PRIMARY KEY') k USING (table_schema, table_name) "
             "WHERE table_type = 'BASE TABLE' "
             "AND table_schema NOT IN ('mysql', 'sys', 'performance_schema') ORDER BY 1, 2"))
      found.push_back(
          {{row[0], row[1]}, row[2].empty() && options().key.empty() ? "it needs a primary key, or --key" : ""});
    return found;
  }

  std::vector<std::string> log_status() {
    return control_.query(is_before_8_2_ ? "SHOW MASTER STATUS" : "SHOW BINARY LOG STATUS").at(0);
  }

  std::int64_t mark() override {
    const auto status = log_status();
    return to_position(status.at(0), std::stoull(status.at(1)));
  }

  void check_log_filters() {
    const auto status = log_status();
    const std::vector<std::string> only = split_list(status.at(2));
    const std::vector<std::string> ignored = split_list(status.at(3));
    for (const auto& [path, table] : tables()) {
      if (only.empty() ? std::ranges::count(ignored, path.schema) == 0 : std::ranges::count(only, path.schema) > 0)
        continue;
      fail(ErrorKind::Invalid, "{}: {} is not logged; start the server with another --binlog-{}-db",
           control_.address().text, path.schema, only.empty() ? "ignore" : "do");
    }
  }

  void check_server() {
    std::map<std::string, std::string> settings;
    for (const auto& row :
         control_.query("SHOW GLOBAL VARIABLES WHERE variable_name LIKE '%bin%' OR variable_name = 'version'"))
      settings[row[0]] = row[1];
    const std::string& where = control_.address().text;
    const std::string version = settings["version"];
    if (version.starts_with("5.") || version.find("MariaDB") != std::string::npos)
      fail(ErrorKind::Unsupported, "{} is {}, and capture needs MySQL 8 or later", where, version);
    folds_names_ = control_.value("SELECT @@lower_case_table_names") != "0";
    is_before_8_2_ = version.starts_with("8.0") || version.starts_with("8.1");
    if (settings["log_bin"] != "ON")
      fail(ErrorKind::Invalid, "{}: log_bin is OFF; start the server with --log-bin", where);
    for (const auto& [name, wanted] : {std::pair{"binlog_format", "ROW"},
                                       {"binlog_row_image", "FULL"},
                                       {"binlog_row_metadata", "FULL"},
                                       {"binlog_row_value_options", ""},
                                       {"binlog_transaction_compression", "OFF"}}) {
      if (settings.contains(name) && settings[name] != wanted)
        fail(ErrorKind::Invalid, "{0}: {1} is {2}; run SET PERSIST {1} = '{3}'", where, name, settings[name], wanted);
    }
  }

  // Writers wait only while the snapshot and its position are taken.
  void copy_new_tables() {
    const std::vector<Followed*> fresh = tables_without_copy();
    if (fresh.empty()) return;
    std::vector<std::string> locks;
    locks.reserve(fresh.size());
    for (const Followed* table : fresh) locks.push_back(control_.quote_table(table->path) + " READ");
    Mysql snapshot(control_.address());
    const Outlet::Watch watch(outlet(), snapshot);
    snapshot.query("SET transaction_isolation = 'REPEATABLE-READ', max_execution_time = 0");
    control_.query("SET lock_wait_timeout = 10");
    control_.query("LOCK TABLES " + join(locks, ", "));
    snapshot.query("START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY");
    const std::int64_t at = mark();
    control_.query("UNLOCK TABLES");
    for (Followed* table : fresh) copy(*table, snapshot, at);
  }

  std::string first_file() {
    for (const auto& row : control_.query("SHOW BINARY LOGS")) {
      if (to_position(row[0], 0) >> 32 == position() >> 32 && to_position(row[0], std::stoull(row[1])) >= position())
        return row[0];
    }
    fail(ErrorKind::Invalid,
         "{}: binary log {} no longer has offset {}, so changes are lost; raise binlog_expire_logs_seconds, and drop "
         "the lake's table to copy it again",
         control_.address().text, position() >> 32, position() & kOffsetMask);
  }

  void decode(std::string_view bytes) {
    const auto [type, offset, body, is_damaged] = open_event(bytes, has_checksums_);
    if (is_damaged)
      fail(ErrorKind::Corrupt, "binary log {} is damaged after offset {}", read_to_ >> 32, read_to_ & kOffsetMask);
    const std::int64_t end = (read_to_ & ~kOffsetMask) | offset;
    if (type == kHeartbeat) return;
    if (type == kRotate) {
      const Rotation next = read_rotation(body);
      read_to_ = to_position(next.file, next.offset);
      return;
    }
    if (type == kFormat) {
      read_to_ = std::max(read_to_, end);
      return;
    }
    if (end < read_to_) fail(ErrorKind::Unsupported, "binary log {} is larger than 4 GB", read_to_ >> 32);
    read_to_ = end;
    apply(type, body);
  }

  void apply(int type, std::string_view body) {
    switch (type) {
      case kGtid:
      case kAnonymousGtid:
        committed_ms_ = read_commit_ms(body);
        is_in_transaction_ = true;
        savepoints_.clear();
        last_rows_.clear();
        break;
      case kQuery:
        return apply_statement(read_query(body));
      case kTableMap:
        return map_table(read_table_map(body));
      case kWriteRows:
      case kUpdateRows:
      case kDeleteRows:
      case kPartialUpdateRows:
        return apply_rows(type, binlog::read_rows(type, body));
      case kCompressed:
      case kIncident:
        for (auto& [path, table] : tables()) {
          refuse(table, type == kIncident ? "the server logged that changes are missing here"
                                          : "it was logged under binlog_transaction_compression");
        }
        [[fallthrough]];
      case kXid:
      case kXaPrepare:
        is_in_transaction_ = has_begun_ = is_xa_ = false;
        break;
      default:
        break;
    }
  }

  bool is_wanted(const Followed* table) const { return table != nullptr && position() >= table->start; }

  void refuse(const Followed& table, std::string_view why, Change change = Change::Unreadable) {
    if (is_wanted(&table))
      outlet().batch().add_problem(change, std::make_shared<const Shape>(table.path), place(), why);
  }

  bool is_same(const std::string& typed, const std::string& stored) const {
    return folds_names_ ? lower(typed) == lower(stored) : typed == stored;
  }

  // Rows that were undone stay in the log if their transaction also did what cannot be undone.
  void check_rollback(std::string_view sql) {
    constexpr std::string_view kSavepoint = "SAVEPOINT ";
    constexpr std::string_view kRollbackTo = "ROLLBACK TO ";
    if (sql.starts_with(kSavepoint)) savepoints_[lower(sql.substr(kSavepoint.size()))] = read_to_;
    if (!sql.starts_with("ROLLBACK")) return;
    const std::int64_t since = sql.starts_with(kRollbackTo) ? savepoints_[lower(sql.substr(kRollbackTo.size()))] : 0;
    for (const auto& [path, end] : last_rows_) {
      if (end > since) refuse(tables().at(path), "the log has rows that were rolled back");
    }
  }

  void apply_statement(const Query& query) {
    using Kind = LoggedStatement::Kind;
    const auto& [home, sql] = query;
    const LoggedStatement statement(sql, home);
    check_rollback(sql);
    if (statement.begins) is_xa_ = sql.starts_with("XA");
    if (statement.begins || statement.kind == Kind::End) has_begun_ = statement.begins;
    is_in_transaction_ = has_begun_;
    if (!has_begun_ && statement.kind != Kind::End) check_catalog_soon();
    for (const auto& [path, table] : tables()) {
      const auto is_named = [&](const TablePath& name) {
        return is_same(name.schema, path.schema) && (name.name.empty() || is_same(name.name, path.name));
      };
      if (std::ranges::none_of(statement.tables, is_named)) continue;
      if (statement.kind == Kind::Empties) {
        refuse(table, "TRUNCATE, DROP or CREATE", Change::Truncate);
      } else if (statement.kind == Kind::Replaces) {
        refuse(table, "another table was renamed to this one, and its rows may differ");
      } else {
        refuse(table,
               "a statement changed rows that the log does not list: it dropped, truncated or exchanged a partition, "
               "or its session's binlog_format is not ROW");
      }
    }
  }

  void map_table(const TableMap& map) {
    constexpr std::size_t kMaxRemembered = 10'000;
    if (mapped_.size() > kMaxRemembered && !has_maps_) mapped_.clear();
    has_maps_ = true;
    const TablePath& path = map.path;
    Mapped& mapped = mapped_[map.id];
    if (mapped.path == path && mapped.columns == map.columns) return;
    mapped = {path, std::string(map.columns)};
    if (!tables().contains(path)) return;
    mapped.table = &tables().at(path);
    try {
      mapped.decoder.emplace(path, mapped.table->key, ByteReader(map.columns), charsets_);
    } catch (const Error& error) {
      mapped.problem = error.what();
    }
  }

  void apply_rows(int type, const Rows& rows) {
    Mapped& mapped = mapped_[rows.table_id];
    has_maps_ = !rows.ends_statement;
    if (!is_wanted(mapped.table)) return;
    Followed& table = *mapped.table;
    if (!mapped.decoder) return refuse(table, mapped.problem);
    if (is_xa_) return refuse(table, "XA transactions are not supported");
    if (type == kPartialUpdateRows) return refuse(table, "it was logged under binlog_row_value_options");
    if (!rows.are_full) return refuse(table, "it was logged while binlog_row_image was not FULL");
    BinlogTable& decoder = *mapped.decoder;
    see(table, decoder.shape());
    last_rows_[table.path] = read_to_;
    outlet().note_time(committed_ms_);
    try {
      for (ByteReader in(rows.images); in.remaining() > 0;) {
        const std::int64_t before = type == kUpdateRows ? decoder.read_row(in, outlet().batch()) : -1;
        const std::int64_t row = decoder.read_row(in, outlet().batch());
        add_row(type == kDeleteRows ? Change::Delete : Change::Upsert, decoder.shape(), row, before).has_whole_old_row =
            true;
      }
    } catch (const Error& error) {
      // The rest of the event cannot be found, so this is no matter for one dead letter.
      fail(error.kind(), "{}, binary log {} before offset {}: {}", table.path.text(), read_to_ >> 32,
           read_to_ & kOffsetMask, error.what());
    }
    outlet().within_transaction();
  }

  Mysql control_;
  const Outlet::Watch watch_;
  Charsets charsets_;
  std::unordered_map<std::uint64_t, Mapped> mapped_;
  std::map<std::string, std::int64_t> savepoints_;  // These two are positions within this transaction.
  std::map<TablePath, std::int64_t> last_rows_;
  std::int64_t read_to_ = 0;
  std::int64_t committed_ms_ = 0;
  bool is_before_8_2_ = false;
  bool folds_names_ = false;
  bool has_checksums_ = false;
  bool has_maps_ = false;  // Of a statement whose rows are still to come.
  bool is_in_transaction_ = false;
  bool has_begun_ = false;  // If not, the transaction is a single statement.
  bool is_xa_ = false;
};

class MysqlFeed : public Feed {
 public:
  explicit MysqlFeed(const IngestOptions& options) : options_(options) {}

  void run(const FeedHost& host, Outlet& outlet) override { MysqlCapture(options_, host, outlet).run(); }

  std::string locate(const Event& event) const override {
    const std::int64_t at = event.place.offset;
    const std::string table = event.shape->table.text();
    return at < 0
               ? table + ", in its first copy"
               : fmt::format("{}, in the transaction at offset {} of binary log {}", table, at & kOffsetMask, at >> 32);
  }

 private:
  const IngestOptions& options_;
};

}  // namespace

std::unique_ptr<Feed> mysql_feed(const IngestOptions& options) { return std::make_unique<MysqlFeed>(options); }

}  // namespace tarn::connectors
