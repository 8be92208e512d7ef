#include "client/python/native/errors.h"

#include <exception>
#include <stdexcept>
#include <string>

#include "common/base/status.h"

namespace talweg::python {
namespace {

struct StatusException : std::runtime_error {
  explicit StatusException(const absl::Status& status)
      : std::runtime_error(std::string(MessageOf(status))), code(status.code()) {}

  absl::StatusCode code;
};

PyObject* TypeFor(absl::StatusCode code) {
  switch (code) {
    case absl::StatusCode::kInvalidArgument:
      return PyExc_ValueError;
    case absl::StatusCode::kNotFound:
      return PyExc_LookupError;
    case absl::StatusCode::kUnavailable:
    case absl::StatusCode::kCancelled:  // By a server that stops.
      return PyExc_ConnectionError;
    case absl::StatusCode::kUnauthenticated:
    case absl::StatusCode::kPermissionDenied:
      return PyExc_PermissionError;
    default:
      return PyExc_RuntimeError;
  }
}

}  // namespace

void Check(const absl::Status& status) {
  if (!status.ok()) throw StatusException(status);
}

void CheckSignals() {
  const nb::gil_scoped_acquire gil;
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
}

void TranslateErrors() {
  nb::register_exception_translator([](const std::exception_ptr& exception, void*) {
    try {
      std::rethrow_exception(exception);
    } catch (const StatusException& error) {
      PyErr_Format(TypeFor(error.code), "%s", error.what());
    }
  });
}

}  // namespace talweg::python
