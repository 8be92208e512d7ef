#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "common/link/binding.h"
#include "talweg/v1/model.pb.h"

namespace talweg {

// What the server knows of a job's rows, which it never sees.
struct DataSet {
  std::vector<uint64_t> shard_rows;
  // The scalars of the shards' summaries, combined.
  internal::ShardSummary totals;
  // The distinct labels and the weight of each. Incomplete past kMaxClasses.
  std::map<LabelValue, double> labels;

  // The features by ascending key, and the column of each.
  std::vector<uint64_t> keys;
  std::vector<uint32_t> columns;
  // The name of each of `keys`. Empty for LIBSVM, where the key is the name.
  std::vector<std::string> names;
  // How many rows have each column, which is descending.
  std::vector<uint32_t> column_rows;

  // Tables: as all the rows have settled it.
  v1::Encoding encoding;
  // What the user should know about how the files were read.
  std::vector<std::string> notices;

  double target_variance() const { return totals.target_spread() / totals.weight(); }
};

}  // namespace talweg
