#include "server/rounds/job_rounds.h"

#include <algorithm>

#include "common/base/status.h"
#include "common/base/text.h"
#include "server/rounds/placement.h"

namespace talweg {
namespace {

constexpr double kReviewSeconds = 0.1;

absl::Status Malformed(const std::string& sender, const std::string& fault) {
  return absl::InternalError(fmt::format("{} sent a malformed answer: {}", sender, fault));
}

}  // namespace

size_t JobRounds::Round::PlaceOf(uint32_t shard) const {
  return std::ranges::lower_bound(inputs, shard, {}, &internal::ShardInput::shard) - inputs.begin();
}

bool JobRounds::Round::Needs(const Errand& errand) const {
  return errand.round == number &&
         std::ranges::none_of(errand.shards, [&](uint32_t s) { return answered[PlaceOf(s)]; });
}

JobRounds::JobRounds(Scheduler& scheduler, std::string job, uint32_t shards,
                     RoundCounters& counters, std::stop_token stop, const Reach* reach)
    : scheduler_(scheduler),
      job_(std::move(job)),
      counters_(counters),
      stop_(std::move(stop)),
      on_stop_(stop_, [this] { mailbox_->Ring(); }),
      crew_(scheduler, job_, shards, counters, reach),
      pace_(shards),
      stragglers_(scheduler, crew_, pace_, std::bind_front(&JobRounds::Log, this)),
      check_(shards, scheduler.options().check_numbers),
      trials_(scheduler, job_, counters, casualties_) {
  scheduler_.OpenJob(job_, mailbox_);
}

JobRounds::~JobRounds() {
  scheduler_.CloseJob(job_);
  trials_.Leave();
}

absl::Status JobRounds::AwaitWorkers() {
  while (true) {
    RETURN_IF_ERROR(Replan());
    if (!crew_.hands().empty()) return absl::OkStatus();
    if (stop_.stop_requested()) return absl::CancelledError();
    scheduler_.options().time->Await(*mailbox_, std::nullopt);
  }
}

void JobRounds::Start(std::shared_ptr<const internal::Task> task,
                      std::vector<internal::ShardInput> inputs) {
  if (!failure_.ok()) return;
  Round& round = in_flight_.emplace_back(++last_round_, shards());
  round.stages = crew_.Prepare(task);
  if (IsSetup(*task)) {
    check_.NoteSetup(*task);
    pace_.set_shard_bytes(crew_.shard_bytes());
    changed_ = true;
  }
  round.task = std::move(task);
  round.inputs = std::move(inputs);
  round.unanswered = round.inputs.size();
  round.answered.resize(round.unanswered);
  round.outputs.resize(round.unanswered);
  changed_ |= !casualties_.empty();
  if (changed_ || crew_.IsOutdated()) {
    failure_ = Replan();
    return;
  }
  Orders orders;
  for (const internal::ShardInput& input : round.inputs) {
    *orders[crew_.owner(input.shard())].add_shards() = input;
  }
  orders.erase(kNobody);
  Ask(round, std::move(orders));
}

absl::StatusOr<RoundResult> JobRounds::Finish() {
  RETURN_IF_ERROR(failure_);
  Round& round = in_flight_.front();
  while (round.unanswered > 0 && !stop_.stop_requested()) {
    // With one worker there is nobody else to turn to.
    const bool watches = crew_.hands().size() > 1 || crew_.is_expectant() || !casualties_.empty();
    const std::optional deadline = watches ? std::optional(next_review_) : std::nullopt;
    // Read before the letters, so that a stall of this thread is not held against the workers.
    const Instant now = watches ? scheduler_.Now() : Instant();
    for (Mailbox::Letter& letter : scheduler_.options().time->Await(*mailbox_, deadline)) {
      RETURN_IF_ERROR(Accept(letter));
    }
    if (watches && now >= next_review_) Review(now);
    RETURN_IF_ERROR(Replan());
  }
  if (stop_.stop_requested()) return absl::CancelledError();
  RoundResult result{.outputs = std::move(round.outputs)};
  ASSIGN_OR_RETURN(result.sum, round.tree.TakeTotal());
  if (const char* fault = check_.FaultOfTotal(*round.task, round.inputs, result.sum)) {
    return Malformed("a worker", fault);
  }
  if (round.task->has_load()) {
    pace_.Weigh(result.outputs);
    check_.NoteLoaded(result.outputs);
  }
  if (IsSetup(*round.task)) {
    changed_ = true;
  } else {
    changed_ |= stragglers_.MarkLaggards(round.timings);
    ++counters_.rounds;
  }
  in_flight_.pop_front();
  return result;
}

JobRounds::Round* JobRounds::FindRound(uint64_t number) {
  if (in_flight_.empty()) return nullptr;
  const uint64_t position = number - in_flight_.front().number;
  return position < in_flight_.size() ? &in_flight_[position] : nullptr;
}

absl::Status JobRounds::Replan() {
  if (!std::exchange(changed_, false) && !crew_.IsOutdated()) return absl::OkStatus();
  for (const Hand& hand : crew_.Muster()) Mourn(hand);
  for (const auto& [id, hand] : crew_.hands()) casualties_.NoteAlive(hand.member.process);
  RETURN_IF_ERROR(casualties_.Verdict());
  RETURN_IF_ERROR(crew_.Place());
  if (casualties_.IsSuspect()) {
    AskAsSuspect();
    return absl::OkStatus();
  }
  trials_.Leave();
  if (!in_flight_.empty() && !IsSetup(*in_flight_.back().task)) crew_.WarmUp();
  for (Round& round : in_flight_) Ask(round, Unassigned(round));
  return absl::OkStatus();
}

void JobRounds::Mourn(const Hand& hand) {
  // It never got to the errands after this one.
  const auto errand = std::ranges::find_if(hand.errands, &Errand::round);
  if (errand == hand.errands.end()) return;
  const Round* round = FindRound(errand->round);
  if (round == nullptr || !round->Needs(*errand)) return;
  Log(hand, fmt::format("was lost with {} shards unanswered{}", errand->shards.size(),
                        trials_.is_on() ? ", while the job was tried alone" : ""));
  trials_.NoteLoss(hand, *errand);
}

JobRounds::Orders JobRounds::Unassigned(const Round& round) {
  std::vector<bool> covered = round.answered;
  for (const auto& [id, hand] : crew_.hands()) {
    for (const Errand& errand : hand.errands) {
      if (!hand.usable() || !round.Needs(errand)) continue;
      for (const uint32_t shard : errand.shards) covered[round.PlaceOf(shard)] = true;
    }
  }
  Orders orders;
  for (size_t place = 0; place < covered.size(); ++place) {
    const WorkerId owner = crew_.owner(round.inputs[place].shard());
    if (!covered[place] && owner != kNobody) *orders[owner].add_shards() = round.inputs[place];
  }
  return orders;
}

void JobRounds::Ask(Round& round, Orders orders) {
  for (auto& [worker, order] : orders) {
    crew_.Ask(crew_.hands().at(worker), round.number, round.stages, std::move(order), round.task);
  }
}

void JobRounds::AskAsSuspect() {
  const auto is_working = [](const auto& entry) {
    return entry.second.usable() && !entry.second.errands.empty();
  };
  if (std::ranges::any_of(crew_.hands(), is_working)) return;
  for (Round& round : in_flight_) {
    Orders orders = Unassigned(round);
    if (orders.empty()) continue;
    if (!trials_.Begin(crew_.hands().at(orders.begin()->first))) return;
    orders.erase(std::next(orders.begin()), orders.end());
    return Ask(round, std::move(orders));
  }
  trials_.Leave();
}

absl::Status JobRounds::Accept(Mailbox::Letter& letter) {
  internal::Report& report = letter.report;
  counters_.bytes += report.wire_bytes() > 0 ? report.wire_bytes() : report.ByteSizeLong();
  const auto found = crew_.hands().find(letter.worker);
  if (found == crew_.hands().end() || !found->second.refusal.ok()) return absl::OkStatus();
  Hand& hand = found->second;
  if (report.error_code() != 0) return AcceptFailure(hand, report);
  if (report.ticket() > hand.last_ticket) return Malformed(hand.Name(), "it answers no order");
  const std::optional errand = crew_.Discharge(hand, report.ticket());
  if (!errand && report.ticket() != 0) return absl::OkStatus();
  counters_.loaded_bytes += report.loaded_bytes();
  counters_.parsed_bytes += report.parsed_bytes();
  const Instant began = errand ? hand.Began(*errand) : Instant();
  hand.heard = letter.arrived;
  changed_ |= std::exchange(hand.stuck, false);
  if (!errand) return absl::OkStatus();  // It only told of its progress.
  if (!crew_.NoteColumns(*errand, report)) return Malformed(hand.Name(), "its columns are unsound");

  changed_ |= !casualties_.empty() || (errand->round == 0 && hand.catching_up == 0);
  Round* round = FindRound(errand->round);
  if (round == nullptr || !round->Needs(*errand)) return absl::OkStatus();
  const double seconds = SecondsBetween(began, letter.arrived);
  const Timing timing = pace_.Measure(hand.id(), errand->shards, seconds);
  if (crew_.hands().size() > 1) round->timings.push_back(timing);
  changed_ |= round->contested;
  return Count(*round, hand, *errand, report);
}

absl::Status JobRounds::AcceptFailure(Hand& hand, const internal::Report& report) {
  constexpr size_t kLongestMessage = 4000;
  const auto code = static_cast<absl::StatusCode>(report.error_code());
  if (code < absl::StatusCode::kCancelled || code > absl::StatusCode::kUnauthenticated) {
    return Malformed(hand.Name(), "its error code is unknown");
  }
  const std::string message = Printable(report.error().substr(0, kLongestMessage));
  Log(hand, "failed: " + message);
  if (code != absl::StatusCode::kUnavailable && code != absl::StatusCode::kResourceExhausted) {
    return {code, message};
  }
  crew_.Dismiss(hand, {code, fmt::format("{}: {}", hand.Name(), message)});
  changed_ = true;
  return absl::OkStatus();
}

absl::Status JobRounds::Count(Round& round, const Hand& hand, const Errand& errand,
                              internal::Report& report) {
  if (const char* fault = check_.FaultOf(*round.task, round.inputs, errand.shards, report)) {
    Log(hand, fmt::format("sent a malformed answer: {}", fault));
    return Malformed(hand.Name(), fault);
  }
  for (internal::ShardOutput& output : *report.mutable_outputs()) {
    const size_t place = round.PlaceOf(output.shard());
    round.answered[place] = true;
    round.outputs[place] = std::move(output);
  }
  round.unanswered -= errand.shards.size();
  casualties_.NoteAnswered(round.number, errand.shards);
  for (internal::Partial& partial : *report.mutable_partials()) {
    RETURN_IF_ERROR(
        round.tree.Add(partial.level(), partial.index(), std::move(*partial.mutable_sum())));
  }
  return absl::OkStatus();
}

void JobRounds::Review(Instant now) {
  next_review_ = After(now, kReviewSeconds);
  changed_ |= crew_.is_expectant() || trials_.AwaitsControl();
  for (auto& [id, hand] : crew_.hands()) {
    changed_ |= stragglers_.EndRespite(hand, now);
    const Round* own = hand.errands.empty() ? nullptr : FindRound(hand.errands.front().round);
    const auto done = own == nullptr ? std::span<const Timing>() : own->timings;
    if (!stragglers_.MarkIfOverdue(hand, now, done, own != nullptr && IsSetup(*own->task)))
      continue;
    changed_ = true;
    for (Round& round : in_flight_) round.contested = true;
  }
}

void JobRounds::Log(const Hand& hand, const std::string& event) const {
  const auto& log = scheduler_.options().log;
  if (log) log(fmt::format("job {}: {} {}", job_, hand.Name(), event));
}

}  // namespace talweg
