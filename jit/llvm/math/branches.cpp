// The branches that recipes may make. All the lanes go one way.
#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/MDBuilder.h>

#include <bit>

#include "jit/llvm/math/lanes.hpp"

namespace tilewright::detail::math {
namespace {

int lane_count(Lanes x) {
  const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(x.value->getType());
  return vector != nullptr ? static_cast<int>(vector->getNumElements()) : 1;
}

/// Joins the halves of x until one register is left.
template <class Join>
Lanes folded(Lanes x, const Join& join) {
  while (lane_count(x) * size_of(x.type) > x.machine().vector_bytes) {
    const int half = lane_count(x) / 2;
    const auto from = [&](int first) -> Lanes {
      const auto picks = llvm::createSequentialMask(first, half, 0);
      return {x.site, x.site->builder.CreateShuffleVector(x.value, picks), x.type};
    };
    x = join(from(0), from(half));
  }
  return x;
}

/// The same bits as i32s, however many that makes.
Lanes words_of(Lanes x) {
  llvm::IRBuilderBase& builder = x.site->builder;
  if (size_of(x.type) == 4) return x.as_integer();
  llvm::Type* words = llvm::FixedVectorType::get(builder.getInt32Ty(), 2 * lane_count(x));
  return {x.site, builder.CreateBitCast(x.value, words), DType::i32};
}

/// One register, of which some lane is negative if some lane of x is outside the range. Positive
/// floats are in the order of their upper words, which costs two instructions a register to test.
Lanes outliers(const Within& range) {
  const Lanes x = range.x;
  const auto upper_word = [&](double bound) -> std::int64_t {
    return x.type == DType::f32 ? std::bit_cast<std::uint32_t>(static_cast<float>(bound))
                                : std::bit_cast<std::uint64_t>(bound) >> 32;
  };
  const std::int64_t low = upper_word(range.low);
  const std::int64_t last = upper_word(range.high) - 1 - low;
  const auto all_ones_if = [](Lanes condition) { return -condition.to(DType::i32); };
  Lanes words = words_of(x);
  if (x.machine().x86 && !x.machine().fma) {
    // SSE2 has no maximum of words, and compares only signed ones.
    words = words - words.bits(low + INT32_MIN);
    words = folded(all_ones_if(words > words.bits(last + INT32_MIN)), std::bit_or<>());
  } else {
    words = folded((words - words.bits(low)).as(DType::u32),
                   [](Lanes a, Lanes b) { return intrinsic("llvm.umax", {a, b}); });
    words = (words | (words.bits(last) - words)).as_integer();
  }
  if (x.type == DType::f32) return words;
  llvm::IRBuilderBase& builder = x.site->builder;
  llvm::Type* pairs = llvm::FixedVectorType::get(builder.getInt64Ty(), lane_count(words) / 2);
  return {x.site, builder.CreateBitCast(words.value, pairs), DType::i64};
}

llvm::Value* in_no_lane(Lanes condition) {
  llvm::IRBuilderBase& builder = condition.site->builder;
  return builder.CreateIsNull(
      builder.CreateBitCast(condition.value, builder.getIntNTy(lane_count(condition))));
}

llvm::BasicBlock* block_after(llvm::BasicBlock* block, const char* name) {
  return llvm::BasicBlock::Create(block->getContext(), name, block->getParent(),
                                  block->getNextNode());
}

}  // namespace

void mend_unless(std::initializer_list<Within> usual, std::initializer_list<Lanes*> values,
                 const std::function<void()>& mend) {
  Lanes outside = outliers(*usual.begin());
  for (const Within& range : std::span(usual).subspan(1)) outside = outside | outliers(range);
  llvm::IRBuilderBase& builder = outside.site->builder;
  llvm::BasicBlock* before = builder.GetInsertBlock();
  llvm::BasicBlock* rare = block_after(before, "rare");
  llvm::BasicBlock* after = block_after(rare, "mended");
  builder.CreateCondBr(in_no_lane(outside < 0), after, rare,
                       llvm::MDBuilder(builder.getContext()).createBranchWeights(2000, 1));
  llvm::SmallVector<llvm::Value*, 4> unmended;
  for (const Lanes* x : values) unmended.push_back(x->value);

  builder.SetInsertPoint(rare);
  mend();
  rare = builder.GetInsertBlock();
  builder.CreateBr(after);

  builder.SetInsertPoint(after);
  std::size_t next = 0;
  for (Lanes* x : values) {
    llvm::PHINode* either = builder.CreatePHI(x->value->getType(), 2);
    either->addIncoming(unmended[next++], before);
    either->addIncoming(x->value, rare);
    x->value = either;
  }
}

void repeat_until(Lanes& state, const std::function<Lanes()>& step) {
  llvm::IRBuilderBase& builder = state.site->builder;
  llvm::BasicBlock* before = builder.GetInsertBlock();
  llvm::BasicBlock* again = block_after(before, "again");
  llvm::BasicBlock* after = block_after(again, "settled");
  builder.CreateBr(again);

  builder.SetInsertPoint(again);
  llvm::PHINode* carried = builder.CreatePHI(state.value->getType(), 2);
  carried->addIncoming(state.value, before);
  state.value = carried;
  const Lanes done = step();
  carried->addIncoming(state.value, builder.GetInsertBlock());
  builder.CreateCondBr(in_no_lane(~done), after, again);
  builder.SetInsertPoint(after);
}

}  // namespace tilewright::detail::math
