#include "jobs/pipeline/on_spark.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <ranges>

#include "base/error.h"
#include "sql/statements/parser.h"
#include "sql/table_access.h"

namespace tarn::jobs {

std::string quoted(const catalog::Object& table) {
  return sql::quote_name(table.database) + "." + sql::quote_name(table.name);
}

catalog::Derivation run_on_spark(sql::Session& session, const StepStatement& statement, const RunContext& context,
                                 const ProgressCallback& progress) {
  const auto& [text, line, usage] = statement;
  const bool creates = usage.kind == Usage::Kind::TableAs;
  const std::string head = text.substr(0, usage.query_offset);
  const bool has_list =
      !creates && std::ranges::any_of(sql::tokenize(head), [](const auto& token) { return token.is("("); });
  if (!usage.target || usage.query_offset == 0 || has_list) {
    fail(ErrorKind::Unsupported,
         "on Spark, a step can run CREATE TABLE AS, and INSERT INTO or OVERWRITE with a query and no column list");
  }
  table::Directory& directory = context.realm.names->directory();
  const auto name_of = [&](const catalog::Object& table) { return directory.resolve_in(table.database, table.name); };
  const std::string query = text.substr(usage.query_offset);
  if (creates && !directory.find(name_of(*usage.target)))
    session.run(fmt::format("{} FROM ({}\n) LIMIT 0", head, query));

  nlohmann::json request = {{"path", directory.open(name_of(*usage.target))->path()},
                            {"sources", nlohmann::json::object()},
                            {"zone", session.time_zone()},
                            {"overwrites", creates || sql::Parser(text).sees("INSERT OVERWRITE")}};
  catalog::Derivation done{.target = usage.target->text(), .kind = creates ? "create" : "insert", .sql = query};
  std::string renamed = text;
  for (const Mention& read : usage.reads | std::views::reverse) {
    if (read.is_argument) fail(ErrorKind::Unsupported, "on Spark, a query reads tables by their names alone");
    const std::string view = fmt::format("tarn_source_{}", request["sources"].size());
    request["sources"][view] = directory.open(name_of(read.table))->path();
    renamed.replace(read.offset, read.size, read.has_alias ? view : fmt::format("{} AS `{}`", view, read.table.name));
    done.edges.push_back({.source = read.table.text()});
  }
  request["query"] = renamed.substr(usage.query_offset);
  const auto reply = nlohmann::json::parse(context.tools.submit_to_spark("step " + request.dump(), progress));
  if (reply.contains("error")) {
    fail(reply.value("may_have_committed", false) ? ErrorKind::CommitUnknown : ErrorKind::Invalid, "Spark says: {}",
         reply.at("error").get<std::string>());
  }
  done.written = WriteResult{.inserted = reply.at("inserted"), .updated = reply.at("updated")};
  try {
    std::ranges::move(sql::edges_of_query(session, query, directory.open(name_of(*usage.target))),
                      std::back_inserter(done.edges));
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): only Spark can read it, so its lineage is by table.
  }
  return done;
}

}  // namespace tarn::jobs
