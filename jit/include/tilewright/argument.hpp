// What a kernel is called with.
#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <type_traits>
#include <utility>

#include <tilewright/tensor.hpp>

namespace tilewright {
namespace detail {

template <class T>
concept NumberLike =
    std::is_arithmetic_v<T> || (std::is_class_v<T> && std::constructible_from<float, T>);

/// A number of any C++ type, held exactly until its parameter's type is known.
struct Number {
  enum class Kind : std::uint8_t { integer, unsigned_integer, real, single };
  Kind kind = Kind::integer;
  float single = 0;          ///< Not widened here, where the caller's floating-point mode holds.
  std::int64_t integer = 0;  ///< The bits of a uint64, if it is unsigned.
  double real = 0;

  Number() = default;
  template <NumberLike T>
  Number(T value) {  // NOLINT(*-explicit-*)
    if constexpr (std::is_integral_v<T>) {
      kind = std::is_signed_v<T> ? Kind::integer : Kind::unsigned_integer;
      integer = static_cast<std::int64_t>(value);  // NOLINT(bugprone-signed-char-misuse)
    } else if constexpr (std::is_class_v<T> || sizeof(T) <= sizeof(float)) {
      kind = Kind::single;
      single = static_cast<float>(value);
    } else {
      kind = Kind::real;
      real = to_double(value);
    }
  }
};

/// An argument that owns nothing, so that a call touches no reference count.
struct ArgumentRef {
  const Tensor* tensor = nullptr;  ///< Null for a number.
  Number number;

  ArgumentRef() = default;
  explicit ArgumentRef(const Tensor& value) : tensor(&value) {}
  explicit ArgumentRef(Number value) : number(value) {}
};

}  // namespace detail

/// A tensor or a number, for argument lists that are put together at run time.
class Argument {
 public:
  /// Shares the tensor's storage.
  Argument(Tensor tensor) : tensor_(std::move(tensor)) {}  // NOLINT(*-explicit-*)
  /// Holds a number for a `Scalar` parameter.
  template <detail::NumberLike T>
  Argument(T number) : number_(number) {}  // NOLINT(*-explicit-*)

  /// The tensor, or null for a number.
  [[nodiscard]] const Tensor* tensor() const { return tensor_ ? &*tensor_ : nullptr; }

 private:
  friend detail::ArgumentRef reference_to(const Argument& argument) {
    return argument.tensor_ ? detail::ArgumentRef(*argument.tensor_)
                            : detail::ArgumentRef(argument.number_);
  }

  std::optional<Tensor> tensor_;
  detail::Number number_;
};

}  // namespace tilewright
