// Flags that `load` and `ingest` share.
#pragma once

#include <CLI/CLI.hpp>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "base/text.h"
#include "cli/command.h"

namespace tarn::cli {

// A flag that takes one of a few words.
template <class Value, class Target>
CLI::Option* add_choice(CLI::App& app, const std::string& name, Target& target,
                        const std::map<std::string, Value>& choices, const std::string& help) {
  const auto choose = [&target, choices](const std::string& word) { target = choices.at(word); };
  return app.add_option_function<std::string>(name, choose, help)
      ->transform(CLI::IsMember(choices, CLI::ignore_case).description(""));
}

// A flag that takes one value each time that it is given, so that it cannot swallow the file names after it.
inline CLI::Option* add_repeatable(CLI::App& app, const std::string& name,
                                   const std::function<void(const std::string&)>& take, const std::string& help) {
  return app.add_option_function<std::string>(name, take, help)->trigger_on_parse();
}

inline void add_columns(CLI::App& app, const std::string& name, std::vector<std::string>& columns,
                        const std::string& help) {
  const auto append = [&columns, name](const std::string& list) {
    const std::vector<std::string> names = split_list(list);
    if (names.empty()) throw CLI::ValidationError(name, "no column is named");
    columns.insert(columns.end(), names.begin(), names.end());
  };
  add_repeatable(app, name, append, help)->type_name("A,B");
}

inline void add_spark_submit(CLI::App& app, std::string& command) {
  app.add_option("--spark-submit", command,
                 "spark-submit and its settings, as one argument (default: $TARN_SPARK_SUBMIT)")
      ->envname("TARN_SPARK_SUBMIT")
      ->type_name("COMMAND");
}

struct EngineFlags {
  void add_to(CLI::App& app) {
    add_choice(app, "--engine", is_spark, std::map<std::string, bool>{{"local", false}, {"spark", true}},
               "local (the default) or spark")
        ->type_name("ENGINE");
    add_spark_submit(app, command);
  }
  std::string spark_submit() const { return is_spark ? command : ""; }

  bool is_spark = false;
  std::string command = "spark-submit";
};

template <class Options>
void add_table_flags(CLI::App& app, Options& options) {
  const auto set_property = [&options](const std::string& pair) {
    const auto [name, value] = split_assignment("--set", pair);
    options.properties[name] = value;
  };
  const std::map<std::string, TableType> types = {{"mor", TableType::MergeOnRead}, {"cow", TableType::CopyOnWrite}};
  add_columns(app, "--key", options.key, "The columns that identify a row");
  add_columns(app, "--order-by", options.order_by, "The greatest value wins (default: the latest write)");
  add_columns(app, "--partition-by", options.partition_by, "The columns that choose a row's folder");
  add_choice(app, "--type", options.type, types, "mor (merge on read, the default) or cow (copy on write)")
      ->type_name("TYPE");
  add_repeatable(app, "--set", set_property, "A table property, also of an existing table; repeatable")
      ->type_name("NAME=VALUE");
}

}  // namespace tarn::cli
