#pragma once

#include <cstdint>
#include <string>

#include "client/cluster.h"

namespace talweg {

// LIBSVM rows of two overlapping classes, over 50 features.
std::string NoisyRows(int rows);

// Rows in which each of `features` features occurs once. Row r has the label r % 2.
std::string WideRows(int rows, int features);

v1::JobSpec SgdJob(uint64_t steps, uint64_t seed = 1);
v1::JobSpec EndlessJob();

// Each of these ends the test on an error.
std::string Submit(Cluster& cluster, const v1::JobSpec& spec, std::string rows);
v1::JobStatus AwaitSteps(Cluster& cluster, const std::string& job, uint64_t steps);
v1::Model AwaitModel(Cluster& cluster, const std::string& job);
v1::Model TrainEmbedded(const v1::JobSpec& spec, std::string rows);

// Whether two models have the same features and the same numbers, bit for bit.
bool SameBits(const v1::Model& a, const v1::Model& b);

}  // namespace talweg
