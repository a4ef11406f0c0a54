#include "jit/kernel/variants.hpp"

#include <utility>

namespace tilewright::detail {

const std::shared_ptr<const Variant>* Variants::find(std::span<const Passed> arguments) const {
  const Link* shortcut = shortcut_.load(std::memory_order_acquire);
  if (shortcut != nullptr && serves(shortcut->variant->signature, arguments))
    return &shortcut->variant;
  // Near ones leave the shortcut alone, or threads that call with different shapes would fight
  // over its cache line.
  constexpr int near = 8;
  int depth = 0;
  for (const Link* link = newest_.load(std::memory_order_acquire); link != nullptr;
       link = link->older, ++depth) {
    if (!serves(link->variant->signature, arguments)) continue;
    if (depth >= near) shortcut_.store(link, std::memory_order_release);
    return &link->variant;
  }
  return nullptr;
}

const std::shared_ptr<const Variant>& Variants::add(std::shared_ptr<const Variant> variant) {
  links_.push_back({std::move(variant), newest_.load()});
  newest_.store(&links_.back(), std::memory_order_release);
  ++size_;
  return links_.back().variant;
}

}  // namespace tilewright::detail
