#pragma once

#include "server/methods/method.h"

namespace talweg {

// Proximal quasi-Newton steps on a growing sample of the rows, with kinks smoothed less and less,
// until the duality gap proves the point optimal. docs/methods.md explains the parts.
std::unique_ptr<Method> MakeAutoMethod(const v1::Method& options, const MethodContext& context);

v1::Method WithAutoDefaults(v1::Method options);
// Raises the progress's fraction to what a gap of this share of the objective has achieved.
void NoteWay(double relative_gap, const v1::Method& options, MethodProgress& progress);

}  // namespace talweg
