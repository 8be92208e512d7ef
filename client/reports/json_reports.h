#pragma once

#include <span>
#include <string>

#include "common/base/atomic_file.h"
#include "common/model/evaluation.h"
#include "talweg/v1/training_service.pb.h"

// Reports for programs. Each is one line of ASCII, and its numbers read back bit for bit.
namespace talweg::cli {

std::string StatusJson(const v1::JobStatus& status);
std::string JobsJson(std::span<const v1::JobStatus> jobs);
std::string WorkersJson(std::span<const v1::WorkerStatus> workers);
std::string HistoryJson(const v1::JobHistory& history);
std::string LargestWeightsJson(const v1::Model& model, uint64_t count);
std::string DeletionJson(const std::string& job);
std::string EvaluationJson(const Scorecard& evaluation);
// In parts, since the text is several times as large as the model.
absl::Status WriteModelJson(const v1::Model& model, AppendBytes append);

}  // namespace talweg::cli
