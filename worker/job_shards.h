#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>

#include "common/base/spare_lists.h"
#include "common/base/thread_pool.h"
#include "common/data/files/file.h"
#include "common/link/binding.h"
#include "common/link/link.h"
#include "worker/resources.h"
#include "worker/shards/narrowed_shards.h"
#include "worker/shards/parsed_shard.h"
#include "worker/shards/split_shard.h"
#include "worker/tasks/footprint.h"

namespace talweg {

// The shards that a worker holds for one job. It carries out one order at a time.
class JobShards {
 public:
  JobShards(ReportSender& link, const FileSource& files, ThreadPool& pool, std::stop_token stop,
            WorkerResources& resources);

  // True if the order takes less time than handing it to another thread would.
  bool IsLight(const Dispatch& dispatch) const;

  // The report, if the order calls for one.
  std::optional<internal::Report> Execute(const Dispatch& dispatch);
  // With an empty kTask lease, which the caller holds until the report is sent.
  std::optional<internal::Report> Execute(const Dispatch& dispatch, MemoryLease& lease);

 private:
  struct BoundShard {
    SplitShard rows;
    // Of the Bind that numbered it.
    size_t features;
    int classes;
    MemoryLease index;
    std::shared_ptr<Descriptor> cache_pin;
  };

  absl::Status Run(const Dispatch& dispatch, MemoryLease& lease, internal::Report& report);
  absl::Status Load(const internal::Order& order, const internal::Load& load,
                    internal::Report& report);
  absl::Status Bind(const internal::Order& order, const internal::Bind& bind,
                    internal::Report& report);
  absl::Status Split(const internal::Order& order, const internal::Split& split);
  absl::Status Focus(const internal::Order& order, const internal::Focus& focus);
  absl::Status Compute(const Dispatch& dispatch, MemoryLease& lease, internal::Report& report);

  void Release(const internal::Order& order);
  absl::Status SetBinding(const internal::Bind& bind);
  // False unless the order's shards are all there, and numbered as the binding says.
  bool Holds(const internal::Order& order) const;
  const Shard& RowsFor(const internal::Task& task, uint32_t shard) const;
  OrderWidth FullWidth() const { return {pool_.threads(), pool_.threads() > 1}; }
  // Takes the memory for the greatest width that has room.
  absl::StatusOr<OrderWidth> Reserve(MemoryLease& lease, std::string_view what,
                                     absl::FunctionRef<uint64_t(const OrderWidth&)> bytes);
  absl::Status Spill();

  // From the first round on. While loading, they would only lie beside the growing rows.
  std::optional<KeepSpareLists> spare_lists_;
  ReportSender& link_;
  const FileSource& files_;
  ThreadPool& pool_;
  ThreadPool one_thread_{1};
  std::stop_token stop_;
  WorkerResources& resources_;

  // Any job that is short of memory may call Spill(), so an order holds this while it uses rows or
  // changes the maps. It takes its memory beforehand.
  mutable std::mutex rows_mutex_;
  std::map<uint32_t, ParsedShard> unbound_;
  std::map<uint32_t, BoundShard> shards_;
  std::optional<NarrowedShards> narrowed_;  // For the latest Task.columns.
  std::optional<Binding> binding_;
  int classes_ = 0;
  MemoryLease binding_memory_;
  RowHolder row_holder_;
};

}  // namespace talweg
