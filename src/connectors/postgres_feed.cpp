// PostgreSQL's changes, from a logical slot in version 1 of pgoutput's protocol.
#include <unordered_map>

#include "base/error.h"
#include "base/text.h"
#include "connectors/capture.h"
#include "connectors/pgoutput.h"
#include "connectors/postgres.h"
#include "format/bytes.h"

namespace tarn::connectors {
namespace {

using pgoutput::Message;
using Clock = std::chrono::steady_clock;

constexpr int kWaitMs = 10;
constexpr std::chrono::milliseconds kStatusPeriod(250);

// Each table with its partitions.
constexpr const char* kCandidates = R"(
  SELECT nspname, c.relname, c.oid, bool_or(p.relpersistence <> 'p'), c.relhassubclass AND c.relkind = 'r',
    bool_and(p.relreplident = 'f'),
    bool_or(EXISTS (SELECT FROM pg_attribute WHERE attrelid = p.oid AND attgenerated <> '' AND NOT attisdropped
                    AND (p.relreplident = 'f' OR attnum = ANY (indkey)))),
    bool_or(p.relreplident = 'n'), bool_and(indrelid IS NOT NULL)
  FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
    JOIN LATERAL (SELECT c.oid UNION SELECT relid FROM pg_partition_tree(c.oid) WHERE isleaf) tree ON true
    JOIN pg_class p ON p.oid = tree.oid
    LEFT JOIN pg_index ON indrelid = p.oid AND indimmediate AND (indisreplident OR indisprimary AND p.relreplident <> 'i')
  WHERE c.relkind IN ('r', 'p') AND NOT c.relispartition AND nspname !~ '^pg_' AND nspname <> 'information_schema'
  GROUP BY 1, 2, 3, 5 ORDER BY 1, 2)";

std::string lsn_text(std::int64_t lsn) { return fmt::format("{:X}/{:X}", lsn >> 32, lsn & 0xFFFF'FFFF); }

std::int64_t parse_lsn(const std::string& text) {
  return (std::stoll(text, nullptr, 16) << 32) | std::stoll(text.substr(text.find('/') + 1), nullptr, 16);
}

class PostgresCapture : public Capture {
 public:
  PostgresCapture(const IngestOptions& options, const FeedHost& host, Outlet& outlet, std::string slot)
      : Capture(options, host, outlet, "lsn"),
        slot_(std::move(slot)),
        control_(source_address(Dialect::Postgres, options)),
        watch_(outlet, control_) {}

  void run() {
    check_server();
    // Read before the tables' positions, which are never behind it.
    const std::string confirmed = find_slot();
    choose_tables();
    check_history(confirmed);
    publish();
    Postgres stream(control_.address(), /*replicates=*/true);
    const Outlet::Watch watch(outlet(), stream);
    if (confirmed.empty()) {
      stream.query(fmt::format("CREATE_REPLICATION_SLOT {} LOGICAL pgoutput NOEXPORT_SNAPSHOT", slot_));
      host().notice(fmt::format("Made the slot {}. It holds the source's log back until the job has read it.", slot_));
    }
    copy_new_tables();
    begin_stream();
    stream.query("SET wal_sender_timeout = 0");  // The job does not answer while it commits.
    stream.start_stream(
        fmt::format("START_REPLICATION SLOT {0} LOGICAL {1} (proto_version '1', publication_names '{0}')", slot_,
                    lsn_text(position())));
    read_stream(stream);
  }

 private:
  struct Relation {
    Followed* table = nullptr;  // Null for one that the job does not follow.
    ShapePtr shape;
  };

  Database& control() override { return control_; }

  std::vector<Candidate> candidates() override {
    std::vector<Candidate> found;
    for (const auto& row : control_.query(kCandidates)) {
      Candidate& table = found.emplace_back(
          Candidate{.path = {row[0], row[1]}, .id = std::stoll(row[2]), .logs_whole_rows = row[5] == "t"});
      // Publishing one of the first three would make the source refuse its updates.
      if (row[6] == "t") table.obstacle = "its replica identity must not have a generated column";
      if (row[7] == "t") table.obstacle = "it needs ALTER TABLE ... REPLICA IDENTITY DEFAULT";
      if (row[8] != "t" && (!table.logs_whole_rows || options().key.empty()))
        table.obstacle =
            "it needs a primary key that is not deferrable, or else --key and ALTER TABLE ... REPLICA IDENTITY FULL, "
            "on any partitions too";
      if (row[4] == "t") table.obstacle = "other tables inherit from it";
      if (row[3] == "t") table.obstacle = "it needs ALTER TABLE ... SET LOGGED";
    }
    return found;
  }

  // Unlike the log's present end, a commit of its own is sure to be flushed and sent.
  std::int64_t mark() override { return parse_lsn(control_.value("SELECT pg_logical_emit_message(true, 'tarn', '')")); }

  void check_server() {
    const std::string& where = control_.address().text;
    if (const std::string level = control_.value("SHOW wal_level"); level != "logical") {
      fail(ErrorKind::Invalid, "{}: wal_level is {}; run ALTER SYSTEM SET wal_level = logical, and restart the server",
           where, level);
    }
    host().connected();
    if (control_.value(fmt::format("SELECT pg_try_advisory_lock(hashtextextended('{}', 0))", slot_)) != "t")
      fail(ErrorKind::Unavailable, "{}: another copy of the job has the slot {}", where, slot_);
  }

  // What the slot has been told is stored. Empty if there is no slot.
  std::string find_slot() {
    const TextRows rows = control_.query(fmt::format(
        "SELECT confirmed_flush_lsn, wal_status, plugin = 'pgoutput' AND database = current_database(), active "
        "FROM pg_replication_slots WHERE slot_name = '{}'",
        slot_));
    if (rows.empty()) return "";
    if (rows[0][3] == "t") fail(ErrorKind::Unavailable, "the slot {} is in use", slot_);
    if (rows[0][2] != "t") fail(ErrorKind::Invalid, "the slot {} is not for pgoutput in this database", slot_);
    if (rows[0][1] == "lost") {
      fail(ErrorKind::Invalid,
           "the slot {} has lost changes to max_slot_wal_keep_size; drop it and the lake's table, and start again",
           slot_);
    }
    return rows[0][0];
  }

  std::set<TablePath> published() {
    std::set<TablePath> paths;
    for (const auto& row : control_.query(
             fmt::format("SELECT schemaname, tablename FROM pg_publication_tables WHERE pubname = '{}'", slot_)))
      paths.insert({row[0], row[1]});
    return paths;
  }

  void check_history(const std::string& confirmed) {
    const std::set<TablePath> known = published();
    for (const auto& [path, table] : tables()) {
      if (!table.start) continue;
      std::string gap;
      if (!known.contains(path)) gap = fmt::format("it is not in the publication {}", slot_);
      if (confirmed.empty()) {
        gap = fmt::format("the slot {} does not exist", slot_);
      } else if (parse_lsn(confirmed) > *table.start) {
        gap = fmt::format("the slot {} has moved on to {}", slot_, confirmed);
      }
      if (gap.empty()) continue;
      fail(ErrorKind::Invalid,
           "the changes of {} since {} are lost: {}; drop the lake's table to copy it again, or name the right --slot",
           path.text(), lsn_text(*table.start), gap);
    }
  }

  void publish() {
    const TextRows found = control_.query(fmt::format(
        "SELECT pubinsert AND pubupdate AND pubdelete AND pubtruncate FROM pg_publication WHERE pubname = '{}'",
        slot_));
    if (found.empty()) run_as_owner(fmt::format("CREATE PUBLICATION {} WITH (publish_via_partition_root)", slot_));
    if (!found.empty() && found[0][0] != "t") {
      fail(ErrorKind::Invalid, "run ALTER PUBLICATION {} SET (publish = 'insert, update, delete, truncate')", slot_);
    }
    const std::set<TablePath> known = published();
    for (const auto& [path, table] : tables()) {
      check_published_whole(table);
      if (!known.contains(path))
        run_as_owner(fmt::format("ALTER PUBLICATION {} ADD TABLE {}", slot_, control_.quote_table(path)));
    }
  }

  // An owner's own publication may send only a part, or name the partitions in place of their table.
  void check_published_whole(const Followed& table) {
    // Through JSON, since PostgreSQL before 15 has no filters.
    const auto row =
        control_
            .query(fmt::format("SELECT relkind = 'p' AND NOT pubviaroot, coalesce(to_json(r) ->> 'prqual', to_json(r) "
                               "->> 'prattrs') IS NOT NULL "
                               "FROM pg_class c JOIN pg_publication p ON pubname = '{}' "
                               "LEFT JOIN pg_publication_rel r ON prpubid = p.oid AND prrelid = c.oid WHERE c.oid = {}",
                               slot_, table.id))
            .at(0);
    if (row[0] == "t")
      fail(ErrorKind::Invalid, "for {}, run ALTER PUBLICATION {} SET (publish_via_partition_root)", table.path.text(),
           slot_);
    if (row[1] == "t") {
      fail(ErrorKind::Invalid,
           "the publication {} has a row filter or a column list for {}; publish all of it, and use --transform", slot_,
           table.path.text());
    }
  }

  void run_as_owner(const std::string& sql) {
    try {
      control_.query(sql);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::Denied) throw;
      fail(ErrorKind::Denied, "{}; have the owner run: {}", error.what(), sql);
    }
  }

  // A second slot, which ends with its connection, gives a snapshot at a known place in the log.
  void copy_new_tables() {
    const std::vector<Followed*> fresh = tables_without_copy();
    if (fresh.empty()) return;
    Postgres snapshot(control_.address(), /*replicates=*/true);
    const Outlet::Watch watch(outlet(), snapshot);
    const std::string name = "tarn_copy_" + snapshot.value("SELECT pg_backend_pid()");
    snapshot.query("SET statement_timeout = 0; SET idle_in_transaction_session_timeout = 0; SET row_security = off");
    snapshot.query("BEGIN READ ONLY ISOLATION LEVEL REPEATABLE READ");
    const TextRows made =
        snapshot.query(fmt::format("CREATE_REPLICATION_SLOT {} TEMPORARY LOGICAL pgoutput USE_SNAPSHOT", name));
    // To a snapshot, a table that is rewritten after it looks empty.
    for (const Followed* table : fresh) {
      snapshot.query("SELECT 1 FROM " + snapshot.quote_table(table->path) + " LIMIT 0");
      const std::string rewritten = fmt::format(
          "SELECT 1 FROM pg_class WHERE oid IN (SELECT {0} UNION SELECT relid::oid FROM pg_partition_tree({0})) "
          "AND relfilenode <> pg_relation_filenode(oid)",
          table->id);
      if (!snapshot.query(rewritten).empty()) throw Reopen();
    }
    for (Followed* table : fresh) copy(*table, snapshot, parse_lsn(made.at(0).at(1)));
  }

  void read_stream(Postgres& stream) {
    for (Clock::time_point status_due; true;) {
      const std::string_view message = stream.receive(kWaitMs);
      const auto sent = message.empty() ? std::nullopt : apply(pgoutput::read_message(message));
      if (is_in_transaction_) continue;
      const bool goes_on = reach(sent.value_or(position()));
      if (goes_on && Clock::now() < status_due) continue;
      send_status(stream);
      if (!goes_on) return await_acknowledgement();
      status_due = Clock::now() + kStatusPeriod;
    }
  }

  void send_status(Postgres& stream) {
    const std::int64_t stored = outlet().stored()["lsn"];
    std::string status = "r";
    for (const std::int64_t field : {position(), stored, stored, std::int64_t{0}}) format::put_big64(status, field);
    stream.send(status + '\1');  // The answer says how far the log has been read.
    if (outlet().batch().events.empty()) return;
    const std::int64_t end = parse_lsn(control_.value("SELECT pg_current_wal_flush_lsn()"));
    outlet().batch().behind = std::max<std::int64_t>(0, end - position());
  }

  // Hanging up at once could lose the last message, and the slot would hold the log until the next run.
  void await_acknowledgement() {
    constexpr int kTries = 50;
    const std::string sql = fmt::format(
        "SELECT confirmed_flush_lsn >= '{}' FROM pg_replication_slots, pg_sleep(0.005) WHERE slot_name = '{}'",
        lsn_text(outlet().stored()["lsn"]), slot_);
    for (int i = 0; i < kTries && control_.value(sql) != "t";) ++i;
  }

  // Gives how far the log has been sent, if the message says so.
  std::optional<std::int64_t> apply(const Message& message) {
    switch (message.kind) {
      case Message::Kind::Begin:
        is_in_transaction_ = true;
        commit_lsn_ = message.lsn;
        committed_ms_ = message.committed_ms;
        break;
      case Message::Kind::Commit:
        is_in_transaction_ = false;
        [[fallthrough]];
      case Message::Kind::KeepAlive:
        return message.lsn;
      case Message::Kind::Relation:
        describe(message.relation, message.body);
        break;
      case Message::Kind::Upsert:
      case Message::Kind::Delete:
        apply_row(message.kind == Message::Kind::Delete ? Change::Delete : Change::Upsert, message);
        break;
      case Message::Kind::Truncate:
        for (const std::uint32_t oid : message.truncated) {
          if (const Relation* relation = wanted(oid))
            outlet().batch().add_problem(Change::Truncate, relation->shape, place(), "TRUNCATE");
        }
        break;
      case Message::Kind::Other:
        break;
    }
    return std::nullopt;
  }

  void describe(std::uint32_t oid, std::string_view body) {
    Relation& relation = relations_[oid];
    for (auto& [path, table] : tables()) {
      if (table.id == oid) relation.table = &table;
    }
    if (relation.table == nullptr) return;
    Shape shape{.table = relation.table->path, .key = relation.table->key};
    for (pgoutput::Column& column : pgoutput::read_columns(body))
      shape.columns.push_back(control_.column(std::move(column.name), column.type, column.modifier));
    relation.shape = std::make_shared<const Shape>(std::move(shape));
  }

  // Null if the change is not for the job, or the lake has it.
  const Relation* wanted(std::uint32_t oid) {
    const Relation& relation = relations_[oid];
    return relation.table != nullptr && commit_lsn_ >= relation.table->start ? &relation : nullptr;
  }

  void apply_row(Change change, const Message& message) {
    const Relation* relation = wanted(message.relation);
    if (relation == nullptr) return;
    see(*relation->table, relation->shape);
    outlet().note_time(committed_ms_);
    const auto [row, before] =
        pgoutput::read_change(change, message.body, relation->shape->columns.size(), outlet().batch());
    add_row(change, relation->shape, row, before).has_whole_old_row = message.body.starts_with('O');
    outlet().within_transaction();
  }

  const std::string slot_;
  Postgres control_;
  const Outlet::Watch watch_;
  std::unordered_map<std::uint32_t, Relation> relations_;
  bool is_in_transaction_ = false;
  std::int64_t commit_lsn_ = 0;
  std::int64_t committed_ms_ = 0;
};

class PostgresFeed : public Feed {
 public:
  PostgresFeed(const IngestOptions& options, std::string slot) : options_(options), slot_(std::move(slot)) {}

  void run(const FeedHost& host, Outlet& outlet) override { PostgresCapture(options_, host, outlet, slot_).run(); }

  std::string locate(const Event& event) const override {
    const std::string table = event.shape->table.text();
    return event.place.offset < 0 ? table + ", in its first copy"
                                  : table + ", in the transaction after " + lsn_text(event.place.offset);
  }

 private:
  const IngestOptions& options_;
  const std::string slot_;
};

}  // namespace

std::unique_ptr<Feed> postgres_feed(const IngestOptions& options, const std::string& name) {
  constexpr std::size_t kMaxNameBytes = 63;
  const std::string slot = options.slot.empty() ? name : options.slot;
  if (slot.size() > kMaxNameBytes ||
      slot.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") != std::string::npos ||
      all_digits(slot.substr(0, 1)))
    fail(ErrorKind::Invalid, "a slot's name has at most 63 small letters, digits and underscores, and no digit first");
  return std::make_unique<PostgresFeed>(options, slot);
}

}  // namespace tarn::connectors
