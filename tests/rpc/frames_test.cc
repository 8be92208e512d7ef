#include "common/rpc/frames.h"

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>
#include <vector>

#include "common/base/random.h"
#include "common/link/spans.h"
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

TEST(Frames, CarryOnlyTheWeightsOfAnOrdersColumns) {
  constexpr size_t kFeatures = 50'001;
  for (const size_t outputs : {1, 3}) {
    const auto columns = std::make_shared<Bitmap>(kFeatures);
    const auto task = std::make_shared<internal::Task>();
    internal::Sweep& sweep = *task->mutable_sweep();
    sweep.set_stride(7);
    sweep.mutable_curvature()->add_shifts(2);
    for (size_t k = 0; k < outputs; ++k) sweep.add_point(-1);
    internal::Task expected = *task;
    Random random(outputs);
    for (size_t j = 0; j < kFeatures; ++j) {
      const bool held = random.Below(4) == 0;
      if (held) columns->Add(j);
      for (size_t k = 0; k < outputs; ++k) {
        const double weight = random.Uniform();
        sweep.add_point(weight);
        expected.mutable_sweep()->add_point(held ? weight : 0);
      }
      sweep.mutable_curvature()->add_factor(0.5F);
      expected.mutable_sweep()->mutable_curvature()->add_factor(held ? 0.5F : 0);
    }
    const Dispatch sent{{}, task, columns};
    Loop loop;
    ASSERT_THAT(WriteMessage(loop, sent), IsOk());
    double bytes = 0;
    for (const Frame& frame : loop.frames) bytes += frame.data().size();
    EXPECT_LT(bytes, 0.28 * task->ByteSizeLong());
    EXPECT_NEAR(bytes, WireBytes(sent), 32);
    Dispatch received;
    ASSERT_THAT(ReadMessage(loop, received), IsOk());
    EXPECT_TRUE(received.task->SerializeAsString() == expected.SerializeAsString());
  }
}

internal::Report ReportWith(size_t size, double density) {
  internal::Report report;
  Random random(size);
  for (int i = 0; i < 2; ++i) {
    internal::Sum& sum = *report.add_partials()->mutable_sum();
    for (auto* list : {sum.mutable_vector(), sum.mutable_diagonal()}) {
      for (double& x : Allocate(list, size)) x = random.Uniform() < density ? random.Uniform() : 0;
      list->Set(1, -0.0);
    }
  }
  return report;
}

TEST(Frames, CarryEveryBitOfAReportButNotItsZeros) {
  for (const size_t size : {kLongList, kLongList + 1, kFrameBytes / 8, size_t{70'003}}) {
    for (const double density : {0.0, 0.25, 1.0}) {
      const internal::Report sent = ReportWith(size, density);
      Loop loop;
      ASSERT_THAT(WriteMessage(loop, sent), IsOk());
      internal::Report received;
      ASSERT_THAT(ReadMessage(loop, received), IsOk());
      EXPECT_TRUE(loop.frames.empty());
      EXPECT_NEAR(1.0 * received.wire_bytes() / sent.ByteSizeLong(), density, 0.03);
      received.clear_wire_bytes();
      EXPECT_TRUE(received.SerializeAsString() == sent.SerializeAsString());
    }
  }
}

TEST(Frames, RefuseListsThatAreNotAsDeclared) {
  using Damage = void (*)(internal::Report&, std::string&);
  const std::vector<Damage> damages = {
      [](auto&, auto& lists) { lists.pop_back(); },
      [](auto&, auto& lists) { lists.push_back(0); },
      [](auto&, auto& lists) { lists[kLongList / 8 + 1] = 1; },  // A bit past the end.
      [](auto& head, auto&) { head.mutable_long_lists(0)->set_place(6); },
      [](auto& head, auto&) { head.mutable_long_lists(1)->set_place(0); },
      [](auto& head, auto&) { head.mutable_long_lists(0)->set_size(UINT32_MAX); },
      [](auto& head, auto&) { head.mutable_long_lists(0)->set_lead(UINT32_MAX); },
      [](auto& head, auto&) { head.mutable_long_lists(0)->set_width(kLongList + 1); },
      [](auto& head, auto&) { head.mutable_long_lists(0)->set_width(0); },
  };
  for (const Damage damage : damages) {
    Loop loop;
    ASSERT_THAT(WriteMessage(loop, ReportWith(kLongList + 1, 0.1)), IsOk());
    ASSERT_EQ(loop.frames.size(), 2);
    internal::Report report;
    ASSERT_TRUE(report.ParseFromString(loop.frames[0].data()));
    damage(report, *loop.frames[1].mutable_data());
    loop.frames[0].set_data(report.SerializeAsString());
    EXPECT_THAT(ReadMessage(loop, report), IsError(absl::StatusCode::kDataLoss, _));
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
