#pragma once

#include <memory>

#include "client/cluster.h"

namespace talweg {

// A coordinator and `workers` workers in this process, which share `threads` threads. It reads
// files in place, stores nothing and opens no socket. Its jobs end with it.
std::unique_ptr<Cluster> MakeEmbeddedCluster(int workers, int threads);

}  // namespace talweg
