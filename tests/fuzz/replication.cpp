// The parsers of what databases and Kafka send. The first byte chooses one, and `~~` parts the messages.
#include <arrow/api.h>

#include "connectors/binlog_events.h"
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
  using Kind = connectors::pgoutput::Message::Kind;
  std::vector<SourceColumn> columns;
  EventBatch batch;
  while (!bytes.empty()) {
    const auto message = connectors::pgoutput::read_message(take_part(bytes, kBetween));
    if (message.kind == Kind::Relation) {
      columns.clear();
      for (const auto& column : connectors::pgoutput::read_columns(message.body)) columns.push_back(any_column(column));
    } else if (message.kind == Kind::Upsert || message.kind == Kind::Delete) {
      const auto change = message.kind == Kind::Delete ? connectors::Change::Delete : connectors::Change::Upsert;
      convert(columns, batch, connectors::pgoutput::read_change(change, message.body, columns.size(), batch).row);
    }
  }
}

void binlog_rows(std::string_view columns, std::string_view images) {
  static const connectors::Charsets charsets = {
      {8, "latin1"}, {28, "gbk"}, {45, "utf8mb4"}, {54, "utf16"}, {63, "binary"}};
  connectors::BinlogTable table({"shop", "t"}, {}, ByteReader(columns), charsets);
  EventBatch batch;
  for (ByteReader in(images); in.remaining() > 0;) convert(table.shape()->columns, batch, table.read_row(in, batch));
}

// It goes on after a wrong checksum, which would hide the rest from the fuzzer.
void binlog_events(std::string_view bytes) {
  namespace binlog = connectors::binlog;
  std::string_view columns;
  for (bool has_checksums = false; !bytes.empty();) {
    const binlog::Envelope event = binlog::open_event(take_part(bytes, kBetween), has_checksums);
    if (event.type == binlog::kRotate) binlog::read_rotation(event.body);
    if (event.type == binlog::kGtid) binlog::read_commit_ms(event.body);
    if (event.type == binlog::kQuery) binlog::read_query(event.body);
    if (event.type == binlog::kTableMap) columns = binlog::read_table_map(event.body).columns;
    if (event.type >= binlog::kWriteRows && event.type <= binlog::kDeleteRows)
      binlog_rows(columns, binlog::read_rows(event.type, event.body).images);
  }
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
  std::string_view rest = bytes.substr(1);
  std::string text;
  switch (bytes[0]) {
    case 'P':
      return pgoutput(rest);
    case 'E':
      return binlog_events(rest);
    case 'M':
      text = take_part(rest, kBetween);
      return binlog_rows(text, rest);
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
