// Dot products and look-ups. Each is one instruction on a CPU that has it, and spelled out on
// others.
#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/Module.h>

#include <algorithm>

#include "jit/llvm/elementwise.hpp"
#include "jit/llvm/emit/frame.hpp"
#include "jit/llvm/version.hpp"
#include "jit/rewrite/access.hpp"

namespace tilewright::detail::loops {
namespace {

Value* spelled_out(Frame& frame, const Instruction& instruction,
                   const std::vector<Value*>& values) {
  const int count = lanes_of(values[0]) * 4 / size_of(instruction.sum);
  const int steps = size_of(instruction.sum) / size_of(instruction.first);
  const auto apply = [&](Fn fn, DType from, llvm::ArrayRef<Value*> inputs) {
    return emit_elementwise(frame.b, frame.machine, fn, from, instruction.sum, inputs);
  };
  Value* sum = frame.b.CreateBitCast(values[0], frame.type_of(instruction.sum, count));
  for (int step = 0; step < steps; ++step) {
    const auto element = [&](Value* words, DType type) {
      llvm::Type* bits =
          sum->getType()->getWithNewType(frame.b.getIntNTy(8 * size_of(instruction.sum)));
      Value* lowest = frame.b.CreateLShr(frame.b.CreateBitCast(words, bits),
                                         std::uint64_t{8} * size_of(type) * step);
      return apply(Fn::cast, type, {frame.b.CreateTrunc(lowest, frame.type_of(type, count))});
    };
    Value* first = element(values[1], instruction.first);
    Value* product =
        apply(Fn::mul, instruction.sum, {first, element(values[2], instruction.second)});
    sum = apply(Fn::add, instruction.sum, {sum, product});
  }
  return frame.b.CreateBitCast(sum, values[0]->getType());
}

/// `positions` fills a register, or less.
Value* look_up_in_register(Frame& frame, Value* table, Value* positions) {
  llvm::IRBuilderBase& b = frame.b;
  const Machine& machine = frame.machine;
  const int lanes = lanes_of(positions);
  const auto some = [&](Value* vector, int first, int count) {
    std::vector<int> picks(count);
    for (int i = 0; i < count; ++i) picks[i] = (first + i) % lanes_of(vector);
    return b.CreateShuffleVector(vector, picks);
  };
  const auto call = [&](std::string_view name, Value* entries, Value* where) {
    const llvm::Intrinsic::ID id = intrinsic_named(name);
    std::vector<llvm::Type*> overloads;
    if (llvm::Intrinsic::isOverloaded(id)) overloads = {where->getType()};
    return b.CreateIntrinsic(id, overloads, {entries, where});
  };
  const bool has_bytes = positions->getType()->getScalarSizeInBits() == 8;
  if (lanes > 1 && has_bytes && (!machine.x86 || frame.has(cpu::avx2))) {
    const int width = std::max(lanes, piece_bytes);
    const std::string_view name = !machine.x86  ? "llvm.aarch64.neon.tbl1.v16i8"
                                  : width == 16 ? "llvm.x86.ssse3.pshuf.b.128"
                                  : width == 32 ? "llvm.x86.avx2.pshuf.b"
                                                : "llvm.x86.avx512.pshuf.b.512";
    return some(call(name, some(table, 0, width), some(positions, 0, width)), 0, lanes);
  }
  if (lanes == 8 && !has_bytes && frame.has(cpu::avx2)) {
    Value* low = call("llvm.x86.avx2.permd", some(table, 0, 8), positions);
    Value* high = call("llvm.x86.avx2.permd", some(table, 8, 8), positions);
    return b.CreateSelect(
        b.CreateICmpSGT(positions, llvm::ConstantInt::get(positions->getType(), 7)), high, low);
  }
  if (lanes == 16 && !has_bytes && frame.has(cpu::avx512))
    return call("llvm.x86.avx512.permvar.si.512", table, positions);
  // A dead lane's position may be anything.
  positions = b.CreateAnd(positions, look_up_entries - 1);
  if (lanes == 1) return b.CreateExtractElement(table, positions);
  Value* result = llvm::PoisonValue::get(positions->getType());
  for (int lane = 0; lane < lanes; ++lane)
    result = b.CreateInsertElement(
        result, b.CreateExtractElement(table, b.CreateExtractElement(positions, lane)), lane);
  return result;
}

}  // namespace

Value* emit_dot(Frame& frame, const Instruction& instruction, std::vector<Value*> values) {
  llvm::IRBuilderBase& b = frame.b;
  Value* sum = values[0];
  if (!frame.has(instruction.needs) || lanes_of(sum) * 4 != instruction.vector_bytes)
    return spelled_out(frame, instruction, values);
  const llvm::Intrinsic::ID id = intrinsic_named(instruction.intrinsic);
  std::vector<llvm::Type*> overloads;
  if (llvm::Intrinsic::isOverloaded(id))
    overloads = {sum->getType(),
                 frame.type_of(instruction.first, lanes_of(sum) * instruction.depth())};
  if (!instruction.accumulates) values.erase(values.begin());
  const llvm::FunctionType* type = llvm::Intrinsic::getType(b.getContext(), id, overloads);
  for (unsigned i = 0; i < values.size(); ++i)
    values[i] = b.CreateBitCast(values[i], type->getParamType(i));
  Value* made = b.CreateIntrinsic(id, overloads, values);
  if (instruction.accumulates) return made;
  return b.CreateBitCast(b.CreateAdd(b.CreateBitCast(sum, made->getType()), made), sum->getType());
}

Value* emit_look_up(Frame& frame, const std::string& entries, Value* positions) {
  llvm::IRBuilderBase& b = frame.b;
  const auto bytes = static_cast<int>(std::ssize(entries) / look_up_entries);
  const DType type = bytes == 1 ? DType::u8 : DType::u32;
  Value* table = llvm::ConstantDataVector::getRaw(entries, look_up_entries, frame.type_of(type));
  const auto count = static_cast<int>(positions->getType()->getPrimitiveSizeInBits() / 8 / bytes);
  Value* all = b.CreateBitCast(positions, frame.type_of(type, count));
  const int lanes = frame.has(cpu::avx512) ? frame.machine.vector_bytes / bytes
                                           : std::min(frame.machine.vector_bytes, 32) / bytes;
  if (count <= lanes)
    return b.CreateBitCast(look_up_in_register(frame, table, all), positions->getType());
  std::vector<Value*> parts;
  for (int first = 0; first < count; first += lanes)
    parts.push_back(look_up_in_register(
        frame, table, b.CreateShuffleVector(all, llvm::createSequentialMask(first, lanes, 0))));
  return b.CreateBitCast(llvm::concatenateVectors(b, parts), positions->getType());
}

}  // namespace tilewright::detail::loops
