#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <cstdint>
#include <memory>
#include <vector>

#include "common/data/arrays/array_views.h"
#include "common/data/files/local_files.h"

namespace talweg::python {

// Files for a job or a model to read. Those made of arrays can be read while this object lives, so
// a job's threads never hold a reference that only the GIL could release.
struct Data {
  Data() = default;
  Data(Data&&) = default;
  Data& operator=(Data&&) = delete;
  ~Data() {
    if (gathered != nullptr) gathered->Revoke();
  }

  std::vector<NamedFile> files;
  uint64_t rows = 0;  // If known.
  std::shared_ptr<GatheredFile> gathered;
  std::vector<nanobind::ndarray<nanobind::ro, nanobind::device::cpu>> arrays;
};

void BindData(nanobind::module_& scope);

}  // namespace talweg::python
