// Converting a tensor's elements on the host.
#include <cmath>
#include <cstring>
#include <limits>

#include <tilewright/tensor.hpp>

#include "runtime/launch/cpu.hpp"
#include "runtime/memory/device.hpp"
#include "runtime/tensor/copy.hpp"

namespace tilewright {
namespace {

template <class To, class From>
To convert(From value) {
  if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To> &&
                !std::is_same_v<To, bool>) {
    using Limits = std::numeric_limits<To>;
    if (std::isnan(value)) return 0;
    if (value <= static_cast<From>(Limits::min())) return Limits::min();
    if (value >= static_cast<From>(Limits::max())) return Limits::max();
  }
  return static_cast<To>(value);
}

/// Every element is exact as one of three wide types, which saves a loop for each pair of types.
template <class T>
using Wide =
    std::conditional_t<!std::is_integral_v<T>, double,
                       std::conditional_t<std::is_signed_v<T>, std::int64_t, std::uint64_t>>;

template <class From>
std::vector<Wide<From>> widen(std::span<const std::byte> bytes) {
  std::vector<Wide<From>> values(bytes.size() / sizeof(From));
  for (std::size_t i = 0; i < values.size(); ++i) {
    if constexpr (std::is_same_v<From, bool>) {
      values[i] = bytes[i] != std::byte{0};  // A file may hold any byte.
    } else {
      From value;
      std::memcpy(&value, &bytes[i * sizeof(From)], sizeof(From));
      values[i] = static_cast<Wide<From>>(value);  // NOLINT(*-signed-char-misuse)
    }
  }
  return values;
}

template <class From>
std::vector<std::byte> narrow(const std::vector<From>& values, DType type) {
  std::vector<std::byte> bytes(values.size() * static_cast<std::size_t>(size_of(type)));
  detail::visit_dtype(type, [&]<class To>(To) {
    for (std::size_t i = 0; i < values.size(); ++i) {
      const To value = convert<To>(values[i]);
      std::memcpy(&bytes[i * sizeof(To)], &value, sizeof(To));
    }
  });
  return bytes;
}

}  // namespace

Tensor Tensor::cast(DType type, Caller where) const {
  if (type == type_) return clone(where);
  Tensor result = empty(type, shape_, where);
  const detail::DefaultFloatMode mode;
  std::uint64_t address = result.address_;
  detail::for_each_chunk(*this, [&](std::span<const std::byte> chunk) {
    const std::vector<std::byte> bytes = detail::visit_dtype(
        type_, [&]<class From>(From) { return narrow(widen<From>(chunk), type); });
    if (!detail::hbm_write(address, bytes.data(), bytes.size())) {
      detail::internal_error("a new tensor has an unmapped element");
    }
    address += bytes.size();
  });
  return result;
}

}  // namespace tilewright
