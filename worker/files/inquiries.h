#pragma once

#include <atomic>
#include <list>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <thread>

#include "common/base/thread_pool.h"
#include "common/link/link.h"
#include "worker/files/own_files.h"

namespace talweg {

// Answers the server's questions for the lifetime of one link, each on a thread of its own.
class Inquiries {
 public:
  // All three outlive this object. A worker without a --data-root has no `own`.
  Inquiries(ReportSender& link, OwnFiles* own, ThreadPool& pool)
      : link_(link), own_(own), pool_(pool) {}
  // Abandons the questions in hand.
  ~Inquiries();

  // False if the order is for the Worker. It never waits for a file. For one thread at a time.
  bool Take(const internal::Order& order);

 private:
  struct Inquiry {
    std::string job;
    std::atomic<bool> done = false;
    std::jthread thread;
  };

  void Reply(const internal::Order& order, const std::stop_token& stop);
  absl::StatusOr<std::string> Answer(const std::string& question, const std::stop_token& stop);

  ReportSender& link_;
  OwnFiles* const own_;
  ThreadPool& pool_;
  std::set<std::string> jobs_;
  std::list<Inquiry> inquiries_;

  // Answers that follow from the files' content, which the question names, by its digest. They
  // spare a second job on the same data from reading it.
  std::mutex mutex_;
  std::map<std::string, std::string> remembered_;
  size_t remembered_bytes_ = 0;
};

}  // namespace talweg
