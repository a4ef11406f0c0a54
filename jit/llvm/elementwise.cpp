#include "jit/llvm/elementwise.hpp"

#include <algorithm>
#include <array>

#include "dsl/graph/functions.hpp"
#include "jit/llvm/math/functions.hpp"

namespace tilewright::detail {
namespace {

using math::Lanes;

Lanes unary(Fn fn, Lanes x, DType to) {
  switch (fn) {
    case Fn::cast: return math::cast(x, to);
    case Fn::bitcast: return math::bitcast(x, to);
    case Fn::neg: return -x;
    case Fn::abs: return math::magnitude(x);
    case Fn::sign: return math::sign(x);
    case Fn::bit_not: return ~x;
    case Fn::floor: return math::floor(x);
    case Fn::ceil: return math::ceil(x);
    case Fn::trunc: return math::trunc(x);
    case Fn::round: return math::round(x);
    case Fn::sqrt: return math::intrinsic("llvm.sqrt", {x});
    case Fn::rsqrt: return 1 / math::intrinsic("llvm.sqrt", {x});
    case Fn::exp: return math::exp(x);
    case Fn::exp2: return math::exp2(x);
    case Fn::log: return math::log(x);
    case Fn::sin: return math::sin(x);
    case Fn::cos: return math::cos(x);
    case Fn::atan: return math::atan(x);
    case Fn::tanh: return math::tanh(x);
    case Fn::erf: return math::erf(x);
    case Fn::sigmoid: return math::sigmoid(x);
    case Fn::gelu: return math::gelu(x);
    case Fn::gelu_tanh: return math::gelu_tanh(x);
    case Fn::silu: return math::silu(x);
    case Fn::softplus: return math::softplus(x);
    case Fn::log1p: return math::log1p(x);
    case Fn::expm1: return math::expm1(x);
    case Fn::log2: return math::log2(x);
    case Fn::log10: return math::log10(x);
    case Fn::tan: return math::tan(x);
    case Fn::asin: return math::asin(x);
    case Fn::acos: return math::acos(x);
    case Fn::sinh: return math::sinh(x);
    case Fn::cosh: return math::cosh(x);
    case Fn::cbrt: return math::cbrt(x);
    case Fn::erfc: return math::erfc(x);
    case Fn::popcount: return math::intrinsic("llvm.ctpop", {x});
    case Fn::countl_zero: return math::count_zeros("llvm.ctlz", x);
    case Fn::countr_zero: return math::count_zeros("llvm.cttz", x);
    default: internal_error("a function of several operands was given one");
  }
}

Lanes binary(Fn fn, Lanes a, Lanes b) {
  switch (fn) {
    case Fn::add: return a + b;
    case Fn::sub: return a - b;
    case Fn::mul: return a * b;
    case Fn::div: return math::divide(a, b);
    case Fn::rem: return math::rem(a, b);
    case Fn::floor_div: return math::floor_div(a, b);
    case Fn::mod: return math::mod(a, b);
    case Fn::pow: return math::pow(a, b);
    case Fn::max: return math::maximum(a, b);
    case Fn::min: return math::minimum(a, b);
    case Fn::bit_and: return a & b;
    case Fn::bit_or: return a | b;
    case Fn::bit_xor: return a ^ b;
    case Fn::shift_left: return math::shift_left(a, b);
    case Fn::shift_right: return math::shift_right(a, b);
    case Fn::atan2: return math::atan2(a, b);
    case Fn::hypot: return math::hypot(a, b);
    case Fn::copysign: return math::copy_sign(a, b);
    case Fn::rotl: return math::intrinsic("llvm.fshl", {a, a, b});
    case Fn::mul_high: return math::mul_high(a, b);
    case Fn::add_sat: return math::add_sat(a, b);
    case Fn::sub_sat: return math::sub_sat(a, b);
    case Fn::average: return math::average(a, b);
    case Fn::equal: return a == b;
    case Fn::not_equal: return a != b;
    case Fn::less: return a < b;
    case Fn::less_equal: return a <= b;
    default: internal_error("a function that does not take two operands was given two");
  }
}

/// A long recipe spills registers, and takes half as long again when they straddle cache lines.
/// LLVM aligns the stack only if it has a frame pointer to spare. The activations do without: they
/// spill little, and follow matmuls, which want every register.
void align_spills(llvm::IRBuilderBase& builder, const Machine& machine, Fn fn, DType type) {
  constexpr std::array activations{Fn::exp,  Fn::exp2,      Fn::tanh, Fn::erf,     Fn::sigmoid,
                                   Fn::gelu, Fn::gelu_tanh, Fn::silu, Fn::softplus};
  const bool is_short = type == DType::f32 && std::ranges::count(activations, fn) != 0;
  if (machine.vector_bytes > 16 && (is_transcendental(fn) || fn == Fn::pow) && !is_short)
    builder.GetInsertBlock()->getParent()->addFnAttr("frame-pointer", "all");
}

}  // namespace

llvm::Type* register_type(llvm::LLVMContext& context, DType type) {
  switch (type) {
    case DType::f32: return llvm::Type::getFloatTy(context);
    case DType::f64: return llvm::Type::getDoubleTy(context);
    case DType::boolean: return llvm::Type::getInt1Ty(context);
    default: return llvm::Type::getIntNTy(context, 8 * size_of(type));
  }
}

llvm::Value* emit_elementwise(llvm::IRBuilderBase& builder, const Machine& machine, Fn fn,
                              DType from, DType to, llvm::ArrayRef<llvm::Value*> operands) {
  // The recipes depend on each rounding, so the caller's fast-math flags must not reach them.
  const llvm::IRBuilderBase::FastMathFlagGuard guard(builder);
  builder.clearFastMathFlags();
  if (fn == Fn::select) return builder.CreateSelect(operands[0], operands[1], operands[2]);
  align_spills(builder, machine, fn, from);
  const math::Site site{builder, machine};
  const Lanes first{&site, operands[0], from};
  if (operands.size() == 1) return unary(fn, first, to).value;
  if (fn == Fn::fma)
    return math::fma(first, {&site, operands[1], from}, {&site, operands[2], from}).value;
  return binary(fn, first, {&site, operands[1], from}).value;
}

llvm::Value* emit_maximum(llvm::IRBuilderBase& builder, const Machine& machine, DType type,
                          llvm::ArrayRef<llvm::Value*> operands) {
  const math::Site site{builder, machine};
  std::vector<math::Lanes> lanes;
  for (llvm::Value* operand : operands) lanes.push_back({&site, operand, type});
  return math::maximum(lanes).value;
}

llvm::Value* emit_exp_of_nonpositive(llvm::IRBuilderBase& builder, const Machine& machine, Fn fn,
                                     DType type, llvm::Value* operand) {
  const math::Site site{builder, machine};
  const math::Lanes x{&site, operand, type};
  return (fn == Fn::exp ? math::exp_of_nonpositive(x) : math::exp2_of_nonpositive(x)).value;
}

}  // namespace tilewright::detail
