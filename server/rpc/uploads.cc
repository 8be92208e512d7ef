#include "server/rpc/uploads.h"

#include <utility>
#include <vector>

#include "common/base/status.h"
#include "common/base/text.h"

namespace talweg {

Uploads::Uploads(FileStore& files, Clock::duration lifetime)
    : files_(files),
      lifetime_(lifetime),
      sweeper_([this](const std::stop_token& stop) { DropExpired(stop); }) {}

std::string Uploads::Add(std::shared_ptr<const File> file) {
  std::string id = files_.Add(std::move(file));
  const std::lock_guard lock(mutex_);
  expiry_[id] = Clock::now() + lifetime_;
  return id;
}

absl::Status Uploads::Claim(const v1::JobSpec& spec) {
  absl::Status status;
  std::vector<std::string> claimed;
  const std::lock_guard lock(mutex_);
  for (const v1::DataFile& file : spec.files()) {
    if (!file.has_upload_id()) continue;
    if (expiry_.erase(file.upload_id()) == 1) {
      claimed.push_back(file.upload_id());
    } else {
      status.Update(BadInput("the upload of {} is unknown, has expired or has been used already",
                             Quoted(file.name())));
    }
  }
  if (!status.ok()) {
    for (const std::string& id : claimed) files_.Remove(id);
  }
  return status;
}

void Uploads::DropExpired(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (!stopped_.wait_for(lock, stop, lifetime_ / 10, [&] { return stop.stop_requested(); })) {
    std::erase_if(expiry_, [&, now = Clock::now()](const auto& upload) {
      const bool expired = upload.second <= now;
      if (expired) files_.Remove(upload.first);
      return expired;
    });
  }
}

}  // namespace talweg
