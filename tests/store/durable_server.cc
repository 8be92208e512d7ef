#include "tests/store/durable_server.h"

#include "tests/support/status_matchers.h"

namespace talweg {

constexpr std::chrono::minutes kLongestWait(2);

DurableServer::DurableServer(const std::filesystem::path& directory, JobOptions options,
                             bool with_worker)
    : store_(Must(DiskStore::Open(directory))),
      coordinator_(scheduler_, store_->files(), pool_, Completed(std::move(options))) {
  if (with_worker) AddWorker();
}

JobOptions DurableServer::Completed(JobOptions options) {
  options.store = store_.get();
  options.inform = options.warn = [this](const std::string& line) {
    const std::scoped_lock lock(mutex_);
    log_ += line + "\n";
    logged_.notify_all();
  };
  return options;
}

std::string DurableServer::Submit(v1::JobSpec spec, std::string rows) {
  spec.add_files()->set_content(std::move(rows));
  return Must(coordinator_.Submit(std::move(spec))).job();
}

v1::JobStatus DurableServer::Await(const std::string& job) {
  return Must(coordinator_.Status(job, kLongestWait));
}

v1::Model DurableServer::Model(const std::string& job, v1::GetModelRequest::Iterate iterate) {
  Await(job);
  v1::GetModelRequest request;
  request.set_job(job);
  request.set_iterate(iterate);
  return Must(coordinator_.Model(request));
}

void DurableServer::AwaitLog(const std::string& text) {
  std::unique_lock lock(mutex_);
  if (!logged_.wait_for(lock, kLongestWait, [&] { return log_.find(text) != std::string::npos; })) {
    throw std::runtime_error("no '" + text + "' in the log:\n" + log_);
  }
}

}  // namespace talweg
