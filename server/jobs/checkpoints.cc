#include "server/jobs/checkpoints.h"

#include <algorithm>
#include <cereal/archives/binary.hpp>
#include <cereal/types/string.hpp>
#include <new>
#include <utility>

#include "common/base/digest.h"
#include "common/base/sleep.h"
#include "common/base/status.h"
#include "common/link/spans.h"
#include "server/jobs/job_store.h"

namespace talweg {
namespace {

// A method's state grows as it runs, so the first checkpoints say little about the next.
constexpr double kAssumedBytesPerSecond = 500e6;
constexpr std::chrono::seconds kRetryPeriod(5);

template <class Number>
void AddNumbers(std::span<const Number> numbers, Digest& digest) {
  digest.Add({reinterpret_cast<const char*>(numbers.data()), numbers.size_bytes()});
}

}  // namespace

absl::StatusOr<Checkpoint> Checkpoints::OpenNewest() const try {
  Checkpoint checkpoint;
  ASSIGN_OR_RETURN(checkpoint.training, options_.store->OpenCheckpoint(job_));
  std::string header;
  cereal::BinaryInputArchive{*checkpoint.training}(header);
  if (!checkpoint.header.ParseFromString(header) ||
      checkpoint.header.layout() != kCheckpointLayout) {
    return absl::DataLossError("it is from a version of talweg with other methods");
  }
  return checkpoint;
} catch (const cereal::Exception& error) {
  return absl::DataLossError(error.what());
} catch (const std::bad_alloc&) {
  return absl::UnavailableError("the server has no memory for it");
} catch (const std::ios_base::failure& error) {
  return absl::UnavailableError(error.what());
}

absl::StatusOr<std::optional<Checkpoint>> Checkpoints::Latest(const std::stop_token& stop) const {
  while (options_.store != nullptr) {
    absl::StatusOr<Checkpoint> newest = OpenNewest();
    if (newest.ok()) return *std::move(newest);
    if (absl::IsNotFound(newest.status())) break;
    RETURN_IF_ERROR(Recover(newest.status(), stop));
  }
  return std::nullopt;
}

absl::Status Checkpoints::Recover(const absl::Status& cause, const std::stop_token& stop) const {
  if (absl::IsDataLoss(cause)) {
    options_.warn(fmt::format("job {} passes over a checkpoint: {}", job_, MessageOf(cause)));
    return options_.store->DropCheckpoint(job_);
  }
  if (!absl::IsUnavailable(cause)) return cause;
  const std::string what = fmt::format("waiting to read its checkpoint: {}", MessageOf(cause));
  board_.SayWaitingFor(what);
  options_.warn(fmt::format("job {} is {}", job_, what));
  Sleep(kRetryPeriod, stop);
  board_.SayWaitingFor("");
  return stop.stop_requested() ? absl::CancelledError() : absl::OkStatus();
}

void Checkpoints::Begin(const internal::DataLayout& layout, const internal::Bind& bind,
                        bool rounded, uint64_t bytes) {
  if (options_.store == nullptr) return;
  Digest numbering;
  for (const internal::FileLayout& file : layout.files()) numbering.Add(file.id());
  AddNumbers(View(bind.keys()), numbering);
  AddNumbers(View(bind.columns()), numbering);
  header_.set_layout(kCheckpointLayout);
  header_.set_rounded(rounded);
  header_.set_numbering(numbering.Text());
  least_cost_ = FloatSeconds(bytes / kAssumedBytesPerSecond);
  last_ = Clock::now();
}

absl::Status Checkpoints::Restore(const Checkpoint& checkpoint, Training& training) const {
  if (checkpoint.header.numbering() != header_.numbering()) {
    return absl::DataLossError("the rows were read differently when it was written");
  }
  return training.Restore(*checkpoint.training);
}

bool Checkpoints::IsDue() const {
  return options_.store != nullptr &&
         options_.checkpoint_is_due(Clock::now() - last_, std::max(least_cost_, last_cost_));
}

bool Checkpoints::Write(const Training& training) {
  if (options_.store == nullptr) return false;
  const Clock::time_point start = Clock::now();
  *header_.mutable_state() = board_.State();
  v1::Recovery& recovery = *header_.mutable_state()->mutable_status()->mutable_recovery();
  recovery.set_checkpoints(recovery.checkpoints() + 1);
  const absl::Status written = options_.store->WriteCheckpoint(job_, [&](std::ostream& out) {
    cereal::BinaryOutputArchive{out}(header_.SerializeAsString());
    training.Save(out);
  });
  last_ = Clock::now();
  last_cost_ = last_ - start;
  recovery.set_checkpoint_seconds(recovery.checkpoint_seconds() + last_cost_.count());
  if (written.ok()) {
    board_.Edit([&](v1::JobStatus& status) { *status.mutable_recovery() = recovery; });
    board_.Warn("");
  } else if (!failing_) {
    board_.Warn(fmt::format("the job goes on without new checkpoints: {}", MessageOf(written)));
    options_.warn(fmt::format("job {} has no new checkpoint: {}", job_, MessageOf(written)));
  }
  failing_ = !written.ok();
  return written.ok();
}

}  // namespace talweg
