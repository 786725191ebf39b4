#include "capsules.h"

#include <arrow/c/bridge.h>
#include <arrow/record_batch.h>

#include "rows.h"
#include "status.h"

namespace tarn::python {
namespace {

namespace nb = nanobind;

template <class Struct>
nb::capsule make_capsule(const char* name, const std::function<void(Struct*)>& fill) {
  auto* content = new Struct{};
  nb::capsule capsule(content, name, [](void* pointer) noexcept {
    const std::unique_ptr<Struct> owned(static_cast<Struct*>(pointer));
    if (owned->release != nullptr) owned->release(owned.get());
  });
  fill(content);
  return capsule;
}

template <class Struct>
Struct* content_of(nb::handle capsule, const char* name) {
  auto* content = static_cast<Struct*>(PyCapsule_GetPointer(capsule.ptr(), name));
  if (content == nullptr) throw nb::python_error();
  if (content->release == nullptr) throw Error(ErrorKind::Invalid, "the Arrow data was already consumed");
  return content;
}

}  // namespace

nb::capsule schema_capsule(const std::function<void(ArrowSchema*)>& fill) { return make_capsule("arrow_schema", fill); }

nb::capsule schema_capsule(const arrow::Schema& schema) {
  return schema_capsule([&](ArrowSchema* out) { require(arrow::ExportSchema(schema, out)); });
}

nb::capsule stream_capsule(const std::function<void(ArrowArrayStream*)>& fill) {
  return make_capsule("arrow_array_stream", fill);
}

ArrowSchema* schema_in(nb::handle capsule) { return content_of<ArrowSchema>(capsule, "arrow_schema"); }
ArrowArrayStream* stream_in(nb::handle capsule) { return content_of<ArrowArrayStream>(capsule, "arrow_array_stream"); }

nb::capsule array_as_stream(nb::handle schema, nb::handle array) {
  const auto batch = require(arrow::ImportRecordBatch(content_of<ArrowArray>(array, "arrow_array"), schema_in(schema)));
  return stream_capsule([&](ArrowArrayStream* out) { Batches{batch->schema(), {batch}}.to_stream(out); });
}

}  // namespace tarn::python
