#pragma once

#include <initializer_list>
#include <memory>
#include <span>
#include <utility>
#include <vector>

namespace talweg {

enum class ListHome {
  kHeap,
  kBudget,  // On the heap, and counted in a MemoryBudget.
  kFile,
};

// A list that never changes. Copies share its elements, which stay as long as any copy does.
template <class T>
class SharedList {
 public:
  using value_type = T;

  SharedList() = default;
  SharedList(std::initializer_list<T> elements) : SharedList(std::vector<T>(elements)) {}
  SharedList(std::vector<T> elements) {  // NOLINT(google-explicit-constructor)
    if (elements.empty()) return;
    auto owner = std::make_shared<const std::vector<T>>(std::move(elements));
    elements_ = *owner;
    owner_ = std::move(owner);
  }
  SharedList(std::span<const T> elements, std::shared_ptr<const void> owner, ListHome home)
      : elements_(elements), owner_(std::move(owner)), home_(home) {}

  const T* data() const { return elements_.data(); }
  size_t size() const { return elements_.size(); }
  size_t bytes() const { return elements_.size_bytes(); }
  bool empty() const { return elements_.empty(); }
  const T* begin() const { return data(); }
  const T* end() const { return data() + size(); }
  const T& operator[](size_t i) const { return elements_[i]; }
  const T& back() const { return elements_.back(); }
  ListHome home() const { return home_; }

  std::vector<T> Copy() const { return std::vector<T>(begin(), end()); }

 private:
  std::span<const T> elements_;
  std::shared_ptr<const void> owner_;
  ListHome home_ = ListHome::kHeap;
};

}  // namespace talweg
