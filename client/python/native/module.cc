// talweg._native. client/python/talweg/_native.pyi describes it.

#include <nanobind/nanobind.h>

#include "client/python/native/cluster.h"
#include "client/python/native/data.h"
#include "client/python/native/errors.h"
#include "client/python/native/model.h"
#include "common/base/version.h"

NB_MODULE(_native, scope) {
  // Objects that are still alive when the interpreter ends are the user's, and no leak.
  nanobind::set_leak_warnings(false);
  scope.attr("VERSION") = talweg::Version();
  talweg::python::TranslateErrors();
  talweg::python::BindData(scope);
  talweg::python::BindModel(scope);
  talweg::python::BindCluster(scope);
}
