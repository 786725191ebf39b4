#include "jobs/pipeline/plan.h"

#include <algorithm>
#include <map>
#include <ranges>

#include "base/error.h"
#include "jobs/pipeline/ingestion.h"
#include "slice/key_columns.h"
#include "sql/statements/parser.h"
#include "table/directory.h"
#include "tarn/connection.h"

namespace tarn::jobs {
namespace {

using catalog::Object;
using Kind = Usage::Kind;

std::string stem_of(const std::string& name) { return name.substr(name.rfind('/') + 1); }

// Each value becomes a string literal, which takes the type that its place needs.
std::string fill_in(std::string text, const Properties& parameters) {
  const std::vector<Placeholder> places = find_placeholders(text);
  for (const Placeholder& place : places | std::views::reverse) {
    const std::string name = lower(place.name);
    if (name == "since") continue;
    if (!parameters.contains(name)) fail(ErrorKind::Invalid, "${0} has no value; give --param {0}=VALUE", place.name);
    text.replace(place.offset, place.size, sql::quote_string(parameters.at(name)));
  }
  return text;
}

bool take_setting(sql::Parser parser, Step& step) {
  if (!parser.accept("SET tarn .")) return false;
  const std::string name = lower(parser.name("engine or retries"));
  parser.expect("=");
  const std::string value = lower(parser.atom("a value"));
  parser.expect_end();
  if (name == "engine" && (value == "spark" || value == "local")) {
    step.is_on_spark = value == "spark";
  } else if (name == "retries" && all_digits(value) && value.size() < 3) {
    step.retries = parse_integer(value);
  } else {
    fail(ErrorKind::Invalid, "a step can set tarn.engine to local or spark, and tarn.retries to a number below 100");
  }
  return true;
}

Step read_step(const std::string& file, const std::string& script, const Properties& parameters) {
  Step step{.name = file.substr(0, file.rfind('.')), .file = file};
  std::string database = table::kDefaultDatabase;
  std::optional<std::size_t> first_write;
  for (const Statement& statement : split_statements(script)) {
    try {
      std::string text = fill_in(statement.text, parameters);
      if (take_setting(sql::Parser(text), step)) continue;
      if (sql::Parser parser(text); parser.accept("USE")) database = parser.dotted_name("a database").back();
      if (!first_write && Usage(text, database).kind == Kind::Query)
        text = fmt::format("CREATE TABLE {} AS {}", sql::quote_name(stem_of(step.name)), text);
      const Usage usage(text, database);
      if (usage.kind == Kind::Ingestion) parse_ingestion(text, "");
      const bool is_check = usage.kind == Kind::Check;
      const std::size_t place = is_check && first_write ? (*first_write)++ : step.statements.size();
      if (usage.target && !is_check) {
        step.targets.insert(*usage.target);
        first_write = first_write.value_or(place);
      }
      step.statements.insert(step.statements.begin() + static_cast<std::ptrdiff_t>(place),
                             {text, statement.line, usage});
    } catch (const Error& error) {
      fail(error.kind(), "{}, line {}: {}", file, statement.line, error.what());
    }
  }
  return step;
}

// A table's readers follow all that write it, and its other writers follow the one that creates it.
void link(std::vector<Step>& steps) {
  std::map<Object, std::size_t> creators;
  std::multimap<Object, std::size_t> writers;
  for (std::size_t i = 0; i < steps.size(); ++i) {
    for (const Object& target : steps[i].targets) writers.emplace(target, i);
    for (const auto& [text, line, usage] : steps[i].statements) {
      if (!usage.target || !usage.creates() || usage.kind == Kind::Ingestion) continue;
      const std::size_t first = creators.try_emplace(*usage.target, i).first->second;
      if (first != i)
        fail(ErrorKind::Invalid, "{} and {} both create {}", steps[first].file, steps[i].file, usage.target->text());
    }
  }
  for (std::size_t i = 0; i < steps.size(); ++i) {
    const auto follow = [&](const Object& table) {
      if (steps[i].targets.contains(table)) {
        if (creators.contains(table)) steps[i].needs.insert(creators.at(table));
        return;
      }
      for (auto [writer, end] = writers.equal_range(table); writer != end; ++writer)
        steps[i].needs.insert(writer->second);
    };
    for (const auto& [text, line, usage] : steps[i].statements) {
      if (usage.target) follow(*usage.target);
      for (const Mention& read : usage.reads) follow(read.table);
    }
    steps[i].needs.erase(i);
  }
}

bool leads_to(const std::vector<Step>& steps, std::size_t from, std::size_t to) {
  std::set<std::size_t> reached;
  for (std::vector<std::size_t> rest = {from}; !rest.empty();) {
    const std::size_t next = rest.back();
    rest.pop_back();
    if (reached.insert(next).second) rest.insert(rest.end(), steps[next].needs.begin(), steps[next].needs.end());
  }
  return reached.contains(to);
}

// A step that only checks a table holds back what is made from it, unless it needs that itself.
void wait_for_checks(std::vector<Step>& steps) {
  std::multimap<Object, std::size_t> checkers;
  for (std::size_t i = 0; i < steps.size(); ++i) {
    for (const auto& [text, line, usage] : steps[i].statements) {
      if (usage.target && usage.kind == Kind::Check) checkers.emplace(*usage.target, i);
    }
  }
  for (std::size_t i = 0; i < steps.size(); ++i) {
    for (const auto& [text, line, usage] : steps[i].statements) {
      for (const Mention& read : usage.kind == Kind::Check ? std::vector<Mention>() : usage.reads) {
        for (auto [checker, end] = checkers.equal_range(read.table); checker != end; ++checker) {
          if (!leads_to(steps, checker->second, i)) steps[i].needs.insert(checker->second);
        }
      }
    }
  }
}

std::vector<Step> in_order(const std::vector<Step>& steps) {
  std::vector<Step> ordered;
  std::map<std::size_t, std::size_t> places;
  std::vector<std::string> path;
  const std::function<std::size_t(std::size_t)> visit = [&](std::size_t i) {
    if (places.contains(i)) return places.at(i);
    if (const auto again = std::ranges::find(path, steps[i].file); again != path.end()) {
      fail(ErrorKind::Invalid, "the steps form a cycle, each reading the next: {} -> {}",
           join({again, path.end()}, " -> "), steps[i].file);
    }
    path.push_back(steps[i].file);
    Step step = steps[i];
    step.needs.clear();
    for (const std::size_t need : steps[i].needs) step.needs.insert(visit(need));
    path.pop_back();
    ordered.push_back(std::move(step));
    return places[i] = ordered.size() - 1;
  };
  for (std::size_t i = 0; i < steps.size(); ++i) visit(i);
  return ordered;
}

bool is_called(const Step& step, const std::string& name) {
  return name == lower(step.name) || name == lower(step.file) || name == lower(stem_of(step.name)) ||
         std::ranges::any_of(step.targets,
                             [&](const Object& target) { return name == target.text() || name == target.name; });
}

}  // namespace

PlannedStep Step::describe(const std::vector<Step>& all) const {
  static const std::map<Kind, const char*> kNames = {
      {Kind::Table, "table"},         {Kind::TableAs, "table"},
      {Kind::View, "view"},           {Kind::MaterializedView, "materialized view"},
      {Kind::Ingestion, "ingestion"}, {Kind::Merge, "merge"},
      {Kind::Check, "checks"}};
  PlannedStep planned{name, "script"};
  for (const StepStatement& statement : statements) {
    if (kNames.contains(statement.usage.kind)) planned.kind = kNames.at(statement.usage.kind);
  }
  if (is_on_spark) planned.kind += " on Spark";
  for (const Object& target : targets) planned.targets.push_back(target.text());
  for (const std::size_t need : needs) planned.needs.push_back(all[need].name);
  return planned;
}

std::string Step::digest() const {
  std::string text;
  for (const StepStatement& statement : statements) text += statement.text + ";";
  return fmt::format("{:016x}", +slice::hash_key(text).high);
}

std::vector<Step> plan_steps(const catalog::Pipeline& pipeline, const std::string& date) {
  Properties parameters = pipeline.parameters;
  parameters["date"] = date;
  std::vector<Step> steps;
  for (const auto& [file, script] : pipeline.files) steps.push_back(read_step(file, script, parameters));
  link(steps);
  wait_for_checks(steps);
  return in_order(steps);
}

std::vector<bool> select_steps(const std::vector<Step>& steps, const std::vector<std::string>& selectors) {
  std::vector<bool> chosen(steps.size(), selectors.empty());
  for (const std::string& selector : selectors) {
    const bool takes_upstream = selector.starts_with('+');
    const bool takes_downstream = selector.size() > 1 && selector.ends_with('+');
    std::string name = lower(selector.substr(takes_upstream ? 1 : 0));
    if (takes_downstream) name.pop_back();
    std::vector<bool> above(steps.size());
    for (std::size_t i = 0; i < steps.size(); ++i) above[i] = is_called(steps[i], name);
    if (std::ranges::count(above, true) == 0) fail(ErrorKind::NotFound, "no step is called {}, or writes that", name);
    std::vector<bool> below = above;
    for (std::size_t i = steps.size(); i-- > 0 && takes_upstream;) {
      for (const std::size_t need : steps[i].needs) above[need] = above[need] || above[i];
    }
    for (std::size_t i = 0; i < steps.size(); ++i) {
      for (const std::size_t need : steps[i].needs) below[i] = below[i] || (takes_downstream && below[need]);
      chosen[i] = chosen[i] || above[i] || below[i];
    }
  }
  return chosen;
}

}  // namespace tarn::jobs
