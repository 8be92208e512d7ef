#include "server/in_memory_worker.h"

#include <optional>
#include <shared_mutex>

#include "worker/resources.h"
#include "worker/worker.h"

namespace talweg {

// Both directions of the link. Jobs may hold it after the worker has gone.
class InMemoryWorker::Link final : public OrderSender, public ReportSender {
 public:
  Link(Scheduler& scheduler, const FileSource& files, ThreadPool& pool, WorkerResources* resources)
      : scheduler_(scheduler),
        worker_(std::in_place, *this, files, pool,
                resources != nullptr ? *resources : own_resources_.emplace()) {}

  static std::shared_ptr<Link> Open(Scheduler& scheduler, const FileSource& files, ThreadPool& pool,
                                    WorkerResources* resources) {
    auto link = std::make_shared<Link>(scheduler, files, pool, resources);
    internal::Hello hello;
    hello.set_protocol_version(kProtocolVersion);
    if (resources != nullptr) resources->Introduce(hello);
    hello.clear_process();  // Those that share one are different workers all the same.
    hello.set_name("embedded");
    hello.set_threads(pool.threads());
    // Orders wait here until the id that their reports need is known.
    const std::scoped_lock lock(link->mutex_);
    link->id_ = *scheduler.AddWorker(hello, "", link);
    return link;
  }

  void Close() {
    scheduler_.RemoveWorker(id_);
    const std::scoped_lock lock(mutex_);
    worker_.reset();
  }

  void Send(Dispatch dispatch) override {
    const std::shared_lock lock(mutex_);
    if (worker_) worker_->Receive(std::move(dispatch));
  }

  void Send(internal::Report report) override { scheduler_.Receive(id_, std::move(report)); }

 private:
  Scheduler& scheduler_;
  WorkerId id_ = 0;
  std::shared_mutex mutex_;
  std::optional<WorkerResources> own_resources_;
  std::optional<Worker> worker_;
};

InMemoryWorker::InMemoryWorker(Scheduler& scheduler, const FileSource& files, ThreadPool& pool,
                               WorkerResources* resources)
    : link_(Link::Open(scheduler, files, pool, resources)) {}

InMemoryWorker::~InMemoryWorker() { link_->Close(); }

}  // namespace talweg
