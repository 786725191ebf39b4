// The engine's options and results as plain Python values, of which the Python layer makes its classes.
#pragma once

#include <nanobind/nanobind.h>

#include <string>
#include <vector>

#include "tarn/lake.h"

namespace tarn::python {

Operation to_operation(const std::string& name);
Parameters to_parameters(const nanobind::dict& values);
TableOptions to_table_options(const nanobind::dict& options);
LoadOptions to_load_options(const nanobind::dict& options);
ScanOptions to_scan_options(const nanobind::dict& options);

// Messages quote users' files, which can hold any bytes.
nanobind::str to_python(const std::string& message);
nanobind::dict to_python(const WriteResult& result);
nanobind::dict to_python(const LoadResult& result);
nanobind::dict to_python(const ServiceResult& result);
nanobind::dict to_python(const Finding& finding);
nanobind::dict to_python(const Diagnosis& diagnosis);
nanobind::tuple to_python(const ResultColumn& column);
nanobind::object to_python(const Error& error);

template <class T>
nanobind::list to_python(const std::vector<T>& values) {
  nanobind::list list;
  for (const T& value : values) list.append(to_python(value));
  return list;
}

}  // namespace tarn::python
