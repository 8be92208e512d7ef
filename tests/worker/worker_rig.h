#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "worker/job_shards.h"

namespace talweg {

// Files in memory, named by their content as uploads are, that count how they are used.
class CountedFiles final : public FileSource {
 public:
  internal::FileLayout Add(std::string name, std::string text);
  void Remove(const std::string& id) { texts_.erase(id); }

  absl::StatusOr<std::shared_ptr<const File>> Open(const std::string& id,
                                                   uint64_t size) const override;

  mutable std::atomic<int> reads = 0;
  std::function<void(const std::string& id)> on_read = [](const std::string& /*id*/) {};

 private:
  class Text;
  std::map<std::string, std::string> texts_;
};

// Rows with `entries` of `features` features each, and labels from 0 to `classes` - 1.
std::string SparseRows(int rows, int features, int entries, int classes = 2, uint64_t seed = 1);
// A table with words as labels in y, weights in w, missing numbers and a column of categories.
std::string TableRows(int rows);

// Plays the server's part for the shards of one job.
class RigJob final : private ReportSender {
 public:
  static constexpr uint32_t kShards = 2;
  static constexpr uint64_t kData = 77;

  RigJob(CountedFiles& files, WorkerResources* resources, int threads = 1);

  // A name that ends in .csv stands for the text of TableRows().
  static internal::Task LoadTask(CountedFiles& files, const std::string& name, std::string text,
                                 uint64_t piece_bytes = 4096);
  // A logistic model of all that `loaded` reports.
  static internal::Task BindTask(const internal::Report& loaded);
  // For all shards.
  static Dispatch OrderFor(internal::Task task);

  internal::Report Run(const Dispatch& dispatch);
  internal::Report Run(internal::Task task) { return Run(OrderFor(std::move(task))); }
  // Returns the report of the load, and throws on a failure.
  internal::Report LoadAndBind(internal::Task load);

  // These follow LoadAndBind.
  const internal::Task& bind() const { return bind_; }
  std::vector<double> Point() const;
  internal::Task SweepTask() const;
  internal::Task LocalStepsTask() const;
  internal::Task SplitTask();

 private:
  void Send(internal::Report /*progress*/) override {}

  ThreadPool pool_;
  WorkerResources unlimited_;  // For a job that is given none.
  JobShards shards_;
  internal::Task bind_;
};

// The bytes of a report without what may differ between two runs. It throws on a failure.
std::string AnswerOf(internal::Report report);

// Collects the lines of a log.
class LogLines {
 public:
  ResourceOptions::Log Sink();
  std::vector<std::string> lines();

 private:
  std::mutex mutex_;
  std::vector<std::string> lines_;
};

}  // namespace talweg
