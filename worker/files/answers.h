#pragma once

#include <stop_token>

#include "common/base/thread_pool.h"
#include "talweg/internal/inquiry.pb.h"
#include "worker/files/own_files.h"

namespace talweg {

// Reads whatever the question calls for, which may be whole files.
absl::StatusOr<internal::Answer> AnswerQuestion(const internal::Question& question, OwnFiles& own,
                                                ThreadPool& pool, const std::stop_token& stop);

}  // namespace talweg
