#include "model.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace tarn::sim {

std::string Layout::text() const {
  return fmt::format("{}{}{}{}{}{}{} on {}, version {}{}", is_cow ? "cow" : "mor", has_buckets ? ", buckets" : "",
                     is_global ? ", global" : "", is_partial ? ", partial" : "", has_ordering ? "" : ", no ordering",
                     logs_changes ? ", cdc" : "", has_partial_blocks ? ", partial blocks" : "",
                     is_on_s3 ? "S3" : "disk", version, is_kept_up ? ", kept up" : "");
}

std::string Row::text() const { return fmt::format("{}/{}@{}={}", part, id, ver.value_or(-1), val.value_or("null")); }

void Model::upsert(Row row) {
  const Key key = key_of(row);
  const auto stored = rows_.find(key);
  const bool is_ordered = layout_.has_ordering && row.ver;
  if (stored != rows_.end() && is_ordered && row.ver < stored->second.ver) {
    if (layout_.is_partial && !row.is_delete && !stored->second.val) stored->second.val = row.val;
  } else if (row.is_delete) {
    rows_.erase(key);
    if (is_ordered) deleted_at_[key] = std::max(deleted_at_[key], row.ver.value_or(0));
  } else if (stored != rows_.end()) {
    if (layout_.is_partial && !row.val) row.val = stored->second.val;
    stored->second = row;
  } else if (!deleted_at_.contains(key) || row.ver >= deleted_at_[key]) {
    rows_[key] = row;
  }
}

bool Model::apply(const Op& op) {
  using Kind = Op::Kind;
  if (op.kind == Kind::Batch && std::exchange(offset_, op.offset + 1).value_or(op.offset) != op.offset) return false;
  added_columns_ += op.kind == Kind::AddColumn ? 1 : 0;
  const auto is_replaced = [&](const auto& entry) {
    return op.kind == Kind::OverwriteTable ||
           (op.kind == Kind::Overwrite && std::ranges::count(op.rows, entry.first.first, &Row::part) > 0);
  };
  std::erase_if(rows_, is_replaced);
  std::erase_if(deleted_at_, is_replaced);
  for (const Row& row : op.rows) {
    const auto stored = rows_.find(key_of(row));
    if (op.kind == Kind::Remove) {
      rows_.erase(key_of(row));
    } else if (op.kind == Kind::Append && stored != rows_.end()) {
      stored->second.val = stored->second.val.value_or("") + row.val.value_or("");
    } else {
      upsert(row);
    }
  }
  return true;
}

Lines Model::lines() const {
  Lines lines;
  for (const auto& [key, row] : rows_) lines.insert(row.text());
  return lines;
}

}  // namespace tarn::sim
