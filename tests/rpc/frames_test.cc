#include "common/rpc/frames.h"

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>
#include <vector>

#include "common/base/random.h"
#include "common/rpc/outbox.h"
#include "talweg/v1/model.pb.h"
#include "tests/support/status_matchers.h"

namespace talweg {
namespace {

using internal::Frame;
using testing::_;

// Reads what was written to it. While it is held, writes block as they do on a slow peer.
class Loop final : public FrameStream {
 public:
  bool Read(Frame& frame) override {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return ended_ || !frames.empty(); });
    if (frames.empty()) return false;
    frame = std::move(frames.front());
    frames.pop_front();
    return true;
  }

  bool Write(const Frame& frame) override {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return ended_ || !held_; });
    if (ended_) return false;
    frames.push_back(frame);
    last_writer = std::this_thread::get_id();
    changed_.notify_all();
    return true;
  }

  void Cancel() override { Set(ended_, true); }
  void Hold(bool held) { Set(held_, held); }

  std::deque<Frame> frames;
  std::thread::id last_writer;

 private:
  void Set(bool& flag, bool value) {
    const std::lock_guard lock(mutex_);
    flag = value;
    changed_.notify_all();
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  bool held_ = false;
  bool ended_ = false;
};

v1::Model Sample(size_t weights, size_t name_bytes = 0) {
  v1::Model model;
  Random random(weights);
  for (size_t i = 0; i < weights; ++i) model.add_weights(random.Uniform());
  if (name_bytes > 0) model.add_feature_names(std::string(name_bytes, 'x'));
  return model;
}

v1::Model Receive(Loop& loop) {
  v1::Model model;
  EXPECT_THAT(ReadMessage(loop, model), IsOk());
  return model;
}

TEST(Frames, CarryMessagesOfEverySize) {
  std::vector<v1::Model> messages = {Sample(0), Sample(1), Sample(200'000, 3 * kFrameBytes)};
  // Ends on, just before and just after a frame's edge.
  for (size_t extra = 0; extra < 64; ++extra)
    messages.push_back(Sample(kFrameBytes / 8 - 5, extra));
  Loop loop;
  for (const v1::Model& message : messages) {
    ASSERT_THAT(WriteMessage(loop, message), IsOk());
    std::string joined;
    for (const Frame& frame : loop.frames) {
      EXPECT_LE(frame.data().size(), kFrameBytes);
      EXPECT_EQ(frame.more(), &frame != &loop.frames.back());
      joined += frame.data();
    }
    EXPECT_TRUE(joined == message.SerializeAsString());
    EXPECT_TRUE(Receive(loop).SerializeAsString() == joined);
    EXPECT_TRUE(loop.frames.empty());
  }
}

TEST(Frames, HoldASmallMessageInOne) {
  for (size_t bytes = 0; bytes < 200; ++bytes) {
    Loop loop;
    ASSERT_THAT(WriteMessage(loop, Sample(bytes % 3, bytes)), IsOk());
    EXPECT_EQ(loop.frames.size(), 1);
  }
}

TEST(Frames, CarryAnOrderWithOrWithoutItsTask) {
  Loop loop;
  Dispatch sent;
  sent.order.set_job("seven");
  for (const bool with_task : {true, false}) {
    sent.task = with_task ? std::make_shared<internal::Task>() : nullptr;
    ASSERT_THAT(WriteMessage(loop, sent), IsOk());
    Dispatch received;
    ASSERT_THAT(ReadMessage(loop, received), IsOk());
    EXPECT_EQ(received.order.job(), "seven");
    EXPECT_EQ(received.task != nullptr, with_task);
  }
}

TEST(Frames, NeverPassOffAPartAsTheWhole) {
  Loop loop;
  ASSERT_THAT(WriteMessage(loop, Sample(3)), IsOk());
  loop.frames.back().set_more(true);
  loop.Cancel();
  v1::Model model;
  EXPECT_THAT(ReadMessage(loop, model), IsError(absl::StatusCode::kUnavailable, _));
  EXPECT_THAT(WriteMessage(loop, Sample(100'000)), IsError(absl::StatusCode::kUnavailable, _));
}

TEST(Frames, ReportAMalformedMessage) {
  Loop loop;
  ASSERT_THAT(WriteMessage(loop, Sample(3)), IsOk());
  loop.frames.back().mutable_data()->pop_back();
  v1::Model model;
  EXPECT_THAT(ReadMessage(loop, model), IsError(absl::StatusCode::kDataLoss, _));
}

TEST(Outbox, LetsTheCallerWriteASmallMessageUnlessItIsTheReader) {
  for (const bool is_reader : {false, true}) {
    Loop loop;
    Outbox<v1::Model> outbox;
    outbox.Open(loop, is_reader ? std::this_thread::get_id() : std::thread::id());
    outbox.Send(Sample(1));
    EXPECT_EQ(Receive(loop).weights_size(), 1);
    EXPECT_EQ(loop.last_writer == std::this_thread::get_id(), !is_reader);
  }
}

TEST(Outbox, QueuesInOrderBehindASlowPeer) {
  Loop loop;
  loop.Hold(true);
  Outbox<v1::Model> outbox;
  outbox.Open(loop);
  for (const int weights : {100'000, 1, 50'000, 2}) outbox.Send(Sample(weights));
  loop.Hold(false);
  for (const int weights : {100'000, 1, 50'000, 2}) {
    EXPECT_EQ(Receive(loop).weights_size(), weights);
  }
}

TEST(Outbox, KeepsMessagesUntilOpenAndDropsThemOnceClosed) {
  Loop loop;
  Outbox<v1::Model> outbox;
  outbox.Send(Sample(1));
  outbox.Open(loop);
  EXPECT_EQ(Receive(loop).weights_size(), 1);
  EXPECT_THAT(outbox.Close(), IsOk());
  outbox.Send(Sample(2));
  EXPECT_TRUE(loop.frames.empty());
}

TEST(Outbox, KeepsEachThreadsMessagesWholeAndInOrder) {
  constexpr int kThreads = 4;
  constexpr int kMessages = 200;
  Loop loop;
  Outbox<v1::Model> outbox;
  outbox.Open(loop);
  std::vector<std::jthread> senders;
  senders.reserve(kThreads);
  for (int thread = 0; thread < kThreads; ++thread) {
    senders.emplace_back([&, thread] {
      for (int i = 0; i < kMessages; ++i) {
        v1::Model message = Sample(0, i % 50 == 25 ? 3 * kFrameBytes : 0);
        message.add_feature_keys(thread);
        message.add_feature_keys(i);
        outbox.Send(std::move(message));
      }
    });
  }
  std::vector<uint64_t> next(kThreads);
  for (int i = 0; i < kThreads * kMessages; ++i) {
    const v1::Model message = Receive(loop);
    ASSERT_EQ(message.feature_keys_size(), 2);
    ASSERT_EQ(message.feature_keys(1), next.at(message.feature_keys(0))++);
  }
}

}  // namespace
}  // namespace talweg
