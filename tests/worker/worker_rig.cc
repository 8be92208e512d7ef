#include "tests/worker/worker_rig.h"

#include <set>
#include <stdexcept>

#include "common/base/digest.h"
#include "common/base/random.h"
#include "common/base/status.h"
#include "common/data/layout.h"
#include "common/data/pieces.h"
#include "common/link/spans.h"

namespace talweg {

class CountedFiles::Text final : public File {
 public:
  Text(const CountedFiles& files, std::string id) : files_(files), id_(std::move(id)) {}

  uint64_t size() const override { return files_.texts_.at(id_).size(); }
  absl::Status Read(uint64_t offset, std::span<char> out) const override {
    ++files_.reads;
    files_.on_read(id_);
    if (offset + out.size() > size()) return absl::OutOfRangeError("past the end");
    files_.texts_.at(id_).copy(out.data(), out.size(), offset);
    return absl::OkStatus();
  }

 private:
  const CountedFiles& files_;
  std::string id_;
};

internal::FileLayout CountedFiles::Add(std::string name, std::string text) {
  Digest digest;
  digest.Add(text);
  internal::FileLayout file;
  file.set_id(digest.Text());
  file.set_name(std::move(name));
  file.set_size(text.size());
  texts_.emplace(file.id(), std::move(text));
  return file;
}

absl::StatusOr<std::shared_ptr<const File>> CountedFiles::Open(const std::string& id,
                                                               uint64_t /*size*/) const {
  if (!texts_.contains(id)) return absl::FailedPreconditionError("the file has changed");
  return std::make_shared<const Text>(*this, id);
}

std::string SparseRows(int rows, int features, int entries, int classes, uint64_t seed) {
  Random random(seed);
  std::string text;
  const int group = features / entries;
  for (int row = 0; row < rows; ++row) {
    text += std::to_string(random.Below(classes));
    for (int e = 0; e < entries; ++e) {
      text += fmt::format(" {}:0.{}", 1 + e * group + random.Below(group), 1 + random.Below(99));
    }
    text += '\n';
  }
  return text;
}

std::string TableRows(int rows) {
  Random random(2);
  std::string text = "y,w,a,b,town\n";
  for (int row = 0; row < rows; ++row) {
    const std::string a = row % 7 == 3 ? "" : fmt::format("{:.3f}", random.Uniform());
    text += fmt::format("{},{},{},{:.2f},town{}\n", random.Below(2) == 0 ? "no" : "yes",
                        1 + random.Below(3), a, random.Uniform(), random.Below(30));
  }
  return text;
}

RigJob::RigJob(CountedFiles& files, WorkerResources* resources, int threads)
    : pool_(threads),
      shards_(*this, files, pool_, {}, resources != nullptr ? *resources : unlimited_) {}

internal::Task RigJob::LoadTask(CountedFiles& files, const std::string& name, std::string text,
                                uint64_t piece_bytes) {
  v1::DataOptions options;
  if (name.ends_with(".csv")) {
    options.set_label_column("y");
    options.set_weight_column("w");
  }
  internal::Task task;
  internal::Load& load = *task.mutable_load();
  *load.mutable_layout() = InspectFiles({files.Add(name, std::move(text))}, options, files).value();
  ThreadPool pool(1);
  const std::vector pieces = CutIntoPieces(load.layout(), piece_bytes, files, pool).value();
  load.mutable_pieces()->Add(pieces.begin(), pieces.end());
  load.set_shards(kShards);
  return task;
}

internal::Task RigJob::BindTask(const internal::Report& loaded) {
  std::set<uint64_t> keys;
  std::set<LabelValue> labels;
  for (const internal::ShardOutput& output : loaded.outputs()) {
    keys.insert(output.summary().keys().begin(), output.summary().keys().end());
    for (const internal::Label& label : output.summary().labels()) labels.insert(FromProto(label));
  }
  internal::Task task;
  internal::Bind& bind = *task.mutable_bind();
  bind.mutable_means()->Resize(loaded.outputs(0).summary().columns_size(), 0.5);
  if (!bind.means().empty()) keys.erase(*keys.rbegin());  // A table may drop features.
  for (const uint64_t key : keys) {
    bind.add_columns(keys.size() - 1 - bind.keys_size());
    bind.add_keys(key);
  }
  for (const LabelValue& label : labels) *bind.add_classes() = ToProto(label);
  bind.mutable_problem()->mutable_loss()->set_kind(v1::Loss::LOGISTIC);
  bind.mutable_problem()->set_l2(0.01);
  return task;
}

Dispatch RigJob::OrderFor(internal::Task task) {
  Dispatch dispatch{.task = std::make_shared<const internal::Task>(std::move(task))};
  dispatch.order.set_job("job");
  dispatch.order.set_ticket(1);
  dispatch.order.set_job_shards(kShards);
  dispatch.order.set_data(kData);
  for (uint32_t shard = 0; shard < kShards; ++shard) dispatch.order.add_shards()->set_shard(shard);
  return dispatch;
}

internal::Report RigJob::Run(const Dispatch& dispatch) { return shards_.Execute(dispatch).value(); }

internal::Report RigJob::LoadAndBind(internal::Task load) {
  internal::Report loaded = Run(std::move(load));
  AnswerOf(loaded);
  bind_ = BindTask(loaded);
  AnswerOf(Run(bind_));
  return loaded;
}

std::vector<double> RigJob::Point() const {
  std::vector<double> point(Binding(bind_.bind()).shape.size());
  Random random(3);
  for (double& x : point) x = random.Uniform() - 0.5;
  return point;
}

internal::Task RigJob::SweepTask() const {
  internal::Task task;
  Assign(task.mutable_sweep()->mutable_point(), Point());
  return task;
}

internal::Task RigJob::LocalStepsTask() const {
  internal::Task task;
  internal::LocalSteps& steps = *task.mutable_local_steps();
  steps.mutable_method()->set_kind(v1::Method::ADAM);
  steps.mutable_method()->set_batch_rows(300);
  steps.mutable_method()->set_step_size(0.1);
  steps.set_steps(3);
  steps.set_total_weight(1000);
  return task;
}

internal::Task RigJob::SplitTask() {
  internal::Task task;
  task.mutable_census();
  const internal::Report census = Run(task);
  internal::Split& split = *task.mutable_split();
  uint64_t rows = 0;
  for (int own = 0; own < census.outputs(0).piece_rows_size(); ++own) {
    for (const internal::ShardOutput& output : census.outputs()) {
      split.add_first_rows(rows);
      if (own < output.piece_rows_size()) rows += output.piece_rows(own);
    }
  }
  split.add_first_rows(rows);
  split.add_ends(rows / 3);
  split.add_ends(rows);
  return task;
}

std::string AnswerOf(internal::Report report) {
  if (report.error_code() != 0) throw std::runtime_error(report.error());
  report.clear_busy_seconds();
  report.clear_loaded_bytes();
  report.clear_parsed_bytes();
  return report.SerializeAsString();
}

ResourceOptions::Log LogLines::Sink() {
  return [this](std::string_view line) {
    const std::scoped_lock lock(mutex_);
    lines_.emplace_back(line);
  };
}

std::vector<std::string> LogLines::lines() {
  const std::scoped_lock lock(mutex_);
  return lines_;
}

}  // namespace talweg
