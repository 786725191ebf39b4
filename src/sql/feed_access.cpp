#include "sql/feed_access.h"

#include "base/error.h"
#include "changes/change_range.h"
#include "sql/lake_context.h"
#include "sql/table_access.h"
#include "table/pins.h"

namespace tarn::sql {

FeedRange feed_range(Env& env, const std::shared_ptr<const timeline::Snapshot>& snapshot, const std::string& since,
                     bool is_kept) {
  const changes::ChangeRange range(snapshot, since, "");
  // Also with no new commit, since a restore may have undone those that were read.
  changes::require_history(env, range);
  if (is_kept) changes::refuse_other_table(range);
  return {changes::start_position(range), range.until};
}

void move_consumer(Session& session, const std::string& table, const std::string& name, const std::string& position) {
  if (name.size() > 400) fail(ErrorKind::Invalid, "the consumer's name is too long");
  const auto followed = authorize_reading(session, table).table;
  const auto snapshot = followed->snapshot();
  const std::string to = feed_range(*followed->env(), snapshot, position, false).since;
  catalog::Catalog& catalog = session.lake().names->catalog();
  catalog.move_consumer(followed->path(), name, catalog.position(followed->path(), name), to);
  table::pin_consumer(*followed->env(), *snapshot, name, to);
}

}  // namespace tarn::sql
