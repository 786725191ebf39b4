// CALL, for tarn's procedures.
#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "catalog/shared_files.h"
#include "services/procedure.h"
#include "sql/statements/statements.h"

namespace tarn::sql {
namespace {

using services::Procedure;

// Nothing for NULL.
std::optional<std::string> parse_value(const Request& request, Parser& parser, int& marks) {
  if (parser.accept("NULL")) return std::nullopt;
  const bool is_mark = parser.accept("?");
  if (!is_mark && !parser.accept("$")) return parser.atom("a constant");
  const std::string name = is_mark ? std::to_string(++marks) : parser.atom("a parameter");
  const auto value = request.parameters.find(name);
  if (value == request.parameters.end()) fail(ErrorKind::Invalid, "the parameter {} has no value", name);
  return value->second.IsNull() ? std::nullopt : std::optional(value->second.ToString());
}

Properties parse_arguments(const Request& request, Parser& parser, const Procedure& procedure) {
  const std::vector<std::string>& known = procedure.parameters;
  Properties arguments;
  std::set<std::string> given;
  int marks = 0;
  parser.expect("(");
  while (!parser.accept(")")) {
    if (!given.empty()) parser.expect(",");
    std::string name = given.size() < known.size() ? known[given.size()] : "";
    const Token* next = parser.peek(1);
    if (next != nullptr && (next->text.starts_with('=') || next->text.starts_with(':'))) {
      name = lower(parser.name("an argument's name"));
      if (!parser.accept("=>") && !parser.accept("= >") && !parser.accept(":=") && !parser.accept(": ="))
        parser.unexpected("=>");
    }
    if (std::ranges::count(known, name) == 0 && !(name == "path" && procedure.takes_table()))
      fail(ErrorKind::Invalid, "{} takes {}{}", procedure.name, join(known, ", "),
           name.empty() ? "" : ", and no " + name);
    if (!given.insert(name).second) fail(ErrorKind::Invalid, "{} is given twice", name);
    if (const auto value = parse_value(request, parser, marks)) arguments[name] = *value;
  }
  parser.expect_end();
  return arguments;
}

std::shared_ptr<table::Table> open_table(const Request& request, const Procedure& procedure,
                                         const services::Call& call) {
  const std::string text = call.text("table", call.text("path"));
  if (text.empty()) fail(ErrorKind::Invalid, "{} needs table => 'name' or path => 'folder'", procedure.name);
  const bool only_reads = procedure.name.starts_with("show_") || procedure.name.starts_with("stats_");
  const Privilege privilege = only_reads ? Privilege::Select : Privilege::Alter;
  if (!call.arguments.contains("table")) return request.open({.path = table::absolute_path(text)}, privilege);
  const std::vector<std::string> parts = text.find('/') == std::string::npos ? split(text, '.') : std::vector{text};
  const auto part = [&](std::size_t from_end) {
    std::string name = from_end < parts.size() ? parts[parts.size() - 1 - from_end] : "";
    std::erase(name, '`');
    return name;
  };
  const auto name = request.resolve({part(2), part(1), part(0)});
  if (!name) fail(ErrorKind::Invalid, "{} is not one of the lake's tables", text);
  return request.open(*name, privilege);
}

// Deleted values may be in recipients' files, and in a profile.
void forget_copies(catalog::Names& names, const std::string& path) {
  catalog::remove_shared_files(names, path);
  const auto assets = names.catalog().assets().all();
  for (const auto& [object, asset] : assets->entries) {
    if (asset->facts.location == path) names.catalog().assets().forget_profile(object);
  }
}

duckdb::Value to_value(const Literal& literal) {
  if (const auto* flag = std::get_if<bool>(&literal)) return duckdb::Value::BOOLEAN(*flag);
  return std::visit([](const auto& value) { return duckdb::Value(value); }, literal);
}

Reply to_rows(const Request& request, const services::Report& report) {
  duckdb::vector<duckdb::LogicalType> types;
  for (const Literal& blank : report.blank) types.push_back(to_value(blank).type());
  return request.value_rows(report.columns, types, report.rows.size(),
                            [&](std::size_t row, std::size_t column) { return to_value(report.rows[row].at(column)); });
}

}  // namespace

Reply run_call(const Request& request, Parser& parser) {
  const Procedure* procedure = services::find_procedure(parser.dotted_name("a procedure").back());
  if (procedure == nullptr) return nullptr;
  services::Call call{{.progress = request.progress}, parse_arguments(request, parser, *procedure)};
  call.job.dry_run = call.flag("dry_run", false);
  if (request.in_transaction() && !request.session.step_out_of_transaction())
    fail(ErrorKind::Invalid, "a procedure cannot be in a transaction; COMMIT or ROLLBACK first");
  if (procedure->takes_table()) call.job.table = open_table(request, *procedure, call);
  call.find_partitions = [&](const std::string& condition) {
    const Reply rows = request.run(fmt::format("SELECT DISTINCT _hoodie_partition_path FROM hudi_query({}) WHERE {}",
                                               quote_string(call.job.table->path()), condition));
    std::set<std::string> paths;
    for (TextRows some = rows->next_text(TextStyle::Plain); !some.empty(); some = rows->next_text(TextStyle::Plain)) {
      for (const auto& row : some) paths.insert(row.at(0).value_or(""));
    }
    return paths;
  };
  call.forget_consumer = [&](const std::string& name) {
    return request.names().catalog().forget_consumer(call.job.table->path(), name);
  };
  const services::Report report = procedure->run(call);
  const bool removes_rows = procedure->name == "purge_deleted" || procedure->name == "rollback_to_savepoint";
  if (removes_rows && !call.job.dry_run) forget_copies(request.names(), call.job.table->path());
  return to_rows(request, report);
}

}  // namespace tarn::sql
