#pragma once

#include <variant>

namespace cereal {
class BinaryInputArchive;
class BinaryOutputArchive;
}  // namespace cereal

// A class with state lists it once, in a template `Serialize(archive)` that both saves and loads.
// It lists what steps change, and is loaded into a new object made with the same arguments. When
// saving it must write to nothing. Any change to a list calls for a new kCheckpointLayout.
//
// Only the files that instantiate these templates need cereal itself, from archives.h.
namespace talweg {

// For virtual functions, which cannot be templates.
using AnyArchive = std::variant<cereal::BinaryInputArchive*, cereal::BinaryOutputArchive*>;

// Saves or loads whether an optional or a pointer has a value, and returns that.
template <class Archive, class Holder>
bool SerializePresence(Archive& archive, const Holder& holder) {
  bool present = static_cast<bool>(holder);
  archive(present);
  return present;
}

// For an optional or a pointer whose value needs arguments. `make` gives it a value to load into.
template <class Archive, class Holder, class Make>
void SerializeOptional(Archive& archive, Holder& holder, Make make) {
  if (!SerializePresence(archive, holder)) return;
  if (!holder) make();
  archive(*holder);
}

}  // namespace talweg
