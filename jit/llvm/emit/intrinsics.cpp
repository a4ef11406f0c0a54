// Dot products, look-ups and compaction. Each is one instruction on a CPU that has it, and spelled
// out on others.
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
  const CpuFeatures features = parse_features(machine.features);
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
  if (lanes > 1 && has_bytes && (!machine.x86 || (features & cpu::avx2) != 0)) {
    const int width = std::max(lanes, piece_bytes);
    const std::string_view name = !machine.x86  ? "llvm.aarch64.neon.tbl1.v16i8"
                                  : width == 16 ? "llvm.x86.ssse3.pshuf.b.128"
                                  : width == 32 ? "llvm.x86.avx2.pshuf.b"
                                                : "llvm.x86.avx512.pshuf.b.512";
    return some(call(name, some(table, 0, width), some(positions, 0, width)), 0, lanes);
  }
  if (lanes == 8 && !has_bytes && (features & cpu::avx2) != 0) {
    Value* low = call("llvm.x86.avx2.permd", some(table, 0, 8), positions);
    Value* high = call("llvm.x86.avx2.permd", some(table, 8, 8), positions);
    return b.CreateSelect(
        b.CreateICmpSGT(positions, llvm::ConstantInt::get(positions->getType(), 7)), high, low);
  }
  if (lanes == 16 && !has_bytes && (features & cpu::avx512) != 0)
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

/// AVX2's masked store is too slow to compact with. So all live lanes but the last go in pieces of
/// half a vector, a quarter and so on, as their count's bits say; then the last goes alone. For
/// each mask, this gives the 32-bit lanes that fill those pieces in turn, as bytes.
llvm::GlobalVariable* compaction_table(llvm::Module& module, int lanes) {
  const std::string name = "compaction." + std::to_string(lanes);
  if (llvm::GlobalVariable* known = module.getNamedGlobal(name)) return known;
  constexpr int words = 8;
  std::vector<std::uint8_t> picks(std::size_t{words} << lanes);
  for (std::size_t mask = 0; mask < picks.size() / words; ++mask) {
    std::vector<std::uint8_t> live;
    for (int word = 0; word < words; ++word) {
      if (((mask >> (word * lanes / words)) & 1) != 0) live.push_back(word);
    }
    if (live.empty()) continue;
    const std::ptrdiff_t each = words / lanes;
    const std::ptrdiff_t rest = std::ssize(live) - each;
    auto next = picks.begin() + static_cast<std::ptrdiff_t>(mask * words);
    for (std::ptrdiff_t size = words / 2; size >= each; next += size, size /= 2) {
      if ((rest & size) != 0) std::copy_n(live.begin() + (rest & -(2 * size)), size, next);
    }
    std::copy_n(live.begin() + rest, each, next);
  }
  llvm::Constant* contents = llvm::ConstantDataArray::get(module.getContext(), picks);
  // The module owns its globals.
  return new llvm::GlobalVariable(module, contents->getType(), true,
                                  llvm::GlobalValue::PrivateLinkage, contents, name);
}

}  // namespace

Value* emit_dot(Frame& frame, const Instruction& instruction, std::vector<Value*> values) {
  llvm::IRBuilderBase& b = frame.b;
  Value* sum = values[0];
  if ((instruction.needs & ~parse_features(frame.machine.features)) != 0 ||
      lanes_of(sum) * 4 != instruction.vector_bytes)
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

void emit_compact_store(Frame& frame, const Store& store) {
  llvm::IRBuilderBase& b = frame.b;
  const int lanes = store.lanes;
  const int bytes = size_of(frame.program[store.value].type);
  Value* value = frame.splat(frame.get(store.value), lanes);
  Value* mask = frame.splat(frame.get(store.mask), lanes);
  Value* bits = b.CreateZExt(b.CreateBitCast(mask, b.getIntNTy(lanes)), b.getInt64Ty());
  // With no live lane, any address will do.
  Value* first =
      b.CreateAnd(b.CreateBinaryIntrinsic(llvm::Intrinsic::cttz, bits, b.getFalse()), lanes - 1);
  Value* offset = b.CreateExtractElement(frame.splat(frame.index(store.to.offset), lanes), first);
  Value* pointer = b.CreateGEP(b.getIntNTy(8 * bytes), frame.get(store.to.pointer), offset);
  const CpuFeatures features = parse_features(frame.machine.features);
  if ((features & cpu::avx512) != 0 || (features & cpu::avx2) == 0 || lanes * bytes != 32) {
    b.CreateIntrinsic(llvm::Intrinsic::masked_compressstore, {value->getType()},
                      {value, pointer, mask});
    return;
  }
  llvm::Type* words = frame.type_of(DType::u32, 8);
  Value* row =
      b.CreateGEP(b.getInt64Ty(), compaction_table(*frame.function->getParent(), lanes), bits);
  Value* picks =
      b.CreateZExt(b.CreateAlignedLoad(frame.type_of(DType::u8, 8), row, llvm::Align(1)), words);
  Value* packed = b.CreateIntrinsic(intrinsic_named("llvm.x86.avx2.permd"), {},
                                    {b.CreateBitCast(value, words), picks});
  packed = b.CreateBitCast(packed, value->getType());
  Value* count = b.CreateUnaryIntrinsic(llvm::Intrinsic::ctpop, bits);
  Value* is_live = b.CreateIsNotNull(bits);
  Value* rest = b.CreateSub(count, b.CreateZExt(is_live, b.getInt64Ty()));
  Value* spare = frame.local(value->getType());
  const auto store_piece = [&](int lane, int size, Value* is_wanted, Value* position) {
    Value* to =
        b.CreateSelect(is_wanted, b.CreateGEP(b.getIntNTy(8 * bytes), pointer, position), spare);
    // Or LLVM would make a branch of it, which data makes hard to predict.
    if (auto* choice = llvm::dyn_cast<llvm::Instruction>(to))
      choice->setMetadata(llvm::LLVMContext::MD_unpredictable,
                          llvm::MDNode::get(b.getContext(), {}));
    b.CreateAlignedStore(b.CreateShuffleVector(packed, llvm::createSequentialMask(lane, size, 0)),
                         to, llvm::Align(1));
  };
  for (int size = lanes / 2; size >= 1; size /= 2)
    store_piece(lanes - (2 * size), size, b.CreateIsNotNull(b.CreateAnd(rest, size)),
                b.CreateAnd(rest, lanes - (2 * size)));
  store_piece(lanes - 1, 1, is_live, rest);
}

Value* emit_look_up(Frame& frame, const std::string& entries, Value* positions) {
  llvm::IRBuilderBase& b = frame.b;
  const auto bytes = static_cast<int>(std::ssize(entries) / look_up_entries);
  const DType type = bytes == 1 ? DType::u8 : DType::u32;
  Value* table = llvm::ConstantDataVector::getRaw(entries, look_up_entries, frame.type_of(type));
  const auto count = static_cast<int>(positions->getType()->getPrimitiveSizeInBits() / 8 / bytes);
  Value* all = b.CreateBitCast(positions, frame.type_of(type, count));
  const int lanes = (parse_features(frame.machine.features) & cpu::avx512) != 0
                        ? frame.machine.vector_bytes / bytes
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
