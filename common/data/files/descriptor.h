#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <utility>

#include "absl/status/status.h"

namespace talweg {

// Owns a file descriptor, or the -1 of a failed call.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  bool is_open() const { return number_ >= 0; }
  int number() const { return number_; }

  // Fills all of `out`, or fails with a message about `name`.
  absl::Status ReadAt(uint64_t offset, std::span<char> out, std::string_view name) const;

 private:
  int number_;
};

// "cannot `action` `name`: ", followed by what errno says.
absl::Status SystemError(std::string_view action, std::string_view name,
                         absl::StatusCode code = absl::StatusCode::kInternal);

}  // namespace talweg
