// Arrow's PyCapsule interface. Call these with the GIL.
#pragma once

#include <arrow/c/abi.h>
#include <arrow/type_fwd.h>
#include <nanobind/nanobind.h>

#include <functional>
#include <memory>

namespace tarn::python {

nanobind::capsule schema_capsule(const std::function<void(ArrowSchema*)>& fill);
nanobind::capsule schema_capsule(const arrow::Schema& schema);
nanobind::capsule stream_capsule(const std::function<void(ArrowArrayStream*)>& fill);

// The content stays the capsule's, until it is moved out.
ArrowSchema* schema_in(nanobind::handle capsule);
ArrowArrayStream* stream_in(nanobind::handle capsule);

// What `__arrow_c_array__` gives, as a stream of one batch.
nanobind::capsule array_as_stream(nanobind::handle schema, nanobind::handle array);

}  // namespace tarn::python
