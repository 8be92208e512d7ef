#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "common/model/evaluation.h"
#include "talweg/v1/model.pb.h"

// Reports for people. Users' text in them is safe for a terminal.
namespace talweg::cli {

std::string StatusText(const v1::JobStatus& status);
// One line, for following a job.
std::string StatusLine(const v1::JobStatus& status);
std::string JobsText(std::span<const v1::JobStatus> jobs);
std::string WorkersText(std::span<const v1::WorkerStatus> workers);
std::string EvaluationText(const Scorecard& evaluation);
// With the `top` largest weights.
std::string ModelText(const v1::Model& model, uint64_t top);

// Those of the two that are known, each after two spaces.
std::string ObjectiveAndGap(const v1::JobStatus& status);

}  // namespace talweg::cli
