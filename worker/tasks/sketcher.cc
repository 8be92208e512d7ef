#include "worker/tasks/sketcher.h"

#include <cmath>
#include <cstring>

#include "worker/shards/kernels.h"

namespace talweg {

Sketcher::Sketcher(const internal::Curvature& request, size_t most_entries, Random random,
                   internal::SketchRows& sketch)
    : most_entries_(most_entries),
      draws_(request.sketch().rate(), random),
      reader_(request, request.sketch().columns()),
      sketch_(sketch) {
  sketch_.mutable_values()->Reserve(static_cast<int>(most_entries));
  sketch_.mutable_places()->resize(most_entries * sizeof(SketchPlace));
}

void Sketcher::Add(const Tile& tile, std::span<const double> curvatures) {
  // Rows that are all far out on a flat stretch would let their columns swing to the other side.
  constexpr double kFloor = 0.3;
  const std::span weights = tile.Part(tile.block->weights);
  const double floor =
      kFloor * Totals(curvatures).sum / (weights.empty() ? tile.rows() : Totals(weights).sum);
  floored_.resize(curvatures.size());
  for (size_t i = 0; i < floored_.size(); ++i) {
    floored_[i] = std::max(curvatures[i], weights.empty() ? floor : floor * weights[i]);
  }
  draws_.ForEach(floored_, [&](size_t i, double probability) {
    const double weight = probability < 1 ? 1 : draws_.rate() * floored_[i];
    const std::span entries = reader_.Read(*tile.block, tile.begin + i);
    const size_t size = (entries.size() + kSketchRun - 1) / kSketchRun * kSketchRun;
    all_weight_ += weight;
    if (sketch_.values_size() + size > most_entries_) return;
    kept_weight_ += weight;
    sketch_.set_drawn(sketch_.drawn() + (probability < 1 ? 1 : 0));
    Append(entries, size, weight);
  });
}

void Sketcher::Append(std::span<const TermEntry> entries, size_t size, double weight) {
  char* places = &(*sketch_.mutable_places())[sketch_.values_size() * sizeof(SketchPlace)];
  float* values = sketch_.mutable_values()->AddNAlreadyReserved(static_cast<int>(size));
  std::fill_n(values + size - kSketchRun, kSketchRun, 0);
  const double root = std::sqrt(weight);
  for (size_t e = 0; e < entries.size(); ++e) {
    const auto place = static_cast<SketchPlace>(entries[e].index);
    std::memcpy(places + e * sizeof(place), &place, sizeof(place));
    values[e] = static_cast<float>(root * entries[e].value);
  }
  sketch_.add_ends(sketch_.values_size());
}

void Sketcher::Finish() {
  sketch_.mutable_places()->resize(sketch_.values_size() * sizeof(SketchPlace));
  if (kept_weight_ == all_weight_) return;
  // The rows that were kept stand in for the others.
  const auto factor = static_cast<float>(std::sqrt(all_weight_ / kept_weight_));
  for (float& value : Edit(sketch_.mutable_values())) value *= factor;
  sketch_.set_drawn(sketch_.ends_size());
}

}  // namespace talweg
