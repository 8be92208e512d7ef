#pragma once

#include "talweg/v1/job.pb.h"

namespace talweg {

inline bool HasEnded(const v1::JobStatus& status) {
  return status.state() == v1::JobStatus::SUCCEEDED || status.state() == v1::JobStatus::FAILED ||
         status.state() == v1::JobStatus::CANCELLED;
}

// Of what was asked. There is still a model.
inline bool StoppedShort(v1::JobStatus::StopReason reason) {
  return reason >= v1::JobStatus::TIME_LIMIT;
}

}  // namespace talweg
