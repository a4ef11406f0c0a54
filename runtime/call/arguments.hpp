// The checks of a call's tensors, for JIT kernels and exported ones alike.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <span>
#include <string_view>

#include <tilewright/tensor.hpp>

#include "runtime/launch/abi.hpp"
#include "runtime/tensor/storage.hpp"

namespace tilewright::detail {

constexpr int max_parameters = 64;
/// Room for the slots of any call.
using Slots = std::array<std::int64_t, std::size_t{max_parameters} * tensor_slots(max_rank)>;

/// Who is being called, and from where.
struct CallSite {
  std::string_view kernel;
  Location where;

  /// Throws an Error about one argument; `problem` continues "argument 2 ".
  [[noreturn]] void refuse(std::string_view code, std::size_t argument,
                           std::string_view problem) const;
};

/// An argument beside what its parameter declares. It has no initialisers, so that a call does not
/// pay for the unused part of an array of them.
struct Passed {
  const Tensor* tensor;  ///< Null for a scalar.
  DType type;
  bool written;
  /// Among arguments that are one view, of which some are written: the first. Otherwise, itself.
  std::uint8_t same_as;
};

/// Throws for a wrong element type, an output that cannot be written, or one that overlaps another
/// argument without being the same view. Sets `same_as`, and allocates nothing.
void check_tensors(std::span<Passed> arguments, const CallSite& site);

/// What compiled code takes for granted about one argument. Exported objects hold these, so the
/// layout never changes.
struct Expectation {
  enum Density : std::uint8_t { either, dense, not_dense };

  std::uint8_t rank = 0;
  std::uint8_t fixed_sizes = 0;   ///< Bit d: the size is `sizes[d]`.
  std::uint8_t unit_strides = 0;  ///< Bit d: the stride is 1.
  Density density = either;
  std::uint8_t packing_low = 0;  ///< With `packing_high`, the `code_of` its packing, or 0.
  std::uint8_t same_as = 0;
  std::uint16_t packing_high = 0;
  std::array<std::int64_t, max_rank> sizes{};

  [[nodiscard]] std::uint32_t packing() const {
    return packing_low | (std::uint32_t{packing_high} << 8);
  }
  void set_packing(std::uint32_t code) {
    packing_low = static_cast<std::uint8_t>(code);
    packing_high = static_cast<std::uint16_t>(code >> 8);
  }
  [[nodiscard]] bool shape_fits(const Tensor& tensor) const;
  /// Whether the code gives right results with these strides; the shape must fit.
  [[nodiscard]] bool strides_fit(const Tensor& tensor) const;
};
static_assert(sizeof(Expectation) == 72);

inline bool Expectation::shape_fits(const Tensor& tensor) const {
  if (tensor.rank() != rank) return false;
  for (unsigned rest = fixed_sizes; rest != 0; rest &= rest - 1) {
    const int d = std::countr_zero(rest);
    if (tensor.shape()[d] != sizes[d]) return false;
  }
  return true;
}

inline bool Expectation::strides_fit(const Tensor& tensor) const {
  const unsigned needed = unit_strides & TensorInternals::long_dims(tensor);
  return (needed & ~TensorInternals::unit_strides(tensor)) == 0 &&
         (density != dense || tensor.is_dense());
}

}  // namespace tilewright::detail
