#include "sql/views/offer.h"

#include <algorithm>
#include <duckdb/common/types/interval.hpp>

#include "base/error.h"
#include "sql/errors.h"
#include "sql/lake_transaction.h"
#include "sql/scan_function.h"
#include "sql/views/lower.h"
#include "sql/views/meaning.h"
#include "sql/views/narrow.h"
#include "sql/views/record.h"
#include "sql/views/rewrite.h"
#include "sql/views/workspace.h"
#include "table/review.h"

namespace tarn::sql::views {
namespace {

using catalog::MaterializedView;

duckdb::Value setting(duckdb::ClientContext& context, const char* name) {
  duckdb::Value value;
  context.TryGetCurrentSetting(name, value);
  return value;
}

// Why rows with this record cannot stand for the tables as the query sees them.
std::string why_unfit(duckdb::ClientContext& context, const Scans& scans, const std::optional<Record>& record,
                      std::string& remark) {
  if (!record) return "something other than a refresh wrote it";
  if (!record->doubt.empty()) return record->doubt;
  const duckdb::Value allowed = setting(context, kStalenessSetting);
  const std::int64_t allowed_ms =
      allowed.IsNull() ? 0 : duckdb::Interval::GetMilli(duckdb::IntervalValue::Get(allowed));
  const changes::Draft* draft = LakeTransaction::of(context).draft();
  for (const auto& [name, mark] : record->sources) {
    if (!scans.contains(name)) return fmt::format("it reads {}, and the query does not", name);
    const ScanBinding& scan = *scans.at(name);
    const Lag lag(scan.snapshot, mark);
    if (lag.is_none()) continue;
    if (!lag.break_reason.empty()) return fmt::format("it is stale: {} {}", name, lag.break_reason);
    if (draft != nullptr && draft->copy()->path() == scan.snapshot->path)
      return fmt::format("this transaction has changed {}", name);
    if (allowed_ms <= 0 || scan.env->clock->now_ms() - lag.since_ms > allowed_ms)
      return fmt::format("it is stale: {} has changed since its last refresh", name);
    remark = fmt::format(", though it is stale, as {} allows", kStalenessSetting);
  }
  return "";
}

Rel without_snapshots(const Rel& relation) {
  return map_tables(relation, [](const Rel& table) {
    auto copy = std::make_shared<Relation>(*table);
    copy->scan = nullptr;
    return copy;
  });
}

}  // namespace

Offers::Shape Offers::shape_of(const MaterializedView& view, const std::string& digest) {
  {
    const std::scoped_lock lock(mutex_);
    if (const Shape& known = shapes_[view.object]; known.digest == digest) return known;
  }
  const Workspace workspace(*lake_, view, {});
  const Meaning meaning(workspace, view);
  const std::scoped_lock lock(mutex_);
  if (meaning.needs_session) return shapes_[view.object] = {meaning.digest};
  return shapes_[view.object] = {meaning.digest, without_snapshots(meaning.whole),
                                 meaning.groups ? without_snapshots(meaning.groups) : nullptr, meaning.needs_zone};
}

// Returns why there is nothing to offer.
std::string Offers::fill(duckdb::ClientContext& context, const Scans& scans, const MaterializedView& view,
                         Offer& offer) {
  const Guard& guard = Guard::of(context);
  for (const std::string& source : view.sources) {
    const catalog::Object object = catalog::object_named(source);
    if (!guard.has(Privilege::Select, object) || !guard.restriction(object).is_none())
      return "access rules limit what you see of its tables";
    if (!scans.contains(source)) return fmt::format("it reads {}, and the query does not", source);
  }
  if (!guard.has(Privilege::Select, view.object) || !guard.restriction(view.object).is_none())
    return "access rules limit what you see of it";
  table::Directory& directory = lake_->directory();
  const auto table = table_of(directory, view);
  if (!table) return "its table is gone";
  LakeTransaction& transaction = LakeTransaction::of(context);
  const auto snapshot = transaction.pinned(*table);
  const auto record = Record::of(*snapshot, view.id);
  if (std::string why = why_unfit(context, scans, record, offer.remark); !why.empty() || !record) return why;
  if (setting(context, "ieee_floating_point_ops") == duckdb::Value::BOOLEAN(false))
    return "it is worked out with ieee_floating_point_ops on";
  const Shape shape = shape_of(view, record->plan);
  if (shape.digest != record->plan) return "its query has changed since its last refresh";
  if (!shape.whole) return "it sorts a list or casts to JSON";
  if (shape.needs_zone &&
      (setting(context, "TimeZone").ToString() != view.zone || setting(context, "Calendar").ToString() != "gregorian"))
    return fmt::format("it is worked out in the time zone {}", view.zone);

  const auto add = [&](const Rel& relation, const std::shared_ptr<const timeline::Snapshot>& rows) {
    ScanBinding scan(lake_, {table->env(), rows});
    scan.view = offer.view;
    const Rel stored = table_relation(context, scan);
    offer.stored.push_back({relation, stored, stored_values(context, relation, stored)});
  };
  add(shape.whole, snapshot);
  const auto groups =
      shape.groups ? directory.find({.path = storage::join_path(groups_folder(table->path()), shape.digest)}) : nullptr;
  if (groups && why_unfit(context, scans, Record::of(*transaction.pinned(*groups), view.id), offer.remark).empty())
    add(shape.groups, transaction.pinned(*groups));
  return "";
}

std::vector<Offer> Offers::to(duckdb::ClientContext& context, const Scans& scans, bool explains) {
  std::vector<Offer> offers;
  const bool is_on = setting(context, kRewriteSetting) == duckdb::Value::BOOLEAN(true);
  if (!is_on && !explains) return offers;
  const auto is_read = [&](const std::string& source) { return scans.contains(source); };
  const auto is_limited = [&](const std::string& source) {
    return !Guard::of(context).restriction(catalog::object_named(source)).is_none();
  };
  for (const auto& view : catalog::Definitions<MaterializedView>(lake_->names->catalog().store()).list()) {
    const bool is_near = std::ranges::any_of(view.sources, is_read) ||
                         (explains && scans.contains("") && std::ranges::any_of(view.sources, is_limited));
    if (!is_near || !Guard::of(context).sees(view.object)) continue;
    Offer& offer = offers.emplace_back(Offer{view.object.text()});
    try {
      const std::string why = is_on ? calling_duckdb([&] { return fill(context, scans, view, offer); })
                                    : fmt::format("{} is off", kRewriteSetting);
      if (!why.empty()) offer.miss.reason = why;
    } catch (const Error&) {
      // A damaged view must not stop queries on its tables.
      offer.stored.clear();
      offer.miss.reason = "it cannot be read; a refresh will say why";
    }
  }
  std::ranges::stable_sort(offers, {}, [](const Offer& offer) {
    return offer.stored.empty() ? 0 : estimate_rows(offer.stored.back().table);
  });
  return offers;
}

}  // namespace tarn::sql::views
