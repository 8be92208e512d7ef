#include "common/model/model_file.h"

#define XXH_STATIC_LINKING_ONLY  // For a hash state on the stack.
#include <xxhash.h>

#include <algorithm>
#include <array>
#include <bit>
#include <climits>
#include <cmath>
#include <span>
#include <utility>

#include "common/base/ascends.h"
#include "common/base/atomic_file.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/data/files/local_files.h"
#include "common/data/tables/column_types.h"
#include "common/math/loss.h"

namespace talweg {
namespace {

static_assert(std::endian::native == std::endian::little, "numbers are stored as they lie");

constexpr std::array<char, 8> kMagic = {'\x89', 'T', 'A', 'L', 'W', 'E', 'G', '\n'};
constexpr uint32_t kVersion = 1;

struct Header {
  std::array<char, 8> magic;
  uint32_t version;
  uint32_t description_bytes;
  uint64_t features;
  uint64_t weights;
};
static_assert(sizeof(Header) == 32);

template <class T>
std::span<char> BytesOf(T* items, size_t count = 1) {
  return {reinterpret_cast<char*>(items), count * sizeof(T)};
}

// Everything before the checksum, in the order of the file.
using Sections = std::array<std::span<char>, 4>;

Sections SectionsOf(Header& header, google::protobuf::RepeatedField<uint64_t>& keys,
                    google::protobuf::RepeatedField<double>& weights, std::string& description) {
  return {BytesOf(&header), BytesOf(keys.mutable_data(), keys.size()),
          BytesOf(weights.mutable_data(), weights.size()), description};
}

uint64_t Checksum(const Sections& sections) {
  XXH3_state_t state;
  XXH3_64bits_reset(&state);
  for (const std::span<char> bytes : sections) {
    XXH3_64bits_update(&state, bytes.data(), bytes.size());
  }
  return XXH3_64bits_digest(&state);
}

void DropTracesOfTheRun(v1::JobStatus& status) {
  status.clear_job();
  status.clear_notices();
  status.clear_progress();
  status.clear_bytes();
  status.clear_load_seconds();
  status.clear_solve_seconds();
  status.clear_submitted();
  status.clear_parsed_bytes();
  status.clear_recovery();
}

bool FitsItsEncoding(const v1::Model& model) {
  const auto& columns = model.encoding().columns();
  const auto is_sound = [](const v1::Encoding::Column& column) {
    return !column.name().empty() && v1::Encoding::Column::Type_IsValid(column.type()) &&
           std::isfinite(column.mean());
  };
  const auto is_used = [&](uint32_t position) {
    return std::cmp_less(position, columns.size()) &&
           columns[static_cast<int>(position)].type() != v1::Encoding::Column::LEFT_OUT;
  };
  const auto crosses_columns = [&](const v1::Encoding::Cross& cross) {
    return is_used(cross.first()) && is_used(cross.second());
  };
  return (model.data().format() == v1::DataOptions::CSV) != columns.empty() &&
         model.encoding().crosses_size() <= kMaxCrosses && std::ranges::all_of(columns, is_sound) &&
         std::ranges::all_of(model.encoding().crosses(), crosses_columns);
}

// Checks all that can be known before memory is set aside for the rest.
absl::StatusOr<Header> ReadHeader(const NamedFile& input) {
  const uint64_t size = input.file->size();
  Header header{};
  RETURN_IF_ERROR(input.file->Read(0, BytesOf(&header).first(std::min(size, sizeof(header)))));
  if (size == 0) return BadInput("{} is empty, so it is not a talweg model", input.name);
  if (!std::equal(kMagic.begin(), kMagic.begin() + std::min(size, kMagic.size()),
                  header.magic.begin())) {
    return BadInput("{} is not a talweg model", input.name);
  }
  if (size < sizeof(header)) return BadInput("{} is cut off inside its header", input.name);
  if (header.version > kVersion) {
    return BadInput("{} needs a newer talweg: it has format version {}, and this one reads {}",
                    input.name, header.version, kVersion);
  }
  if (header.version == 0 || std::max(header.features, header.weights) > INT_MAX) {
    return BadInput("{} is damaged: its header makes no sense", input.name);
  }
  const uint64_t expected = sizeof(header) + header.features * sizeof(uint64_t) +
                            header.weights * sizeof(double) + header.description_bytes +
                            sizeof(uint64_t);
  if (size != expected) {
    return BadInput("{} is {}: it has {} bytes, and its header promises {}", input.name,
                    size < expected ? "cut off" : "damaged", size, expected);
  }
  return header;
}

}  // namespace

absl::Status CheckModel(const v1::Model& model) {
  const auto fault = [](const char* cause) { return absl::DataLossError(cause); };
  const auto finite = [](double value) { return std::isfinite(value); };
  const v1::Loss& loss = model.problem().loss();
  if (loss.kind() == v1::Loss::KIND_UNSPECIFIED || !v1::Loss::Kind_IsValid(loss.kind())) {
    return fault("its loss is unknown");
  }
  if (IsClassifier(loss.kind()) ? model.classes_size() < 2 : model.classes_size() != 0) {
    return fault("its classes do not fit its loss");
  }
  const auto outputs = static_cast<int64_t>(OutputsFor(model.classes_size()));
  if (model.intercept_size() != outputs ||
      model.weights_size() != model.feature_keys_size() * outputs ||
      (model.feature_names_size() != 0 &&
       model.feature_names_size() != model.feature_keys_size())) {
    return fault("its weights do not fit its features and classes");
  }
  if (!FitsItsEncoding(model)) return fault("its encoding of columns makes no sense");
  if (!Ascends(model.feature_keys())) {
    return fault("its features are out of order");
  }
  if (!std::ranges::all_of(model.weights(), finite) ||
      !std::ranges::all_of(model.intercept(), finite) || !finite(loss.parameter())) {
    return fault("it holds a number that is not finite");
  }
  return absl::OkStatus();
}

absl::Status EncodeModel(v1::Model model, AppendBytes append) {
  const auto refuse = [](std::string_view cause) {
    return absl::InternalError(fmt::format("cannot write the model: {}", cause));
  };
  if (const absl::Status check = CheckModel(model); !check.ok()) return refuse(MessageOf(check));

  // The two long arrays go beside the message, which cannot exceed 2 GiB.
  google::protobuf::RepeatedField<uint64_t> keys;
  google::protobuf::RepeatedField<double> weights;
  keys.Swap(model.mutable_feature_keys());
  weights.Swap(model.mutable_weights());
  if (model.has_status()) DropTracesOfTheRun(*model.mutable_status());
  std::string description;
  if (!model.SerializeToString(&description)) return refuse("its names take more than 2 GiB");

  Header header{.magic = kMagic,
                .version = kVersion,
                .description_bytes = static_cast<uint32_t>(description.size()),
                .features = static_cast<uint64_t>(keys.size()),
                .weights = static_cast<uint64_t>(weights.size())};
  const Sections sections = SectionsOf(header, keys, weights, description);
  uint64_t checksum = Checksum(sections);
  for (const std::span<char> bytes : sections) {
    RETURN_IF_ERROR(append({bytes.data(), bytes.size()}));
  }
  return append({BytesOf(&checksum).data(), sizeof(checksum)});
}

absl::StatusOr<std::string> EncodeModel(v1::Model model) {
  std::string bytes;
  RETURN_IF_ERROR(EncodeModel(std::move(model), [&](std::string_view part) {
    bytes += part;
    return absl::OkStatus();
  }));
  return bytes;
}

absl::Status WriteModel(const std::filesystem::path& path, v1::Model model) {
  return WriteAtomically(path,
                         [&](AppendBytes append) { return EncodeModel(std::move(model), append); });
}

absl::StatusOr<NamedFile> OpenModel(const std::filesystem::path& path) {
  return OpenOneInput(path.native(), "a talweg model");
}

absl::StatusOr<v1::Model> ReadModel(const std::filesystem::path& path) {
  ASSIGN_OR_RETURN(const NamedFile input, OpenModel(path));
  return ReadModel(input);
}

absl::StatusOr<v1::Model> ReadModel(const NamedFile& input) {
  ASSIGN_OR_RETURN(Header header, ReadHeader(input));

  v1::Model model;
  model.mutable_feature_keys()->Resize(static_cast<int>(header.features), 0);
  model.mutable_weights()->Resize(static_cast<int>(header.weights), 0);
  std::string description(header.description_bytes, '\0');
  const Sections sections =
      SectionsOf(header, *model.mutable_feature_keys(), *model.mutable_weights(), description);
  uint64_t offset = 0;
  for (const std::span<char> bytes : sections) {
    RETURN_IF_ERROR(input.file->Read(offset, bytes));
    offset += bytes.size();
  }
  uint64_t checksum = 0;
  RETURN_IF_ERROR(input.file->Read(offset, BytesOf(&checksum)));
  if (checksum != Checksum(sections)) {
    return BadInput("{} is damaged: its checksum does not match", input.name);
  }

  const absl::Status check = model.MergeFromString(description)
                                 ? CheckModel(model)
                                 : absl::DataLossError("its description cannot be parsed");
  if (!check.ok()) return BadInput("{} is not a usable model: {}", input.name, MessageOf(check));
  return model;
}

}  // namespace talweg
