#include "server/rounds/scheduler.h"

#include <algorithm>

#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/version.h"

namespace talweg {

absl::StatusOr<WorkerId> Scheduler::AddWorker(const internal::Hello& hello, std::string address,
                                              std::shared_ptr<OrderSender> link) {
  // Another release may round differently, and so change a model. Links within a process name none.
  if (hello.protocol_version() != kProtocolVersion ||
      (!hello.version().empty() && hello.version() != Version())) {
    return absl::FailedPreconditionError(fmt::format(
        "the worker is talweg {} (protocol {}) and the server is talweg {} (protocol {}); run the "
        "same version on both",
        Printable(hello.version().substr(0, 40)), hello.protocol_version(), Version(),
        kProtocolVersion));
  }
  const std::scoped_lock lock(mutex_);
  Member& member = members_[++last_id_];
  member.link = std::move(link);
  member.status.set_worker(last_id_);
  member.status.set_name(Printable(hello.name()));
  member.status.set_address(std::move(address));
  member.status.set_threads(std::max(hello.threads(), 1U));
  member.status.set_version(Printable(hello.version()));
  member.status.set_memory(hello.memory());
  member.status.set_disk(hello.disk());
  member.status.set_has_data_root(hello.has_data_root());
  member.status.set_instruction_set(Printable(hello.instruction_set()));
  RingAll();
  return last_id_;
}

void Scheduler::RemoveWorker(WorkerId worker) {
  Members::node_type removed;  // Its link may take a while to close, so it outlives the lock.
  const std::scoped_lock lock(mutex_);
  removed = members_.extract(worker);
  RingAll();
}

void Scheduler::Forget(const std::vector<std::string>& files) const {
  internal::Order order;
  order.set_kind(internal::Order::FORGET);
  order.mutable_files()->Assign(files.begin(), files.end());
  for (const auto& [id, member] : members()) member.link->Send({order, nullptr});
}

void Scheduler::AnnounceChange() {
  const std::scoped_lock lock(mutex_);
  RingAll();
}

void Scheduler::RingAll() {
  ++epoch_;
  for (const auto& [job, mailbox] : mailboxes_) mailbox->Ring();
}

void Scheduler::Receive(WorkerId worker, internal::Report report) {
  std::unique_lock lock(mutex_);
  const auto found = mailboxes_.find(report.job());
  if (found == mailboxes_.end()) return;
  const std::shared_ptr mailbox = found->second;
  lock.unlock();
  mailbox->Post({worker, std::move(report)});
}

std::vector<v1::WorkerStatus> Scheduler::Workers() const {
  std::vector<v1::WorkerStatus> workers;
  for (const auto& [id, member] : members()) workers.push_back(member.status);
  return workers;
}

Scheduler::Members Scheduler::members() const {
  const std::scoped_lock lock(mutex_);
  return members_;
}

void Scheduler::OpenJob(const std::string& job, std::shared_ptr<Mailbox> mailbox) {
  const std::scoped_lock lock(mutex_);
  mailboxes_[job] = std::move(mailbox);
}

void Scheduler::CloseJob(const std::string& job) {
  const std::scoped_lock lock(mutex_);
  mailboxes_.erase(job);
}

void Scheduler::CountShards(WorkerId worker, int change) {
  const std::scoped_lock lock(mutex_);
  if (const auto found = members_.find(worker); found != members_.end()) {
    found->second.status.set_shards(found->second.status.shards() + change);
  }
}

}  // namespace talweg
