#include "jobs/dead_letters.h"

#include <arrow/api.h>

#include "base/error.h"
#include "format/bytes.h"
#include "services/upkeep.h"
#include "sources/utf8.h"
#include "table/transaction.h"

namespace tarn::jobs {

void write_dead_letters(Context& context, const connectors::Feed& feed, const connectors::EventBatch& batch,
                        const std::vector<BadEvent>& bad) {
  const auto moment = arrow::timestamp(arrow::TimeUnit::MICRO, "UTC");
  arrow::FieldVector fields;
  for (const char* name : {"id", "target", "position", "reason", "event"})
    fields.push_back(arrow::field(name, arrow::utf8()));
  std::vector<arrow::StringBuilder> texts(fields.size());
  for (const BadEvent& letter : bad) {
    const connectors::Event& event = batch.events[letter.event];
    const std::string original = batch.original(event);
    const std::string id =
        fmt::format("{}/{}@{}#{:08x}", context.target, event.place.part, event.place.offset, format::crc32(original));
    auto column = texts.begin();
    for (const std::string& text : {id, context.target, feed.locate(event), letter.reason, original})
      check((column++)->Append(sources::escape_invalid(text)));
  }
  arrow::ArrayVector columns;
  for (auto& text : texts) columns.push_back(unwrap(text.Finish()));
  fields.push_back(arrow::field("failed_at", moment));
  columns.push_back(unwrap(arrow::MakeArrayFromScalar(
      arrow::TimestampScalar(context.env().clock->now_ms() * 1000, moment), std::ssize(bad))));
  const auto rows = arrow::RecordBatch::Make(arrow::schema(fields), std::ssize(bad), columns);

  table::Directory& directory = context.names.directory();
  const table::TableName name = directory.resolve(context.options.dead_letters);
  auto table = directory.find(name);
  if (!table) {
    context.names.require_creatable(name);
    table = table::Table::define(directory.env(), name, *rows->schema(), {.key = {"id"}});
    table->create(/*shares=*/true);
  }
  table::Transaction transaction(table);
  if (transaction.schema()->field_names() != rows->schema()->field_names() || !transaction.add({.rows = rows}).empty())
    fail(ErrorKind::Invalid, "{} is not a table of dead letters; name one that does not exist",
         context.options.dead_letters);
  const std::string problem = services::keep_up_after(table, transaction.commit().instant, {});
  if (!problem.empty()) context.notice(problem);
}

}  // namespace tarn::jobs
