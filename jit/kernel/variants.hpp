// The compilations of one kernel.
#pragma once

#include <atomic>
#include <deque>
#include <memory>
#include <span>

#include "jit/pipeline/pipeline.hpp"

namespace tilewright::detail {

constexpr std::int64_t max_variants = 4096;

/// A list that only grows, so that any number of threads can search it with no lock while one adds.
class Variants {
 public:
  /// Null if none serves `arguments`. The result lasts as long as the list.
  [[nodiscard]] const std::shared_ptr<const Variant>* find(std::span<const Passed> arguments) const;
  /// For one thread at a time.
  const std::shared_ptr<const Variant>& add(std::shared_ptr<const Variant> variant);
  [[nodiscard]] std::int64_t size() const { return size_; }

 private:
  struct Link {
    std::shared_ptr<const Variant> variant;
    const Link* older;
  };

  std::deque<Link> links_;  ///< Owns them; searches never look here.
  std::atomic<const Link*> newest_ = nullptr;
  mutable std::atomic<const Link*> shortcut_ = nullptr;  ///< The last one found far down the list.
  std::atomic<std::int64_t> size_ = 0;
};

}  // namespace tilewright::detail
