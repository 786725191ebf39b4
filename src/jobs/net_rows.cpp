#include "jobs/net_rows.h"

#include <algorithm>
#include <optional>
#include <string>
#include <unordered_map>

namespace tarn::jobs {
namespace {

using connectors::Cell;
using connectors::EventBatch;

// Only a whole old row tells which of two with one key is meant.
bool needs_netting(const EventBatch& batch, std::span<const Row> rows) {
  const auto is_known = [&](const Row& row) { return !row.is_delete || batch.events[row.event].has_whole_old_row; };
  return rows.size() > 1 && std::ranges::any_of(rows, &Row::is_delete) && std::ranges::all_of(rows, is_known);
}

class Netting {
 public:
  Netting(const EventBatch& batch, std::size_t columns) : batch_(batch), columns_(columns) {}

  // Gives the stored row that it began as, unless that is deleted already or there was none.
  std::optional<Row> take_out(const Row& old) {
    const auto found = live_.find(text_of(old));
    if (found == live_.end()) return old;
    Put& put = puts_[found->second];
    live_.erase(found);
    put.is_gone = true;
    return put.replaces;
  }

  void remove(const Row& old) {
    if (const auto stored = take_out(old)) deletes_.push_back(*stored);
  }

  void put(const Row& row, const std::optional<Row>& replaces) {
    live_.emplace(text_of(row), puts_.size());
    puts_.push_back({row, replaces});
  }

  void append_to(std::vector<Row>& out) const {
    out.insert(out.end(), deletes_.begin(), deletes_.end());
    for (const Put& put : puts_) {
      if (!put.is_gone) out.push_back(put.row);
    }
  }

 private:
  struct Put {
    Row row;
    std::optional<Row> replaces;
    bool is_gone = false;
  };

  std::string text_of(const Row& row) const {
    std::string text;
    for (const Cell& cell : std::span(batch_.cells).subspan(row.cells, columns_)) {
      if (cell.has_value()) text.append(std::to_string(cell.text.size())).append(1, ':').append(cell.text);
      text += ',';
    }
    return text;
  }

  const EventBatch& batch_;
  std::size_t columns_;
  std::vector<Row> deletes_;
  std::vector<Put> puts_;
  std::unordered_multimap<std::string, std::size_t> live_;  // Into `puts_`, by all their values.
};

}  // namespace

void append_net_rows(const EventBatch& batch, std::span<const Row> rows, std::vector<Row>& out) {
  if (!needs_netting(batch, rows)) {
    out.insert(out.end(), rows.begin(), rows.end());
    return;
  }
  Netting net(batch, batch.events[rows[0].event].shape->columns.size());
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const Row& row = rows[i];
    const std::int64_t before = batch.events[row.event].before;
    const bool has_moved = i > 0 && rows[i - 1].event == row.event;
    if (row.is_delete) {
      net.remove(row);
    } else {
      net.put(row, before < 0 || has_moved ? std::nullopt : net.take_out({row.event, before, true}));
    }
  }
  net.append_to(out);
}

}  // namespace tarn::jobs
