#include "server/postgres/copy.h"

#include <arrow/builder.h>
#include <arrow/record_batch.h>

#include <algorithm>

#include "base/error.h"
#include "server/postgres/values.h"
#include "server/spool.h"
#include "sql/postgres/types.h"
#include "sql/statements/parser.h"
#include "sql/table_access.h"

namespace tarn::server::postgres {
namespace {

using Kind = CopyFormat::Kind;

// In parentheses, or in the older form without.
Properties parse_options(sql::Parser& parser) {
  Properties options;
  parser.accept("WITH");
  const bool is_enclosed = parser.accept("(");
  while (!parser.at_end() && !(is_enclosed && parser.accept(")"))) {
    const std::string name = lower(parser.name("an option"));
    parser.accept("AS");
    const bool is_bare = parser.at_end() || parser.sees(",") || parser.sees(")") ||
                         (!is_enclosed && parser.peek()->kind != sql::TokenKind::String);
    const bool is_tab = !is_bare && lower(parser.peek()->text) == R"(e'\t')";
    const std::string value = is_bare ? "true" : parser.atom("a value");
    options[name] = is_tab ? "\t" : value;
    parser.accept(",");
  }
  parser.expect_end();
  return options;
}

CopyFormat to_format(Properties options) {
  const auto take = [&](const char* name, const std::string& fallback) {
    const auto found = options.extract(name);
    return found ? found.mapped() : fallback;
  };
  const auto take_character = [&](const char* name, char fallback) {
    const std::string value = take(name, std::string(1, fallback));
    if (value.size() != 1) fail(ErrorKind::Invalid, "COPY's {} must be one byte", name);
    return value[0];
  };
  std::string kind = lower(take("format", "text"));
  for (const char* older : {"csv", "binary"}) kind = take(older, "").empty() ? kind : older;
  if (kind != "text" && kind != "csv" && kind != "binary")
    fail(ErrorKind::Unsupported, "COPY's FORMAT is text, csv or binary, and not {}", kind);
  CopyFormat format{kind == "csv" ? Kind::Csv : (kind == "binary" ? Kind::Binary : Kind::Text)};
  format.delimiter = take_character("delimiter", kind == "csv" ? ',' : '\t');
  format.quote = take_character("quote", '"');
  format.null_text = take("null", kind == "csv" ? "" : "\\N");
  const std::string header = lower(take("header", "false"));
  if (header == "match") options["header"] = "";
  format.has_header = header != "false" && header != "off" && header != "0";
  if (take_character("escape", format.quote) != format.quote) options["escape"] = "";
  if (!lower(take("encoding", "utf8")).starts_with("utf")) options["encoding"] = "";
  take("freeze", "");
  if (!options.empty())
    fail(ErrorKind::Unsupported, "this value of COPY's option {} is not supported", options.begin()->first);
  return format;
}

std::string column_list(const std::vector<std::string>& names) {
  std::vector<std::string> quoted;
  std::ranges::transform(names, std::back_inserter(quoted), sql::quote_name);
  return join(quoted, ", ");
}

void announce(Wire& wire, char type, const Copy& copy, std::size_t width) {
  const int is_binary = copy.format.kind == Kind::Binary ? 1 : 0;
  Writer out;
  out.number(is_binary, 1).int16(static_cast<std::int64_t>(width));
  for (std::size_t i = 0; i < width; ++i) out.int16(is_binary);
  wire.send(type, out.bytes);
}

// Gathers the rows as text, which the INSERT casts.
class Incoming {
 public:
  Incoming(const std::vector<ResultColumn>& columns, bool is_binary, std::int64_t limit_bytes)
      : schema_(text_schema(columns)), is_binary_(is_binary), builders_(columns.size()), spool_(schema_, limit_bytes) {
    for (const ResultColumn& column : columns) oids_.push_back(sql::postgres_column(column.type).oid);
  }

  void add(const api::Cells& row) {
    ++count;
    if (row.size() != oids_.size())
      fail(ErrorKind::Invalid, "COPY row {} has {} values for {} columns", count, row.size(), oids_.size());
    for (std::size_t i = 0; i < row.size(); ++i) {
      try {
        check(row[i] ? builders_[i].Append(from_wire(*row[i], oids_[i], is_binary_)) : builders_[i].AppendNull());
      } catch (const Error& error) {
        fail(error.kind(), "COPY row {}, column {}: {}", count, schema_->field(static_cast<int>(i))->name(),
             error.what());
      }
      held_bytes_ += 8 + (row[i] ? row[i]->size() : 0);
    }
    if (held_bytes_ > kBatchBytes) write_batch();
  }

  sql::Input finish() {
    write_batch();
    return spool_.finish();
  }

  std::int64_t count = 0;

 private:
  static constexpr std::size_t kBatchBytes = 4 << 20;

  static std::shared_ptr<arrow::Schema> text_schema(const std::vector<ResultColumn>& columns) {
    arrow::FieldVector fields;
    for (const ResultColumn& column : columns) fields.push_back(arrow::field(column.name, arrow::utf8()));
    return arrow::schema(fields);
  }

  void write_batch() {
    arrow::ArrayVector columns;
    for (auto& builder : builders_) columns.push_back(unwrap(builder.Finish()));
    spool_.add(*arrow::RecordBatch::Make(schema_, columns[0]->length(), columns));
    held_bytes_ = 0;
  }

  std::shared_ptr<arrow::Schema> schema_;
  bool is_binary_;
  std::vector<std::uint32_t> oids_;
  std::vector<arrow::StringBuilder> builders_;
  std::size_t held_bytes_ = 0;
  RowSpool spool_;
};

std::vector<ResultColumn> target_columns(const Copy& copy, Client& client) {
  std::vector<ResultColumn> all;
  client.perform(fmt::format("COPY {} FROM STDIN", copy.table),
                 [&](const ProgressCallback&) { all = sql::insert_columns(client.session(), copy.table); });
  std::vector<ResultColumn> chosen;
  for (const std::string& name : copy.columns) {
    const auto found =
        std::ranges::find_if(all, [&](const ResultColumn& column) { return equals_ignoring_case(column.name, name); });
    if (found == all.end()) fail(ErrorKind::NotFound, "{} has no column {}", copy.table, name);
    chosen.push_back(*found);
  }
  return copy.columns.empty() ? all : chosen;
}

}  // namespace

std::optional<Copy> parse_copy(const std::string& statement) {
  sql::Parser parser(statement);
  if (!parser.accept("COPY")) return std::nullopt;
  Copy copy;
  if (parser.accept("(")) {
    const std::vector<sql::Token> tokens = parser.until_closed();
    if (tokens.empty()) parser.unexpected("a query");
    copy.query.assign(tokens.front().text.begin(), tokens.back().text.end());
    parser.expect(")");
  } else {
    for (const std::string& part : parser.dotted_name("a table"))
      copy.table += (copy.table.empty() ? "" : ".") + sql::quote_name(part);
    if (parser.sees("(")) copy.columns = parser.names_in_parentheses();
    copy.query = fmt::format("SELECT {} FROM {}", copy.columns.empty() ? "*" : column_list(copy.columns), copy.table);
  }
  copy.is_in = !copy.table.empty() && parser.accept("FROM STDIN");
  if (!copy.is_in && !parser.accept("TO STDOUT")) return std::nullopt;
  copy.format = to_format(parse_options(parser));
  return copy;
}

std::int64_t copy_in(const Copy& copy, Client& client, Wire& wire, const Options& options) {
  const std::vector<ResultColumn> columns = target_columns(copy, client);
  Incoming rows(columns, copy.format.kind == Kind::Binary, options.max_upload_bytes);
  CopyDecoder decoder(copy.format, options.max_request_bytes);
  announce(wire, 'G', copy, columns.size());
  for (bool is_done = false; !is_done;) {
    const Message message = wire.receive(options.max_request_bytes);
    if (message.type == 'H' || message.type == 'S') continue;
    is_done = message.type == 'c';
    if (!is_done && message.type != 'd') fail(ErrorKind::Cancelled, "the client gave up the COPY; nothing was written");
    is_done ? decoder.finish() : decoder.add(message.body);
    while (const auto row = decoder.next()) rows.add(*row);
  }
  const sql::Input input = rows.finish();
  client.run_over(input, fmt::format("INSERT INTO {} ({}) FROM tarn_input()", copy.table,
                                     column_list(input.schema->field_names())));
  return rows.count;
}

std::int64_t copy_out(const Copy& copy, Answer& answer, Wire& wire) {
  if (!answer.has_rows()) fail(ErrorKind::Invalid, "COPY needs a query that gives rows");
  const bool is_binary = copy.format.kind == Kind::Binary;
  std::vector<std::uint32_t> oids;
  api::Cells names;
  for (const ResultColumn& column : answer.rows().columns()) {
    oids.push_back(sql::postgres_column(column.type).oid);
    names.emplace_back(column.name);
  }
  announce(wire, 'H', copy, oids.size());
  if (copy.format.has_header && !is_binary) wire.send('d', copy.format.encode(names));
  // Clients take each message for a row, and expect the signature with the first.
  std::string start = copy.format.start();
  std::int64_t count = 0;
  for (TextRows rows; !(rows = answer.next_text(TextStyle::Plain, TextStyle::Json)).empty();
       count += std::ssize(rows)) {
    for (auto& row : rows) {
      for (std::size_t i = 0; i < row.size(); ++i) {
        if (auto& cell = row[i]) cell = to_wire(std::move(*cell), oids[i], is_binary);
      }
      wire.send('d', std::exchange(start, "") + copy.format.encode(row));
    }
  }
  if (is_binary) wire.send('d', start + copy.format.end());
  wire.send('c');
  return count;
}

}  // namespace tarn::server::postgres
