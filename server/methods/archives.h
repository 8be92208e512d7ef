#pragma once

#define CEREAL_SERIALIZE_FUNCTION_NAME Serialize

#include <google/protobuf/message_lite.h>

#include <cereal/archives/binary.hpp>
#include <cereal/types/deque.hpp>
#include <cereal/types/map.hpp>
#include <cereal/types/memory.hpp>
#include <cereal/types/optional.hpp>
#include <cereal/types/string.hpp>
#include <cereal/types/variant.hpp>
#include <cereal/types/vector.hpp>
#include <cstddef>
#include <span>

#include "server/methods/serialize.h"

// cereal, with the types that a method's state is made of. It throws cereal::Exception when a
// stream fails. Shared pointers to one object are loaded as such.
namespace cereal {

// Messages pass through a small buffer, since some hold whole points.
void Serialize(BinaryOutputArchive& archive, google::protobuf::MessageLite& message);
void Serialize(BinaryInputArchive& archive, google::protobuf::MessageLite& message);

// Memory whose size both sides know.
template <class Archive>
void Serialize(Archive& archive, std::span<std::byte>& bytes) {
  archive(binary_data(bytes.data(), bytes.size()));
}

}  // namespace cereal
