#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "talweg/internal/link.pb.h"

namespace talweg {

// Decides whether a sound worker could have given an answer, so that methods may index what they
// get. A fault is described in a few words, and null is none.
//
// Numbers that are not finite are a fault only where nothing could have overflowed. Elsewhere they
// mean that a method has overshot, and it backs off.
class AnswerCheck {
 public:
  using Inputs = std::span<const internal::ShardInput>;

  AnswerCheck(uint32_t shards, bool check_numbers) : rows_(shards), check_numbers_(check_numbers) {}

  // These two tell it what shapes later answers have.
  void NoteSetup(const internal::Task& task);
  void NoteLoaded(std::span<const internal::ShardOutput> outputs);

  // `inputs` are those of the whole round, and `shards` the ones that were asked of the worker.
  const char* FaultOf(const internal::Task& task, Inputs inputs, std::span<const uint32_t> shards,
                      const internal::Report& report) const;
  const char* FaultOfTotal(const internal::Task& task, Inputs inputs,
                           const internal::Sum& sum) const;

 private:
  const char* FaultOfPartials(const internal::Task& task, Inputs inputs,
                              std::span<const uint32_t> shards,
                              const internal::Report& report) const;
  // `inputs` are those of the shards that were added up.
  bool HasShape(const internal::Task& task, Inputs inputs, const internal::Sum& sum) const;
  const char* FaultOfOutput(const internal::Task& task, const internal::ShardInput& input,
                            const internal::ShardOutput& output) const;
  bool CouldOverflow(const internal::Task& task, Inputs inputs) const;

  std::vector<uint64_t> rows_;
  bool check_numbers_;
  size_t pieces_ = 0;
  double greatest_norm_ = 0;
  double greatest_offset_ = 0;
  bool data_is_moderate_ = true;

  v1::Loss::Kind loss_ = v1::Loss::KIND_UNSPECIFIED;
  size_t features_ = 0;
  size_t outputs_ = 0;
  size_t classes_ = 0;
  size_t balance_size_ = 0;
  bool holds_out_ = false;
};

}  // namespace talweg
