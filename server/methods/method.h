#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "common/base/thread_pool.h"
#include "common/link/binding.h"
#include "server/loading/data_set.h"
#include "server/methods/serialize.h"
#include "server/rounds/rounds.h"

namespace talweg {

// What a method works with. All of it outlives the method.
struct MethodContext {
  const DataSet& data;
  const Binding& binding;
  Rounds& rounds;
  ThreadPool& pool;
  uint64_t seed;
  // A point to start from, which need not lie in X. May be empty.
  std::span<const double> start;
};

struct MethodProgress {
  uint64_t steps = 0;
  double fraction = 0;
  std::optional<double> objective;
  std::optional<double> gap;
  std::optional<double> bound;
  // Set once the method has nothing more to do.
  v1::JobStatus::StopReason stop_reason = v1::JobStatus::STOP_REASON_UNSPECIFIED;
  std::string message;
  // The answer depends on digits that float32 has dropped, so the job must start again without it.
  bool needs_exact_values = false;

  template <class Archive>
  void Serialize(Archive& archive) {
    archive(steps, fraction, objective, gap, bound, stop_reason, message, needs_exact_values);
  }
};

// A state and a step function. It decides from counted work, never from a clock.
class Method {
 public:
  virtual ~Method() = default;

  // Does a short stretch of work.
  virtual absl::Status Step() = 0;
  // Ends the method, also ahead of time, and returns its point. Progress then describes that point.
  virtual absl::StatusOr<std::vector<double>> Finish() = 0;

  // Saves the state between two steps, or loads it into a new method that no other thread sees yet.
  // That one then goes on exactly as the saved one does. Takes no rounds.
  virtual void Serialize(AnyArchive archive) = 0;

  virtual const MethodProgress& progress() const = 0;
  // With defaults filled in.
  virtual v1::Method options() const = 0;

  // Any thread may call these two at any time. They leave the state as it is.
  virtual std::vector<double> Average() const = 0;
  virtual std::vector<double> Last() const = 0;
};

// The point of X that is nearest to the context's start, or else to 0.
std::vector<double> FirstIterate(const MethodContext& context);

// Takes no rounds.
absl::StatusOr<std::unique_ptr<Method>> MakeMethod(const v1::Method& options,
                                                   const MethodContext& context);

}  // namespace talweg
