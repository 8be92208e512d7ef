#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string_view>

namespace talweg {

// Reads LIBSVM's `index:value` many at a time, in vectors, since each colon tells where one lies.
// It takes only plain ones: an index of up to 7 digits after one space, and a value with up to 7
// digits before the point and 8 after it.
class PlainEntries {
 public:
  // The text is worked through in stretches, whose lists stay in the fastest cache.
  static constexpr size_t kStretchBytes = 4096;
  // What Take may write. An entry takes four bytes or more, and the last vector may run over.
  static constexpr size_t kRoom = kStretchBytes / 4 + 16;

  // For each colon of a stretch. Places count from its start.
  struct Lists {
    using List = std::array<uint64_t, kStretchBytes + 80>;  // For different cache sets.
    alignas(64) List colons, keys, values, fractions, begins, ends;
  };

  // `text` must have a TextWindow's padding.
  void Start(std::string_view text);

  // Copies the plain entries that follow each other from `at` on, up to the end of the row or of
  // the stretch. Returns their number, and moves `at` to the blank or the line end after them.
  // `at` never goes back between calls.
  size_t Take(const char*& at, uint64_t* keys, double* values);

  // True once so few entries have been plain that Take no longer looks for any.
  bool has_given_up() const { return given_up_; }

 private:
  void Scan(const char* from);

  std::unique_ptr<Lists> lists_ = std::make_unique_for_overwrite<Lists>();
  const char* end_ = nullptr;
  const char* stretch_ = nullptr;
  size_t count_ = 0;
  size_t next_ = 0;
  size_t taken_ = 0;
  bool given_up_ = false;
};

}  // namespace talweg
