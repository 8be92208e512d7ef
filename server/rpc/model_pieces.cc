#include "server/rpc/model_pieces.h"

#include <string>
#include <utility>

namespace talweg {
namespace {

constexpr size_t kPieceBytes = 1 << 20;
// The most that a number, or the tag and length of anything else, takes on the wire.
constexpr size_t kScalarBytes = 10;

size_t MostBytes(double /*number*/) { return kScalarBytes; }
size_t MostBytes(const std::string& text) { return kScalarBytes + text.size(); }
size_t MostBytes(const v1::FeatureBounds& bounds) { return kScalarBytes + bounds.ByteSizeLong(); }

// Takes the list that `list_of` picks out of `model`, and sends it in as many pieces as it needs.
template <class ListOf>
bool SendList(v1::Model& model, ListOf list_of, absl::FunctionRef<bool(const v1::Model&)> send) {
  const auto list = std::move(*list_of(model));
  list_of(model)->Clear();
  for (auto next = list.begin(); next != list.end();) {
    const auto first = next;
    for (size_t bytes = 0; next != list.end() && bytes < kPieceBytes; ++next) {
      bytes += MostBytes(*next);
    }
    v1::Model piece;
    list_of(piece)->Add(first, next);
    if (!send(piece)) return false;
  }
  return true;
}

}  // namespace

bool SendInPieces(v1::Model model, absl::FunctionRef<bool(const v1::Model&)> send) {
  if (model.ByteSizeLong() <= kPieceBytes) return send(model);
  const auto bounds = [](v1::Model& whole) { return whole.mutable_problem()->mutable_bounds(); };
  return SendList(
             model, [](v1::Model& whole) { return whole.mutable_feature_keys(); }, send) &&
         SendList(
             model, [](v1::Model& whole) { return whole.mutable_weights(); }, send) &&
         SendList(
             model, [](v1::Model& whole) { return whole.mutable_intercept(); }, send) &&
         SendList(
             model, [](v1::Model& whole) { return whole.mutable_feature_names(); }, send) &&
         SendList(
             model, [](v1::Model& whole) { return whole.mutable_classes(); }, send) &&
         (!model.has_problem() || SendList(model, bounds, send)) && send(model);
}

}  // namespace talweg
