// The parsers of what databases and Kafka send. The first byte chooses one, and `~~` parts the messages.
#include <arrow/api.h>

#include "connectors/binlog_table.h"
#include "connectors/binlog_values.h"
#include "connectors/column_builder.h"
#include "connectors/event_parser.h"
#include "connectors/logged_statement.h"
#include "connectors/pgoutput.h"
#include "targets.h"

namespace tarn::fuzz {
namespace {

using connectors::EventBatch;
using connectors::SourceColumn;
using format::ByteReader;

constexpr std::string_view kBetween = "~~";

void convert(const std::vector<SourceColumn>& columns, const EventBatch& batch, std::int64_t row) {
  for (std::size_t i = 0; i < columns.size(); ++i) {
    connectors::ColumnBuilder builder(columns[i].type ? columns[i].type : arrow::utf8());
    builder.append(batch.cells.at(row + i), columns[i]);
    builder.finish();
  }
}

// A real column's type comes from the source's catalog, so the numbers stand in for it.
SourceColumn any_column(const connectors::pgoutput::Column& column) {
  static const arrow::DataTypeVector types = {arrow::utf8(),
                                              arrow::int64(),
                                              arrow::binary(),
                                              arrow::decimal128(20, 4),
                                              arrow::date32(),
                                              arrow::float64(),
                                              arrow::timestamp(arrow::TimeUnit::MICRO, "UTC"),
                                              arrow::boolean(),
                                              arrow::list(arrow::int32()),
                                              arrow::list(arrow::list(arrow::utf8()))};
  const auto spelling = static_cast<connectors::Spelling>(static_cast<std::uint32_t>(column.modifier) % 6);
  const auto& type = types[column.type % types.size()];
  const bool fits = spelling != connectors::Spelling::PostgresArray || type->id() == arrow::Type::LIST;
  return {.name = column.name, .type = type, .spelling = fits ? spelling : connectors::Spelling::Plain};
}

void pgoutput(std::string_view bytes) {
  ByteReader relation(take_part(bytes, kBetween));
  std::vector<SourceColumn> columns;
  for (const auto& column : connectors::pgoutput::read_columns(relation)) columns.push_back(any_column(column));
  EventBatch batch;
  while (!bytes.empty()) {
    const std::string_view body = take_part(bytes, kBetween);
    const auto change = body.starts_with('K') ? connectors::Change::Delete : connectors::Change::Upsert;
    convert(columns, batch, connectors::pgoutput::read_change(change, body, columns.size(), batch).row);
  }
}

void binlog(std::string_view bytes) {
  static const connectors::Charsets charsets = {
      {8, "latin1"}, {28, "gbk"}, {45, "utf8mb4"}, {54, "utf16"}, {63, "binary"}};
  connectors::BinlogTable table({"shop", "t"}, {}, ByteReader(take_part(bytes, kBetween)), charsets);
  EventBatch batch;
  for (ByteReader in(bytes); in.remaining() > 0;) convert(table.shape()->columns, batch, table.read_row(in, batch));
}

void events(std::string_view bytes) {
  connectors::EventParser parser(connectors::EventFormat::Detected, "");
  EventBatch batch;
  while (!bytes.empty()) {
    const std::string_view key = take_part(bytes, kBetween);
    parser.parse(key, take_part(bytes, kBetween), {}, batch);
  }
  for (const connectors::Event& event : batch.events) {
    batch.original(event);
    if (event.row >= 0) convert(event.shape->columns, batch, event.row);
  }
}

}  // namespace

void replication(std::string_view bytes) {
  const std::string_view rest = bytes.substr(1);
  std::string text;
  switch (bytes[0]) {
    case 'P':
      return pgoutput(rest);
    case 'M':
      return binlog(rest);
    case 'J':
      return connectors::read_json(rest, text);
    case 'S':
      text = connectors::LoggedStatement(rest, "shop").tables.at(0).text();
      return;
    default:
      return events(rest);
  }
}

}  // namespace tarn::fuzz
