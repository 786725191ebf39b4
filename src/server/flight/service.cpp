#include "server/flight/service.h"

#include <arrow/record_batch.h>
#include <arrow/type.h>

#include "base/error.h"
#include "server/flight/gate.h"
#include "server/flight/lookups.h"
#include "server/flight/metadata.h"
#include "server/flight/writes.h"
#include "sql/statements/parser.h"

namespace tarn::server::flight {
namespace {

namespace af = arrow::flight;
namespace fs = arrow::flight::sql;
using Context = const af::ServerCallContext&;
using Descriptor = const af::FlightDescriptor&;
using Info = arrow::Result<std::unique_ptr<af::FlightInfo>>;
using Stream = arrow::Result<std::unique_ptr<af::FlightDataStream>>;
using fs::SqlSchema;

// Most clients take no message over 4 MB unless they are told to.
constexpr std::int64_t kMessageBytes = 2 << 20;
constexpr std::size_t kMaxSettings = 64;

class Results : public arrow::RecordBatchReader {
 public:
  Results(std::shared_ptr<Client> client, Answer answer)
      : client_(std::move(client)), answer_(std::move(answer)), schema_(answer_.rows().schema()) {
    answer_.rows().limit_batches(kMessageBytes);
  }

  std::shared_ptr<arrow::Schema> schema() const override { return schema_; }
  arrow::Status ReadNext(Batch* batch) override {
    return catching([&] {
      *batch = answer_.next_batch();
      return arrow::Status::OK();
    });
  }
  void watch(IsGone is_gone) { answer_.watch(std::move(is_gone)); }

 private:
  std::shared_ptr<Client> client_;
  Answer answer_;
  std::shared_ptr<arrow::Schema> schema_;
};

struct Prepared {
  std::string statement;
  std::mutex mutex;
  std::vector<Argument> arguments;
};

Info info_of(const std::shared_ptr<arrow::Schema>& schema, Descriptor descriptor, const std::string& ticket) {
  const af::FlightEndpoint endpoint{af::Ticket(ticket), {}, std::nullopt, ""};
  return std::make_unique<af::FlightInfo>(unwrap(af::FlightInfo::Make(*schema, descriptor, {endpoint}, -1, -1, true)));
}

Stream stream_of(const Batch& batch) {
  return std::make_unique<af::RecordBatchStream>(unwrap(arrow::RecordBatchReader::Make({batch})));
}
Stream empty_stream(const std::shared_ptr<arrow::Schema>& schema) {
  return stream_of(unwrap(arrow::RecordBatch::MakeEmpty(schema)));
}

std::string owner_of(Context context) { return login_of(context).visitor.account.user_id; }

std::shared_ptr<arrow::Schema> parameter_schema(const std::string& statement, sql::Description& description) {
  static const std::map<std::string, std::shared_ptr<arrow::DataType>> kTypes = {
      {"BOOLEAN", arrow::boolean()}, {"INTEGER", arrow::int32()},  {"BIGINT", arrow::int64()},
      {"FLOAT", arrow::float32()},   {"DOUBLE", arrow::float64()}, {"DATE", arrow::date32()},
      {"BLOB", arrow::binary()}};
  arrow::FieldVector fields(count_parameters(statement));
  for (std::size_t i = 0; i < fields.size(); ++i) {
    const auto type = kTypes.find(description.parameter_types[std::to_string(i + 1)]);
    fields[i] = arrow::field(fmt::format("${}", i + 1), type == kTypes.end() ? arrow::utf8() : type->second);
  }
  return arrow::schema(fields);
}

class FlightSql : public Service {
 public:
  explicit FlightSql(Hub& hub) : hub_(hub) { register_sql_info(*this); }

  void drop_idle() override {
    results_.drop_idle();
    prepared_.drop_idle();
  }

  arrow::Status DoExchange(Context context, std::unique_ptr<af::FlightMessageReader> reader,
                           std::unique_ptr<af::FlightMessageWriter> writer) override {
    return catching([&] {
      exchange_lookups(hub_, *connect(hub_, context), *reader, *writer);
      return arrow::Status::OK();
    });
  }

  Info GetFlightInfoStatement(Context context, const fs::StatementQuery& command, Descriptor descriptor) override {
    return catching([&] { return start(context, {command.query}, descriptor); });
  }

  arrow::Result<std::unique_ptr<af::SchemaResult>> GetSchemaStatement(Context context,
                                                                      const fs::StatementQuery& command,
                                                                      Descriptor /*descriptor*/) override {
    return catching([&] { return schema_of(context, command.query); });
  }

  Stream DoGetStatement(Context context, const fs::StatementQueryTicket& command) override {
    return catching([&]() -> Stream {
      const auto results = results_.find(command.statement_handle, owner_of(context), /*removes=*/true);
      if (!results)
        fail(ErrorKind::NotFound, "the result was read already, or not within a minute; run the query again");
      hub_.estate->confirm(login_of(context).visitor.account);
      results->watch([&context] { return context.is_cancelled(); });
      return std::make_unique<af::RecordBatchStream>(results);
    });
  }

  arrow::Result<std::int64_t> DoPutCommandStatementUpdate(Context context,
                                                          const fs::StatementUpdate& command) override {
    return catching([&]() -> arrow::Result<std::int64_t> {
      return run(context, *connect(hub_, context), {command.query}).rows().changed_rows();
    });
  }

  arrow::Result<std::int64_t> DoPutCommandStatementIngest(Context context, const fs::StatementIngest& command,
                                                          af::FlightMessageReader* reader) override {
    return catching([&]() -> arrow::Result<std::int64_t> {
      return ingest(*connect(hub_, context), command, receive(context, *reader));
    });
  }

  arrow::Result<fs::ActionCreatePreparedStatementResult> CreatePreparedStatement(
      Context context, const fs::ActionCreatePreparedStatementRequest& request) override {
    return catching([&]() -> arrow::Result<fs::ActionCreatePreparedStatementResult> {
      sql::Description description = connect(hub_, context)->describe(request.query);
      return fs::ActionCreatePreparedStatementResult{
          description.shape ? description.shape->schema() : nullptr, parameter_schema(request.query, description),
          prepared_.add(owner_of(context), std::make_shared<Prepared>(request.query))};
    });
  }

  arrow::Status ClosePreparedStatement(Context context,
                                       const fs::ActionClosePreparedStatementRequest& request) override {
    prepared_.find(request.prepared_statement_handle, owner_of(context), /*removes=*/true);
    return arrow::Status::OK();
  }

  arrow::Status DoPutPreparedStatementQuery(Context context, const fs::PreparedStatementQuery& command,
                                            af::FlightMessageReader* reader,
                                            af::FlightMetadataWriter* /*writer*/) override {
    return catching([&] {
      const auto prepared = find(context, command.prepared_statement_handle);
      if (count_parameters(prepared->statement) == 0) return arrow::Status::OK();
      int count = 0;
      for_each_row(receive(context, *reader), [&](const std::vector<Argument>& arguments) {
        if (++count > 1) fail(ErrorKind::Unsupported, "a query takes one row of parameters");
        const std::scoped_lock lock(prepared->mutex);
        prepared->arguments = arguments;
      });
      return arrow::Status::OK();
    });
  }

  Info GetFlightInfoPreparedStatement(Context context, const fs::PreparedStatementQuery& command,
                                      Descriptor descriptor) override {
    return catching([&] { return start(context, bound(context, command), descriptor); });
  }

  arrow::Result<std::unique_ptr<af::SchemaResult>> GetSchemaPreparedStatement(Context context,
                                                                              const fs::PreparedStatementQuery& command,
                                                                              Descriptor /*descriptor*/) override {
    return catching([&] { return schema_of(context, bound(context, command).statement); });
  }

  arrow::Result<std::int64_t> DoPutPreparedStatementUpdate(Context context, const fs::PreparedStatementUpdate& command,
                                                           af::FlightMessageReader* reader) override {
    return catching([&]() -> arrow::Result<std::int64_t> {
      const std::string statement = find(context, command.prepared_statement_handle)->statement;
      const auto client = connect(hub_, context);
      if (count_parameters(statement) == 0) return run(context, *client, {statement}).rows().changed_rows();
      return update_for_each(*client, statement, receive(context, *reader));
    });
  }

  // For the catalog, the command is its own ticket.
  Info GetFlightInfoCatalogs(Context /*context*/, Descriptor asked) override {
    return info_of(SqlSchema::GetCatalogsSchema(), asked, asked.cmd);
  }
  Info GetFlightInfoTableTypes(Context /*context*/, Descriptor asked) override {
    return info_of(SqlSchema::GetTableTypesSchema(), asked, asked.cmd);
  }
  Info GetFlightInfoSchemas(Context /*context*/, const fs::GetDbSchemas& /*command*/, Descriptor asked) override {
    return info_of(SqlSchema::GetDbSchemasSchema(), asked, asked.cmd);
  }
  Info GetFlightInfoTables(Context /*context*/, const fs::GetTables& command, Descriptor asked) override {
    return info_of(
        command.include_schema ? SqlSchema::GetTablesSchemaWithIncludedSchema() : SqlSchema::GetTablesSchema(), asked,
        asked.cmd);
  }
  Info GetFlightInfoPrimaryKeys(Context /*context*/, const fs::GetPrimaryKeys& /*command*/, Descriptor asked) override {
    return info_of(SqlSchema::GetPrimaryKeysSchema(), asked, asked.cmd);
  }
  Info GetFlightInfoImportedKeys(Context /*context*/, const fs::GetImportedKeys& /*command*/,
                                 Descriptor asked) override {
    return info_of(SqlSchema::GetImportedKeysSchema(), asked, asked.cmd);
  }
  Info GetFlightInfoExportedKeys(Context /*context*/, const fs::GetExportedKeys& /*command*/,
                                 Descriptor asked) override {
    return info_of(SqlSchema::GetExportedKeysSchema(), asked, asked.cmd);
  }

  Stream DoGetCatalogs(Context /*context*/) override { return stream_of(list_catalogs()); }
  Stream DoGetTableTypes(Context /*context*/) override { return stream_of(list_table_types()); }
  Stream DoGetDbSchemas(Context context, const fs::GetDbSchemas& command) override {
    return catching([&] { return stream_of(list_schemas(*connect(hub_, context), command)); });
  }
  Stream DoGetTables(Context context, const fs::GetTables& command) override {
    return catching([&] { return stream_of(list_tables(*connect(hub_, context), command)); });
  }
  Stream DoGetPrimaryKeys(Context context, const fs::GetPrimaryKeys& command) override {
    return catching([&] { return stream_of(list_primary_keys(*connect(hub_, context), command.table_ref)); });
  }
  // A lake has no foreign keys.
  Stream DoGetImportedKeys(Context /*context*/, const fs::GetImportedKeys& /*command*/) override {
    return empty_stream(SqlSchema::GetImportedKeysSchema());
  }
  Stream DoGetExportedKeys(Context /*context*/, const fs::GetExportedKeys& /*command*/) override {
    return empty_stream(SqlSchema::GetExportedKeysSchema());
  }

 private:
  Answer run(Context context, Client& client, const Bound& bound) {
    const sql::Parser words(bound.statement);
    Login& login = login_of(context);
    const bool is_setting = (words.sees("SET") && !words.sees("SET TAG")) || words.sees("USE") || words.sees("RESET");
    if (is_setting && !login.is_kept)
      fail(ErrorKind::Unsupported,
           "with a token, each call is a new session; name the database in the header `database`");
    Answer answer = client.run(bound.statement, bound.parameters);
    if (client.session().is_in_transaction())
      fail(ErrorKind::Unsupported, "over Flight SQL, each statement commits by itself");
    if (!is_setting) return answer;
    const std::scoped_lock lock(login.mutex);
    login.forget(bound.statement);
    if (login.settings.size() >= kMaxSettings)
      fail(ErrorKind::Invalid, "a login keeps at most {} different SET and USE statements", kMaxSettings);
    login.settings.push_back(bound);
    return answer;
  }

  Info start(Context context, const Bound& bound, Descriptor descriptor) {
    const auto client = connect(hub_, context);
    const auto results = std::make_shared<Results>(client, run(context, *client, bound));
    results->watch({});
    return info_of(results->schema(), descriptor,
                   unwrap(fs::CreateStatementQueryTicket(results_.add(owner_of(context), results))));
  }

  arrow::Result<std::unique_ptr<af::SchemaResult>> schema_of(Context context, const std::string& statement) {
    const sql::Description description = connect(hub_, context)->describe(statement);
    return af::SchemaResult::Make(description.shape ? *description.shape->schema()
                                                    : arrow::Schema(arrow::FieldVector()));
  }

  // A stream that is given up ends like a whole one.
  sql::Input receive(Context context, af::FlightMessageReader& reader) const {
    sql::Input rows = receive_rows(reader, hub_.options.max_upload_bytes);
    if (context.is_cancelled()) fail(ErrorKind::Cancelled, "the upload was cut short; nothing was written");
    return rows;
  }

  std::shared_ptr<Prepared> find(Context context, const std::string& handle) {
    auto prepared = prepared_.find(handle, owner_of(context));
    if (!prepared) fail(ErrorKind::NotFound, "the prepared statement was closed, or has been idle too long");
    return prepared;
  }

  Bound bound(Context context, const fs::PreparedStatementQuery& command) {
    const auto prepared = find(context, command.prepared_statement_handle);
    const std::scoped_lock lock(prepared->mutex);
    return server::bind(prepared->statement, prepared->arguments);
  }

  Hub& hub_;
  Handles<Results> results_{std::chrono::minutes(1), 256};
  Handles<Prepared> prepared_{std::chrono::hours(12), 4096};
};

}  // namespace

std::unique_ptr<Service> make_service(Hub& hub) { return std::make_unique<FlightSql>(hub); }

}  // namespace tarn::server::flight
