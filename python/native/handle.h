// What all the bindings share.
#pragma once

#include <memory>
#include <optional>
#include <type_traits>

#include "call.h"

namespace tarn::python {

// Python's reference to an object. The others are plain C++ ones, which any thread can drop without the GIL.
template <class T>
struct Handle {
  T* operator->() const { return object.get(); }

  std::shared_ptr<T> object;
};

template <class Body>
auto compute(const Body& body) {
  std::optional<std::invoke_result_t<Body, Call&>> result;
  run([&](Call& call) { result.emplace(body(call)); });
  return std::move(*result);
}

}  // namespace tarn::python
