#pragma once

#include <fmt/core.h>

#include <random>
#include <string>

namespace talweg {

// 128 bits that nobody can guess, in hexadecimal.
inline std::string RandomId() {
  std::random_device entropy("/dev/urandom");
  return fmt::format("{:08x}{:08x}{:08x}{:08x}", entropy(), entropy(), entropy(), entropy());
}

}  // namespace talweg
