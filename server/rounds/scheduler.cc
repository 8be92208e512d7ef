#include "server/rounds/scheduler.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/version.h"

namespace talweg {
namespace {

constexpr size_t kMaxHoldings = 256;

}  // namespace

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
  Record& record = records_[++last_id_];
  const size_t holdings = std::min<size_t>(hello.holdings_size(), kMaxHoldings);
  record.holdings.assign(hello.holdings().begin(), hello.holdings().begin() + holdings);
  Member& member = record.member;
  member.process = hello.process();
  member.remote = hello.remote();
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
  // Its link may take a while to close, so it outlives the lock.
  decltype(records_)::node_type removed;
  const std::scoped_lock lock(mutex_);
  removed = records_.extract(worker);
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
  const Instant now = Now();
  std::unique_lock lock(mutex_);
  const auto record = records_.find(worker);
  if (record != records_.end() && report.busy_seconds() > 0 && report.busy_seconds() < 1e9) {
    v1::WorkerStatus& status = record->second.member.status;
    status.set_busy_seconds(status.busy_seconds() + report.busy_seconds());
  }
  const auto found = mailboxes_.find(report.job());
  if (found == mailboxes_.end()) return;
  const std::shared_ptr mailbox = found->second;
  lock.unlock();
  mailbox->Post({worker, std::move(report), now});
}

std::vector<v1::WorkerStatus> Scheduler::Workers() const {
  std::vector<v1::WorkerStatus> workers;
  for (const auto& [id, member] : members()) {
    workers.emplace_back(member.status).set_slow(Now() < member.slow_until);
  }
  return workers;
}

Scheduler::Members Scheduler::members() const {
  const std::scoped_lock lock(mutex_);
  Members members;
  for (const auto& [id, record] : records_) members.emplace(id, record.member);
  return members;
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
  if (const auto found = records_.find(worker); found != records_.end()) {
    v1::WorkerStatus& status = found->second.member.status;
    status.set_shards(status.shards() + change);
  }
}

std::vector<bool> Scheduler::Cached(WorkerId worker, uint64_t data, uint32_t shards) const {
  std::vector<bool> cached(shards);
  const std::scoped_lock lock(mutex_);
  const auto found = records_.find(worker);
  if (found == records_.end()) return cached;
  for (const internal::Holding& holding : found->second.holdings) {
    if (holding.data() != data) continue;
    for (const uint32_t shard : holding.shards()) {
      if (shard < shards) cached[shard] = true;
    }
  }
  return cached;
}

void Scheduler::NoteCached(WorkerId worker, uint64_t data, std::span<const uint32_t> shards) {
  std::set<uint32_t> all(shards.begin(), shards.end());
  const std::scoped_lock lock(mutex_);
  const auto found = records_.find(worker);
  if (found == records_.end()) return;
  std::deque<internal::Holding>& holdings = found->second.holdings;
  if (const auto old = std::ranges::find(holdings, data, &internal::Holding::data);
      old != holdings.end()) {
    all.insert(old->shards().begin(), old->shards().end());
    holdings.erase(old);
  }
  holdings.emplace_front().set_data(data);
  holdings.front().mutable_shards()->Add(all.begin(), all.end());
  if (holdings.size() > kMaxHoldings) holdings.pop_back();
}

Instant Scheduler::MarkSlow(WorkerId worker, double seconds) {
  constexpr int kMaxDoublings = 5;
  const Instant now = Now();
  const std::scoped_lock lock(mutex_);
  const auto found = records_.find(worker);
  if (found == records_.end()) return now;
  Record& record = found->second;
  Instant& until = record.member.slow_until;
  if (now >= until) {
    const bool relapsed = until != Instant() && now < After(until, 10 * seconds);
    record.relapses = relapsed ? std::min(record.relapses + 1, kMaxDoublings) : 0;
  }
  until = std::max(until, After(now, std::ldexp(seconds, record.relapses)));
  return until;
}

bool Scheduler::AwaitTrial(const std::string& job) {
  const std::scoped_lock lock(mutex_);
  if (std::ranges::find(suspects_, job) == suspects_.end()) suspects_.push_back(job);
  return suspects_.front() == job;
}

void Scheduler::LeaveTrial(const std::string& job) {
  const std::scoped_lock lock(mutex_);
  if (std::erase(suspects_, job) > 0) RingAll();
}

}  // namespace talweg
