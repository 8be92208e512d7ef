#pragma once

#include <fmt/core.h>

#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace talweg {

// The user's files or options are at fault. The command line exits with 2 on this code alone.
template <class... Args>
absl::Status BadInput(fmt::format_string<Args...> format, Args&&... args) {
  return absl::InvalidArgumentError(fmt::format(format, std::forward<Args>(args)...));
}

// Debian's Abseil has a string_view of its own, which fmt does not know.
inline std::string_view MessageOf(const absl::Status& status) {
  return {status.message().data(), status.message().size()};
}

}  // namespace talweg

#define RETURN_IF_ERROR(expression)                                         \
  do {                                                                      \
    if (absl::Status failure = (expression); !failure.ok()) return failure; \
  } while (false)

#define TALWEG_JOIN_TOKENS(a, b) a##b
#define TALWEG_JOIN(a, b) TALWEG_JOIN_TOKENS(a, b)

// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define ASSIGN_OR_RETURN(target, expression)                                                \
  auto TALWEG_JOIN(result_, __LINE__) = (expression);                                       \
  if (!TALWEG_JOIN(result_, __LINE__).ok()) return TALWEG_JOIN(result_, __LINE__).status(); \
  target = *std::move(TALWEG_JOIN(result_, __LINE__))
// NOLINTEND(bugprone-macro-parentheses)
