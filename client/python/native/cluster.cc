#include "client/python/native/cluster.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "client/cli/job_flags.h"
#include "client/embedded_cluster.h"
#include "client/python/native/data.h"
#include "client/python/native/errors.h"
#include "client/python/native/model.h"
#include "client/remote_cluster.h"
#include "client/reports/job_model.h"
#include "client/reports/json_reports.h"
#include "common/base/status.h"
#include "common/job/spec.h"

namespace talweg::python {
namespace {

using Clock = std::chrono::steady_clock;
using Flags = std::vector<std::pair<std::string, std::string>>;
using Bounds = std::vector<std::tuple<std::string, std::optional<double>, std::optional<double>>>;
using Inputs = std::vector<std::pair<const Data*, v1::DataFile::Role>>;

// The command line's flags give the options of a job their names and their meaning.
absl::StatusOr<v1::JobSpec> SpecOf(const Flags& flags, const Bounds& bounds) {
  const std::vector<cli::JobFlag> known = cli::AllJobFlags();
  cli::Arguments arguments;
  for (const auto& [name, text] : flags) {
    const auto flag = std::ranges::find(known, name, &cli::JobFlag::name);
    if (flag == known.end()) return BadInput("there is no option {}", name);
    if (const absl::Status applied = flag->apply(text, arguments); !applied.ok()) {
      return BadInput("{}: {}", name, MessageOf(applied));
    }
  }
  ASSIGN_OR_RETURN(v1::JobSpec spec, cli::SpecWithBounds(arguments));
  for (const auto& [feature, lower, upper] : bounds) {
    v1::FeatureBounds& entry = *spec.mutable_problem()->add_bounds();
    entry.set_feature(feature);
    if (lower) entry.set_lower(*lower);
    if (upper) entry.set_upper(*upper);
  }
  if (arguments.validation_file) return BadInput("--validate takes a fraction, or data");
  return spec;
}

// A cluster and the process that made it. Its calls run without the GIL, and statuses are JSON.
class ClusterHandle {
 public:
  explicit ClusterHandle(std::unique_ptr<Cluster> cluster) : cluster_(std::move(cluster)) {}
  ClusterHandle(ClusterHandle&&) = default;
  ClusterHandle& operator=(ClusterHandle&&) = delete;
  ~ClusterHandle() {
    // A forked child has none of the threads that the destructor would wait for.
    if (getpid() != process_) std::ignore = cluster_.release();
  }

  std::string Submit(const Flags& flags, const Bounds& bounds, const Inputs& inputs,
                     const std::vector<std::string>& worker_paths) {
    v1::JobSpec spec = Unwrap(SpecOf(flags, bounds));
    std::vector<NamedFile> files;
    for (const auto& [data, role] : inputs) {
      for (const NamedFile& file : data->files) {
        files.push_back(file);
        spec.add_files()->set_role(role);
      }
    }
    for (const std::string& path : worker_paths) spec.add_files()->set_worker_path(path);
    Check(ValidateSpec(spec));  // Before any upload.
    // Waiting for the GIL at every part would let a busy Python thread set the pace.
    constexpr std::chrono::milliseconds kSignalPeriod(50);
    Clock::time_point checked = Clock::now();
    return cli::StatusJson(Unwrap(cluster().Submit(std::move(spec), files, [&](uint64_t, uint64_t) {
      if (Clock::now() - checked < kSignalPeriod) return;
      CheckSignals();
      checked = Clock::now();
    })));
  }

  // Until the job ends, or for about so long.
  std::string Wait(const std::string& job, double seconds) {
    const Clock::time_point start = Clock::now();
    return cli::StatusJson(Unwrap(cluster().Watch(job, [&](const v1::JobStatus&) {
      CheckSignals();
      return Clock::now() - start < std::chrono::duration<double>(seconds);
    })));
  }

  Cluster& cluster() {
    if (getpid() != process_) {
      Check(absl::FailedPreconditionError("a client cannot be used in a forked process"));
    }
    return *cluster_;
  }

 private:
  std::unique_ptr<Cluster> cluster_;
  pid_t process_ = getpid();
};

}  // namespace

void BindCluster(nb::module_& scope) {
  using Self = ClusterHandle&;
  using Job = const std::string&;
  using Iterate = v1::GetModelRequest::Iterate;
  constexpr nb::call_guard<nb::gil_scoped_release> kNoGil;
  nb::enum_<v1::DataFile::Role>(scope, "Role")
      .value("TRAINING", v1::DataFile::TRAINING)
      .value("VALIDATION", v1::DataFile::VALIDATION)
      .value("INITIAL_MODEL", v1::DataFile::INITIAL_MODEL);
  nb::enum_<Iterate>(scope, "Iterate")
      .value("RESULT", v1::GetModelRequest::RESULT)
      .value("AVERAGE", v1::GetModelRequest::AVERAGE)
      .value("LAST", v1::GetModelRequest::LAST);
  scope.def("job_flags", [] {
    std::vector<std::pair<std::string, bool>> takes_value;
    for (const cli::JobFlag& flag : cli::AllJobFlags()) {
      takes_value.emplace_back(flag.name, flag.value != nullptr);
    }
    return takes_value;
  });
  nb::class_<ClusterHandle>(scope, "Cluster")
      .def_static(
          "embed",
          [](int threads) {
            return ClusterHandle(MakeEmbeddedCluster(1, threads > 0 ? threads : UsableCpus()));
          })
      .def_static(
          "connect",
          [](const std::string& address, const std::string& credentials, bool insecure) {
            return ClusterHandle(Unwrap(ConnectToServer({.address = address,
                                                         .credentials = credentials,
                                                         .insecure = insecure,
                                                         .while_waiting = CheckSignals})));
          },
          kNoGil)
      .def("submit", &ClusterHandle::Submit, kNoGil)
      .def("wait", &ClusterHandle::Wait, kNoGil)
      .def(
          "status",
          [](Self self, Job job) { return cli::StatusJson(Unwrap(self.cluster().Status(job))); },
          kNoGil)
      .def(
          "blames_input",
          [](Self self, Job job) { return Unwrap(self.cluster().Status(job)).bad_input(); }, kNoGil)
      .def(
          "cancel",
          [](Self self, Job job) { return cli::StatusJson(Unwrap(self.cluster().Cancel(job))); },
          kNoGil)
      .def(
          "delete", [](Self self, Job job) { Check(self.cluster().Delete(job)); }, kNoGil)
      .def(
          "model",
          [](Self self, Job job, Iterate iterate) {
            return IndexedModel(Unwrap(cli::ModelOf(self.cluster(), job, iterate)));
          },
          kNoGil)
      .def(
          "jobs", [](Self self) { return cli::JobsJson(Unwrap(self.cluster().Jobs())); }, kNoGil)
      .def(
          "workers", [](Self self) { return cli::WorkersJson(Unwrap(self.cluster().Workers())); },
          kNoGil);
}

}  // namespace talweg::python
