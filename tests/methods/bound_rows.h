#pragma once

#include "server/in_memory_worker.h"
#include "server/jobs/job_inputs.h"
#include "server/loading/load_data.h"
#include "server/loading/settle_problem.h"
#include "server/methods/method.h"
#include "server/rounds/job_rounds.h"
#include "tests/support/status_matchers.h"

namespace talweg {

// A new worker that has loaded and bound the one file of a job, for a method to work on.
class BoundRows {
 public:
  explicit BoundRows(v1::JobSpec spec, uint32_t shards = 3)
      : spec_(std::move(spec)), rounds_(scheduler_, "job", shards, counters_, {}) {
    v1::DataFile& file = *spec_.mutable_files(0);
    file.set_upload_id(files_.Add(MemoryFile(file.content())));
    internal::Load load;
    *load.mutable_layout() = Must(InspectTrainingFiles(spec_, files_));
    load.set_shards(rounds_.shards());
    load.set_loss(spec_.problem().loss().kind());
    DirectAccess access(files_, pool_);
    data_ = Must(LoadData(load, access, rounds_, pool_));
    v1::Problem problem = spec_.problem();
    if (spec_.selection().has_l1()) problem.set_l1(0);
    std::vector<std::string> ignored;
    *task_.mutable_bind() = Must(SettleProblem(problem, load.layout(), data_, ignored));
    Must(rounds_.Run(task_));
    binding_.emplace(task_.bind());
  }

  const v1::JobSpec& spec() const { return spec_; }
  const internal::Bind& bind() const { return task_.bind(); }
  uint64_t rounds() const { return counters_.rounds; }
  MethodContext Context(std::span<const double> start = {}) {
    return {data_, *binding_, rounds_, pool_, 5, start};
  }

 private:
  v1::JobSpec spec_;
  ThreadPool pool_{1};
  FileStore files_;
  Scheduler scheduler_;
  InMemoryWorker worker_{scheduler_, files_, pool_};
  RoundCounters counters_;
  JobRounds rounds_;
  DataSet data_;
  internal::Task task_;
  std::optional<Binding> binding_;
};

}  // namespace talweg
