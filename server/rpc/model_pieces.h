#pragma once

#include "absl/functional/function_ref.h"
#include "talweg/v1/model.pb.h"

namespace talweg {

// Cuts a model into messages of about a megabyte, so that a gRPC client with default limits can
// take them. Merged in order they give the model. Stops when `send` returns false.
bool SendInPieces(v1::Model model, absl::FunctionRef<bool(const v1::Model&)> send);

}  // namespace talweg
