#include "runtime/call/arguments.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "runtime/tensor/overlap.hpp"

namespace tilewright::detail {
namespace {

/// Whether `check_tensor` can only pass. Building its messages would slow every call.
bool is_plainly_right(const Passed& argument) {
  const Tensor& tensor = *argument.tensor;
  return tensor.dtype() == argument.type &&
         (!argument.written || (!tensor.is_read_only() && tensor.is_dense()));
}

[[gnu::noinline]] void check_tensor(const Passed& argument, std::size_t number,
                                    const CallSite& site) {
  const Tensor& tensor = *argument.tensor;
  if (tensor.dtype() != argument.type) {
    site.refuse("dtype-mismatch", number,
                fmt::format("holds {}, but the parameter takes {}. Convert it with cast()",
                            name_of(tensor.dtype()), name_of(argument.type)));
  }
  if (!argument.written) return;
  if (tensor.is_read_only()) {
    site.refuse("bad-destination", number,
                "is an output, but the tensor is read-only. Pass a clone(), or borrow it from a "
                "pointer that is not const");
  }
  if (overlaps_itself(tensor)) {
    site.refuse("bad-destination", number,
                fmt::format("is an output, but with shape {} and strides {} some of its elements "
                            "share memory. Give each element its own",
                            to_string(tensor.shape()), to_string(tensor.strides())));
  }
}

/// For two arguments that overlap, of which one is written.
[[gnu::noinline]] void join_aliases(std::span<Passed> arguments, std::size_t first,
                                    std::size_t second, const CallSite& site) {
  const Passed& a = arguments[first];
  const Passed& b = arguments[second];
  if (!same_view(*a.tensor, *b.tensor)) {
    site.refuse("aliased-arguments", b.written ? second : first,
                fmt::format("is an output, and overlaps argument {} without being the same view. "
                            "Pass a clone() of one of them",
                            b.written ? first : second));
  }
  // Two inputs are never compared, so an output may be what joins them.
  const std::uint8_t kept = std::min(a.same_as, b.same_as);
  const std::uint8_t dropped = std::max(a.same_as, b.same_as);
  for (Passed& other : arguments.first(second + 1)) {
    if (other.same_as == dropped) other.same_as = kept;
  }
}

}  // namespace

void CallSite::refuse(std::string_view code, std::size_t argument, std::string_view problem) const {
  throw Error(code, fmt::format("in kernel '{}', argument {} {}", kernel, argument, problem),
              where);
}

[[gnu::flatten]] void check_tensors(std::span<Passed> arguments, const CallSite& site) {
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    Passed& argument = arguments[i];
    argument.same_as = static_cast<std::uint8_t>(i);
    if (argument.tensor == nullptr) continue;
    if (!is_plainly_right(argument)) check_tensor(argument, i, site);
    for (std::size_t earlier = 0; earlier < i; ++earlier) {
      const Passed& other = arguments[earlier];
      if (other.tensor != nullptr && (argument.written || other.written) &&
          overlaps(*other.tensor, *argument.tensor)) {
        join_aliases(arguments, earlier, i, site);
      }
    }
  }
}

}  // namespace tilewright::detail
