#include "server/rounds/job_rounds.h"

#include <algorithm>
#include <limits>

#include "common/base/status.h"
#include "common/base/text.h"
#include "server/rounds/placement.h"

namespace talweg {
namespace {

constexpr WorkerId kAnswered = std::numeric_limits<WorkerId>::max();

bool IsSetup(const internal::Task& task) {
  return task.has_load() || task.has_bind() || task.has_split() || task.has_focus();
}

}  // namespace

JobRounds::JobRounds(Scheduler& scheduler, std::string job, uint32_t shards,
                     RoundCounters& counters, std::stop_token stop, const Reach* reach)
    : scheduler_(scheduler),
      job_(std::move(job)),
      counters_(counters),
      reach_(reach),
      stop_(std::move(stop)),
      on_stop_(stop_, [this] { mailbox_->Ring(); }),
      owners_(shards, kNobody),
      setup_sent_(shards) {
  scheduler_.OpenJob(job_, mailbox_);
}

JobRounds::~JobRounds() {
  scheduler_.CloseJob(job_);
  for (const WorkerId owner : owners_) scheduler_.CountShards(owner, -1);
  internal::Order end;
  end.set_kind(internal::Order::END);
  for (const WorkerId worker : std::set(involved_)) Send(worker, end, nullptr);
}

absl::Status JobRounds::AwaitWorkers() {
  for (Place(); members_.empty(); Place()) {
    if (stop_.stop_requested()) return absl::CancelledError();
    mailbox_->Collect();
  }
  return absl::OkStatus();
}

void JobRounds::Start(std::shared_ptr<const internal::Task> task,
                      std::vector<internal::ShardInput> inputs) {
  Place();
  if (task->has_load()) {  // It replaces all that the shards had.
    setup_.clear();
    std::ranges::fill(setup_sent_, 0);
  }
  Round& round = in_flight_.emplace_back(++last_round_, shards());
  if (task->has_focus() && setup_.back()->has_focus()) {
    setup_.pop_back();
    for (size_t& sent : setup_sent_) sent = std::min(sent, setup_.size());
  }
  round.setup_needed = setup_.size();
  if (IsSetup(*task)) setup_.push_back(task);
  round.task = std::move(task);
  round.inputs = std::move(inputs);
  round.unanswered = round.inputs.size();
  round.asked.resize(round.unanswered, kNobody);
  round.outputs.resize(round.unanswered);
  Ask(round);
}

absl::StatusOr<RoundResult> JobRounds::Finish() {
  Round& round = in_flight_.front();
  while (round.unanswered > 0 && !stop_.stop_requested()) {
    for (Mailbox::Letter& letter : mailbox_->Collect()) RETURN_IF_ERROR(Accept(letter));
    Place();
  }
  if (stop_.stop_requested()) return absl::CancelledError();
  RoundResult result{.outputs = std::move(round.outputs)};
  ASSIGN_OR_RETURN(result.sum, round.tree.TakeTotal());
  if (!IsSetup(*round.task)) ++counters_.rounds;
  in_flight_.pop_front();
  return result;
}

void JobRounds::Place() {
  if (epoch_ == scheduler_.epoch()) return;
  epoch_ = scheduler_.epoch();
  members_ = scheduler_.members();
  counters_.SetWaitingFor(members_.empty() ? "waiting for a worker to connect" : "");
  std::vector<v1::WorkerStatus> workers;
  for (const auto& [id, member] : members_) workers.push_back(member.status);
  const std::vector<WorkerId> owners = PlaceShards(owners_, workers);

  std::map<WorkerId, internal::Order> releases;
  for (uint32_t shard = 0; shard < shards(); ++shard) {
    if (owners[shard] == owners_[shard]) continue;
    releases[owners_[shard]].add_shards()->set_shard(shard);
    scheduler_.CountShards(owners_[shard], -1);
    scheduler_.CountShards(owners[shard], +1);
    setup_sent_[shard] = 0;
  }
  owners_ = owners;
  for (auto& [worker, order] : releases) {
    order.set_kind(internal::Order::RELEASE);
    Send(worker, std::move(order), nullptr);
  }
  for (Round& round : in_flight_) Ask(round);
}

void JobRounds::Ask(Round& round) {
  std::map<WorkerId, internal::Order> orders;
  for (size_t i = 0; i < round.inputs.size(); ++i) {
    if (round.asked[i] == kAnswered || members_.contains(round.asked[i])) continue;
    round.asked[i] = owners_[round.inputs[i].shard()];
    if (round.asked[i] != kNobody) *orders[round.asked[i]].add_shards() = round.inputs[i];
  }
  for (auto& [worker, order] : orders) {
    CatchUp(worker, order, round.setup_needed);
    if (IsSetup(*round.task)) {
      for (const auto& input : order.shards()) setup_sent_[input.shard()] = round.setup_needed + 1;
    }
    order.set_round(round.number);
    Send(worker, std::move(order), round.task);
  }
}

void JobRounds::CatchUp(WorkerId worker, const internal::Order& order, size_t setup_needed) {
  for (size_t stage = 0; stage < setup_needed; ++stage) {
    internal::Order behind;
    for (const internal::ShardInput& input : order.shards()) {
      if (setup_sent_[input.shard()] != stage) continue;
      behind.add_shards()->set_shard(input.shard());
      ++setup_sent_[input.shard()];
    }
    if (!behind.shards().empty()) Send(worker, std::move(behind), setup_[stage]);
  }
}

void JobRounds::Send(WorkerId worker, internal::Order order,
                     std::shared_ptr<const internal::Task> task) {
  const auto member = members_.find(worker);
  if (member == members_.end()) return;
  involved_.insert(worker);
  order.set_job(job_);
  order.set_job_shards(shards());
  counters_.bytes += order.ByteSizeLong() + (task ? task->ByteSizeLong() : 0);
  member->second.link->Send({std::move(order), std::move(task)});
}

absl::Status JobRounds::Accept(Mailbox::Letter& letter) {
  internal::Report& report = letter.report;
  counters_.bytes += report.ByteSizeLong();
  counters_.loaded_bytes += report.loaded_bytes();
  counters_.parsed_bytes += report.parsed_bytes();
  if (!members_.contains(letter.worker)) return absl::OkStatus();
  if (report.error_code() != 0) {
    return {static_cast<absl::StatusCode>(report.error_code()), Printable(report.error())};
  }
  const uint64_t position = report.round() - in_flight_.front().number;
  if (position >= in_flight_.size()) return absl::OkStatus();
  Round& round = in_flight_[position];

  // A report counts only as a whole, and only if all its shards are still this worker's to answer.
  std::vector<size_t> places;
  for (const internal::ShardOutput& output : report.outputs()) {
    const auto input =
        std::ranges::lower_bound(round.inputs, output.shard(), {}, &internal::ShardInput::shard);
    const size_t place = input - round.inputs.begin();
    if (input == round.inputs.end() || input->shard() != output.shard() ||
        round.asked[place] != letter.worker || (!places.empty() && place <= places.back())) {
      return absl::OkStatus();
    }
    places.push_back(place);
  }
  for (size_t i = 0; i < places.size(); ++i) {
    round.asked[places[i]] = kAnswered;
    round.outputs[places[i]] = std::move(*report.mutable_outputs(static_cast<int>(i)));
  }
  round.unanswered -= places.size();
  for (internal::Partial& partial : *report.mutable_partials()) {
    if (partial.level() >= 32) return absl::InternalError("a worker sent a malformed sum");
    RETURN_IF_ERROR(
        round.tree.Add(partial.level(), partial.index(), std::move(*partial.mutable_sum())));
  }
  return absl::OkStatus();
}

}  // namespace talweg
