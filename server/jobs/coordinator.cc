#include "server/jobs/coordinator.h"

#include <algorithm>
#include <map>
#include <optional>
#include <random>

#include "common/base/status.h"
#include "common/base/text.h"
#include "common/data/files/local_files.h"
#include "common/job/spec.h"
#include "common/job/state.h"
#include "server/jobs/job.h"
#include "server/jobs/server_memory.h"
#include "server/loading/shard_sizes.h"

namespace talweg {
namespace {

constexpr size_t kMaxRequestIdBytes = 200;

internal::JobState FirstState(const internal::JobRecord& record) {
  internal::JobState state;
  v1::JobStatus& status = *state.mutable_status();
  std::random_device entropy;
  // The letter keeps an id from being taken for a number.
  status.set_job(fmt::format("j{:08x}{:03x}", entropy(), entropy() % 0x1000));
  status.set_name(Printable(record.spec().name()));
  status.set_state(v1::JobStatus::QUEUED);
  status.set_submitted(FloatSeconds(std::chrono::system_clock::now().time_since_epoch()).count());
  status.set_shards(record.spec().shards());
  if (status.shards() == 0 && record.has_layout()) {
    status.set_shards(DefaultShards(TotalBytes(record.layout())));
  }
  return state;
}

}  // namespace

Coordinator::Coordinator(Scheduler& scheduler, FileStore& files, ThreadPool& pool,
                         JobOptions options)
    : options_(std::move(options)),
      store_(options_.store),
      memory_(std::make_unique<ServerMemory>(options_.memory)),
      tools_{scheduler, files, pool, *memory_, options_},
      roster_(options_) {
  if (store_ != nullptr) ResumeStoredJobs();
}

Coordinator::~Coordinator() = default;

// A job that cannot be read stays in the store as it is, and holds up no other.
void Coordinator::ResumeStoredJobs() {
  const auto resume = [&](const std::string& job) -> absl::Status {
    ASSIGN_OR_RETURN(internal::JobRecord record, store_->Record(job));
    ASSIGN_OR_RETURN(internal::JobState state, store_->State(job));
    roster_.Add(std::make_shared<Job>(std::move(record), std::move(state), std::nullopt, tools_));
    return absl::OkStatus();
  };
  const absl::StatusOr unfinished = store_->List(/*with_ended=*/false);
  if (!unfinished.ok()) return options_.warn(std::string(unfinished.status().message()));
  for (const v1::JobStatus& status : *unfinished) {
    if (const absl::Status resumed = resume(status.job()); !resumed.ok()) {
      options_.warn(fmt::format("job {} cannot resume: {}", status.job(), MessageOf(resumed)));
      unreadable_[status.job()] = fmt::format("it cannot resume: {}", MessageOf(resumed));
    }
  }
}

v1::JobStatus Coordinator::AsShown(v1::JobStatus stored) const {
  if (const auto found = unreadable_.find(stored.job()); found != unreadable_.end()) {
    stored.set_state(v1::JobStatus::FAILED);
    stored.set_message(found->second);
  }
  return stored;
}

absl::StatusOr<v1::JobStatus> Coordinator::Submit(v1::JobSpec spec) {
  const absl::Status added = AddInlineFiles(spec);
  absl::StatusOr<v1::JobStatus> status = added.ok() ? Accept(spec) : added;
  if (store_ != nullptr) {
    store_->ReleaseFiles(spec);
  } else if (!status.ok()) {
    for (const v1::DataFile& file : spec.files()) tools_.files.Remove(file.upload_id());
  }
  return status;
}

absl::Status Coordinator::AddInlineFiles(v1::JobSpec& spec) {
  for (v1::DataFile& file : *spec.mutable_files()) {
    if (!file.has_content()) continue;
    std::string content = std::move(*file.mutable_content());
    if (store_ == nullptr) {
      file.set_upload_id(tools_.files.Add(MemoryFile(std::move(content))));
    } else {
      ASSIGN_OR_RETURN(*file.mutable_upload_id(),
                       store_->AddFile([&](AppendBytes append) { return append(content); }));
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<std::string> Coordinator::EarlierJob(const v1::JobSpec& spec) const {
  if (spec.request_id().size() > kMaxRequestIdBytes) {
    return BadInput("request_id has {} bytes; the limit is {}", spec.request_id().size(),
                    kMaxRequestIdBytes);
  }
  if (store_ == nullptr || spec.request_id().empty()) return "";
  absl::StatusOr<std::string> job = store_->JobOfRequest(spec.request_id());
  return absl::IsNotFound(job.status()) ? std::string() : job;
}

absl::StatusOr<v1::JobStatus> Coordinator::Accept(const v1::JobSpec& spec) {
  ASSIGN_OR_RETURN(std::string earlier, EarlierJob(spec));
  if (!earlier.empty()) return Status(earlier);
  RETURN_IF_ERROR(ValidateSpec(spec));
  internal::JobRecord record;
  *record.mutable_spec() = spec;
  ASSIGN_OR_RETURN(std::optional<JobInputs> inputs, OpenJobInputs(spec, tools_.files));
  // A store keeps the files, so a job need not hold its initial model while it is queued.
  if (store_ != nullptr) inputs.reset();
  if (WorkerPaths(spec).empty()) {
    ASSIGN_OR_RETURN(*record.mutable_layout(), InspectTrainingFiles(spec, tools_.files));
  } else {
    RETURN_IF_ERROR(
        ExpandWorkerPaths(*record.mutable_spec(), tools_.scheduler, suspension_.get_token()));
  }
  internal::JobState state = FirstState(record);

  const std::scoped_lock lock(membership_mutex_);
  ASSIGN_OR_RETURN(earlier, EarlierJob(spec));  // Two copies may have come at once.
  if (!earlier.empty()) return Status(earlier);
  if (store_ != nullptr) RETURN_IF_ERROR(store_->Add(record, state));
  const auto job =
      std::make_shared<Job>(std::move(record), std::move(state), std::move(inputs), tools_);
  options_.inform(fmt::format("job {} submitted{}", job->id(),
                              spec.name().empty() ? "" : " as " + Quoted(spec.name())));
  roster_.Add(job);
  return job->board().Status();
}

absl::StatusOr<internal::JobState> Coordinator::StoredState(const std::string& job) const {
  if (store_ == nullptr) return UnknownJob(job);
  ASSIGN_OR_RETURN(internal::JobState state, store_->State(job));
  *state.mutable_status() = AsShown(state.status());
  return state;
}

absl::StatusOr<v1::JobStatus> Coordinator::Status(const std::string& job,
                                                  std::chrono::milliseconds patience) const {
  if (const std::shared_ptr live = roster_.Find(job)) return live->board().Status(patience);
  ASSIGN_OR_RETURN(const internal::JobState state, StoredState(job));
  return state.status();
}

absl::StatusOr<v1::JobHistory> Coordinator::History(const std::string& job) const {
  if (const std::shared_ptr live = roster_.Find(job)) return live->board().State().history();
  ASSIGN_OR_RETURN(const internal::JobState state, StoredState(job));
  return state.history();
}

absl::StatusOr<v1::Model> Coordinator::Model(const v1::GetModelRequest& request) const {
  JobStore::Iterate iterate = request.iterate();
  if (!v1::GetModelRequest::Iterate_IsValid(iterate)) return BadInput("there is no such iterate");
  if (const std::shared_ptr live = roster_.Find(request.job())) return live->Model(iterate);
  ASSIGN_OR_RETURN(const internal::JobState state, StoredState(request.job()));
  const bool succeeded = state.status().state() == v1::JobStatus::SUCCEEDED;
  if (std::ranges::count(state.same_as_result(), iterate) > 0) {
    iterate = v1::GetModelRequest::RESULT;
  }
  if (iterate == v1::GetModelRequest::RESULT && !succeeded) {
    return LacksIterate(state.status(), iterate);
  }
  absl::StatusOr<v1::Model> model = store_->ReadModel(request.job(), iterate);
  if (absl::IsNotFound(model.status()) && !succeeded) return LacksIterate(state.status(), iterate);
  if (model.ok()) *model->mutable_status() = state.status();
  return model;
}

absl::StatusOr<v1::JobStatus> Coordinator::Cancel(const std::string& job) {
  if (const std::shared_ptr live = roster_.Find(job)) roster_.Cancel(*live);
  return Status(job, std::chrono::hours(1));
}

absl::Status Coordinator::Delete(const std::string& job) {
  // A job whose record is damaged can still be deleted.
  const absl::Status cancelled = Cancel(job).status();
  if (!absl::IsDataLoss(cancelled)) RETURN_IF_ERROR(cancelled);
  std::unique_lock lock(membership_mutex_);
  roster_.Remove(job);
  if (store_ == nullptr) return absl::OkStatus();
  ASSIGN_OR_RETURN(const std::vector<std::string> unused, store_->Remove(job));
  lock.unlock();
  if (!unused.empty()) tools_.scheduler.Forget(unused);
  options_.inform(fmt::format("job {} deleted", job));
  return absl::OkStatus();
}

absl::StatusOr<std::vector<v1::JobStatus>> Coordinator::Jobs() const {
  // The roster first: a job that leaves it meanwhile has its end in the store.
  const std::vector live = roster_.All();
  std::vector<v1::JobStatus> statuses;
  if (store_ == nullptr) {
    for (const auto& job : live) statuses.push_back(job->board().Status());
    return statuses;
  }
  std::map<std::string, const Job*> by_id;
  for (const auto& job : live) by_id[job->id()] = job.get();
  ASSIGN_OR_RETURN(statuses, store_->List(/*with_ended=*/true));
  for (v1::JobStatus& status : statuses) {
    if (const auto found = by_id.find(status.job()); found != by_id.end()) {
      status = found->second->board().Status();
    }
    status = AsShown(std::move(status));
  }
  return statuses;
}

std::vector<v1::JobStatus> Coordinator::LiveJobs() const {
  std::vector<v1::JobStatus> statuses;
  for (const auto& job : roster_.All()) statuses.push_back(job->board().Status());
  std::erase_if(statuses, HasEnded);
  return statuses;
}

absl::StatusOr<JobStore::Counts> Coordinator::CountJobs() const {
  JobStore::Counts counts;
  if (store_ != nullptr) {
    ASSIGN_OR_RETURN(counts, store_->CountEnded());
  }
  for (const auto& job : roster_.All()) {
    if (!job->is_stored()) ++counts[job->board().Status().state()];
  }
  return counts;
}

}  // namespace talweg
