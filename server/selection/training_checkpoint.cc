#include <algorithm>
#include <istream>
#include <new>
#include <ostream>
#include <stdexcept>

#include "common/base/status.h"
#include "server/methods/archives.h"
#include "server/selection/training.h"

namespace talweg {
namespace {

void Require(bool condition, const char* complaint) {
  if (!condition) throw cereal::Exception(complaint);
}

template <class Archive>
void SerializeConstant(Archive& archive, uint64_t value, const char* complaint) {
  uint64_t stored = value;
  archive(stored);
  Require(stored == value, complaint);
}

absl::Status Unreadable(const char* cause) {
  return absl::DataLossError(fmt::format("the checkpoint cannot be read: {}", cause));
}

}  // namespace

// All but the present fit.
template <class Archive>
void Training::Serialize(Archive& archive) {
  SerializeConstant(archive, kCheckpointLayout, "it has another layout");
  SerializeConstant(archive, context_.data.totals.rows(), "it is of other rows");
  SerializeConstant(archive, context_.binding.shape.size(), "it is of other features");

  size_t folds = folds_.size();
  archive(stage_, folds, fold_);
  Require(folds <= std::max(spec_.selection().folds(), 1U) &&
              (stage_ == Stage::kFinal || (stage_ == Stage::kSearch && fold_ < folds)),
          "it is of other folds");
  folds_.resize(folds);
  const auto serialize = [&](Fold& fold) {
    archive(fold.held_out, fold.data, fold.units, fold.warm_start);
    SerializeOptional(archive, fold.rounds,
                      [&] { fold.rounds = std::make_unique<SurveyCache>(context_.rounds); });
  };
  serialize(whole_);
  if (stage_ == Stage::kSearch) std::ranges::for_each(folds_, serialize);

  archive(path_, held_out_, trial_.candidate, trial_.score, trial_.mean_point, trial_.nonzero,
          validation_, best_penalty_, best_point_, ended_fits_, ended_steps_, progress_);
}

void Training::Save(std::ostream& out) const try {
  cereal::BinaryOutputArchive archive(out);
  const_cast<Training*>(this)->Serialize(archive);
  archive(fit_->start);
  fit_->method->Serialize(&archive);
} catch (const cereal::Exception&) {
  out.setstate(std::ios::badbit);
}

absl::StatusOr<std::shared_ptr<Training::Fit>> Training::Load(std::istream& in) try {
  cereal::BinaryInputArchive archive(in);
  Serialize(archive);
  std::vector<double> start;
  archive(start);
  ASSIGN_OR_RETURN(std::shared_ptr fit, MakeFit(std::move(start)));
  fit->method->Serialize(&archive);
  return fit;
} catch (const cereal::Exception& error) {
  return Unreadable(error.what());
} catch (const std::length_error&) {
  return Unreadable("a list is too long");
} catch (const std::bad_alloc&) {
  return absl::UnavailableError("the server has no memory for it");
} catch (const std::ios_base::failure& error) {
  return absl::UnavailableError(error.what());
}

absl::Status Training::Restore(std::istream& in) {
  // Rows can be split only once, so the workers hear nothing until all has been read.
  ASSIGN_OR_RETURN(std::shared_ptr fit, Load(in));
  if (hooks_.measure) {
    RETURN_IF_ERROR(hooks_.measure(std::vector<double>(context_.binding.shape.size())).status());
  } else if (!folds_.empty()) {
    std::vector<std::string> known_notices;
    RETURN_IF_ERROR(SplitRows(spec_.selection(), bind_, context_, known_notices));
  }
  if (held_out_ || workers_need_bind())
    RETURN_IF_ERROR(HoldOut(held_out_, workers_need_bind() ? &bind_ : nullptr, context_.rounds));
  if (!validation_.path().empty()) hooks_.report(validation_);
  const std::scoped_lock lock(mutex_);
  fit_ = std::move(fit);
  return absl::OkStatus();
}

}  // namespace talweg
