#include "tests/jit/fuzz/typed.hpp"

#include <array>
#include <stdexcept>

namespace tilewright::fuzz {
namespace {

using detail::visit_dtype;
using detail::lang::Inside;

[[noreturn]] void unknown(std::string_view name) {
  throw std::logic_error("the generator has no operation " + std::string(name));
}

template <class T>
class TypedTile final : public AnyTile {
 public:
  explicit TypedTile(const Operand& value) : tile_(Expression<T>(value)) {}

  [[nodiscard]] Operand read() const override { return tile_; }
  void assign(const Operand& value) override { tile_ = Expression<T>(value); }
  void add(const Operand& value) override { tile_ += Expression<T>(value); }
  void exchange_with(AnyTile& other) override {
    std::swap(tile_, static_cast<TypedTile&>(other).tile_);
  }
  AnyView view() override { return AnyView(Inside::view(tile_.view(), {})); }

 private:
  Tile<T> tile_;
};

/// Calls `visitor` with `a` as an expression of the type in which `type` computes.
template <class Visitor>
Operand computed(DType type, const Operand& a, const Visitor& visitor) {
  return visit_dtype(type, [&]<class T>(T) -> Operand {
    return visitor(Expression<detail::lang::Computed<T>>(a));
  });
}

}  // namespace

Operand unary(std::string_view name, DType type, const Operand& a) {
  const auto real = [&](const auto& x) -> Operand {
    if (name == "floor") return floor(x);
    if (name == "round") return round(x);
    if (name == "sqrt") return sqrt(x);
    if (name == "exp") return exp(x);
    if (name == "tanh") return tanh(x);
    if (name == "sigmoid") return sigmoid(x);
    if (name == "log") return log(x);
    if (name == "log1p") return log1p(x);
    if (name == "expm1") return expm1(x);
    if (name == "log2") return log2(x);
    if (name == "log10") return log10(x);
    if (name == "sin") return sin(x);
    if (name == "cos") return cos(x);
    if (name == "tan") return tan(x);
    if (name == "asin") return asin(x);
    if (name == "acos") return acos(x);
    if (name == "atan") return atan(x);
    if (name == "sinh") return sinh(x);
    if (name == "cosh") return cosh(x);
    if (name == "cbrt") return cbrt(x);
    if (name == "erf") return erf(x);
    if (name == "erfc") return erfc(x);
    if (name == "isnan") return isnan(x);
    if (name == "isinf") return isinf(x);
    unknown(name);
  };
  if (name == "!") return !Expression<bool>(a);
  return computed(type, a, [&](const auto& x) -> Operand {
    if (name == "-") return -x;
    if (name == "~") return ~x;
    if (name == "tw::abs") return abs(x);
    if (name == "tw::sign") return sign(x);
    if (name == "tw::popcount") return popcount(x);
    if (name == "tw::countl_zero") return countl_zero(x);
    if (name == "tw::countr_zero") return countr_zero(x);
    name.remove_prefix(std::string_view("tw::").size());
    return type == DType::f64 ? real(Expression<double>(a)) : real(Expression<float>(a));
  });
}

Operand binary(std::string_view name, DType type, const Operand& a, const Operand& b) {
  if (name == "&&") return Expression<bool>(a) && Expression<bool>(b);
  if (name == "||") return Expression<bool>(a) || Expression<bool>(b);
  return computed(type, a, [&]<class X>(const X& x) -> Operand {
    const X y(b);
    if (name == "+") return x + y;
    if (name == "-") return x - y;
    if (name == "*") return x * y;
    if (name == "/") return x / y;
    if (name == "%") return x % y;
    if (name == "&") return x & y;
    if (name == "^") return x ^ y;
    if (name == "<<") return x << y;
    if (name == ">>") return x >> y;
    if (name == "<") return x < y;
    if (name == ">=") return x >= y;
    if (name == "!=") return x != y;
    if (name == "tw::mod") return mod(x, y);
    if (name == "tw::floor_div") return floor_div(x, y);
    if (name == "tw::maximum") return maximum(x, y);
    if (name == "tw::minimum") return minimum(x, y);
    if (name == "tw::pow") return pow(x, y);
    if (name == "tw::atan2") return atan2(x, y);
    if (name == "tw::hypot") return hypot(x, y);
    if (name == "tw::copysign") return copysign(x, y);
    if (name == "tw::rotl") return rotl(x, y);
    if (name == "tw::mul_high") return mul_high(x, y);
    if (name == "tw::add_sat") return add_sat(x, y);
    if (name == "tw::sub_sat") return sub_sat(x, y);
    if (name == "tw::average") return average(x, y);
    if (name == "tw::matmul") return matmul(x, y);
    unknown(name);
  });
}

Operand ternary(std::string_view name, DType type, const Operand& a, const Operand& b,
                const Operand& c) {
  return computed(type, a, [&]<class X>(const X& x) -> Operand {
    if (name == "tw::fma") return fma(x, X(b), X(c));
    if (name == "tw::clamp") return clamp(x, X(b), X(c));
    unknown(name);
  });
}

Operand along(std::string_view name, DType type, const Operand& a, const std::vector<int>& axes) {
  if (name == "argmax") return argmax(AnyExpression(a), axes);
  if (name == "argmin") return argmin(AnyExpression(a), axes);
  if (name == "any_of") return any_of(AnyExpression(a), axes);
  if (name == "all_of") return all_of(AnyExpression(a), axes);
  return computed(type, a, [&](const auto& x) -> Operand {
    if (name == "sum") return sum(x, axes);
    if (name == "prod") return prod(x, axes);
    if (name == "max") return max(x, axes);
    if (name == "min") return min(x, axes);
    if (name == "cumsum") return cumsum(x, axes[0]);
    if (name == "partition_sum") return partition_sum(x);
    if (name == "partition_max") return partition_max(x);
    if (name == "partition_min") return partition_min(x);
    unknown(name);
  });
}

Operand where_as(DType type, const Operand& condition, const Operand& a, const Operand& b) {
  return computed(type, a,
                  [&]<class X>(const X& x) -> Operand { return where(condition, x, X(b)); });
}

Operand scan_as(DType type, const Operand& a, const Operand& b, const Operand& initial, int axis) {
  return computed(
      type, a, [&]<class X>(const X& x) -> Operand { return linear_scan(x, X(b), initial, axis); });
}

Operand cast_as(DType from, DType to, const Operand& a) {
  // What `cast` does, without its 225 instantiations.
  return detail::lang::apply(detail::Fn::cast, from, to, {a});
}

Operand full_as(DType type, const TileShape& shape, const Operand& value, Space space) {
  return visit_dtype(type, [&]<class T>(T) -> Operand { return full<T>(shape, value, space); });
}

Operand constant_as(DType type, const TileShape& shape, const std::vector<int>& values) {
  return visit_dtype(type, [&]<class T>(T) -> Operand { return constant<T>(shape, values); });
}

std::shared_ptr<AnyTile> tile_as(DType type, const Operand& value) {
  return std::shared_ptr<AnyTile>(
      visit_dtype(type, [&]<class T>(T) -> AnyTile* { return new TypedTile<T>(value); }));
}

AnyView allocate_as(DType type, const TileShape& shape, Space space, const TensorOptions& options) {
  return visit_dtype(type, [&]<class T>(T) {
    return AnyView(Inside::view(allocate<T>(shape, space, options).view(), {}));
  });
}

std::string_view spelled(DType type) {
  static constexpr std::array<std::string_view, 15> names = {
      "float",   "double",  "tw::bf16", "tw::f16",  "tw::f8e4m3", "tw::f8e5m2", "int8_t", "int16_t",
      "int32_t", "int64_t", "uint8_t",  "uint16_t", "uint32_t",   "uint64_t",   "bool"};
  return names.at(static_cast<std::size_t>(type));
}

}  // namespace tilewright::fuzz
