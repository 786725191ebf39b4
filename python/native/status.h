// Arrow's statuses as tarn's errors.
#pragma once

#include <arrow/result.h>
#include <arrow/status.h>

#include <utility>

#include "tarn/error.h"

namespace tarn::python {

inline void require(const arrow::Status& status) {
  if (!status.ok()) throw Error(ErrorKind::Invalid, status.message());
}

template <class T>
T require(arrow::Result<T> result) {
  require(result.status());
  return std::move(result).MoveValueUnsafe();
}

}  // namespace tarn::python
