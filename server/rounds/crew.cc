#include "server/rounds/crew.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "common/base/digest.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/link/long_lists.h"
#include "server/rounds/placement.h"

namespace talweg {
namespace {

constexpr const char* kNoWorkers = "waiting for a worker to connect";

// See Order.data.
uint64_t DataKey(const internal::Load& load) {
  Digest digest;
  digest.Add(fmt::format("{} shards", load.shards()));
  for (const internal::FileLayout& file : load.layout().files()) {
    digest.Add(fmt::format(" file {} {} {}", file.id().size(), file.id(), file.size()));
  }
  for (const internal::Piece& piece : load.pieces()) {
    digest.Add(fmt::format(" {} {} {}", piece.file(), piece.begin(), piece.end()));
  }
  return std::stoull(digest.Text().substr(0, 16), nullptr, 16);
}

}  // namespace

bool IsSetup(const internal::Task& task) {
  return task.has_load() || task.has_bind() || task.has_split() || task.has_focus();
}

std::string Hand::Name() const {
  const std::string& name = member.status.name();
  return fmt::format("worker {}{}", id(), name.empty() ? "" : " (" + Quoted(name) + ")");
}

Crew::Crew(Scheduler& scheduler, std::string job, uint32_t shards, RoundCounters& counters,
           const Reach* reach)
    : scheduler_(scheduler),
      job_(std::move(job)),
      counters_(counters),
      reach_(reach),
      targets_(shards, kNobody),
      owners_(shards, kNobody) {}

Crew::~Crew() {
  SetOwners(std::vector(shards(), kNobody));
  counters_.SetWaitingFor("");
  for (auto& [id, hand] : hands_) {
    if (hand.last_ticket > 0 && hand.refusal.ok()) SendEnd(hand);
  }
}

double Crew::GreatestMemory() const {
  double greatest = hands_.empty() ? INFINITY : 0;
  for (const auto& [id, hand] : hands_) {
    const double memory = hand.member.status.memory();
    greatest = std::max<double>(greatest, memory > 0 ? memory : INFINITY);
  }
  return greatest;
}

std::vector<Hand> Crew::Muster() {
  std::vector<Hand> left;
  if (!IsOutdated()) return left;
  epoch_ = scheduler_.epoch();
  Scheduler::Members members = scheduler_.members();
  for (auto hand = hands_.begin(); hand != hands_.end();) {
    const auto here = hand++;
    if (members.contains(here->first)) continue;
    if (here->second.last_ticket > 0 && here->second.refusal.ok()) counters_.has_run = true;
    left.push_back(std::move(hands_.extract(here).mapped()));
  }
  for (auto& [id, member] : members) {
    const auto [entry, is_new] = hands_.try_emplace(id);
    Hand& hand = entry->second;
    hand.member = std::move(member);
    if (!is_new) continue;
    hand.met = scheduler_.Now();
    hand.stages.resize(shards());
    hand.readable.resize(shards(), true);
    hand.cached = scheduler_.Cached(id, data_, shards());
    if (scheduler_.Now() < hand.member.slow_until) hand.slow_until = hand.member.slow_until;
  }
  return left;
}

absl::Status Crew::Place() {
  if (reach_ != nullptr) RETURN_IF_ERROR(reach_->Check());
  if (setup_.empty()) {
    counters_.SetWaitingFor(hands_.empty() ? kNoWorkers : "");
    return absl::OkStatus();
  }
  std::vector<Applicant> applicants;
  for (auto& [id, hand] : hands_) {
    for (uint32_t shard = 0; reach_ != nullptr && shard < shards(); ++shard) {
      hand.readable[shard] = reach_->CanRead(id, shard);
    }
    if (!hand.usable()) continue;
    const v1::WorkerStatus& status = hand.member.status;
    applicants.push_back({.id = id,
                          .threads = status.threads(),
                          .all_shards = status.shards(),
                          .room = status.memory() / (shard_bytes_ + 1),
                          .slow = hand.slow_until.has_value(),
                          .readable = hand.readable,
                          .cached = hand.cached});
  }
  expectant_ = ShouldExpectHolders();
  if (expectant_) {
    counters_.SetWaitingFor("waiting for the workers to reconnect");
    return absl::OkStatus();
  }
  targets_ = PlaceShards(targets_, applicants);
  std::vector<WorkerId> owners(shards());
  for (uint32_t shard = 0; shard < shards(); ++shard) owners[shard] = ChooseOwner(shard);
  SetOwners(std::move(owners));
  ReleaseSpares();

  std::string lack;
  for (uint32_t shard = shards(); shard-- > 0;) {
    if (owners_[shard] != kNobody) continue;
    ASSIGN_OR_RETURN(lack, Lack(shard));
  }
  counters_.SetWaitingFor(std::move(lack));
  return absl::OkStatus();
}

bool Crew::ShouldExpectHolders() const {
  if (!scheduler_.expects_workers()) return false;
  if (std::ranges::any_of(owners_, [](WorkerId owner) { return owner != kNobody; })) return false;
  for (uint32_t shard = 0; shard < shards(); ++shard) {
    const auto has_it = [&](const auto& entry) { return entry.second.cached[shard]; };
    if (std::ranges::none_of(hands_, has_it)) return true;
  }
  return false;
}

WorkerId Crew::ChooseOwner(uint32_t shard) const {
  if (targets_[shard] == kNobody) return kNobody;
  const auto rank = [&](const auto& entry) {
    const auto& [id, hand] = entry;
    const bool holds = hand.stages[shard] > 0;
    const bool has_cached = hand.cached[shard] && !hand.slow_until;
    const int readiness = holds ? (hand.catching_up == 0 ? 3 : 2) : (has_cached ? 1 : 0);
    return std::tuple(hand.usable() && hand.readable[shard], readiness, id == targets_[shard],
                      id == owners_[shard]);
  };
  return std::ranges::max_element(hands_, {}, rank)->first;
}

void Crew::SetOwners(std::vector<WorkerId> owners) {
  std::map<WorkerId, int> changes;
  for (const WorkerId owner : owners_) --changes[owner];
  for (const WorkerId owner : owners) ++changes[owner];
  for (const auto& [worker, change] : changes) scheduler_.CountShards(worker, change);
  if (owners != owners_) columns_.NoteNewOwners();
  owners_ = std::move(owners);
}

// A slow worker keeps its shards for when it has recovered, and so does whoever stood in for it, in
// case it has not.
void Crew::ReleaseSpares() {
  for (auto& [id, hand] : hands_) {
    if (!hand.usable() || hand.slow_until) continue;
    internal::Order order;
    order.set_kind(internal::Order::RELEASE);
    for (uint32_t shard = 0; shard < shards(); ++shard) {
      const WorkerId owner = owners_[shard];
      if (hand.stages[shard] == 0 || owner == id || owner == kNobody) continue;
      if (owner != targets_[shard] || hands_.at(owner).was_slow) continue;
      order.add_shards()->set_shard(shard);
      hand.stages[shard] = 0;
    }
    if (!order.shards().empty()) Send(hand, {std::move(order), nullptr});
  }
}

absl::StatusOr<std::string> Crew::Lack(uint32_t shard) const {
  absl::Status refusal;
  for (const auto& [id, hand] : hands_) {
    if (!hand.readable[shard]) continue;
    if (hand.refusal.ok()) return fmt::format("waiting for {} to answer", hand.Name());
    refusal = hand.refusal;
  }
  if (refusal.ok()) return hands_.empty() ? kNoWorkers : reach_->Lack(shard);
  if (!counters_.has_run) return refusal;
  return fmt::format("waiting for a worker with room: {}", MessageOf(refusal));
}

void Crew::WarmUp() {
  std::map<WorkerId, std::vector<uint32_t>> cold;
  for (uint32_t shard = 0; shard < shards(); ++shard) {
    const WorkerId target = targets_[shard];
    if (target != kNobody && hands_.at(target).stages[shard] == 0) cold[target].push_back(shard);
  }
  for (const auto& [id, list] : cold) CatchUp(hands_.at(id), list, setup_.size());
}

size_t Crew::Prepare(const std::shared_ptr<const internal::Task>& task) {
  if (!IsSetup(*task)) return setup_.size();
  if (task->has_load()) ForgetShards(task->load());
  if (task->has_load() || task->has_bind()) ResetColumns(*task);
  if (task->has_focus() && setup_.back()->has_focus()) {
    setup_.pop_back();
    for (auto& [id, hand] : hands_) {
      for (uint8_t& stage : hand.stages) stage = std::min<size_t>(stage, setup_.size());
    }
  }
  setup_.push_back(task);
  return setup_.size() - 1;
}

void Crew::ForgetShards(const internal::Load& load) {
  setup_.clear();
  data_ = DataKey(load);
  shard_bytes_ = 0;
  for (const internal::FileLayout& file : load.layout().files()) {
    shard_bytes_ += static_cast<double>(file.size()) / shards();
  }
  for (auto& [id, hand] : hands_) {
    internal::Order order;
    order.set_kind(internal::Order::RELEASE);
    for (uint32_t shard = 0; shard < shards(); ++shard) {
      if (std::exchange(hand.stages[shard], 0) > 0) order.add_shards()->set_shard(shard);
    }
    if (!order.shards().empty()) Send(hand, {std::move(order), nullptr});
    hand.cached = scheduler_.Cached(id, data_, shards());
  }
}

void Crew::ResetColumns(const internal::Task& task) {
  columns_ = task.has_bind() ? ShardColumns(task.bind(), shards()) : ShardColumns();
  for (auto& [id, hand] : hands_) {
    for (Errand& errand : hand.errands) errand.names_columns = false;
  }
}

void Crew::Ask(Hand& hand, uint64_t round, size_t stages, internal::Order order,
               std::shared_ptr<const internal::Task> task) {
  Errand errand{.round = round};
  errand.shards.reserve(order.shards_size());
  bool behind = false;
  for (const internal::ShardInput& input : order.shards()) {
    errand.shards.push_back(input.shard());
    uint8_t& stage = hand.stages[input.shard()];
    if (stage > stages) stage = 0;  // A set-up task cannot run twice, but from the start.
    behind |= stage < stages;
  }
  if (behind) CatchUp(hand, errand.shards, stages);
  if (IsSetup(*task)) {
    for (const uint32_t shard : errand.shards) ++hand.stages[shard];
  }
  SendErrand(hand, std::move(errand), std::move(order), std::move(task));
}

void Crew::CatchUp(Hand& hand, std::span<const uint32_t> shards, size_t stages) {
  for (size_t stage = 0; stage < stages; ++stage) {
    Errand errand;
    internal::Order order;
    for (const uint32_t shard : shards) {
      if (hand.stages[shard] != stage) continue;
      ++hand.stages[shard];
      errand.shards.push_back(shard);
      order.add_shards()->set_shard(shard);
    }
    if (errand.shards.empty()) continue;
    ++hand.catching_up;
    SendErrand(hand, std::move(errand), std::move(order), setup_[stage]);
  }
}

std::optional<Errand> Crew::Discharge(Hand& hand, uint64_t ticket) {
  const auto found = std::ranges::find(hand.errands, ticket, &Errand::ticket);
  if (found == hand.errands.end()) return std::nullopt;
  Errand errand = std::move(*found);
  hand.errands.erase(found);
  if (errand.round == 0) --hand.catching_up;
  if (errand.loads) scheduler_.NoteCached(hand.id(), *errand.loads, errand.shards);
  if (errand.loads == data_) {
    for (const uint32_t shard : errand.shards) hand.cached[shard] = true;
  }
  return errand;
}

bool Crew::NoteColumns(const Errand& errand, internal::Report& report) {
  return !errand.names_columns || columns_.Note(errand.shards, report);
}

void Crew::Dismiss(Hand& hand, absl::Status refusal) {
  hand.refusal = std::move(refusal);
  hand.stuck = false;
  hand.errands.clear();
  std::ranges::fill(hand.stages, 0);
  SendEnd(hand);
}

void Crew::SendErrand(Hand& hand, Errand errand, internal::Order order,
                      std::shared_ptr<const internal::Task> task) {
  order.set_ticket(errand.ticket = ++hand.last_ticket);
  if (task->has_load()) order.set_data(errand.loads.emplace(data_));
  errand.names_columns = hand.member.remote && task->has_bind() && columns_.Lacks(errand.shards);
  order.set_name_columns(errand.names_columns);
  Dispatch dispatch{std::move(order), std::move(task)};
  if (hand.member.remote && !IsSetup(*dispatch.task)) {
    dispatch.columns = columns_.For(hand.id(), errand.shards, owners_);
  }
  errand.sent = scheduler_.Now();
  hand.errands.push_back(std::move(errand));
  Send(hand, std::move(dispatch));
}

void Crew::SendEnd(Hand& hand) {
  internal::Order end;
  end.set_kind(internal::Order::END);
  Send(hand, {std::move(end), nullptr});
}

void Crew::Send(Hand& hand, Dispatch dispatch) {
  dispatch.order.set_job(job_);
  dispatch.order.set_job_shards(shards());
  counters_.bytes += WireBytes(dispatch);
  hand.member.link->Send(std::move(dispatch));
}

}  // namespace talweg
