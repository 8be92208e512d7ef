#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace talweg {

// A set of the numbers below size(), such as the columns that some shards have.
class Bitmap {
 public:
  static constexpr size_t kWordBits = 64;

  explicit Bitmap(size_t size) : size_(size), words_((size + kWordBits - 1) / kWordBits) {}

  size_t size() const { return size_; }
  size_t Count() const;
  void Add(size_t member) { words_[member / kWordBits] |= uint64_t{1} << member % kWordBits; }

  // In ascending order.
  template <class Visitor>
  void ForEach(Visitor visit) const {
    for (size_t w = 0; w < words_.size(); ++w) {
      for (uint64_t rest = words_[w]; rest != 0; rest &= rest - 1) {
        visit(w * kWordBits + std::countr_zero(rest));
      }
    }
  }

  // Member m is bit m % 64 of word m / 64.
  std::span<const uint64_t> words() const { return words_; }
  std::span<uint64_t> words() { return words_; }
  // Whether the words have a bit at or past size().
  bool HasStrays() const;

  // For each member, a varint of how many numbers were skipped before it. That takes about a byte
  // for each member, however large size() is.
  std::string Gaps() const;
  // False if `gaps` is malformed, or goes past size().
  [[nodiscard]] bool AddGaps(std::string_view gaps);

 private:
  size_t size_;
  std::vector<uint64_t> words_;
};

}  // namespace talweg
