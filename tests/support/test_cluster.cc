#include "tests/support/test_cluster.h"

#include <condition_variable>
#include <optional>
#include <shared_mutex>
#include <stdexcept>
#include <utility>

#include "common/base/status.h"
#include "worker/resources.h"
#include "worker/worker.h"

namespace talweg {
namespace {

constexpr std::chrono::minutes kPatience{1};

}  // namespace

TestCluster::TestCluster(int workers, int threads) : pool_(threads) {
  for (int i = 0; i < workers; ++i) AddWorker();
}

std::string TestCluster::Submit(v1::JobSpec spec) {
  const absl::StatusOr<v1::JobStatus> status = coordinator_.Submit(std::move(spec));
  if (!status.ok()) throw std::runtime_error(status.status().ToString());
  return status->job();
}

absl::StatusOr<v1::Model> TestCluster::Await(const std::string& job) {
  ASSIGN_OR_RETURN(const v1::JobStatus status, coordinator_.Status(job, kPatience));
  if (status.state() != v1::JobStatus::FAILED) return Model(job, v1::GetModelRequest::RESULT);
  return status.bad_input() ? absl::InvalidArgumentError(status.message())
                            : absl::AbortedError(status.message());
}

absl::StatusOr<v1::Model> TestCluster::Train(v1::JobSpec spec) {
  ASSIGN_OR_RETURN(const v1::JobStatus status, coordinator_.Submit(std::move(spec)));
  return Await(status.job());
}

absl::StatusOr<v1::Model> TestCluster::Model(const std::string& job,
                                             v1::GetModelRequest::Iterate iterate) {
  v1::GetModelRequest request;
  request.set_job(job);
  request.set_iterate(iterate);
  return coordinator_.Model(request);
}

class StallingWorker::Link final : public OrderSender, public ReportSender {
 public:
  Link(TestCluster& cluster, uint64_t round)
      : scheduler_(cluster.scheduler_),
        round_(round),
        worker_(std::in_place, *this, cluster.files_, cluster.pool_, resources_) {}

  void Open(std::shared_ptr<Link> self) {
    internal::Hello hello;
    hello.set_protocol_version(kProtocolVersion);
    const std::scoped_lock lock(worker_mutex_);
    id_ = *scheduler_.AddWorker(hello, "", std::move(self));
  }

  void Close() {
    scheduler_.RemoveWorker(id_);
    const std::scoped_lock lock(worker_mutex_);
    worker_.reset();
  }

  void Send(Dispatch dispatch) override {
    const std::shared_lock lock(worker_mutex_);
    if (worker_) worker_->Receive(std::move(dispatch));
  }

  void Send(internal::Report report) override {
    const std::scoped_lock lock(mutex_);
    if (report.ticket() < round_) return scheduler_.Receive(id_, std::move(report));
    held_.push_back(std::move(report));
    stalled_.notify_all();
  }

  bool AwaitStall() {
    std::unique_lock lock(mutex_);
    return stalled_.wait_for(lock, kPatience, [&] { return !held_.empty(); });
  }

  void Resume() {
    const std::scoped_lock lock(mutex_);
    round_ = UINT64_MAX;
    for (auto& report : std::exchange(held_, {})) scheduler_.Receive(id_, std::move(report));
  }

 private:
  Scheduler& scheduler_;
  WorkerId id_ = 0;
  std::mutex mutex_;
  std::condition_variable stalled_;
  uint64_t round_;
  std::vector<internal::Report> held_;
  std::shared_mutex worker_mutex_;
  WorkerResources resources_;
  std::optional<Worker> worker_;
};

StallingWorker::StallingWorker(TestCluster& cluster, uint64_t round)
    : link_(std::make_shared<Link>(cluster, round)) {
  link_->Open(link_);
}

StallingWorker::~StallingWorker() { link_->Close(); }
bool StallingWorker::AwaitStall() { return link_->AwaitStall(); }
void StallingWorker::Resume() { link_->Resume(); }

v1::JobSpec LibsvmJob(std::string content, const v1::Problem& problem, const v1::Method& method) {
  v1::JobSpec spec;
  v1::DataFile& file = *spec.add_files();
  file.set_name("rows.svm");
  file.set_content(std::move(content));
  *spec.mutable_problem() = problem;
  *spec.mutable_method() = method;
  return spec;
}

}  // namespace talweg
