#pragma once

#include <memory>
#include <string>
#include <string_view>

struct XXH3_state_s;

namespace talweg {

// XXH3-128 of a stream of bytes. It names content and finds damage; it does not resist forgery.
class Digest {
 public:
  static constexpr size_t kDigits = 32;

  Digest();

  void Add(std::string_view bytes);
  // Of the bytes so far, in hexadecimal, as `xxh128sum` prints it.
  std::string Text() const;

 private:
  std::unique_ptr<XXH3_state_s, void (*)(XXH3_state_s*)> state_;
};

}  // namespace talweg
