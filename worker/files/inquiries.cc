#include "worker/files/inquiries.h"

#include <new>
#include <utility>

#include "common/base/digest.h"
#include "common/base/status.h"
#include "worker/files/answers.h"

namespace talweg {
namespace {

constexpr size_t kMostRememberedBytes = 8 << 20;
constexpr size_t kBytesOfAnEntry = 256;

}  // namespace

Inquiries::~Inquiries() {
  for (Inquiry& inquiry : inquiries_) inquiry.thread.request_stop();
  inquiries_.clear();
  if (own_ != nullptr) own_->DropUnpackedCopies();
}

bool Inquiries::Take(const internal::Order& order) {
  const bool ends = order.kind() == internal::Order::END && jobs_.erase(order.job()) > 0;
  if (!ends && order.kind() != internal::Order::INQUIRE) return false;
  inquiries_.remove_if([](const Inquiry& inquiry) { return inquiry.done.load(); });
  if (ends) {
    for (Inquiry& inquiry : inquiries_) {
      if (inquiry.job == order.job()) inquiry.thread.request_stop();
    }
    if (jobs_.empty() && own_ != nullptr) own_->DropUnpackedCopies();
    return true;
  }
  jobs_.insert(order.job());
  Inquiry& inquiry = inquiries_.emplace_back();
  inquiry.job = order.job();
  inquiry.thread = std::jthread([this, order, &done = inquiry.done](const std::stop_token& stop) {
    Reply(order, stop);
    done = true;
  });
  return true;
}

void Inquiries::Reply(const internal::Order& order, const std::stop_token& stop) {
  absl::StatusOr<std::string> answer;
  try {
    answer = Answer(order.question(), stop);
  } catch (const std::bad_alloc&) {
    answer = absl::ResourceExhaustedError("a worker ran out of memory");
  }
  if (stop.stop_requested()) return;
  internal::Report report;
  report.set_job(order.job());
  report.set_ticket(order.ticket());
  report.set_error_code(answer.status().raw_code());
  report.set_error(std::string(answer.status().message()));
  if (answer.ok()) report.set_answer(*std::move(answer));
  link_.Send(std::move(report));
}

absl::StatusOr<std::string> Inquiries::Answer(const std::string& question,
                                              const std::stop_token& stop) {
  if (own_ == nullptr) return absl::FailedPreconditionError("the worker has no --data-root");
  internal::Question parsed;
  if (!parsed.ParseFromString(question)) parsed.Clear();
  Digest digest;
  digest.Add(question);
  {
    const std::scoped_lock lock(mutex_);
    const auto found = remembered_.find(digest.Text());
    if (found != remembered_.end()) return found->second;
  }
  ASSIGN_OR_RETURN(const internal::Answer answer, AnswerQuestion(parsed, *own_, pool_, stop));
  std::string bytes = answer.SerializeAsString();
  // The other questions name files by their paths alone, which may come to hold something else.
  const bool lasts =
      parsed.has_glance() || parsed.has_inspect() || parsed.has_cut() || parsed.has_blame();
  if (!lasts || bytes.size() > kMostRememberedBytes) return bytes;
  const std::scoped_lock lock(mutex_);
  if (remembered_bytes_ > kMostRememberedBytes) {
    remembered_.clear();
    remembered_bytes_ = 0;
  }
  remembered_bytes_ += bytes.size() + kBytesOfAnEntry;
  remembered_.emplace(digest.Text(), bytes);
  return bytes;
}

}  // namespace talweg
