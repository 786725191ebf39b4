// Changes from a source, in the source's order.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "connectors/cells.h"
#include "tarn/options.h"

namespace tarn::connectors {

enum class Change : std::uint8_t {
  Upsert,
  Delete,
  Truncate,
  Describe,  // No row: the table has these columns.
  Unreadable,
};

// Where reading must start to get an event again. All the events of a transaction have the same.
struct Place {
  bool operator==(const Place&) const = default;

  std::string_view part;  // The feed owns the text.
  std::int64_t offset = 0;
};

// The position of a row from an incremental snapshot, which has none: that of the key's stored row.
inline constexpr std::int64_t kAsStored = 0;

struct Event {
  Change change = Change::Upsert;
  bool has_whole_old_row = false;  // Known only of a database's own log.
  const Shape* shape = nullptr;
  std::int64_t row = -1;  // These two are where the cells start, or -1 if there are none.
  std::int64_t before = -1;
  std::int64_t position = -1;  // In the database's log, for an event that came by way of another system.
  Place place;
  std::string_view original;  // The message, where that is text.
  std::string_view problem;   // Why it is unreadable, or what emptied the table.
};

struct EventBatch {
  // Keeps the shape for as long as the batch lives.
  const Shape* hold(const ShapePtr& shape);
  void add_problem(Change change, const ShapePtr& shape, Place place, std::string_view problem,
                   std::string_view original = {});
  std::size_t size_bytes() const;

  // The message, or else the row as JSON.
  std::string original(const Event& event) const;

  // Drops this event's transaction and all that follows.
  void cut_before(std::size_t event);

  std::vector<Event> events;
  std::vector<Cell> cells;
  Arena arena;
  std::vector<ShapePtr> shapes;

  bool is_whole = true;  // False if it ends within a transaction, and so has no position.
  bool is_last = false;
  Offsets ends;                     // Of the source's parts that have moved.
  std::optional<TablePath> copied;  // It ends this table's first copy, and the position holds for that alone.
  std::optional<std::int64_t> oldest_ms;
  std::optional<std::int64_t> behind;
};

}  // namespace tarn::connectors
