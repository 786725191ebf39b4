#include "connectors/events.h"

#include <algorithm>
#include <ranges>

#include "base/text.h"
#include "sources/utf8.h"

namespace tarn::connectors {

const Shape* EventBatch::hold(const ShapePtr& shape) {
  constexpr std::size_t kRecent = 16;
  const auto recent = shapes | std::views::reverse | std::views::take(kRecent);
  if (std::ranges::find(recent, shape) == recent.end()) shapes.push_back(shape);
  return shape.get();
}

void EventBatch::add_problem(Change change, const ShapePtr& shape, Place place, std::string_view problem,
                             std::string_view original) {
  events.push_back({.change = change,
                    .shape = hold(shape),
                    .place = place,
                    .original = arena.copy(original),
                    .problem = arena.copy(problem)});
}

std::size_t EventBatch::size_bytes() const {
  return arena.size_bytes() + (cells.size() * sizeof(Cell)) + (events.size() * sizeof(Event));
}

std::string EventBatch::original(const Event& event) const {
  if (!event.original.empty() || event.row < 0) return sources::escape_invalid(event.original);
  std::vector<std::string> members;
  for (std::size_t i = 0; i < event.shape->columns.size(); ++i) {
    const Cell& cell = cells[event.row + i];
    if (cell.kind == Cell::Kind::Unchanged) continue;
    members.push_back(sources::json_string(event.shape->columns[i].name) + ":" +
                      (cell.has_value() ? sources::json_string(sources::escape_invalid(cell.text)) : "null"));
  }
  return "{" + join(members, ",") + "}";
}

void EventBatch::cut_before(std::size_t event) {
  const Place place = events[event].place;
  while (event > 0 && events[event - 1].place == place) --event;
  for (; events.size() > event; events.pop_back())
    ends[std::string(events.back().place.part)] = events.back().place.offset;
}

}  // namespace tarn::connectors
