#include "server/lookups.h"

#include <arrow/api.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <thread>

#include "base/error.h"
#include "base/text.h"
#include "server/client.h"
#include "slice/columns.h"
#include "sql/access/guarded_rows.h"
#include "sql/table_access.h"
#include "table/row_filter.h"

namespace tarn::server {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kMaxDimensions = 64;
constexpr std::size_t kMaxRows = 4'000'000;
constexpr auto kIdleTime = 30min;

int column_of(const arrow::RecordBatch& rows, const std::string& name) {
  const int found = slice::find_source(name, rows.schema()->fields(), {}).index;
  if (found < 0) fail(ErrorKind::Invalid, "the table has no column {}", name);
  return found;
}

std::shared_ptr<arrow::RecordBatch> filtered(const std::shared_ptr<arrow::RecordBatch>& rows,
                                             const std::vector<Condition>& filter) {
  if (filter.empty()) return rows;
  arrow::ArrayVector tested;
  for (const Condition& condition : filter)
    table::check_condition(condition, tested.emplace_back(rows->column(column_of(*rows, condition.column)))->type());
  const std::vector<std::uint32_t> kept = table::matching_rows(filter, tested);
  arrow::ArrayVector columns;
  for (const auto& column : rows->columns()) columns.push_back(slice::take(column, kept));
  return arrow::RecordBatch::Make(rows->schema(), std::ssize(kept), columns);
}

std::shared_ptr<arrow::RecordBatch> projected(const std::shared_ptr<arrow::RecordBatch>& rows,
                                              const std::optional<std::vector<std::string>>& names) {
  if (!names) return rows;
  std::vector<int> places;
  for (const std::string& name : *names) {
    const int place = column_of(*rows, name);
    if (std::ranges::count(places, place) > 0 || place == rows->num_columns() - 1)
      fail(ErrorKind::Invalid, "the answer would have the column {} twice", name);
    places.push_back(place);
  }
  places.push_back(rows->num_columns() - 1);
  return unwrap(rows->SelectColumns(places));
}

}  // namespace

Lookups::Lookups(Metrics& metrics)
    : metrics_(&metrics), sweeper_(SystemClock().repeat(10'000, [this] { drop_idle(); })) {}

void Lookups::drop_idle() {
  std::vector<std::shared_ptr<Kept>> dropped;  // After the lock is released.
  const std::scoped_lock lock(mutex_);
  while (!kept_.empty()) {
    const auto oldest = std::ranges::min_element(kept_, {}, [](const auto& entry) { return entry.second->used; });
    if (kept_.size() <= kMaxDimensions && steady_now() - oldest->second->used < kIdleTime) break;
    dropped.push_back(std::move(kept_.extract(oldest).mapped()));
  }
}

std::shared_ptr<lookup::Dimension> Lookups::open(const std::shared_ptr<table::Table>& table,
                                                 const LookupOptions& options, const ProgressCallback& goes_on) {
  // A dimension keeps its table, so no other can come to lie at that address.
  const std::string name = fmt::format("{} {} {}", fmt::ptr(table.get()), options.by,
                                       options.columns ? fmt::to_string(*options.columns) : "*");
  std::unique_lock lock(mutex_);
  auto& slot = kept_[name];
  const std::shared_ptr<Kept> kept = slot ? slot : slot = std::make_shared<Kept>();
  kept->used = steady_now();
  lock.unlock();
  std::unique_lock loading(kept->loading, std::defer_lock);
  while (!loading.try_lock_for(50ms)) {
    if (!goes_on({})) fail(ErrorKind::Cancelled, "cancelled");
  }
  if (kept->dimension) return kept->dimension;
  try {
    kept->dimension =
        std::make_shared<lookup::Dimension>(table, LookupOptions{options.by, options.columns, {}, true, true, goes_on});
  } catch (const std::exception&) {
    // Bad requests must not push good dimensions out.
    lock.lock();
    if (kept_.contains(name) && kept_.at(name) == kept) kept_.erase(name);
    throw;
  }
  drop_idle();
  return kept->dimension;
}

std::shared_ptr<lookup::Dimension> Lookups::open_for(const sql::Reading& table, const LookupRequest& request,
                                                     const ProgressCallback& goes_on) {
  LookupOptions held{request.options.by, request.options.columns};
  if (held.by.empty()) held.by = table.table->snapshot()->config->key_fields;
  for (const std::string& column : held.by) {
    if (!table.restriction.shows_plainly(column))
      fail(ErrorKind::Denied,
           "permission denied: rows of {} cannot be looked up by a column that is masked or not granted",
           table.object.text());
  }
  for (const Condition& condition : request.options.filter) {
    const auto is_it = [&](const std::string& name) { return equals_ignoring_case(name, condition.column); };
    if (held.columns && std::ranges::none_of(*held.columns, is_it)) held.columns->push_back(condition.column);
  }
  // A rule may read any column.
  if (!table.restriction.is_none()) held.columns.reset();
  return open(table.table, held, goes_on);
}

// A stream asks many times a second, which would drown the log.
bool Lookups::is_due_for_audit(const Client& client, const std::string& table) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(audited_, [now = steady_now()](const auto& entry) { return now - entry.second > 1min; });
  return !audited_.contains(client.visitor().account.user_id + table);
}

lookup::Found Lookups::find(Client& client, const LookupRequest& request, const arrow::RecordBatch& keys) {
  lookup::Found found;
  const auto work = [&](const ProgressCallback& goes_on) {
    const sql::Reading table = sql::authorize_reading(client.session(), request.table);
    const auto dimension = open_for(table, request, goes_on);
    // Rules name today's columns, and an earlier one of that name may have been another.
    if (request.is_fresh || (!table.restriction.is_none() && !dimension->has_schema(*table.table->snapshot()->schema)))
      dimension->refresh();
    found = dimension->find(keys, goes_on, kMaxRows);
    if (!table.restriction.is_none()) found.rows = sql::guard_rows(client.session(), table.object, *found.rows);
    found.rows = projected(filtered(found.rows, request.options.filter), request.options.columns);
  };
  const bool is_logged = is_due_for_audit(client, request.table);
  client.perform("LOOK UP " + request.table, work, is_logged);
  if (is_logged) {
    const std::scoped_lock lock(mutex_);
    audited_[client.visitor().account.user_id + request.table] = steady_now();
  }
  metrics_->add("tarn_lookup_keys_total", static_cast<double>(keys.num_rows()));
  return found;
}

lookup::ChangedKeys Lookups::wait_for_change(Client& client, const LookupRequest& request, const std::string& version,
                                             const std::function<bool()>& goes_on) {
  std::shared_ptr<lookup::Dimension> dimension;
  bool is_restricted = false;
  const auto begin = [&](const ProgressCallback& may_load) {
    const sql::Reading table = sql::authorize_reading(client.session(), request.table);
    is_restricted = !table.restriction.is_none();
    dimension = open_for(table, request, may_load);
  };
  client.perform("FOLLOW " + request.table, begin, /*logs_success=*/false);
  while (dimension->version() == version && goes_on()) std::this_thread::sleep_for(10ms);
  // The keys may be those of hidden rows, and a rule can change what a user sees with no commit.
  return dimension->changed_since(is_restricted ? "" : version);
}

}  // namespace tarn::server
