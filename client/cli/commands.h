#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "client/remote_cluster.h"
#include "common/base/cpu_count.h"
#include "talweg/v1/model.pb.h"

namespace talweg::cli {

enum class ExitCode { kDone = 0, kFailed = 1, kBadInput = 2, kStoppedShort = 3 };

// What was typed. Each command has only some of it.
struct Arguments {
  int ThreadsOrDefault() const { return threads ? *threads : UsableCpus(); }

  std::vector<std::string> data;
  std::string job;
  std::string model;
  std::optional<std::string> output;

  v1::JobSpec spec;
  std::optional<std::string> bounds_file;
  std::optional<std::string> validation_file;
  std::optional<std::string> initial_model;
  bool on_workers = false;

  ServerOptions server;
  std::optional<int> workers;
  std::optional<int> threads;
  int port = 0;

  std::vector<std::string> kept_columns;
  bool for_liblinear = false;

  bool json = false;
  bool last = false;
  uint64_t top = 20;
};

// An error is for the caller to print.
using Outcome = absl::StatusOr<ExitCode>;
using Command = Outcome (*)(const Arguments&);

// In job_commands.cc.
Outcome Train(const Arguments& arguments);
Outcome Submit(const Arguments& arguments);
Outcome Status(const Arguments& arguments);
Outcome Watch(const Arguments& arguments);
Outcome Wait(const Arguments& arguments);
Outcome Weights(const Arguments& arguments);
Outcome FetchModel(const Arguments& arguments);
Outcome Cancel(const Arguments& arguments);
Outcome Delete(const Arguments& arguments);
Outcome Jobs(const Arguments& arguments);
Outcome Workers(const Arguments& arguments);

// In dashboard_command.cc. Returns only if it fails.
Outcome Dashboard(const Arguments& arguments);

// In model_commands.cc.
Outcome Predict(const Arguments& arguments);
Outcome Eval(const Arguments& arguments);
Outcome Show(const Arguments& arguments);
Outcome Export(const Arguments& arguments);
absl::Status PrintModel(const v1::Model& model, const Arguments& arguments);

inline Outcome DoneIf(absl::Status status) {
  if (!status.ok()) return status;
  return ExitCode::kDone;
}

}  // namespace talweg::cli
