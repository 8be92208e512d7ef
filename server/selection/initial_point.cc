#include "server/selection/initial_point.h"

#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/ascii.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/link/spans.h"
#include "common/math/loss.h"
#include "common/model/feature_index.h"

namespace talweg {
namespace {

std::string_view MeaningOfScores(const v1::Model& model) {
  const v1::Loss::Kind loss = model.problem().loss().kind();
  if (IsClassifier(loss)) return "classes";
  return loss == v1::Loss::POISSON ? "the logarithm of a count" : "an amount";
}

std::string NameOf(const v1::Model& model, int feature) {
  return model.feature_names().empty() ? std::to_string(model.feature_keys(feature))
                                       : model.feature_names(feature);
}

// For each feature of `to`, its place in `from`. An exact name wins over one in another letter
// case.
std::vector<uint32_t> MatchFeatures(const v1::Model& from, const v1::Model& to) {
  std::vector<uint32_t> places(to.feature_keys_size(), FeatureIndex::kAbsent);
  if (from.feature_names().empty() && to.feature_names().empty()) {
    const FeatureIndex index(View(from.feature_keys()));
    std::ranges::transform(to.feature_keys(), places.begin(),
                           [&](uint64_t key) { return index.Find(key); });
    return places;
  }
  std::vector<bool> taken(from.feature_keys_size());
  for (const bool exact : {true, false}) {
    const auto name = [&](const v1::Model& model, int f) {
      return exact ? NameOf(model, f) : absl::AsciiStrToLower(NameOf(model, f));
    };
    absl::flat_hash_map<std::string, uint32_t> untaken;
    for (int f = 0; f < from.feature_keys_size(); ++f) {
      if (!taken[f]) untaken.emplace(name(from, f), f);
    }
    for (int f = 0; f < to.feature_keys_size(); ++f) {
      if (places[f] != FeatureIndex::kAbsent) continue;
      if (const auto match = untaken.extract(name(to, f))) taken[places[f] = match.mapped()] = true;
    }
  }
  return places;
}

// Output `to` of the job gets output `from` of the model, times `factor`.
struct Link {
  size_t from;
  size_t to;
  double factor;
};

// With two classes, one score z stands for two: -z/2 and z/2 in a softmax, else -z and z.
double ShareOfScore(const v1::Model& model, size_t label) {
  return (label == 0 ? -1 : 1) * (model.problem().loss().kind() == v1::Loss::LOGISTIC ? 0.5 : 1);
}

std::vector<Link> MatchClasses(const v1::Model& from, const v1::Model& to) {
  absl::flat_hash_map<std::string, size_t> known;
  for (const std::string& name : from.classes()) known.emplace(name, known.size());
  std::vector<Link> links;
  for (int k = 0; k < to.classes_size(); ++k) {
    const auto found = known.find(to.classes(k));
    if (found == known.end()) continue;
    Link link{found->second, static_cast<size_t>(k), 1};
    if (to.classes_size() == 2) link = {link.from, 0, 0.5 / ShareOfScore(from, link.to)};
    if (from.classes_size() == 2) link = {0, link.to, link.factor * ShareOfScore(from, link.from)};
    links.push_back(link);
  }
  return links;
}

}  // namespace

absl::StatusOr<std::vector<double>> InitialPoint(const v1::Model& model, const v1::Model& blank,
                                                 std::span<const uint32_t> columns,
                                                 std::vector<std::string>& notices) {
  if (MeaningOfScores(model) != MeaningOfScores(blank)) {
    return BadInput("the model of --init scores {}, but this job {}; check --loss",
                    MeaningOfScores(model), MeaningOfScores(blank));
  }
  const std::vector links =
      blank.classes().empty() ? std::vector{Link{0, 0, 1}} : MatchClasses(model, blank);
  if (links.empty()) {
    return BadInput(
        "the model of --init has none of the data's classes: it has {} where the data has {}",
        Quoted(model.classes(0)), Quoted(blank.classes(0)));
  }
  const std::vector places = MatchFeatures(model, blank);
  const size_t matched = places.size() - std::ranges::count(places, FeatureIndex::kAbsent);
  const size_t offered = model.feature_keys_size();
  if (matched == 0 && offered > 0 && !places.empty()) {
    return BadInput(
        "the model of --init has none of the data's features: it has {} where the data has {}",
        Quoted(NameOf(model, 0)), Quoted(NameOf(blank, 0)));
  }
  if (matched < places.size() || matched < offered) {
    notices.push_back(
        fmt::format("--init has {} of the data's {} features, and {} that the data lacks", matched,
                    places.size(), offered - matched));
  }
  if (std::cmp_less(links.size(), blank.classes_size())) {
    notices.push_back(
        fmt::format("--init has {} of the data's {} classes", links.size(), blank.classes_size()));
  }

  const size_t outputs = blank.intercept_size();
  std::vector<double> point((places.size() + 1) * outputs);
  const auto copy = [&](std::span<const double> from, size_t row) {
    for (const Link& link : links) point[row * outputs + link.to] += link.factor * from[link.from];
  };
  if (!blank.problem().no_intercept()) copy(View(model.intercept()), 0);
  for (size_t f = 0; f < places.size(); ++f) {
    if (places[f] == FeatureIndex::kAbsent) continue;
    copy(View(model.weights()).subspan(size_t{places[f]} * model.intercept_size()),
         size_t{columns[f]} + 1);
  }
  return point;
}

}  // namespace talweg
