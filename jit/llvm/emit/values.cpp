// The values of Lets, and stores.
#include <llvm/Analysis/ConstantFolding.h>
#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/Module.h>

#include "jit/llvm/elementwise.hpp"
#include "jit/llvm/emit/frame.hpp"

namespace tilewright::detail::loops {
namespace {

/// Borrowed and mapped memory may have any alignment.
const llvm::Align unaligned(1);

/// A bool is a byte in memory.
llvm::Type* memory_type(Frame& frame, DType type, int lanes) {
  return frame.type_of(type == DType::boolean ? DType::u8 : type, lanes);
}

/// Masked moves take vectors, even of one lane.
Value* as_vector(Frame& frame, Value* value, int lanes) {
  return lanes == 1 ? frame.b.CreateVectorSplat(1, value) : frame.splat(value, lanes);
}

Value* mask_of(Frame& frame, VarId mask, int lanes) {
  return as_vector(frame, mask == none ? frame.b.getTrue() : frame.get(mask), lanes);
}

class ValueEmitter {
 public:
  ValueEmitter(Frame& frame, const Let& let)
      : frame_(frame), b_(frame.b), let_(let), result_(frame.program[let.result]) {}

  Value* operator()(const Literal& literal) {
    llvm::Type* type = frame_.type_of(result_.type);
    return b_.CreateBitCast(
        b_.getInt(llvm::APInt(64, literal.bits).trunc(type->getScalarSizeInBits())), type);
  }

  Value* operator()(const FromIndex& from) {
    if (result_.role == Role::pointer)
      return b_.CreateIntToPtr(frame_.index(from.index), b_.getPtrTy());
    return frame_.splat(frame_.index(from.index, 8 * size_of(result_.type)), result_.lanes);
  }

  Value* operator()(const Apply& apply) {
    const DType from = frame_.program[let_.operands.back()].type;
    std::vector<Value*> values = operands();
    if (const std::optional<DType> parts = apply.parts) {
      llvm::Type* whole = values[0]->getType();
      const int count = result_.lanes * size_of(from) / size_of(*parts);
      for (Value*& value : values) {
        value = b_.CreateBitCast(value, frame_.type_of(*parts, count));
        // The builder cannot see through a constant whose lanes change size.
        if (auto* constant = llvm::dyn_cast<llvm::Constant>(value))
          value =
              llvm::ConstantFoldConstant(constant, frame_.function->getParent()->getDataLayout());
      }
      return b_.CreateBitCast(
          emit_elementwise(b_, frame_.machine, apply.fn, *parts, *parts, values), whole);
    }
    if (apply.fn == Fn::sub && is_float(from) &&
        lanes_of(frame_.get(let_.operands[1])) < result_.lanes) {
      // x86 can take an addend from memory, but not what is subtracted from.
      return b_.CreateFAdd(
          values[0], frame_.splat(b_.CreateFNeg(frame_.get(let_.operands[1])), result_.lanes));
    }
    if (apply.is_nonpositive)
      return emit_exp_of_nonpositive(b_, frame_.machine, apply.fn, from, values[0]);
    if (apply.fn == Fn::max) return emit_maximum(b_, frame_.machine, from, values);
    return emit_elementwise(b_, frame_.machine, apply.fn, from, result_.type, values);
  }

  Value* operator()(const Load& load) {
    const int lanes = result_.lanes;
    const bool adjoins =
        lanes == 1 ||
        frame_.program.is_dense(load.from.offset, frame_.program.width_of(load, let_.result));
    Value* pointer = frame_.pointer_to(load.from, adjoins);
    llvm::Type* type = memory_type(frame_, result_.type, lanes);
    Value* value = nullptr;
    if (adjoins && load.mask == none) {
      value = b_.CreateAlignedLoad(type, pointer, unaligned, load.is_volatile);
    } else {
      Value* zeros = as_vector(frame_, llvm::Constant::getNullValue(type), lanes);
      Value* mask = mask_of(frame_, load.mask, lanes);
      value = adjoins ? emit_masked_load(frame_, type->getScalarType(), pointer, mask)
                      : b_.CreateMaskedGather(type, frame_.splat(pointer, lanes), unaligned, mask,
                                              zeros);
      if (lanes == 1) value = b_.CreateExtractElement(value, std::uint64_t{0});
      // A masked load cannot be marked volatile, so what it gave is kept instead.
      if (load.is_volatile) b_.CreateStore(value, frame_.local(type), /*isVolatile=*/true);
    }
    return result_.type == DType::boolean ? b_.CreateIsNotNull(value) : value;
  }

  Value* operator()(const Read& /*read*/) {
    return b_.CreateLoad(frame_.type_of(result_.type, result_.lanes), frame_.get(let_.operands[0]));
  }

  Value* operator()(const Fold& fold) {
    Value* value = frame_.get(let_.operands[0]);
    if (result_.type == DType::boolean && result_.lanes == 1)
      return fold.fn == Fn::max ? b_.CreateOrReduce(value) : b_.CreateAndReduce(value);
    for (int half = lanes_of(value) / 2; half >= result_.lanes; half /= 2) {
      const auto part = [&](unsigned first) {
        return half == 1
                   ? b_.CreateExtractElement(value, first)
                   : b_.CreateShuffleVector(value, llvm::createSequentialMask(first, half, 0));
      };
      value = emit_elementwise(b_, frame_.machine, fold.fn, result_.type, result_.type,
                               {part(0), part(half)});
    }
    return value;
  }

  Value* operator()(const Shuffle& shuffle) {
    std::vector<Value*> values;
    values.reserve(let_.operands.size());
    for (const VarId id : let_.operands) values.push_back(frame_.get(id));
    if (lanes_of(values[0]) == 1) {
      if (values.size() == 1) return frame_.splat(values[0], result_.lanes);
      Value* vector = llvm::PoisonValue::get(frame_.type_of(result_.type, result_.lanes));
      for (int lane = 0; lane < result_.lanes; ++lane)
        vector = b_.CreateInsertElement(vector, values[shuffle.lanes[lane]], lane);
      return vector;
    }
    if (values.size() > 2) {
      const llvm::ArrayRef<Value*> all(values);
      values = {llvm::concatenateVectors(b_, all.take_front(all.size() / 2)),
                llvm::concatenateVectors(b_, all.drop_front(all.size() / 2))};
    }
    if (result_.lanes == 1) return b_.CreateExtractElement(values[0], shuffle.lanes[0]);
    return values.size() == 1 ? b_.CreateShuffleVector(values[0], shuffle.lanes)
                              : b_.CreateShuffleVector(values[0], values[1], shuffle.lanes);
  }

  Value* operator()(const Dot& dot) { return emit_dot(frame_, *dot.instruction, operands()); }

  Value* operator()(const LookUp& table) {
    return emit_look_up(frame_, table.entries, operands()[0]);
  }

 private:
  std::vector<Value*> operands() {
    std::vector<Value*> values;
    values.reserve(let_.operands.size());
    for (const VarId id : let_.operands)
      values.push_back(frame_.splat(frame_.get(id), result_.lanes));
    return values;
  }

  Frame& frame_;
  llvm::IRBuilderBase& b_;
  const Let& let_;
  const Variable& result_;
};

}  // namespace

Value* emit_value(Frame& frame, const Let& let) {
  return std::visit(ValueEmitter(frame, let), let.operation);
}

void emit_store(Frame& frame, const Store& store) {
  llvm::IRBuilderBase& b = frame.b;
  const int lanes = store.lanes;
  const bool adjoins =
      lanes == 1 || store.cursor != none || frame.program.is_dense(store.to.offset);
  Value* pointer = frame.pointer_to(store.to, adjoins);
  Value* value = b.CreateZExtOrBitCast(frame.splat(frame.get(store.value), lanes),
                                       memory_type(frame, frame.program[store.value].type, lanes));
  if (store.cursor != none) {
    Value* count = b.CreateLoad(b.getInt64Ty(), frame.get(store.cursor));
    Value* added = emit_append(frame, as_vector(frame, value, lanes),
                               b.CreateGEP(value->getType()->getScalarType(), pointer, count),
                               mask_of(frame, store.mask, lanes));
    b.CreateStore(b.CreateAdd(count, added), frame.get(store.cursor));
    return;
  }
  const bool is_all_or_none = adjoins && store.mask != none && frame.program[store.mask].lanes == 1;
  if (store.mask != none && (!adjoins || is_all_or_none)) {
    // Dead lanes go to a spare slot. LLVM would branch on each, and data is hard to predict.
    const int count = adjoins ? 1 : lanes;
    Value* spare = frame.local(adjoins ? value->getType() : value->getType()->getScalarType());
    pointer = b.CreateSelect(frame.splat(frame.get(store.mask), count), frame.splat(pointer, count),
                             frame.splat(spare, count));
    if (auto* choice = llvm::dyn_cast<llvm::SelectInst>(pointer))
      choice->setMetadata(llvm::LLVMContext::MD_unpredictable,
                          llvm::MDNode::get(b.getContext(), {}));
  }
  if (!adjoins) {
    b.CreateMaskedScatter(value, frame.splat(pointer, lanes), unaligned);
  } else if (store.mask != none && !is_all_or_none) {
    emit_masked_store(frame, value, pointer, mask_of(frame, store.mask, lanes));
  } else if (store.streams) {
    llvm::MDNode* one =
        llvm::MDNode::get(b.getContext(), llvm::ConstantAsMetadata::get(b.getInt32(1)));
    b.CreateAlignedStore(value, pointer, llvm::Align(16))
        ->setMetadata(llvm::LLVMContext::MD_nontemporal, one);
  } else {
    b.CreateAlignedStore(value, pointer, unaligned, store.is_volatile);
  }
}

}  // namespace tilewright::detail::loops
