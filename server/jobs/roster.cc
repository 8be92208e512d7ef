#include "server/jobs/roster.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <utility>

#include "server/jobs/job.h"

namespace talweg {

Roster::Roster(const JobOptions& options)
    : options_(options), supervisor_([this](const std::stop_token& stop) { Supervise(stop); }) {}

Roster::~Roster() {
  supervisor_ = {};
  const std::scoped_lock lock(mutex_);
  StopAll();
}

void Roster::Add(std::shared_ptr<Job> job) {
  const std::scoped_lock lock(mutex_);
  jobs_.push_back(std::move(job));
  GiveTurns();
}

std::shared_ptr<Job> Roster::Find(const std::string& id) const {
  const std::scoped_lock lock(mutex_);
  const auto found = std::ranges::find(jobs_, id, &Job::id);
  return found == jobs_.end() ? nullptr : *found;
}

std::vector<std::shared_ptr<Job>> Roster::All() const {
  const std::scoped_lock lock(mutex_);
  return jobs_;
}

void Roster::Cancel(Job& job) {
  const std::scoped_lock lock(mutex_);
  job.Cancel();
  GiveTurns();
}

void Roster::Remove(const std::string& id) {
  std::unique_lock lock(mutex_);
  const auto found = std::ranges::find(jobs_, id, &Job::id);
  if (found == jobs_.end()) return;
  (*found)->Join();
  const std::shared_ptr job = std::move(*found);
  jobs_.erase(found);
  last_left_ = Clock::now();
  lock.unlock();  // Freeing a model takes a while.
}

void Roster::Suspend(std::chrono::milliseconds patience) {
  std::unique_lock lock(mutex_);
  suspended_ = true;
  const std::vector jobs = jobs_;
  for (const auto& job : jobs) {
    job->CanPause() ? job->Pause() : job->Abort();
  }
  lock.unlock();
  std::unique_lock wake_lock(wake_mutex_);
  woken_.wait_for(wake_lock, patience,
                  [&] { return std::ranges::none_of(jobs, &Job::is_running); });
  wake_lock.unlock();
  lock.lock();
  StopAll();
}

void Roster::Supervise(const std::stop_token& stop) {
  uint64_t seen = 0;
  Clock::time_point next_retry = Clock::now() + kTurnReviewPeriod;
  while (!stop.stop_requested()) {
    std::unique_lock wake_lock(wake_mutex_);
    woken_.wait_for(wake_lock, stop, kTurnReviewPeriod, [&] { return wakes_ != seen; });
    seen = wakes_;
    wake_lock.unlock();
    TellIfIdle();

    std::vector<std::shared_ptr<Job>> stored;  // Freed outside the lock.
    const std::scoped_lock lock(mutex_);
    const bool retry = options_.store != nullptr && !suspended_ && Clock::now() >= next_retry;
    if (retry) next_retry = Clock::now() + kTurnReviewPeriod;
    for (std::shared_ptr<Job>& job : jobs_) {
      if (job->is_running() || !job->has_ended()) continue;
      job->Join();
      if (job->is_stored()) {
        stored.push_back(std::move(job));
      } else if (retry) {
        Start(*job);
      }
    }
    if (std::erase(jobs_, nullptr) > 0) last_left_ = Clock::now();
    if (!stop.stop_requested()) GiveTurns();
  }
}

void Roster::Wake() {
  const std::scoped_lock lock(wake_mutex_);
  ++wakes_;
  woken_.notify_all();
}

void Roster::TellIfIdle() {
  constexpr std::chrono::seconds kQuiet(2);
  std::unique_lock lock(mutex_);
  if (!jobs_.empty() || !last_left_ || Clock::now() < *last_left_ + kQuiet) return;
  last_left_.reset();
  lock.unlock();
  options_.on_idle();
}

void Roster::GiveTurns() {
  std::vector<Job*> running;
  Queue waiting;
  for (const auto& job : jobs_) {
    // In this order: a job that is seen to rest cannot end unseen.
    const bool is_running = job->is_running();
    if (job->has_ended()) continue;
    if (is_running) {
      running.push_back(job.get());
    } else if (job->is_cancelled()) {
      Start(*job);
    } else if (!suspended_) {
      waiting.emplace(job->Served(), job.get());
    }
  }
  auto next = waiting.begin();
  for (; next != waiting.end() && running.size() < options_.most_running; ++next) {
    Start(*next->second);
    running.push_back(next->second);
  }
  waiting.erase(waiting.begin(), next);
  if (waiting.empty()) return;
  const std::string reason =
      fmt::format("waiting for its turn: the server runs {} jobs at once", options_.most_running);
  for (const auto& [served, job] : waiting) job->SayWaitingFor(reason);
  MakeWay(std::move(running), waiting);
}

void Roster::MakeWay(std::vector<Job*> running, const Queue& waiting) const {
  const size_t pausing = std::erase_if(running, [](const Job* job) { return job->is_pausing(); });
  auto next = std::next(waiting.begin(), static_cast<ptrdiff_t>(std::min(pausing, waiting.size())));
  std::vector<std::pair<FloatSeconds, Job*>> by_time;
  by_time.reserve(running.size());
  for (Job* job : running) by_time.emplace_back(job->Served(), job);
  std::ranges::sort(by_time, std::greater());
  for (const auto& [served, job] : by_time) {
    if (next == waiting.end() || !ShouldMakeWay(served, next->first)) return;
    if (job->MakeWay()) ++next;
  }
}

void Roster::Start(Job& job) {
  job.Start([this] { Wake(); });
}

void Roster::StopAll() {
  for (const auto& job : jobs_) job->Abort();
  for (const auto& job : jobs_) job->Join();
}

}  // namespace talweg
