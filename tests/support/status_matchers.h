#pragma once

#include <gmock/gmock.h>

#include <stdexcept>
#include <string>

#include "absl/status/statusor.h"

namespace talweg {

inline absl::Status StatusOf(const absl::Status& status) { return status; }

template <class T>
absl::Status StatusOf(const absl::StatusOr<T>& result) {
  return result.status();
}

MATCHER(IsOk, "is OK") {
  *result_listener << StatusOf(arg);
  return StatusOf(arg).ok();
}

// Matches an error with this code whose message satisfies `message`.
MATCHER_P2(IsError, code, message, "") {
  *result_listener << StatusOf(arg);
  return StatusOf(arg).code() == code &&
         testing::Value(std::string(StatusOf(arg).message()), message);
}

// The value; an error ends the test with its message.
template <class T>
T Must(absl::StatusOr<T> result) {
  if (!result.ok()) throw std::runtime_error(result.status().ToString());
  return *std::move(result);
}

}  // namespace talweg
