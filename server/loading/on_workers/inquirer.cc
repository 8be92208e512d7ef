#include "server/loading/on_workers/inquirer.h"

#include <utility>

#include "common/base/random_id.h"
#include "common/base/status.h"
#include "common/base/text.h"

namespace talweg {
namespace {

// It stands in the place of a job's id in orders and reports.
std::string UniqueName() { return "files-" + RandomId(); }

absl::StatusOr<internal::Answer> AnswerIn(const internal::Report& report) {
  if (report.error_code() != 0) {
    return absl::Status(static_cast<absl::StatusCode>(report.error_code()),
                        Printable(report.error()));
  }
  internal::Answer answer;
  if (!answer.ParseFromString(report.answer())) return MalformedAnswer();
  return answer;
}

}  // namespace

Inquirer::Inquirer(Scheduler& scheduler, RoundCounters& counters, std::stop_token stop)
    : scheduler_(scheduler),
      counters_(counters),
      name_(UniqueName()),
      stop_(std::move(stop)),
      on_stop_(stop_, [this] { mailbox_->Ring(); }) {
  scheduler_.OpenJob(name_, mailbox_);
  Refresh();
}

Inquirer::~Inquirer() {
  scheduler_.CloseJob(name_);
  internal::Order end;
  end.set_kind(internal::Order::END);
  for (const WorkerId worker : asked_) Send(worker, end);
}

std::string Inquirer::NameOf(WorkerId worker) const {
  return fmt::format("worker {} ({})", worker, Quoted(workers_.at(worker).status.name()));
}

absl::Status Inquirer::On(WorkerId worker, const absl::Status& error) const {
  return {error.code(), fmt::format("on {}: {}", NameOf(worker), MessageOf(error))};
}

void Inquirer::Ask(WorkerId worker, const internal::Question& question) {
  asked_.insert(worker);
  pending_[worker] = ++questions_;
  internal::Order order;
  order.set_kind(internal::Order::INQUIRE);
  order.set_ticket(questions_);
  order.set_question(question.SerializeAsString());
  Send(worker, std::move(order));
}

void Inquirer::AskNewcomers(const internal::Question& question) {
  for (const auto& [worker, member] : workers_) {
    if (!asked_.contains(worker)) Ask(worker, question);
  }
}

void Inquirer::Send(WorkerId worker, internal::Order order) {
  order.set_job(name_);
  counters_.bytes += order.ByteSizeLong();
  workers_.at(worker).link->Send({std::move(order), nullptr});
}

void Inquirer::Refresh() {
  workers_ = scheduler_.members();
  std::erase_if(workers_, [](const auto& entry) { return !entry.second.status.has_data_root(); });
  std::erase_if(asked_, [&](WorkerId worker) { return !workers_.contains(worker); });
  std::erase_if(pending_, [&](const auto& entry) { return !workers_.contains(entry.first); });
}

absl::StatusOr<std::vector<Inquirer::Reply>> Inquirer::Await(std::optional<Instant> deadline) {
  if (stop_.stop_requested()) return absl::CancelledError();
  const std::vector<Mailbox::Letter> letters = mailbox_->Collect(deadline);
  if (stop_.stop_requested()) return absl::CancelledError();
  Refresh();
  std::vector<Reply> replies;
  for (const Mailbox::Letter& letter : letters) {
    counters_.bytes += letter.report.ByteSizeLong();
    const auto question = pending_.find(letter.worker);
    if (question == pending_.end() || question->second != letter.report.ticket()) continue;
    pending_.erase(question);
    replies.push_back({letter.worker, AnswerIn(letter.report)});
  }
  return replies;
}

}  // namespace talweg
