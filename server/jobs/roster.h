#pragma once

#include <chrono>
#include <condition_variable>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "server/jobs/job_options.h"

namespace talweg {

class Job;

// The jobs that are in memory, and whose turn it is. A job leaves once its end is stored.
//
// Up to JobOptions::most_running jobs run side by side. Beyond that, those that have had the least
// time go first, and one that has had over twice as much as a waiting one makes way for it at a
// checkpoint. So a short job never waits for a long one to end. Thread-safe.
class Roster {
 public:
  // `options` outlives the roster.
  explicit Roster(const JobOptions& options);
  // Stops all jobs, and writes nothing.
  ~Roster();

  void Add(std::shared_ptr<Job> job);
  // Null if the job is not here.
  std::shared_ptr<Job> Find(const std::string& id) const;
  // Oldest first.
  std::vector<std::shared_ptr<Job>> All() const;
  void Cancel(Job& job);
  // Returns once the job, which has ended, writes no more.
  void Remove(const std::string& id);
  // Stops all jobs for good. Those that can reach a checkpoint within `patience` write it first.
  void Suspend(std::chrono::milliseconds patience);

 private:
  // By the time that each has been served, and then in the order of arrival.
  using Queue = std::multimap<FloatSeconds, Job*>;

  using Clock = std::chrono::steady_clock;

  void Supervise(const std::stop_token& stop);
  void Wake();
  void TellIfIdle();
  // These need the lock.
  void GiveTurns();
  void MakeWay(std::vector<Job*> running, const Queue& waiting) const;
  void Start(Job& job);
  void StopAll();

  const JobOptions& options_;
  mutable std::mutex mutex_;
  std::vector<std::shared_ptr<Job>> jobs_;
  bool suspended_ = false;
  std::optional<Clock::time_point> last_left_;  // Until on_idle has been called for it.

  // A turn's thread takes only this lock, so it can be joined under the other.
  std::mutex wake_mutex_;
  std::condition_variable_any woken_;
  uint64_t wakes_ = 0;
  std::jthread supervisor_;
};

}  // namespace talweg
