#include <llvm/IR/IntrinsicsAArch64.h>
#include <llvm/IR/IntrinsicsX86.h>

#include "jit/llvm/codegen/memory.hpp"
#include "jit/llvm/codegen/steps.hpp"

namespace tilewright::detail {
namespace {

bool has_feature(const Machine& machine, const std::string& name) {
  return (machine.features + ",").find("+" + name + ",") != std::string::npos;
}

/// Calls an intrinsic with its vectors seen as the types that this LLVM declares for it.
Value* call_intrinsic(Frame& frame, llvm::Intrinsic::ID id, std::vector<Value*> operands,
                      llvm::ArrayRef<llvm::Type*> overloads = {}) {
  const llvm::FunctionType* type = llvm::Intrinsic::getType(frame.b.getContext(), id, overloads);
  for (unsigned i = 0; i < operands.size(); ++i)
    operands[i] = frame.b.CreateBitCast(operands[i], type->getParamType(i));
  return frame.b.CreateIntrinsic(id, overloads, operands);
}

/// Element `part` of each 32-bit lane, widened to the type of the sum.
Value* part_of(Frame& frame, Value* words, DType type, int part) {
  llvm::IRBuilder<>& b = frame.b;
  const int bits = 8 * size_of(type);
  Value* at_top = b.CreateShl(words, 32 - (bits * (part + 1)));
  if (type == DType::bf16)
    return b.CreateBitCast(b.CreateAnd(at_top, 0xffff0000),
                           with_lanes(b.getFloatTy(), lanes_of(words)));
  return is_signed_integer(type) ? b.CreateAShr(at_top, 32 - bits)
                                 : b.CreateLShr(at_top, 32 - bits);
}

Value* plain(Frame& frame, Value* sum, Value* a, Value* b) {
  if (sum->getType()->isIntOrIntVectorTy()) return frame.b.CreateAdd(sum, frame.b.CreateMul(a, b));
  return frame.b.CreateIntrinsic(llvm::Intrinsic::fmuladd, {sum->getType()}, {a, b, sum});
}

/// What a dot instruction does, spelled out. A Machine that claims one without the feature gets
/// this, which lets tests run the layouts of one CPU on another.
Value* spelled_out(Frame& frame, const Matmul& matmul, DType a_type, Value* sum, Value* a,
                   Value* b) {
  for (int part = 0; part < matmul.group; ++part) {
    sum = plain(frame, sum, part_of(frame, a, a_type, part),
                part_of(frame, b, matmul.packed_type, part));
  }
  return sum;
}

Value* int8_quads(Frame& frame, const Matmul& matmul, Value* sum, Value* a, Value* b) {
  namespace ids = llvm::Intrinsic;
  const Machine& machine = frame.machine;
  const bool b_signed = matmul.packed_type == DType::i8;
  if (!machine.x86) {
    return call_intrinsic(frame, b_signed ? ids::aarch64_neon_sdot : ids::aarch64_neon_udot,
                          {sum, a, b}, {sum->getType(), with_lanes(frame.b.getInt8Ty(), 16)});
  }
  const bool is_wide = machine.vector_bytes == 64;
  if (!has_feature(machine, "avx512vnni") && (is_wide || !has_feature(machine, "avxvnni"))) {
    return spelled_out(frame, matmul, b_signed ? DType::u8 : DType::i8, sum, a, b);
  }
  return call_intrinsic(frame,
                        is_wide ? ids::x86_avx512_vpdpbusd_512 : ids::x86_avx512_vpdpbusd_256,
                        {sum, b_signed ? a : b, b_signed ? b : a});
}

Value* int16_pairs(Frame& frame, const Matmul& matmul, Value* sum, Value* a, Value* b) {
  namespace ids = llvm::Intrinsic;
  const int bytes = frame.machine.vector_bytes;
  if (bytes == 64 && !has_feature(frame.machine, "avx512bw"))
    return spelled_out(frame, matmul, DType::i16, sum, a, b);
  const ids::ID wide = bytes == 64 ? ids::x86_avx512_pmaddw_d_512 : ids::x86_avx2_pmadd_wd;
  return frame.b.CreateAdd(
      sum, call_intrinsic(frame, bytes == 16 ? ids::x86_sse2_pmadd_wd : wide, {a, b}));
}

Value* bf16_pairs(Frame& frame, const Matmul& matmul, Value* sum, Value* a, Value* b) {
  namespace ids = llvm::Intrinsic;
  if (!has_feature(frame.machine, "avx512bf16"))
    return spelled_out(frame, matmul, DType::bf16, sum, a, b);
  const bool is_wide = frame.machine.vector_bytes == 64;
  return call_intrinsic(
      frame, is_wide ? ids::x86_avx512bf16_dpbf16ps_512 : ids::x86_avx512bf16_dpbf16ps_256,
      {sum, b, a});
}

}  // namespace

Value* multiply_add(Frame& frame, const Matmul& matmul, Value* sum, Value* a, Value* b) {
  switch (matmul.product) {
    case Product::int16_pairs: return int16_pairs(frame, matmul, sum, a, b);
    case Product::bf16_pairs: return bf16_pairs(frame, matmul, sum, a, b);
    case Product::int8_quads: return int8_quads(frame, matmul, sum, a, b);
    case Product::plain: break;
  }
  return plain(frame, sum, a, b);
}

}  // namespace tilewright::detail
