#pragma once

#include <nanobind/nanobind.h>

namespace talweg::python {

void BindCluster(nanobind::module_& scope);

}  // namespace talweg::python
