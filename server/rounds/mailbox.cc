#include "server/rounds/mailbox.h"

#include <utility>

#include "common/base/spin.h"

namespace talweg {

void Mailbox::Post(Letter letter) {
  {
    const std::scoped_lock lock(mutex_);
    letters_.push_back(std::move(letter));
  }
  Ring();
}

void Mailbox::Ring() {
  {
    const std::scoped_lock lock(mutex_);
    rung_ = true;
  }
  changed_.notify_one();
}

std::vector<Mailbox::Letter> Mailbox::Collect() {
  SpinBriefly([&] { return rung_.load(); });
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return rung_.load(); });
  rung_ = false;
  return std::exchange(letters_, {});
}

}  // namespace talweg
