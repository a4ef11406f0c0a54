// Arguments meet parameters.
#pragma once

#include <array>
#include <span>
#include <vector>

#include <tilewright/argument.hpp>

#include "jit/kernel/pipeline.hpp"
#include "runtime/call/arguments.hpp"

namespace tilewright::detail {

/// A call's arguments, checked and laid out, all on the stack.
class Binding {
 public:
  Binding(const Definition& definition, std::span<const ArgumentRef> arguments, Location call);
  Binding(const Definition& definition, const std::vector<Argument>& arguments, Location call);

  [[nodiscard]] std::span<const Passed> passed() const { return {passed_.data(), count_}; }
  [[nodiscard]] std::span<const std::int64_t> slots() const { return {slots_.data(), slot_count_}; }
  /// The slots for code that reads no panels. Tensors that have nothing else are copied to `held`.
  [[nodiscard]] std::vector<std::int64_t> unpacked_slots(std::vector<Tensor>& held) const;
  [[nodiscard]] Location call() const { return site_.where; }

 private:
  template <class Arguments>
  void bind(const Definition& definition, const Arguments& arguments);
  [[noreturn]] void refuse_count(const Definition& definition) const;

  CallSite site_;
  std::size_t count_ = 0;
  std::size_t slot_count_ = 0;
  std::array<Passed, max_parameters> passed_;
  Slots slots_;
};

}  // namespace tilewright::detail
