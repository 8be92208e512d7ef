// The server's questions about files, put to workers in this process that may fail at any of them.

#include "server/loading/on_workers/worker_files.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <future>

#include "common/base/status.h"
#include "tests/support/scratch_folder.h"
#include "tests/support/status_matchers.h"
#include "worker/files/inquiries.h"

namespace talweg {
namespace {

using internal::Answer;
using testing::HasSubstr;

// Sees each answer on its way, and may change it. If it returns false, the worker dies instead.
using Meddler = std::function<bool(Answer&)>;
// An answer with this notice turns into that error.
constexpr const char* kNoRoom = "no room";

class AnsweringWorker {
 public:
  AnsweringWorker(Scheduler& scheduler, const std::string& root, Meddler meddler)
      : link_(std::make_shared<Link>(scheduler, root, std::move(meddler))) {
    internal::Hello hello;
    hello.set_protocol_version(kProtocolVersion);
    hello.set_has_data_root(true);
    const std::scoped_lock lock(link_->mutex);
    link_->id = Must(scheduler.AddWorker(hello, "", link_));
  }
  ~AnsweringWorker() {
    link_->scheduler.RemoveWorker(link_->id);
    const std::scoped_lock lock(link_->mutex);
    link_->inquiries.reset();
  }

 private:
  struct Link final : OrderSender, ReportSender {
    Link(Scheduler& server, const std::string& root, Meddler meddle)
        : scheduler(server), meddler(std::move(meddle)), own(Must(DataRoot::At(root))) {}

    void Send(Dispatch dispatch) override {
      const std::scoped_lock lock(mutex);
      if (inquiries) inquiries->Take(dispatch.order);
    }
    void Send(internal::Report report) override {
      Answer answer;
      answer.ParseFromString(report.answer());
      if (!meddler(answer)) return scheduler.RemoveWorker(id);
      report.set_answer(answer.SerializeAsString());
      if (std::ranges::count(answer.notices(), kNoRoom) > 0) {
        report.set_error_code(static_cast<int>(absl::StatusCode::kResourceExhausted));
        report.set_error(kNoRoom);
      }
      scheduler.Receive(id, std::move(report));
    }

    Scheduler& scheduler;
    const Meddler meddler;
    OwnFiles own;
    ThreadPool pool{1};
    WorkerId id = 0;
    std::mutex mutex;
    std::optional<Inquiries> inquiries{std::in_place, *this, &own, pool};
  };

  const std::shared_ptr<Link> link_;
};

class WorkerFilesTest : public testing::Test {
 protected:
  WorkerFilesTest() {
    std::string table = "y,colour\n";
    for (int i = 0; i < 100; ++i)
      table += fmt::format("{},{}\n", 1234500 + i, i % 2 ? "red" : "blue");
    folder.Write("1.csv", table);
    folder.Write("2.csv", table + "7,green\n");
    options.set_label_column("y");
  }

  // The layout and the pieces, in a form that can be compared.
  absl::StatusOr<std::string> LocateAndCut() {
    WorkerFiles files(scheduler, counters, stop.get_token());
    ASSIGN_OR_RETURN(internal::DataLayout layout,
                     files.Locate(std::vector<std::string>{"1.csv", "2.csv"}, options));
    RETURN_IF_ERROR(files.Adopt(layout, 3));
    ASSIGN_OR_RETURN(const std::vector pieces, files.Cut(layout, 3));
    layout.clear_notices();
    std::string text = layout.DebugString();
    for (const internal::Piece& piece : pieces) text += piece.DebugString();
    return text;
  }

  AnsweringWorker Worker(Meddler meddler = [](Answer&) { return true; }) {
    return {scheduler, folder.path(), std::move(meddler)};
  }

  const ScratchFolder folder;
  v1::DataOptions options;
  Scheduler scheduler;
  RoundCounters counters;
  std::stop_source stop;
};

TEST_F(WorkerFilesTest, NoAnswerHoldsARow) {
  const AnsweringWorker worker = Worker([](Answer& answer) {
    EXPECT_THAT(answer.SerializeAsString(), testing::Not(HasSubstr("12345")));
    EXPECT_THAT(answer.SerializeAsString(), testing::Not(HasSubstr("blue")));
    return true;
  });
  EXPECT_THAT(Must(LocateAndCut()), HasSubstr("type: CATEGORY"));
}

TEST_F(WorkerFilesTest, AnotherWorkerAnswersForOneThatDiesAtAnyQuestion) {
  std::string expected;
  {
    const AnsweringWorker worker = Worker();
    expected = Must(LocateAndCut());
  }
  for (int fatal = 0; fatal < 5; ++fatal) {
    std::atomic<int> answers = 0;
    std::promise<void> death;
    const AnsweringWorker doomed = Worker([&](Answer&) {
      if (answers++ < fatal) return true;
      death.set_value();
      return false;
    });
    auto result = std::async(std::launch::async, [&] { return LocateAndCut(); });
    death.get_future().wait();
    const AnsweringWorker heir = Worker();
    EXPECT_EQ(Must(result.get()), expected) << fatal;
  }
}

TEST_F(WorkerFilesTest, WorkersOnOneFileSystemDigestEachFileOnce) {
  std::atomic<size_t> sections = 0;
  std::atomic<size_t> shared = 0;
  const auto count = [&](Answer& answer) {
    EXPECT_LE(answer.sections_size(), 1);
    sections += answer.sections_size();
    shared += answer.stamps_size() - std::ranges::count(answer.stamps(), "");
    return true;
  };
  const AnsweringWorker first = Worker(count);
  const AnsweringWorker second = Worker(count);
  EXPECT_THAT(LocateAndCut(), IsOk());
  if (shared == 0) GTEST_SKIP() << "the file system's times are too coarse";
  EXPECT_EQ(sections, shared / 2);
}

TEST_F(WorkerFilesTest, TheOthersReadTheShareOfAWorkerThatDies) {
  const AnsweringWorker survivor = Worker();
  const std::string expected = Must(LocateAndCut());
  const AnsweringWorker doomed = Worker([](Answer& answer) { return answer.sections().empty(); });
  EXPECT_EQ(Must(LocateAndCut()), expected);
}

TEST_F(WorkerFilesTest, AWorkerWithoutRoomLeavesTheFilesToTheOthers) {
  for (const auto size : {&Answer::copies_size, &Answer::glances_size, &Answer::cuts_size}) {
    const AnsweringWorker cramped = Worker([&](Answer& answer) {
      if ((answer.*size)() > 0) answer.add_notices(kNoRoom);
      return true;
    });
    EXPECT_THAT(LocateAndCut(), IsError(absl::StatusCode::kResourceExhausted, HasSubstr(kNoRoom)));
    const AnsweringWorker roomy = Worker();
    EXPECT_THAT(LocateAndCut(), IsOk());
  }
}

TEST_F(WorkerFilesTest, AStopEndsTheWaitAtAnyQuestion) {
  for (int last = 0; last < 5; ++last) {
    stop = std::stop_source();
    std::atomic<int> answers = 0;
    const AnsweringWorker worker = Worker([&](Answer&) {
      if (answers++ == last) stop.request_stop();
      return true;
    });
    EXPECT_TRUE(absl::IsCancelled(LocateAndCut().status())) << last;
  }
}

TEST_F(WorkerFilesTest, AMalformedAnswerIsAnError) {
  const std::vector<void (*)(Answer&)> faults = {
      [](Answer& answer) { answer.clear_listings(); },
      [](Answer& answer) { answer.add_copies(); },
      [](Answer& answer) {
        for (auto& copy : *answer.mutable_copies()) copy.set_same_as(9);
      },
      [](Answer& answer) { answer.clear_glances(); },
      [](Answer& answer) { answer.mutable_layout()->clear_guessed(); },
      [](Answer& answer) { answer.mutable_layout()->clear_tables(); },
      [](Answer& answer) { answer.mutable_layout()->add_files(); },
      [](Answer& answer) {
        for (auto& cuts : *answer.mutable_cuts()) cuts.mutable_ends()->RemoveLast();
      }};
  for (const auto fault : faults) {
    const AnsweringWorker worker = Worker([&](Answer& answer) {
      fault(answer);
      return true;
    });
    EXPECT_THAT(LocateAndCut(), IsError(absl::StatusCode::kInternal, HasSubstr("malformed")));
  }
}

}  // namespace
}  // namespace talweg
