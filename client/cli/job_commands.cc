// The commands that work on a cluster.

#include <unistd.h>

#include <algorithm>
#include <memory>
#include <utility>

#include "client/cli/commands.h"
#include "client/cli/interruption.h"
#include "client/cli/job_flags.h"
#include "client/cli/output_file.h"
#include "client/cli/progress.h"
#include "client/cli/text_reports.h"
#include "client/embedded_cluster.h"
#include "client/reports/console.h"
#include "client/reports/job_model.h"
#include "client/reports/json_reports.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/job/spec.h"
#include "common/job/state.h"
#include "common/model/model_file.h"

namespace talweg::cli {
namespace {

using Iterate = v1::GetModelRequest::Iterate;

absl::StatusOr<std::unique_ptr<Cluster>> ClusterForTraining(const Arguments& arguments) {
  const ServerOptions& server = arguments.server;
  if (server.address.empty()) {
    if (server.insecure || !server.credentials.empty()) {
      return BadInput("{} needs --server or TALWEG_SERVER; without one, train runs here",
                      server.insecure ? "--insecure" : "--credentials");
    }
    if (arguments.on_workers) {
      return BadInput(
          "--on-workers needs --server or TALWEG_SERVER: it names files below the --data-root of "
          "a server's workers. Without it, train reads local files here");
    }
    return MakeEmbeddedCluster(arguments.workers.value_or(1), arguments.ThreadsOrDefault());
  }
  if (arguments.workers || arguments.threads) {
    return BadInput(
        "{} sizes the embedded cluster, so it does not go with --server or TALWEG_SERVER",
        arguments.workers ? "--workers" : "--threads");
  }
  return ConnectToServer(server);
}

absl::StatusOr<v1::JobSpec> SpecOf(const Arguments& arguments) {
  ASSIGN_OR_RETURN(v1::JobSpec spec, SpecWithBounds(arguments));
  RETURN_IF_ERROR(ValidateSpec(spec));
  return spec;
}

absl::StatusOr<v1::JobStatus> StartJob(Cluster& cluster, v1::JobSpec spec,
                                       const Arguments& arguments) {
  Arguments local = arguments;
  if (arguments.on_workers) {
    if (std::ranges::count(arguments.data, "-") > 0) {
      return BadInput("standard input (-) is not on the workers, so it rules out --on-workers");
    }
    local.data.clear();
  }
  ASSIGN_OR_RETURN(std::vector<NamedFile> files, OpenDataAndCheckOutput(local));
  for (size_t i = 0; i < files.size(); ++i) spec.add_files();
  const auto add = [&](NamedFile file, v1::DataFile::Role role) {
    files.push_back(std::move(file));
    spec.add_files()->set_role(role);
  };
  if (arguments.validation_file && arguments.on_workers) {
    spec.add_files()->set_role(v1::DataFile::VALIDATION);  // For ValidateSpec to refuse.
  } else if (arguments.validation_file) {
    ASSIGN_OR_RETURN(const std::vector<NamedFile> more,
                     OpenInputs({&*arguments.validation_file, 1}));
    for (const NamedFile& file : more) add(file, v1::DataFile::VALIDATION);
  }
  if (arguments.initial_model) {
    ASSIGN_OR_RETURN(NamedFile file, OpenModel(*arguments.initial_model));
    add(std::move(file), v1::DataFile::INITIAL_MODEL);
  }
  if (arguments.on_workers) {
    for (const std::string& path : arguments.data) spec.add_files()->set_worker_path(path);
  }
  RETURN_IF_ERROR(ValidateSpec(spec));  // Now with the roles, and still before any upload.
  Progress progress;
  return cluster.Submit(std::move(spec), files,
                        [&](uint64_t sent, uint64_t total) { progress.ShowUpload(sent, total); });
}

// Shows a job's progress until it ends, or until `watcher` has had enough.
absl::StatusOr<v1::JobStatus> Follow(Cluster& cluster, const std::string& job, bool with_bar,
                                     Cluster::Watcher watcher) {
  Progress progress(with_bar);
  return cluster.Watch(job, [&](const v1::JobStatus& status) {
    progress.Show(status);
    return watcher(status);
  });
}

absl::Status PrintStatus(const v1::JobStatus& status, const Arguments& arguments) {
  return Print(arguments.json ? StatusJson(status) : StatusText(status));
}

// Says why a job fell short, if it did.
Outcome Verdict(const v1::JobStatus& status) {
  if (status.state() == v1::JobStatus::CANCELLED) {
    return absl::CancelledError(fmt::format("job {} was cancelled", status.job()));
  }
  if (status.state() == v1::JobStatus::FAILED) {
    return status.bad_input() ? absl::InvalidArgumentError(status.message())
                              : absl::UnknownError(status.message());
  }
  if (!HasEnded(status)) return absl::UnavailableError("the server stopped reporting on the job");
  if (!StoppedShort(status.stop_reason())) return ExitCode::kDone;
  if (!status.message().empty()) Say(status.message());
  return ExitCode::kStoppedShort;
}

// A program gets the status in any case. A person needs only the message of a failure.
Outcome Conclude(v1::JobStatus status, const Arguments& arguments) {
  Outcome verdict = Verdict(status);
  if (!arguments.json) status.clear_message();  // It has been said.
  if (arguments.json || verdict.ok()) RETURN_IF_ERROR(PrintStatus(status, arguments));
  return verdict;
}

}  // namespace

Outcome Train(const Arguments& arguments) {
  ASSIGN_OR_RETURN(v1::JobSpec spec, SpecOf(arguments));
  ASSIGN_OR_RETURN(const auto cluster, ClusterForTraining(arguments));
  ASSIGN_OR_RETURN(v1::JobStatus status, StartJob(*cluster, std::move(spec), arguments));
  const std::string job = status.job();

  const DeferredInterruption interruption;
  // With the id, a job on a server is not lost when this process or the connection is.
  if (!arguments.server.address.empty()) Say(fmt::format("submitted job {}", job));
  const absl::StatusOr end = Follow(*cluster, job, /*with_bar=*/true, [&](const v1::JobStatus&) {
    return !interruption.requested();
  });
  if (interruption.requested()) {
    const absl::Status cancelled = cluster->Cancel(job).status();
    Say(cancelled.ok() ? "interrupted: the job has been stopped, and no model was written"
                       : MessageOf(cancelled));
    return ExitCode::kFailed;
  }
  ASSIGN_OR_RETURN(status, end);
  if (status.state() == v1::JobStatus::SUCCEEDED) {
    ASSIGN_OR_RETURN(v1::Model model, ModelOf(*cluster, job, v1::GetModelRequest::RESULT));
    RETURN_IF_ERROR(WriteModel(*arguments.output, std::move(model)));
  }
  return Conclude(std::move(status), arguments);
}

Outcome Submit(const Arguments& arguments) {
  ASSIGN_OR_RETURN(v1::JobSpec spec, SpecOf(arguments));
  ASSIGN_OR_RETURN(const auto cluster, ConnectToServer(arguments.server));
  ASSIGN_OR_RETURN(const v1::JobStatus status, StartJob(*cluster, std::move(spec), arguments));
  return DoneIf(Print(arguments.json ? StatusJson(status) : Printable(status.job()) + '\n'));
}

Outcome Status(const Arguments& arguments) {
  ASSIGN_OR_RETURN(const auto cluster, ConnectToServer(arguments.server));
  ASSIGN_OR_RETURN(const v1::JobStatus status, cluster->Status(arguments.job));
  for (const std::string& notice : status.notices()) Say(notice);
  return DoneIf(PrintStatus(status, arguments));
}

Outcome Watch(const Arguments& arguments) {
  if (!arguments.json && isatty(STDOUT_FILENO) != 0 && isatty(STDERR_FILENO) != 0) {
    return Wait(arguments);
  }
  ASSIGN_OR_RETURN(const auto cluster, ConnectToServer(arguments.server));
  Throttle lines(std::chrono::milliseconds(500));
  std::string last_line;
  absl::Status printed;
  const auto print_change = [&](const v1::JobStatus& status) {
    std::string line = StatusLine(status);  // Without the times, which always change.
    if (line == last_line || !lines.Admits(v1::JobStatus::State_Name(status.state()))) return true;
    printed = Print(arguments.json ? StatusJson(status) : line);
    last_line = std::move(line);
    return printed.ok();
  };
  ASSIGN_OR_RETURN(const v1::JobStatus status,
                   Follow(*cluster, arguments.job, /*with_bar=*/false, print_change));
  RETURN_IF_ERROR(printed);
  return Verdict(status);
}

Outcome Wait(const Arguments& arguments) {
  ASSIGN_OR_RETURN(const auto cluster, ConnectToServer(arguments.server));
  ASSIGN_OR_RETURN(v1::JobStatus status, Follow(*cluster, arguments.job, /*with_bar=*/true,
                                                [](const v1::JobStatus&) { return true; }));
  return Conclude(std::move(status), arguments);
}

Outcome Weights(const Arguments& arguments) {
  ASSIGN_OR_RETURN(const auto cluster, ConnectToServer(arguments.server));
  const Iterate iterate = arguments.last ? v1::GetModelRequest::LAST : v1::GetModelRequest::AVERAGE;
  ASSIGN_OR_RETURN(const v1::Model model, ModelOf(*cluster, arguments.job, iterate));
  return DoneIf(PrintModel(model, arguments));
}

Outcome FetchModel(const Arguments& arguments) {
  RETURN_IF_ERROR(CheckWritable(*arguments.output));
  ASSIGN_OR_RETURN(const auto cluster, ConnectToServer(arguments.server));
  ASSIGN_OR_RETURN(v1::Model model, ModelOf(*cluster, arguments.job, v1::GetModelRequest::RESULT));
  const v1::JobStatus status = model.status();
  const DeferredInterruption interruption;  // So that no half-written file is left behind.
  RETURN_IF_ERROR(WriteModel(*arguments.output, std::move(model)));
  return DoneIf(PrintStatus(status, arguments));
}

Outcome Cancel(const Arguments& arguments) {
  ASSIGN_OR_RETURN(const auto cluster, ConnectToServer(arguments.server));
  ASSIGN_OR_RETURN(const v1::JobStatus status, cluster->Cancel(arguments.job));
  return DoneIf(PrintStatus(status, arguments));
}

Outcome Delete(const Arguments& arguments) {
  ASSIGN_OR_RETURN(const auto cluster, ConnectToServer(arguments.server));
  RETURN_IF_ERROR(cluster->Delete(arguments.job));
  return DoneIf(Print(arguments.json ? DeletionJson(arguments.job) : ""));
}

Outcome Jobs(const Arguments& arguments) {
  ASSIGN_OR_RETURN(const auto cluster, ConnectToServer(arguments.server));
  ASSIGN_OR_RETURN(const std::vector<v1::JobStatus> jobs, cluster->Jobs());
  return DoneIf(Print(arguments.json ? JobsJson(jobs) : JobsText(jobs)));
}

Outcome Workers(const Arguments& arguments) {
  ASSIGN_OR_RETURN(const auto cluster, ConnectToServer(arguments.server));
  ASSIGN_OR_RETURN(const std::vector<v1::WorkerStatus> workers, cluster->Workers());
  return DoneIf(Print(arguments.json ? WorkersJson(workers) : WorkersText(workers)));
}

}  // namespace talweg::cli
