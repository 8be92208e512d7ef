#pragma once

#include <google/protobuf/repeated_field.h>

#include <cstdint>
#include <span>
#include <string>

namespace talweg {

template <class T>
std::span<const T> View(const google::protobuf::RepeatedField<T>& field) {
  return {field.data(), static_cast<size_t>(field.size())};
}

inline std::span<const uint8_t> View(const std::string& bytes) {
  return {reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size()};
}

template <class T>
std::span<T> Edit(google::protobuf::RepeatedField<T>* field) {
  return {field->mutable_data(), static_cast<size_t>(field->size())};
}

// So many elements follow those that Allocate gives, so that kernels can go through a list in whole
// vectors where it lies.
inline constexpr size_t kListRoom = 16;

// Gives a field `size` elements, for the caller to fill.
template <class T>
std::span<T> Allocate(google::protobuf::RepeatedField<T>* field, size_t size) {
  field->Clear();
  if (size > 0) field->Reserve(static_cast<int>(size + kListRoom));
  return {field->AddNAlreadyReserved(static_cast<int>(size)), size};
}

template <class T>
std::span<T> AllocateZeros(google::protobuf::RepeatedField<T>* field, size_t size) {
  const std::span<T> elements = Allocate(field, size);
  std::fill(elements.begin(), elements.end(), T{});
  return elements;
}

template <class T, class Range>
void Assign(google::protobuf::RepeatedField<T>* field, const Range& values) {
  std::copy(values.begin(), values.end(), Allocate(field, values.size()).begin());
}

}  // namespace talweg
