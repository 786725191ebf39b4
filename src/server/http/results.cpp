#include "server/http/results.h"

#include <arrow/buffer.h>
#include <arrow/io/memory.h>
#include <arrow/ipc/writer.h>
#include <arrow/record_batch.h>

#include <algorithm>
#include <array>
#include <limits>
#include <nlohmann/json.hpp>

#include "api/row_text.h"
#include "base/error.h"

namespace tarn::server::http {
namespace {

constexpr std::size_t kFirstBytes = 256 << 10;

struct Spelling {
  Format format;
  const char* name;
  const char* type;
};

constexpr auto kSpellings = std::to_array<Spelling>({{Format::Lines, "jsonl", "application/x-ndjson"},
                                                     {Format::Csv, "csv", "text/csv"},
                                                     {Format::Arrow, "arrow", kArrowType}});

std::string json_error(const std::exception& error) {
  return fmt::format(R"("error":{{"kind":"{}","message":{}}})", codes_of(error).name, json_text(error.what()));
}

class Body {
 public:
  Body(std::shared_ptr<Client> client, Answer answer, Format format, bool escapes_formulas,
       std::optional<std::int64_t> max_rows)
      : client_(std::move(client)),
        answer_(std::move(answer)),
        format_(format),
        escapes_formulas_(escapes_formulas),
        room_(max_rows.value_or(std::numeric_limits<std::int64_t>::max())),
        keys_(api::json_keys(answer_.rows().columns())) {}

  // Empty at the end.
  std::string next() {
    std::string text;
    while (text.empty() && !has_ended_) text = format_ == Format::Arrow ? next_arrow() : next_text();
    return text;
  }

  // Once its status has gone out, only a result can still say what went wrong.
  std::string next_or_error() {
    try {
      return next();
    } catch (const Error& error) {
      if (format_ != Format::Result) throw;
      has_ended_ = true;
      return fmt::format("],{}}}\n", json_error(error));
    }
  }

  bool has_ended() const { return has_ended_; }

 private:
  std::string start() const {
    const std::vector<ResultColumn>& columns = answer_.rows().columns();
    std::string text = format_ == Format::Objects ? "[" : "";
    if (format_ == Format::Csv) api::append_csv_header(text, columns, escapes_formulas_);
    if (format_ != Format::Result) return text;
    std::vector<std::string> items;
    items.reserve(columns.size());
    for (const ResultColumn& column : columns)
      items.push_back(fmt::format(R"({{"name":{},"type":{}}})", json_text(column.name), json_text(column.type)));
    return fmt::format(R"({{"columns":[{}],"rows":[)", join(items, ","));
  }

  std::string end() const {
    if (format_ != Format::Result) return format_ == Format::Objects ? "]\n" : "";
    std::vector<std::string> notices;
    std::ranges::transform(answer_.rows().notices(), std::back_inserter(notices), json_text);
    const auto& written = answer_.rows().written();
    return fmt::format("],\"notices\":[{}]{}{}}}\n", join(notices, ","), room_ < 0 ? ",\"truncated\":true" : "",
                       written ? ",\"written\":{" + json_counts(*written) + "}" : "");
  }

  void append(std::string& text, const api::Cells& row) {
    if (format_ == Format::Csv) return api::append_csv_row(text, row, answer_.rows().columns(), escapes_formulas_);
    if (format_ != Format::Lines && std::exchange(has_row_, true)) text += ',';
    if (format_ != Format::Result) {
      api::append_json_object(text, row, keys_);
      text += format_ == Format::Lines ? "\n" : "";
      return;
    }
    for (std::size_t i = 0; i < row.size(); ++i) (text += i == 0 ? '[' : ',') += row[i].value_or("null");
    text += ']';
  }

  std::string next_text() {
    const TextStyle style = format_ == Format::Csv ? TextStyle::Plain : TextStyle::Json;
    const TextRows rows = answer_.next_text(style, style);
    std::string text = std::exchange(has_started_, true) ? "" : start();
    for (const auto& row : rows) {
      if (--room_ >= 0) append(text, row);
    }
    has_ended_ = rows.empty() || room_ < 0;
    return has_ended_ ? text + end() : text;
  }

  std::string next_arrow() {
    if (!writer_) {
      sink_ = unwrap(arrow::io::BufferOutputStream::Create());
      writer_ = unwrap(arrow::ipc::MakeStreamWriter(sink_, answer_.rows().schema()));
    }
    const auto batch = answer_.next_batch();
    has_ended_ = batch == nullptr;
    check(has_ended_ ? writer_->Close() : writer_->WriteRecordBatch(*batch));
    std::string bytes = unwrap(sink_->Finish())->ToString();
    check(sink_->Reset());
    return bytes;
  }

  std::shared_ptr<Client> client_;
  Answer answer_;
  Format format_;
  bool escapes_formulas_;
  std::int64_t room_;  // For rows; below 0 once some were left out.
  std::vector<std::string> keys_;
  std::shared_ptr<arrow::io::BufferOutputStream> sink_;
  std::shared_ptr<arrow::ipc::RecordBatchWriter> writer_;
  bool has_started_ = false;
  bool has_row_ = false;
  bool has_ended_ = false;
};

}  // namespace

std::string json_text(const std::string& text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

std::string json_counts(const WriteResult& written) {
  return fmt::format(R"("inserted":{},"updated":{},"deleted":{},"superseded":{},"not_found":{},"instant":"{}")",
                     written.inserted, written.updated, written.deleted, written.superseded, written.not_found,
                     written.instant);
}

Format wanted_format(const Request& request, Format fallback) {
  const std::string name = request.parameter("format");
  for (const Spelling& spelling : kSpellings) {
    if (name.empty() ? request.header("accept").starts_with(spelling.type) : name == spelling.name)
      return spelling.format;
  }
  if (name.empty()) return fallback;
  if (name != "json") fail(ErrorKind::Invalid, "format is json, jsonl, csv or arrow, and not {}", name);
  return fallback == Format::Lines ? Format::Objects : fallback;
}

Reply to_reply(std::shared_ptr<Client> client, Answer answer, Format format, bool escapes_formulas,
               std::optional<std::int64_t> max_rows) {
  Reply reply;
  if (const auto* spelling = std::ranges::find(kSpellings, format, &Spelling::format); spelling != kSpellings.end())
    reply.type = format == Format::Csv ? "text/csv; charset=utf-8" : spelling->type;
  const auto body = std::make_shared<Body>(std::move(client), std::move(answer), format, escapes_formulas, max_rows);
  while (reply.body.size() < kFirstBytes && !body->has_ended()) reply.body += body->next();
  if (!body->has_ended()) reply.more = [body] { return body->next_or_error(); };
  return reply;
}

Reply to_reply(const std::exception& error) {
  Reply reply{.status = codes_of(error).http_status, .body = "{" + json_error(error) + "}\n"};
  if (reply.status == 401) reply.headers["WWW-Authenticate"] = R"(Basic realm="tarn", charset="UTF-8")";
  if (reply.status == 429 || reply.status == 503) reply.headers["Retry-After"] = "1";
  return reply;
}

}  // namespace tarn::server::http
