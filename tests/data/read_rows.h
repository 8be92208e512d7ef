#pragma once

#include <gmock/gmock.h>

#include <cstdint>
#include <map>
#include <optional>
#include <ostream>
#include <string>
#include <variant>
#include <vector>

#include "common/data/layout.h"
#include "common/data/row_reader.h"
#include "tests/support/status_matchers.h"

namespace talweg {

struct Row {
  std::variant<double, std::string> label;
  std::map<uint64_t, double> entries;
  std::optional<double> weight;
  std::optional<double> offset;

  bool operator==(const Row&) const = default;
};

std::ostream& operator<<(std::ostream& out, const Row& row);

using Rows = std::vector<Row>;

struct TextFile {
  std::string name;
  std::string content;
};

struct Reading {
  v1::DataOptions options;
  LabelRule labels = LabelRule::kAny;
  uint64_t piece_bytes = 1 << 20;
  // If given, the files are read for this model, in place of `options`.
  const v1::Model* model = nullptr;
  internal::DataLayout* layout_out = nullptr;
};

// Inspects, cuts and parses, as a job does.
absl::StatusOr<Rows> ReadRows(const std::vector<TextFile>& files, const Reading& reading = {});

// Matches BadInput whose message has all the parts.
template <class... Parts>
auto IsBadInput(const Parts&... parts) {
  return IsError(absl::StatusCode::kInvalidArgument,
                 testing::AllOf(testing::HasSubstr(std::string(parts))...));
}

}  // namespace talweg
