// Lookups, and which of their keys have changed.
#include <arrow/api.h>
#include <arrow/io/memory.h>
#include <arrow/ipc/reader.h>
#include <arrow/ipc/writer.h>

#include "base/error.h"
#include "server/http/results.h"
#include "server/http/routes.h"
#include "server/json_requests.h"

namespace tarn::server::http {
namespace {

std::shared_ptr<arrow::RecordBatch> read_arrow(std::string body) {
  const auto bytes = std::make_shared<arrow::io::BufferReader>(arrow::Buffer::FromString(std::move(body)));
  const auto all = unwrap(unwrap(arrow::ipc::RecordBatchStreamReader::Open(bytes), ErrorKind::Invalid)->ToTable(),
                          ErrorKind::Invalid);
  check(all->ValidateFull(), ErrorKind::Invalid);
  return unwrap(all->CombineChunksToBatch(), ErrorKind::Invalid);
}

std::string write_arrow(const arrow::RecordBatch& rows) {
  const auto sink = unwrap(arrow::io::BufferOutputStream::Create());
  const auto writer = unwrap(arrow::ipc::MakeStreamWriter(sink, rows.schema()));
  check(writer->WriteRecordBatch(rows));
  check(writer->Close());
  return unwrap(sink->Finish())->ToString();
}

LookupRequest to_request(const Request& given) {
  LookupRequest request{
      given.parameter("table"), {split_list(given.parameter("by"))}, given.parameter("fresh") == "true"};
  if (given.parameters.contains("columns")) request.options.columns = split_list(given.parameter("columns"));
  return request;
}

Reply rows_reply(const Call& call, const lookup::Found& found, Format format) {
  Reply reply{.type = kArrowType};
  if (format == Format::Arrow) {
    reply.body = write_arrow(*found.rows);
  } else {
    const sql::Input rows{found.rows->schema(),
                          [batch = found.rows] { return unwrap(arrow::RecordBatchReader::Make({batch})); }};
    reply = to_reply(call.client, call.client->run_over(rows, "FROM tarn_input()"), format);
  }
  reply.headers["Tarn-Position"] = found.position.empty() ? "earliest" : found.position;
  reply.headers["Tarn-Version"] = found.version;
  return reply;
}

}  // namespace

Reply look_up(const Call& call) {
  const Request& given = call.request;
  const bool is_arrow = given.header("content-type") == kArrowType;
  const Format format = wanted_format(given, is_arrow ? Format::Arrow : Format::Objects);
  LookupRequest request = to_request(given);
  std::shared_ptr<arrow::RecordBatch> keys;
  if (is_arrow) {
    keys = read_arrow(call.body());
  } else {
    const nlohmann::json body = parse_object(call.body());
    read_lookup_options(body, request);
    keys = to_keys(body.value("keys", nlohmann::json()));
  }
  return rows_reply(call, call.hub.lookups.find(*call.client, request, *keys), format);
}

Reply read_changed_keys(const Call& call) {
  const Format format = wanted_format(call.request, Format::Objects);
  const lookup::ChangedKeys changed = call.hub.lookups.wait_for_change(
      *call.client, to_request(call.request), call.request.parameter("version"), call.patience());
  Reply reply = rows_reply(call, changed.keys, format);
  reply.headers["Tarn-Changed"] = changed.is_any ? "any" : "these";
  return reply;
}

}  // namespace tarn::server::http
