#include "server/flight/lookups.h"

#include <arrow/buffer.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <arrow/util/align_util.h>

#include "base/error.h"
#include "server/json_requests.h"

namespace tarn::server::flight {

void exchange_lookups(Hub& hub, Client& client, arrow::flight::FlightMessageReader& reader,
                      arrow::flight::FlightMessageWriter& writer) {
  const nlohmann::json command = parse_object(reader.descriptor().cmd);
  LookupRequest request{text_member(command, "lookup")};
  read_lookup_options(command, request);
  std::shared_ptr<arrow::Schema> schema;
  while (const auto keys = unwrap(reader.Next(), ErrorKind::Invalid).data) {
    check(keys->ValidateFull(), ErrorKind::Invalid);
    // gRPC leaves a message's bytes wherever they fall.
    const auto aligned =
        unwrap(arrow::util::EnsureAlignment(keys, arrow::util::kValueAlignment, arrow::default_memory_pool()));
    const lookup::Found found = hub.lookups.find(client, request, *aligned);
    if (!schema) check(writer.Begin(schema = found.rows->schema()));
    if (!schema->Equals(*found.rows->schema()))
      fail(ErrorKind::Conflict, "the columns of {} have changed; start another exchange", request.table);
    const auto position = arrow::Buffer::FromString(found.position.empty() ? "earliest" : found.position);
    check(writer.WriteWithMetadata(*found.rows, position));
  }
}

}  // namespace tarn::server::flight
