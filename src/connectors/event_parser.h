// Debezium's, Canal's and plain JSON messages to events. For one thread.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "connectors/event_schema.h"
#include "connectors/events.h"
#include "connectors/json_members.h"

namespace tarn::connectors {

enum class EventFormat : std::uint8_t { Detected, Debezium, Canal, Plain };

// Nothing for a name that is not an event format's.
std::optional<EventFormat> event_format(const std::string& name);

class EventParser {
 public:
  // Events of tables that `tables` does not name are left out, unless it is empty.
  EventParser(EventFormat format, std::string tables) : format_(format), tables_(std::move(tables)) {}

  // Adds the message's events, or one that is Unreadable. An empty `value` is a tombstone.
  void parse(std::string_view key, std::string_view value, Place place, EventBatch& batch);

  // Of Debezium's last snapshot of PostgreSQL, or 0. It must be stored, and restored, with the messages' offsets.
  std::int64_t& snapshot_position() { return snapshot_position_; }

  // The format of the last message that could be read.
  EventFormat last_format() const { return last_format_; }
  // When the source committed the last message's change, if it said.
  std::optional<std::int64_t> committed_ms() const { return committed_ms_; }

 private:
  void read(std::string_view value);
  bool open_envelope(std::string_view value);
  void use_schema(std::string_view text, ColumnsByName (*read_columns)(std::string_view));
  EventFormat detect() const;
  void read_plain(Change change);
  void read_debezium();
  std::int64_t read_source();
  void read_canal();
  void read_canal_rows(Change change);
  bool is_wanted(std::string_view schema, std::string_view table);
  void split(const Cell& cell, char bracket, const char* what, Members& members);
  std::vector<std::string> key_names();
  void choose_shape(const Members& row);
  Event& add(Change change, const Members& row);
  std::int64_t add_before(const Members& old, std::optional<std::int64_t> fallback);

  const EventFormat format_;
  const std::string tables_;
  JsonSplitter splitter_;
  std::int64_t snapshot_position_ = 0;

  // Of the message in hand.
  EventBatch* batch_ = nullptr;
  std::string_view key_;
  Event event_;
  EventFormat last_format_ = EventFormat::Detected;
  std::optional<std::int64_t> committed_ms_;
  Members top_;
  Members row_;
  Members inner_;

  // Most messages are like the one before.
  std::string prefix_;  // `{"schema": ..., "payload":`, if `schema_` came so.
  std::string schema_;
  ColumnsByName typed_;
  TablePath table_;
  bool wants_table_ = true;
  ShapePtr shape_;
  std::map<std::string, ShapePtr> shapes_;
};

}  // namespace tarn::connectors
