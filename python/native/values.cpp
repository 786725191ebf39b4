#include "values.h"

#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <array>
#include <initializer_list>
#include <utility>

namespace tarn::python {
namespace {

namespace nb = nanobind;

// The names are in the order of the enumerators.
template <class Enum>
Enum choose(const std::string& what, const std::string& name, std::initializer_list<const char*> names) {
  std::string choices;
  for (const auto* choice = names.begin(); choice != names.end(); ++choice) {
    if (name == *choice) return static_cast<Enum>(choice - names.begin());
    choices.append(choices.empty() ? "" : ", ").append(*choice);
  }
  throw Error(ErrorKind::Invalid, what + " cannot be '" + name + "': choose from " + choices);
}

// None leaves the default.
template <class T>
void read(const nb::dict& options, const char* name, T& out) {
  const nb::object value = options[name];
  if (value.is_none() || nb::try_cast(value, out)) return;
  throw nb::type_error((std::string(name) + " cannot be " + nb::repr(value).c_str()).c_str());
}

std::optional<TableType> read_type(const nb::dict& options) {
  std::optional<std::string> name;
  read(options, "type", name);
  return name ? std::optional(choose<TableType>("type", *name, {"mor", "cow"})) : std::nullopt;
}

Literal to_literal(nb::handle value) {
  if (nb::isinstance<nb::bool_>(value)) return nb::cast<bool>(value);
  if (nb::isinstance<nb::int_>(value)) return nb::cast<std::int64_t>(value);
  if (nb::isinstance<nb::float_>(value)) return nb::cast<double>(value);
  const auto bytes = nb::cast<nb::bytes>(value);
  return std::string(bytes.c_str(), bytes.size());
}

nb::dict record(std::initializer_list<std::pair<const char*, nb::object>> fields) {
  nb::dict dict;
  for (const auto& [name, value] : fields) dict[name] = value;
  return dict;
}

}  // namespace

Operation to_operation(const std::string& name) {
  return choose<Operation>("op", name, {"upsert", "insert", "delete", "overwrite", "overwrite-table"});
}

Parameters to_parameters(const nb::dict& values) {
  Parameters parameters;
  for (const auto [name, value] : values)
    parameters[nb::cast<std::string>(name)] = value.is_none() ? std::nullopt : std::optional(to_literal(value));
  return parameters;
}

TableOptions to_table_options(const nb::dict& options) {
  TableOptions table{.type = read_type(options).value_or(TableType::MergeOnRead)};
  read(options, "key", table.key);
  read(options, "order_by", table.order_by);
  read(options, "partition_by", table.partition_by);
  read(options, "properties", table.properties);
  return table;
}

LoadOptions to_load_options(const nb::dict& options) {
  const TableOptions table = to_table_options(options);
  std::string operation;
  read(options, "op", operation);
  LoadOptions load{to_operation(operation), table.key,          table.order_by,
                   table.partition_by,      read_type(options), table.properties};
  read(options, "input_format", load.input_format);
  read(options, "encoding", load.encoding);
  read(options, "delimiter", load.delimiter);
  read(options, "header", load.header);
  read(options, "columns", load.columns);
  read(options, "null", load.null_text);
  read(options, "timezone", load.timezone);
  read(options, "transform", load.transform);
  read(options, "rejects", load.rejects);
  read(options, "skip_loaded", load.skip_loaded);
  read(options, "add_columns", load.add_columns);
  return load;
}

ScanOptions to_scan_options(const nb::dict& options) {
  ScanOptions scan;
  std::string mode;
  read(options, "columns", scan.columns);
  read(options, "as_of", scan.as_of);
  read(options, "mode", mode);
  scan.mode = choose<ReadMode>("mode", mode, {"snapshot", "read_optimized"});
  for (const nb::handle given : nb::list(options["filter"])) {
    Condition& condition = scan.filter.emplace_back(nb::cast<std::string>(given[0]));
    condition.comparison = choose<Comparison>("a comparison", nb::cast<std::string>(given[1]),
                                              {"in", "<", "<=", ">", ">=", "is null", "is not null"});
    for (const nb::handle value : nb::list(given[2])) condition.values.push_back(to_literal(value));
  }
  return scan;
}

nb::str to_python(const std::string& message) {
  PyObject* text = PyUnicode_DecodeUTF8(message.data(), std::ssize(message), "backslashreplace");
  if (text == nullptr) throw nb::python_error();
  return nb::steal<nb::str>(text);
}

nb::dict to_python(const WriteResult& result) {
  return record({{"inserted", nb::cast(result.inserted)},
                 {"updated", nb::cast(result.updated)},
                 {"deleted", nb::cast(result.deleted)},
                 {"superseded", nb::cast(result.superseded)},
                 {"not_found", nb::cast(result.not_found)},
                 {"partitions_replaced", nb::cast(result.partitions_replaced)},
                 {"files_written", nb::cast(result.files_written)},
                 {"bytes_written", nb::cast(result.bytes_written)},
                 {"instant", to_python(result.instant)},
                 {"retries", nb::cast(result.retries)},
                 {"upkeep_problem", to_python(result.upkeep_problem)}});
}

nb::dict to_python(const LoadResult& result) {
  nb::dict fields = to_python(result.write);
  fields.update(record({{"read", nb::cast(result.read)},
                        {"rejected", nb::cast(result.rejected)},
                        {"files_skipped", nb::cast(result.files_skipped)},
                        {"created", nb::cast(result.created)},
                        {"notices", nb::tuple(to_python(result.notices))}}));
  return fields;
}

nb::dict to_python(const ServiceResult& result) {
  return record({{"service", to_python(result.service)},
                 {"instant", to_python(result.instant)},
                 {"summary", to_python(result.summary)},
                 {"count", nb::cast(result.count)},
                 {"bytes_written", nb::cast(result.bytes_written)}});
}

nb::dict to_python(const Finding& finding) {
  static constexpr std::array kSeverities = {"note", "warning", "damage"};
  return record({{"check", to_python(finding.check)},
                 {"severity", nb::str(kSeverities.at(static_cast<std::size_t>(finding.severity)))},
                 {"message", to_python(finding.message)},
                 {"remedy", to_python(finding.remedy)}});
}

nb::dict to_python(const Diagnosis& diagnosis) {
  return record({{"is_writable", nb::cast(diagnosis.is_writable)}, {"findings", to_python(diagnosis.findings)}});
}

nb::tuple to_python(const ResultColumn& column) { return nb::make_tuple(column.name, column.type); }

nb::object to_python(const Error& error) {
  const ErrorContext& context = error.context();
  const nb::object type = nb::module_::import_("tarn.errors").attr("BY_KIND")[to_string(error.kind()).data()];
  return type(to_python(error.what()), to_python(context.table), to_python(context.file), context.line,
              to_python(context.key), to_python(context.instant));
}

}  // namespace tarn::python
