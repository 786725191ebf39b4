// The bindings for work that Spark schedules.
#pragma once

#include <nanobind/nanobind.h>

namespace tarn::python {

void bind_cluster(nanobind::module_& module);

}  // namespace tarn::python
