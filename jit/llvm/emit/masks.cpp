// Moves of the lanes where a mask holds.
#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/Module.h>

#include "jit/llvm/emit/frame.hpp"
#include "jit/llvm/version.hpp"

namespace tilewright::detail::loops {
namespace {

const llvm::Align unaligned(1);
/// In a register of AVX2.
constexpr int words = 8;

int bytes_of(const llvm::Type* type) { return static_cast<int>(type->getScalarSizeInBits() / 8); }

Value* bits_of(Frame& frame, Value* mask) {
  return frame.b.CreateBitCast(mask, frame.b.getIntNTy(lanes_of(mask)));
}

Value* part_of(Frame& frame, Value* vector, int first, int count) {
  return frame.b.CreateShuffleVector(vector, llvm::createSequentialMask(first, count, 0));
}

/// Whether LLVM would make a branch for each lane, which data makes hard to predict.
bool would_branch(const Frame& frame, const llvm::Type* element, Value* mask) {
  return !frame.machine.has_masked_moves(bytes_of(element)) && lanes_of(mask) > 4 &&
         !llvm::isa<llvm::Constant>(mask);
}

/// One move if all lanes live, and otherwise a loop with a trip for each that does.
void copy_live_lanes(Frame& frame, llvm::Type* vector, Value* from, Value* to, Value* mask) {
  llvm::IRBuilderBase& b = frame.b;
  llvm::BasicBlock* whole = frame.block("lanes.all");
  llvm::BasicBlock* test = frame.block("lanes.test");
  llvm::BasicBlock* move = frame.block("lanes.move");
  llvm::BasicBlock* done = frame.block("lanes.done");
  Value* bits = bits_of(frame, mask);
  llvm::BasicBlock* before = b.GetInsertBlock();
  b.CreateCondBr(b.CreateIsNull(b.CreateNot(bits)), whole, test);
  frame.start(whole);
  b.CreateAlignedStore(b.CreateAlignedLoad(vector, from, unaligned), to, unaligned);
  b.CreateBr(done);
  frame.start(test);
  llvm::PHINode* left = b.CreatePHI(bits->getType(), 2);
  b.CreateCondBr(b.CreateIsNull(left), done, move);
  frame.start(move);
  llvm::Type* element = vector->getScalarType();
  Value* lane = b.CreateZExtOrTrunc(
      b.CreateBinaryIntrinsic(llvm::Intrinsic::cttz, left, b.getTrue()), b.getInt64Ty());
  b.CreateAlignedStore(b.CreateAlignedLoad(element, b.CreateGEP(element, from, lane), unaligned),
                       b.CreateGEP(element, to, lane), unaligned);
  left->addIncoming(bits, before);
  left->addIncoming(
      b.CreateAnd(left, b.CreateSub(left, llvm::ConstantInt::get(left->getType(), 1))), move);
  b.CreateBr(test);
  frame.start(done);
}

/// The same mask, of which LLVM can tell no lane to be true.
Value* hidden(Frame& frame, Value* mask) {
  llvm::IRBuilderBase& b = frame.b;
  auto* type = llvm::FunctionType::get(b.getInt64Ty(), {b.getInt64Ty()}, false);
  llvm::CallInst* ones =
      b.CreateCall(llvm::InlineAsm::get(type, "", "=r,0", false), {frame.i64(-1)});
  ones->setDoesNotAccessMemory();
  ones->setDoesNotThrow();
  const int lanes = lanes_of(mask);
  return b.CreateAnd(
      mask, b.CreateBitCast(b.CreateSExtOrTrunc(ones, b.getIntNTy(lanes)), mask->getType()));
}

/// For each mask of so many lanes, the words of the live ones in turn, as bytes.
llvm::GlobalVariable* compaction_table(llvm::Module& module, int lanes) {
  const std::string name = "compaction." + std::to_string(lanes);
  if (llvm::GlobalVariable* known = module.getNamedGlobal(name)) return known;
  std::vector<std::uint8_t> picks(std::size_t{words} << lanes);
  for (std::size_t mask = 0; mask < picks.size() / words; ++mask) {
    std::size_t next = mask * words;
    for (int word = 0; word < words; ++word) {
      if (((mask >> (word * lanes / words)) & 1) != 0) picks[next++] = word;
    }
  }
  llvm::Constant* contents = llvm::ConstantDataArray::get(module.getContext(), picks);
  // The module owns its globals.
  return new llvm::GlobalVariable(module, contents->getType(), true,
                                  llvm::GlobalValue::PrivateLinkage, contents, name);
}

/// The live lanes first. There are 4 or 8, and narrow ones are widened to words on the way.
Value* compressed_by_table(Frame& frame, Value* value, Value* mask) {
  llvm::IRBuilderBase& b = frame.b;
  const int lanes = lanes_of(value);
  llvm::Type* own = value->getType()->getWithNewType(b.getIntNTy(8 * bytes_of(value->getType())));
  llvm::Type* wide = own->getWithNewType(b.getIntNTy(32 * words / lanes));
  llvm::Type* all = frame.type_of(DType::u32, words);
  Value* row = b.CreateGEP(b.getInt64Ty(), compaction_table(*frame.function->getParent(), lanes),
                           b.CreateZExt(bits_of(frame, mask), b.getInt64Ty()));
  Value* picks = b.CreateAlignedLoad(frame.type_of(DType::u8, words), row, unaligned);
  Value* packed =
      b.CreateIntrinsic(intrinsic_named("llvm.x86.avx2.permd"), {},
                        {b.CreateBitCast(b.CreateZExt(b.CreateBitCast(value, own), wide), all),
                         b.CreateZExt(picks, all)});
  return b.CreateTrunc(b.CreateBitCast(packed, wide), own);
}

}  // namespace

Value* emit_masked_load(Frame& frame, llvm::Type* element, Value* pointer, Value* mask) {
  llvm::IRBuilderBase& b = frame.b;
  const int lanes = lanes_of(mask);
  if (would_branch(frame, element, mask)) {
    auto* type = llvm::FixedVectorType::get(element, lanes);
    Value* loaded = frame.local(type);
    b.CreateStore(llvm::Constant::getNullValue(type), loaded);
    copy_live_lanes(frame, type, pointer, loaded, mask);
    return b.CreateLoad(type, loaded);
  }
  // When LLVM itself splits a mask of bytes for AVX2, a half that is known to be false can become a
  // load with no mask. So it is given no more than a register of words at a time.
  const bool splits =
      frame.machine.x86 && lanes % words == 0 && bytes_of(element) >= 4 && !frame.has(cpu::avx512);
  const int each = splits ? words : lanes;
  auto* type = llvm::FixedVectorType::get(element, each);
  std::vector<Value*> parts;
  for (int first = 0; first < lanes; first += each)
    parts.push_back(b.CreateMaskedLoad(type, b.CreateConstGEP1_64(element, pointer, first),
                                       unaligned, part_of(frame, mask, first, each),
                                       llvm::Constant::getNullValue(type)));
  return parts.size() == 1 ? parts[0] : llvm::concatenateVectors(b, parts);
}

void emit_masked_store(Frame& frame, Value* value, Value* pointer, Value* mask) {
  if (!would_branch(frame, value->getType(), mask)) {
    // For AVX-512, LLVM 22 makes a narrowing and its store one instruction. If it then finds just
    // one lane alive, it stores that at the wider size, over the elements after it.
    const bool may_narrow = frame.has(cpu::avx512) && value->getType()->isIntOrIntVectorTy() &&
                            bytes_of(value->getType()) < 8;
    frame.b.CreateMaskedStore(value, pointer, unaligned, may_narrow ? hidden(frame, mask) : mask);
    return;
  }
  Value* stored = frame.local(value->getType());
  frame.b.CreateStore(value, stored);
  copy_live_lanes(frame, value->getType(), stored, pointer, mask);
}

Value* emit_append(Frame& frame, Value* value, Value* pointer, Value* mask) {
  llvm::IRBuilderBase& b = frame.b;
  const int lanes = lanes_of(value);
  const int in_register = bytes_of(value->getType()) == 8 ? words / 2 : words;
  const bool has_table = frame.has(cpu::avx2) && lanes % in_register == 0;
  const int each = has_table ? in_register : 1;
  Value* count = frame.i64(0);
  for (int first = 0; first < lanes; first += each) {
    Value* part = part_of(frame, value, first, each);
    Value* live = part_of(frame, mask, first, each);
    b.CreateAlignedStore(has_table ? compressed_by_table(frame, part, live) : part,
                         b.CreateGEP(value->getType()->getScalarType(), pointer, count), unaligned);
    Value* bits = b.CreateZExt(bits_of(frame, live), b.getInt64Ty());
    count =
        b.CreateAdd(count, has_table ? b.CreateUnaryIntrinsic(llvm::Intrinsic::ctpop, bits) : bits);
  }
  return count;
}

}  // namespace tilewright::detail::loops
