// `tarn doctor`: a table's health, and its repair.
#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "cli/each_table.h"
#include "cli/interrupt.h"
#include "cli/output.h"
#include "cli/progress_line.h"

namespace tarn::cli {
namespace {

using Json = nlohmann::ordered_json;

constexpr auto kExamples = R"(Examples:
  tarn doctor /data/hudi/trips
  tarn doctor orders --repair)";

struct DoctorFlags {
  std::optional<std::string> table;
  bool as_json = false;
  bool repairs = false;
  bool accepts_loss = false;
};

struct Visit {
  bool is_damaged() const { return std::ranges::count(diagnosis.findings, Severity::Damage, &Finding::severity) > 0; }

  std::string table;
  std::vector<ServiceResult> repairs;
  Diagnosis diagnosis;
};

const char* name_of(Severity severity) {
  return std::array{"note", "warning", "damage"}.at(static_cast<std::size_t>(severity));
}

Visit examine(const Lake& lake, const std::string& name, const DoctorFlags& flags) {
  Visit visit{name};
  ProgressLine progress;
  std::optional<Table> table;
  try {
    table = lake.table(name);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::Corrupt) throw;
    visit.diagnosis.findings = {
        {"damaged_properties", Severity::Damage, error.what(), "put that file back from a backup"}};
    return visit;
  }
  visit.diagnosis = table->diagnose(progress.callback());
  const bool is_ill = std::ranges::any_of(visit.diagnosis.findings,
                                          [](const Finding& finding) { return finding.severity != Severity::Note; });
  // Asked for by name, a read-only table says why it cannot be repaired.
  if (!flags.repairs || !is_ill || (!flags.table && !visit.diagnosis.is_writable)) return visit;
  visit.repairs = table->repair({flags.accepts_loss, progress.callback()});
  visit.diagnosis = table->diagnose(progress.callback());
  return visit;
}

void print_visit(const Visit& visit) {
  const std::vector<Finding>& findings = visit.diagnosis.findings;
  for (const ServiceResult& repair : visit.repairs) print_line(fmt::format("{}: {}", visit.table, repair.summary));
  const bool is_well = findings.empty() || findings[0].severity == Severity::Note;
  print_line(fmt::format("{}: {}; tarn {} write it", visit.table,
                         visit.is_damaged() ? "damaged" : (is_well ? "healthy" : "needs care"),
                         visit.diagnosis.is_writable ? "can" : "does not"));
  for (const Finding& finding : findings) {
    print_line(fmt::format("  {}: {}", name_of(finding.severity), finding.message));
    print_line("    remedy: " + finding.remedy);
  }
}

Json to_json(const Visit& visit) {
  Json json = {{"table", visit.table},
               {"damaged", visit.is_damaged()},
               {"writable", visit.diagnosis.is_writable},
               {"findings", Json::array()},
               {"repairs", Json::array()}};
  for (const Finding& finding : visit.diagnosis.findings) {
    json["findings"].push_back({{"check", finding.check},
                                {"severity", name_of(finding.severity)},
                                {"message", finding.message},
                                {"remedy", finding.remedy}});
  }
  for (const ServiceResult& repair : visit.repairs) json["repairs"].push_back(repair.summary);
  return json;
}

int run_doctor(const DoctorFlags& flags, const GlobalFlags& global) {
  const Lake lake = global.open_lake();
  const Interrupt interrupt;
  Json tables = Json::array();
  bool is_damaged = false;
  const bool is_fine = for_each_table(lake, flags.table, [&](const std::string& name) {
    const Visit visit = examine(lake, name, flags);
    is_damaged = is_damaged || visit.is_damaged();
    flags.as_json ? tables.push_back(to_json(visit)) : print_visit(visit);
  });
  if (flags.as_json) print(tables.dump(2, ' ', false, Json::error_handler_t::replace) + "\n");
  return is_fine && !is_damaged ? kSuccess : kFailure;
}

}  // namespace

Command add_doctor(CLI::App& tarn) {
  const auto flags = std::make_shared<DoctorFlags>();
  CLI::App* app =
      tarn.add_subcommand("doctor", "Check tables' health, and whether tarn can write them")->footer(kExamples);
  add_table_option(*app, flags->table, "name, database.name, or a table's path (default: every table)");
  app->add_flag("--json", flags->as_json, "Print a JSON array, with an object for each table");
  CLI::Option* repair = app->add_flag("--repair", flags->repairs, "Mend what is found, by commits");
  app->add_flag("--accept-loss", flags->accepts_loss, "Give up what damaged files held, where it cannot be rebuilt")
      ->needs(repair);
  return {app, [flags](const GlobalFlags& global) { return run_doctor(*flags, global); }};
}

}  // namespace tarn::cli
