#include "worker/worker.h"

#include <atomic>
#include <condition_variable>
#include <deque>
#include <thread>

#include "common/base/status.h"
#include "common/base/text.h"
#include "worker/cache/shard_cache.h"
#include "worker/job_shards.h"

namespace talweg {

// Carries out one job's orders in sequence, on a thread of its own so that jobs do not wait for
// each other. That thread works on its own loops in the pool, so no job can starve another.
class Worker::JobQueue {
 public:
  JobQueue(ReportSender& link, const FileSource& files, ThreadPool& pool,
           WorkerResources& resources)
      : link_(link),
        memory_(resources.memory()),
        shards_(std::in_place, link, files, pool, stop_.get_token(), resources),
        thread_([this] { Work(); }) {}

  ~JobQueue() { End(); }

  void Push(Dispatch dispatch) {
    std::unique_lock lock(mutex_);
    if (stop_.stop_requested()) return;
    if (busy_ || !orders_.empty() || !shards_->IsLight(dispatch)) {
      orders_.push_back(std::move(dispatch));
      changed_.notify_one();
      return;
    }
    std::optional report = shards_->Execute(dispatch);
    lock.unlock();
    if (report) link_.Send(*std::move(report));
  }

  void End() {
    const std::scoped_lock lock(mutex_);
    stop_.request_stop();
    changed_.notify_one();
  }

  bool has_ended() const { return ended_; }

 private:
  void Work() {
    std::unique_lock lock(mutex_);
    while (true) {
      changed_.wait(lock, [&] { return !orders_.empty() || stop_.stop_requested(); });
      if (stop_.stop_requested()) break;
      Dispatch dispatch = std::move(orders_.front());
      orders_.pop_front();
      busy_ = true;
      lock.unlock();
      Execute(std::move(dispatch));
      lock.lock();
    }
    lock.unlock();
    shards_.reset();
    ended_ = true;
  }

  void Execute(Dispatch dispatch) {
    MemoryLease lease(memory_, MemoryUse::kTask);
    std::optional report = shards_->Execute(dispatch, lease);
    dispatch = {};
    busy_ = false;  // Before the report, so that the order that follows it can run in place.
    if (report) link_.Send(*std::move(report));
  }

  ReportSender& link_;
  MemoryBudget& memory_;
  std::stop_source stop_;
  std::optional<JobShards> shards_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Dispatch> orders_;
  std::atomic<bool> busy_ = false;
  std::atomic<bool> ended_ = false;
  std::jthread thread_;
};

Worker::Worker(ReportSender& link, const FileSource& files, ThreadPool& pool,
               WorkerResources& resources)
    : link_(link), files_(files), pool_(pool), resources_(resources) {}

Worker::~Worker() {
  for (const auto& [name, job] : jobs_) job->End();
}

void Worker::Receive(Dispatch dispatch) {
  std::unique_lock lock(mutex_);
  std::erase_if(ending_, [](const auto& job) { return job->has_ended(); });
  if (dispatch.order.kind() == internal::Order::FORGET) {
    const auto& files = dispatch.order.files();
    if (ShardCache* cache = resources_.cache()) cache->Forget({files.begin(), files.end()});
    return;
  }
  auto found = jobs_.find(dispatch.order.job());
  if (dispatch.order.kind() == internal::Order::END) {
    if (found == jobs_.end()) return;
    // Its thread may be in the middle of a task, and the other jobs should not wait for that.
    ending_.push_back(std::move(jobs_.extract(found).mapped()));
    ending_.back()->End();
    if (ShardCache* cache = resources_.cache()) cache->Hurry();
    resources_.options().info(fmt::format("job {} ended", Printable(dispatch.order.job())));
    return;
  }
  if (found == jobs_.end()) {
    if (dispatch.order.kind() == internal::Order::RELEASE) return;
    found = jobs_
                .emplace(dispatch.order.job(),
                         std::make_shared<JobQueue>(link_, files_, pool_, resources_))
                .first;
  }
  const std::shared_ptr job = found->second;
  lock.unlock();
  job->Push(std::move(dispatch));
}

}  // namespace talweg
