#include "jobs/pipeline/ingestion.h"

#include <filesystem>
#include <map>

#include "base/error.h"
#include "base/text.h"
#include "sql/statements/parser.h"

namespace tarn::jobs {
namespace {

void apply(const std::string& name, const std::string& value, IngestOptions& options) {
  const std::map<std::string, std::string*> texts = {{"source_table", &options.source_table},
                                                     {"input_format", &options.input_format},
                                                     {"start", &options.start},
                                                     {"job", &options.job},
                                                     {"dead_letters", &options.dead_letters},
                                                     {"slot", &options.slot},
                                                     {"password_file", &options.password_file},
                                                     {"timezone", &options.timezone}};
  const std::map<std::string, std::vector<std::string>*> lists = {
      {"key", &options.key}, {"order_by", &options.order_by}, {"partition_by", &options.partition_by}};
  if (texts.contains(name)) {
    *texts.at(name) = value;
  } else if (lists.contains(name)) {
    *lists.at(name) = split_list(value);
  } else if (name == "type" && (value == "mor" || value == "cow")) {
    options.type = value == "mor" ? TableType::MergeOnRead : TableType::CopyOnWrite;
  } else if (name == "allow_truncate" && (value == "true" || value == "false")) {
    options.allow_truncate = value == "true";
  } else if (name.starts_with("kafka.")) {
    options.kafka[name.substr(name.find('.') + 1)] = value;
  } else if (name.starts_with("hoodie.") || name.starts_with("tarn.")) {
    options.properties[name] = value;
  } else {
    fail(ErrorKind::Invalid, "an ingestion has no option {}, or none with that value", name);
  }
}

}  // namespace

IngestOptions parse_ingestion(const std::string& statement, const std::string& folder) {
  sql::Parser parser(statement);
  parser.expect("CREATE");
  parser.accept("OR REPLACE");
  parser.expect("INGESTION");
  parser.accept("IF NOT EXISTS");
  parser.table();
  parser.expect("FROM");
  IngestOptions options{.from = parser.text("a URL or a path, in quotes"), .once = true};
  if (parser.accept("WITH")) {
    for (const auto& [name, value] : parser.properties()) apply(name, value, options);
  }
  if (parser.accept("AS")) options.transform = parser.rest("a query over input");
  parser.expect_end();
  for (std::string* path : {&options.from, &options.password_file}) {
    if (!path->empty() && path->find("://") == std::string::npos)
      *path = (std::filesystem::path(folder) / *path).string();
  }
  return options;
}

}  // namespace tarn::jobs
