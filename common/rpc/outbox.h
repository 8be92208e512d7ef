#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>
#include <utility>

#include "common/link/link.h"
#include "common/rpc/frames.h"

namespace talweg {

// The sending half of a stream. A small message on an idle stream is written by the caller,
// because waking another thread takes about as long as the write. Everything else goes to a
// thread of the stream's own, so that a slow peer holds up nobody. Messages keep their order.
template <class Message>
class Outbox final : public Sender<Message> {
 public:
  static constexpr size_t kSmallBytes = 32 << 10;

  ~Outbox() override { Close().IgnoreError(); }

  // Until this is called, messages wait. `stream` must last until Close returns.
  // `reader` names a thread that never writes. If both ends let their reading thread write, each
  // can end up waiting for the other to read.
  void Open(FrameStream& stream, std::thread::id reader = {}) {
    const std::lock_guard lock(mutex_);
    stream_ = &stream;
    reader_ = reader;
    writer_ = std::thread([this] { WriteQueued(); });
  }

  void Send(Message message) override {
    const bool small = WireBytes(message) <= kSmallBytes;
    std::unique_lock lock(mutex_);
    if (closed_) return;
    const bool idle = stream_ != nullptr && !writing_ && queue_.empty();
    if (small && idle && std::this_thread::get_id() != reader_) {
      Write(std::move(message), lock);
    } else {
      queue_.push_back(std::move(message));
    }
    if (closed_ || !queue_.empty()) changed_.notify_one();
  }

  // Waits until nothing is left to write, or nothing more can be.
  void Flush() {
    std::unique_lock lock(mutex_);
    written_.wait(lock, [this] { return closed_ || (!writing_ && queue_.empty()); });
  }

  // Drops what waits and what is sent later. It awaits a write in progress, so end the stream
  // first. Returns the error of a message that could not be sent on a sound stream.
  absl::Status Close() {
    {
      const std::lock_guard lock(mutex_);
      closed_ = true;
      queue_.clear();
    }
    changed_.notify_one();
    written_.notify_all();
    if (writer_.joinable()) writer_.join();
    return failure_;
  }

 private:
  void Write(Message&& message, std::unique_lock<std::mutex>& lock) {
    writing_ = true;
    lock.unlock();
    // Through a temporary, so that the message is also freed outside the lock.
    const absl::Status status = WriteMessage(*stream_, Message(std::move(message)));
    const bool unsendable = !status.ok() && !absl::IsUnavailable(status);
    if (unsendable) stream_->Cancel();
    lock.lock();
    writing_ = false;
    if (unsendable) failure_ = status;
    if (!status.ok()) closed_ = true;
    written_.notify_all();
  }

  // Ends only when no thread is writing, which is what Close waits for.
  void WriteQueued() {
    std::unique_lock lock(mutex_);
    while (true) {
      changed_.wait(lock, [this] { return !writing_ && (closed_ || !queue_.empty()); });
      if (closed_) return;
      Message message = std::move(queue_.front());
      queue_.pop_front();
      Write(std::move(message), lock);
    }
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::condition_variable written_;
  FrameStream* stream_ = nullptr;
  std::thread::id reader_;
  std::deque<Message> queue_;
  bool writing_ = false;
  bool closed_ = false;
  absl::Status failure_;
  std::thread writer_;
};

}  // namespace talweg
