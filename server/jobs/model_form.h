#pragma once

#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "talweg/internal/task.pb.h"
#include "talweg/v1/model.pb.h"

namespace talweg {

absl::Status CheckFinite(std::span<const double> point);

// All of a job's model but the numbers.
class ModelForm {
 public:
  // `encoding` and `names` are those of a DataSet.
  ModelForm(const v1::JobSpec& spec, const internal::DataLayout& layout, const internal::Bind& bind,
            const v1::Encoding& encoding, std::vector<std::string> names);

  // Fails unless every number is finite.
  absl::StatusOr<v1::Model> Fill(std::span<const double> point) const;

 private:
  v1::Model blank_;
  std::vector<std::string> names_;
  std::vector<uint32_t> columns_;
};

}  // namespace talweg
