#include "server/loading/on_workers/copies.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "common/base/digest.h"
#include "common/base/status.h"
#include "common/base/text.h"

namespace talweg {
namespace {

// More than any disk holds, and little enough for sums of sizes not to overflow.
constexpr uint64_t kLargestFile = uint64_t{1} << 48;

bool IsSound(const internal::Answer::Copy& copy, size_t place) {
  return copy.digest().size() == Digest::kDigits &&
         std::ranges::all_of(copy.digest(), absl::ascii_isxdigit) && copy.size() <= kLargestFile &&
         copy.same_as() <= place;
}

absl::Status Differs(const Copies::Entry& entry, const std::string& worker) {
  return absl::FailedPreconditionError(
      fmt::format("{} on {} differs from {}: the file has changed, or its copies are not the same",
                  Printable(entry.id.path), worker,
                  entry.witness.empty() ? "what the job started with"
                                        : fmt::format("what the job found on {}", entry.witness)));
}

}  // namespace

Copies::Copies(std::vector<Entry> entries, internal::Question question, Scheduler& scheduler,
               RoundCounters& counters)
    : scheduler_(scheduler),
      counters_(counters),
      entries_(std::move(entries)),
      thread_([this, question = std::move(question)](const std::stop_token& stop) mutable {
        Watch(std::move(question), stop);
      }) {}

bool Copies::HasAnswered(WorkerId worker) const {
  const std::scoped_lock lock(mutex_);
  return held_.contains(worker);
}

bool Copies::Has(WorkerId worker, size_t entry) const {
  const std::scoped_lock lock(mutex_);
  const auto found = held_.find(worker);
  return found != held_.end() && found->second[entry];
}

std::vector<Copies::Entry> Copies::entries() const {
  const std::scoped_lock lock(mutex_);
  return entries_;
}

absl::Status Copies::Check() const {
  const std::scoped_lock lock(mutex_);
  return failure_;
}

void Copies::Watch(internal::Question question, const std::stop_token& stop) {
  for (const Entry& entry : entries()) question.mutable_describe()->add_paths(entry.id.path);
  Inquirer inquirer(scheduler_, counters_, stop);
  while (true) {
    inquirer.AskNewcomers(question);
    const absl::StatusOr<std::vector<Inquirer::Reply>> replies = inquirer.Await();
    if (!replies.ok()) return;
    for (const auto& [worker, answer] : *replies) {
      const absl::Status error =
          answer.ok() ? absl::OkStatus() : inquirer.On(worker, answer.status());
      if (absl::IsResourceExhausted(error)) {
        NoteLackOfRoom(worker, error);
        continue;
      }
      const std::scoped_lock lock(mutex_);
      failure_.Update(answer.ok() ? Note(worker, inquirer.NameOf(worker), *answer) : error);
    }
    {
      const std::scoped_lock lock(mutex_);
      std::erase_if(held_, [&](auto& entry) { return !inquirer.workers().contains(entry.first); });
    }
    if (!replies->empty()) scheduler_.AnnounceChange();
  }
}

absl::Status Copies::Note(WorkerId worker, const std::string& name,
                          const internal::Answer& answer) {
  if (std::cmp_not_equal(answer.copies_size(), entries_.size())) return MalformedAnswer();
  std::vector<bool> held(entries_.size());
  for (size_t i = 0; i < entries_.size(); ++i) {
    const internal::Answer::Copy& copy = answer.copies(static_cast<int>(i));
    if (copy.digest().empty()) continue;
    if (!IsSound(copy, i)) return MalformedAnswer();
    Entry& entry = entries_[i];
    if (entry.id.digest.empty()) {
      entry.id.digest = copy.digest();
      entry.size = copy.size();
    }
    if (copy.digest() != entry.id.digest) return Differs(entry, name);
    if (entry.witness.empty()) entry.witness = name;
    MarkAliases(copy.same_as(), i);
    held[i] = true;
  }
  held_[worker] = std::move(held);
  return absl::OkStatus();
}

void Copies::NoteLackOfRoom(WorkerId worker, const absl::Status& error) {
  const std::scoped_lock lock(mutex_);
  held_[worker] = std::vector<bool>(entries_.size());
  lack_of_room_ = error;
}

absl::Status Copies::LackOfRoom() const {
  const std::scoped_lock lock(mutex_);
  return lack_of_room_;
}

// Each worker may know of other links, so this joins whole families.
void Copies::MarkAliases(size_t a, size_t b) {
  while (entries_[a].alias_of) a = *entries_[a].alias_of;
  while (entries_[b].alias_of) b = *entries_[b].alias_of;
  if (a != b) entries_[std::max(a, b)].alias_of = std::min(a, b);
}

}  // namespace talweg
