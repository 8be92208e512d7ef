#pragma once

#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>

#include "common/base/digest.h"
#include "common/base/random.h"
#include "common/base/thread_pool.h"
#include "common/data/files/file.h"
#include "server/rounds/scheduler.h"
#include "tests/simulation/virtual_time.h"

namespace talweg {

// What the simulated workers share.
struct SimulatedWorld {
  explicit SimulatedWorld(uint64_t seed) : random(seed) {}

  // Adds to the trace, with the time.
  void Note(const std::string& event);

  Random random;
  std::shared_ptr<VirtualTime> time = std::make_shared<VirtualTime>();
  Digest trace;
  ThreadPool pool{1};
  // Those of the running server, and how many ran before it.
  Scheduler* scheduler = nullptr;
  const FileSource* files = nullptr;
  int server_run = 0;
};

// How a simulated worker behaves. All of it may change at any time. Times are in seconds.
struct WorkerTraits {
  uint32_t threads = 1;
  uint64_t memory = 0;
  // For each shard of a task, and of a Load that finds nothing cached.
  double task_time = 0.01;
  double parse_time = 0.5;
  double slowness = 1;
  double latency = 0.0002;
  // All times vary by a random factor between e^-jitter and e^jitter.
  double jitter = 0;
  // The chance that a report arrives again, up to some seconds later.
  double repeats = 0;
  // Whether its messages are serialised, as on a network.
  bool remote = true;
  // It sees each answer before it is sent, and may change it or kill the worker.
  std::function<void(const Dispatch&, internal::Report&)> tamper;
};

// A worker's real computations behind a link and a clock that are simulated.
class SimulatedWorker {
 public:
  SimulatedWorker(SimulatedWorld& world, std::string name, WorkerTraits traits);
  ~SimulatedWorker();

  // Does nothing if it is connected.
  void Connect();
  // Loses its shards but not its cache. The server notices after `unnoticed` seconds.
  void Disconnect(double unnoticed = 0);
  void Kill(double unnoticed = 0);
  // Keeps its link, but gets nothing done.
  void Freeze(double seconds);

  bool connected() const { return link_ != nullptr; }
  // As the server has it.
  v1::WorkerStatus Status() const;

  WorkerTraits traits;
  // By Order.data.
  std::map<uint64_t, std::set<uint32_t>> cache;
  // Counts of shards, and of the orders that have waited at one time.
  size_t loads = 0;
  size_t parses = 0;
  size_t longest_queue = 0;
  // Of the serialised messages.
  size_t bytes_received = 0;
  size_t bytes_sent = 0;

 private:
  class Link;

  double Vary(double seconds);
  double Duration(const Dispatch& dispatch);

  SimulatedWorld& world_;
  std::string name_;
  uint64_t process_;
  double thaws_at_ = 0;
  std::shared_ptr<Link> link_;
};

}  // namespace talweg
