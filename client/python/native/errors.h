#pragma once

#include <nanobind/nanobind.h>

#include <utility>

#include "absl/status/statusor.h"

// Where a status becomes an exception. These may be called without the GIL.
namespace talweg::python {

namespace nb = nanobind;

void Check(const absl::Status& status);

template <class T>
T Unwrap(absl::StatusOr<T> result) {
  Check(result.status());
  return *std::move(result);
}

// Runs Python's signal handlers, and throws what they raise.
void CheckSignals();

void TranslateErrors();

}  // namespace talweg::python
