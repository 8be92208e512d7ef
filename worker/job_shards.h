#pragma once

#include <map>
#include <memory>
#include <optional>
#include <stop_token>

#include "common/base/thread_pool.h"
#include "common/data/file.h"
#include "common/link/binding.h"
#include "common/link/link.h"
#include "worker/shards/loader.h"
#include "worker/shards/split_shard.h"

namespace talweg {

// The shards that a worker holds for one job. It carries out one order at a time.
class JobShards {
 public:
  JobShards(ReportSender& link, const FileSource& files, ThreadPool& pool, std::stop_token stop)
      : link_(link), files_(files), pool_(pool), stop_(std::move(stop)) {}

  // True if the order takes less time than handing it to another thread would.
  bool IsLight(const Dispatch& dispatch) const;

  // The report, if the order calls for one.
  std::optional<internal::Report> Execute(const Dispatch& dispatch);

 private:
  absl::Status Load(const internal::Order& order, const internal::Load& load,
                    internal::Report& report);
  absl::Status Bind(const internal::Order& order, const internal::Bind& bind);
  absl::Status Split(const internal::Order& order, const internal::Split& split);
  absl::Status Focus(const internal::Order& order, const internal::Focus& focus);
  absl::Status Compute(const Dispatch& dispatch, internal::Report& report);
  absl::Status Run(const Dispatch& dispatch, internal::Report& report);

  ReportSender& link_;
  const FileSource& files_;
  ThreadPool& pool_;
  std::stop_token stop_;
  std::map<uint32_t, std::unique_ptr<ShardBuilder>> unbound_;
  std::map<uint32_t, SplitShard> shards_;
  std::optional<Binding> binding_;
};

}  // namespace talweg
