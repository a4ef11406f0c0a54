// What the copies of one kernel share.
#pragma once

#include <memory>
#include <mutex>
#include <utility>

#include <tilewright/kernel.hpp>

#include "jit/kernel/binding.hpp"
#include "jit/kernel/variants.hpp"

namespace tilewright::detail {

class KernelState {
 public:
  explicit KernelState(Definition definition) : definition_(std::move(definition)) {}

  /// Its lambda may be running on another thread; everything else is constant.
  [[nodiscard]] const Definition& definition() const { return definition_; }
  [[nodiscard]] Definition copy_definition();
  [[nodiscard]] std::int64_t compilations() const { return plain_.size() + counting_.size(); }

  /// Compiles if need be.
  const std::shared_ptr<const Variant>& variant_for(const Binding& binding,
                                                    bool count_windows = false);
  WindowCounts run(const Binding& binding, bool count_windows = false);

 private:
  const std::shared_ptr<const Variant>& add_variant(const Binding& binding, bool count_windows);
  const Code& paged_code(const Variant& variant, Location call);
  void check_may_compile(const Variants& variants, Location call) const;

  Definition definition_;
  std::recursive_mutex compiling_;  ///< A lambda may call its own kernel on other shapes.
  Variants plain_;
  Variants counting_;
};

struct KernelAccess {
  static KernelState& state(const AnyKernel& kernel) { return *kernel.state_; }
  static const Variant& variant(const Compiled& compiled) { return *compiled.variant_; }
  static AnyKernel kernel(Definition definition) {
    return AnyKernel(std::make_shared<KernelState>(std::move(definition)));
  }
  static Compiled compiled(std::shared_ptr<const Variant> variant) {
    return Compiled(std::move(variant));
  }
};

}  // namespace tilewright::detail
