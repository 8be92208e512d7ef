#include "server/rounds/mailbox.h"

#include <utility>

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

std::vector<Mailbox::Letter> Mailbox::Collect(std::optional<Instant> deadline) {
  const auto is_rung = [&] { return rung(); };
  spinner_.Await(is_rung);
  std::unique_lock lock(mutex_);
  if (deadline) {
    changed_.wait_until(lock, *deadline, is_rung);
  } else {
    changed_.wait(lock, is_rung);
  }
  rung_ = false;
  return std::exchange(letters_, {});
}

}  // namespace talweg
