#include "jit/llvm/math/lanes.hpp"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>

#include <numeric>
#include <string>

#include "jit/llvm/elementwise.hpp"

namespace tilewright::detail::math {
namespace {

using llvm::CmpInst;
using llvm::Instruction;
using Values = llvm::SmallVector<llvm::Value*, 4>;

constexpr unsigned zmm_lanes = 16;

llvm::IRBuilderBase& builder_of(Lanes x) { return x.site->builder; }

/// The LLVM type of as many `element`s as x has lanes.
llvm::Type* shaped_like(Lanes x, DType element) {
  return x.value->getType()->getWithNewType(register_type(x.value->getContext(), element));
}

template <class Choice>
Choice by_kind(DType type, Choice floating, Choice signed_integer, Choice other) {
  if (is_float(type)) return floating;
  return is_signed_integer(type) ? signed_integer : other;
}

Lanes binary(Instruction::BinaryOps op, Lanes a, Lanes b) {
  return {a.site, builder_of(a).CreateBinOp(op, a.value, b.value), a.type};
}

Lanes compare(CmpInst::Predicate predicate, Lanes a, Lanes b) {
  return {a.site, builder_of(a).CreateCmp(predicate, a.value, b.value), DType::boolean};
}

/// Calls by name, which spares us the intrinsic tables and their changes between LLVM versions.
llvm::Value* call(llvm::IRBuilderBase& builder, std::string_view name, llvm::Type* result,
                  const Values& operands) {
  llvm::SmallVector<llvm::Type*, 5> types;
  for (llvm::Value* operand : operands) types.push_back(operand->getType());
  llvm::Module& module = *builder.GetInsertBlock()->getModule();
  llvm::CallInst* made = builder.CreateCall(
      module.getOrInsertFunction(name, llvm::FunctionType::get(result, types, false)), operands);
  made->setDoesNotAccessMemory();
  made->setDoesNotThrow();
  return made;
}

unsigned lane_count(const llvm::Value* x) {
  const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(x->getType());
  return vector != nullptr ? vector->getNumElements() : 1;
}

/// Applies a function of scalars to each lane. The result has elements of type `element`.
template <class Function>
Lanes lane_by_lane(DType element, std::initializer_list<Lanes> operands, Function function) {
  const Lanes first = *operands.begin();
  llvm::IRBuilderBase& builder = builder_of(first);
  const bool vector = first.value->getType()->isVectorTy();
  llvm::Value* result = llvm::PoisonValue::get(shaped_like(first, element));
  for (unsigned lane = 0; lane < lane_count(first.value); ++lane) {
    Values scalars;
    for (const Lanes& x : operands) {
      scalars.push_back(vector ? builder.CreateExtractElement(x.value, lane) : x.value);
    }
    llvm::Value* scalar = function(scalars);
    result = vector ? builder.CreateInsertElement(result, scalar, lane) : scalar;
  }
  return {first.site, result, element};
}

/// `count` lanes of x from `first` on. Where x has too few, they repeat.
llvm::Value* lanes_from(llvm::IRBuilderBase& builder, llvm::Value* x, unsigned first,
                        unsigned count) {
  if (!x->getType()->isVectorTy()) return builder.CreateVectorSplat(count, x);
  if (count == lane_count(x)) return x;
  llvm::SmallVector<int, 64> picks;
  for (unsigned i = 0; i < count; ++i) {
    picks.push_back(static_cast<int>((first + i) % lane_count(x)));
  }
  return builder.CreateShuffleVector(x, picks);
}

/// Joins a power of two of equal vectors.
llvm::Value* concatenate(llvm::IRBuilderBase& builder, llvm::ArrayRef<llvm::Value*> parts) {
  if (parts.size() == 1) return parts.front();
  llvm::Value* low = concatenate(builder, parts.take_front(parts.size() / 2));
  llvm::Value* high = concatenate(builder, parts.drop_front(parts.size() / 2));
  llvm::SmallVector<int, 64> picks(std::size_t{2} * lane_count(low));
  std::iota(picks.begin(), picks.end(), 0);
  return builder.CreateShuffleVector(low, high, picks);
}

/// Applies a function that takes and gives exactly so many lanes, as x86's intrinsics do.
template <class Function>
Lanes by_registers(unsigned lanes, DType element, std::initializer_list<Lanes> operands,
                   Function function) {
  const Lanes first = *operands.begin();
  llvm::IRBuilderBase& builder = builder_of(first);
  const unsigned count = lane_count(first.value);
  Values parts;
  for (unsigned lane = 0; lane < count; lane += lanes) {
    Values slices;
    for (const Lanes& x : operands) slices.push_back(lanes_from(builder, x.value, lane, lanes));
    parts.push_back(function(slices));
  }
  llvm::Value* whole = concatenate(builder, parts);
  return {first.site,
          first.value->getType()->isVectorTy() ? lanes_from(builder, whole, 0, count)
                                               : builder.CreateExtractElement(whole, uint64_t{0}),
          element};
}

llvm::Constant* float_vector(llvm::LLVMContext& context, std::span<const float> values) {
  return llvm::ConstantDataVector::get(context, llvm::ArrayRef(values.data(), values.size()));
}

}  // namespace

bool Site::has(std::string_view feature) const {
  return (machine.features + ",").find("+" + std::string(feature) + ",") != std::string::npos;
}

bool Lanes::is_constant() const { return llvm::isa<llvm::Constant>(value); }

Lanes Lanes::number(double number) const {
  if (is_float(type)) return {site, llvm::ConstantFP::get(value->getType(), number), type};
  return bits(static_cast<std::uint64_t>(static_cast<std::int64_t>(number)));
}

Lanes Lanes::bits(std::uint64_t bits) const {
  const std::uint64_t mask = ~std::uint64_t{0} >> (64 - value->getType()->getScalarSizeInBits());
  return {site, llvm::ConstantInt::get(value->getType(), bits & mask), type};
}

Lanes Lanes::as(DType other) const {
  return {site, site->builder.CreateBitCast(value, shaped_like(*this, other)), other};
}

Lanes Lanes::as_integer() const {
  switch (size_of(type)) {
    case 1: return as(DType::i8);
    case 2: return as(DType::i16);
    case 4: return as(DType::i32);
    default: return as(DType::i64);
  }
}

Lanes Lanes::to(DType other) const {
  llvm::Type* result = shaped_like(*this, other);
  const auto op = llvm::CastInst::getCastOpcode(value, is_signed_integer(type), result,
                                                is_signed_integer(other));
  return {site, site->builder.CreateCast(op, value, result), other};
}

Lanes operator+(Lanes a, Lanes b) {
  return binary(is_float(a.type) ? Instruction::FAdd : Instruction::Add, a, b);
}
Lanes operator-(Lanes a, Lanes b) {
  return binary(is_float(a.type) ? Instruction::FSub : Instruction::Sub, a, b);
}
Lanes operator*(Lanes a, Lanes b) {
  return binary(is_float(a.type) ? Instruction::FMul : Instruction::Mul, a, b);
}
Lanes operator/(Lanes a, Lanes b) {
  return binary(by_kind(a.type, Instruction::FDiv, Instruction::SDiv, Instruction::UDiv), a, b);
}
Lanes operator%(Lanes a, Lanes b) {
  return binary(by_kind(a.type, Instruction::FRem, Instruction::SRem, Instruction::URem), a, b);
}
Lanes operator&(Lanes a, Lanes b) { return binary(Instruction::And, a, b); }
Lanes operator|(Lanes a, Lanes b) { return binary(Instruction::Or, a, b); }
Lanes operator^(Lanes a, Lanes b) { return binary(Instruction::Xor, a, b); }
Lanes operator<<(Lanes a, Lanes b) { return binary(Instruction::Shl, a, b); }
Lanes operator>>(Lanes a, Lanes b) {
  return binary(is_signed_integer(a.type) ? Instruction::AShr : Instruction::LShr, a, b);
}

Lanes operator==(Lanes a, Lanes b) {
  return compare(is_float(a.type) ? CmpInst::FCMP_OEQ : CmpInst::ICMP_EQ, a, b);
}
Lanes operator!=(Lanes a, Lanes b) {
  return compare(is_float(a.type) ? CmpInst::FCMP_UNE : CmpInst::ICMP_NE, a, b);
}
Lanes operator<(Lanes a, Lanes b) {
  return compare(by_kind(a.type, CmpInst::FCMP_OLT, CmpInst::ICMP_SLT, CmpInst::ICMP_ULT), a, b);
}
Lanes operator<=(Lanes a, Lanes b) {
  return compare(by_kind(a.type, CmpInst::FCMP_OLE, CmpInst::ICMP_SLE, CmpInst::ICMP_ULE), a, b);
}
Lanes operator>(Lanes a, Lanes b) { return b < a; }
Lanes operator>=(Lanes a, Lanes b) { return b <= a; }

Lanes operator-(Lanes x) {
  if (!is_float(x.type)) return 0 - x;
  return {x.site, builder_of(x).CreateFNeg(x.value), x.type};
}
Lanes operator~(Lanes x) { return x ^ x.number(-1); }

Lanes select(Lanes condition, Lanes if_true, Lanes if_false) {
  if (const auto* known = llvm::dyn_cast<llvm::Constant>(condition.value)) {
    if (known->isAllOnesValue()) return if_true;
    if (known->isNullValue()) return if_false;
  }
  return {if_true.site,
          builder_of(if_true).CreateSelect(condition.value, if_true.value, if_false.value),
          if_true.type};
}

Lanes mul_add(Lanes a, Lanes b, Lanes c) {
  return a.machine().fma ? intrinsic("llvm.fma", {a, b, c}) : a * b + c;
}

Lanes intrinsic(std::string_view name, std::initializer_list<Lanes> operands) {
  const Lanes first = *operands.begin();
  llvm::Type* type = first.value->getType();
  std::string mangled = std::string(name) + ".";
  if (type->isVectorTy()) mangled += "v" + std::to_string(lane_count(first.value));
  mangled += (is_float(first.type) ? "f" : "i") + std::to_string(type->getScalarSizeInBits());
  Values values;
  for (const Lanes& x : operands) values.push_back(x.value);
  return {first.site, call(builder_of(first), mangled, type, values), first.type};
}

Lanes count_zeros(std::string_view name, Lanes x) {
  return intrinsic(name, {x, {x.site, builder_of(x).getFalse(), DType::boolean}});
}

Lanes convert_f16_in_hardware(Lanes x) {
  llvm::IRBuilderBase& builder = builder_of(x);
  llvm::Type* half = x.value->getType()->getWithNewType(builder.getHalfTy());
  if (x.type == DType::f16) {
    llvm::Value* narrow = builder.CreateBitCast(x.value, half);
    return {x.site, builder.CreateFPExt(narrow, shaped_like(x, DType::f32)), DType::f32};
  }
  llvm::Value* narrow = builder.CreateFPTrunc(x.value, half);
  return {x.site, builder.CreateBitCast(narrow, shaped_like(x, DType::f16)), DType::f16};
}

Lanes shift_right_avx2(Lanes x, Lanes count) {
  return by_registers(zmm_lanes / 2, x.type, {x, count}, [&](const Values& parts) {
    return call(builder_of(x), "llvm.x86.avx2.psrlv.d.256", parts[0]->getType(), parts);
  });
}

Lanes scale_avx512(Lanes p, Lanes n, Lanes keep) {
  llvm::IRBuilderBase& builder = builder_of(p);
  constexpr unsigned current_rounding = 4;
  return by_registers(zmm_lanes, DType::f32, {p, n, keep}, [&](const Values& x) {
    llvm::Type* type = x[0]->getType();
    return call(
        builder, "llvm.x86.avx512.mask.scalef.ps.512", type,
        {x[0], x[1], llvm::Constant::getNullValue(type),
         builder.CreateBitCast(x[2], builder.getInt16Ty()), builder.getInt32(current_rounding)});
  });
}

Lanes look_up(std::span<const float, 32> table, Lanes index) {
  llvm::IRBuilderBase& builder = builder_of(index);
  llvm::LLVMContext& context = builder.getContext();
  if (!index.site->has("avx512f")) {
    return lane_by_lane(DType::f32, {index & 31}, [&](const Values& i) {
      return builder.CreateExtractElement(float_vector(context, table), i[0]);
    });
  }
  llvm::Constant* low = float_vector(context, table.first(zmm_lanes));
  llvm::Constant* high = float_vector(context, table.last(zmm_lanes));
  return by_registers(zmm_lanes, DType::f32, {index}, [&](const Values& i) {
    return call(builder, "llvm.x86.avx512.vpermi2var.ps.512", low->getType(), {low, i[0], high});
  });
}

}  // namespace tilewright::detail::math
