// Tables that are too large for registers.
#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "jit/llvm/math/lanes.hpp"

namespace tilewright::detail::math {
namespace {

/// The module's one copy of a table.
llvm::Value* table_in(llvm::Module& module, std::string_view name, std::span<const double> table,
                      DType type) {
  const std::string symbol = "table." + std::string(name) + "." + std::string(name_of(type));
  if (llvm::GlobalVariable* known = module.getNamedGlobal(symbol)) return known;
  const auto array = [&](auto values) {
    return llvm::ConstantDataArray::get(module.getContext(), values);
  };
  llvm::Constant* values = type == DType::f32
                               ? array(std::vector<float>(table.begin(), table.end()))
                               : array(std::vector(table.begin(), table.end()));
  auto* data = new llvm::GlobalVariable(module, values->getType(), true,
                                        llvm::GlobalValue::PrivateLinkage, values, symbol);
  data->setAlignment(llvm::Align(piece_bytes));
  return data;
}

/// Reads one lane at a time, as a 64-bit scalar. They go through the stack, since loads are more
/// plentiful than moves between the two kinds of register.
class LaneReader {
 public:
  explicit LaneReader(Lanes x) : builder_(x.site->builder), value_(x.value) {
    const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(value_->getType());
    if (vector == nullptr) return;
    count_ = static_cast<int>(vector->getNumElements());
    llvm::BasicBlock& entry = builder_.GetInsertBlock()->getParent()->getEntryBlock();
    slot_ = llvm::IRBuilder<>(&entry, entry.begin()).CreateAlloca(value_->getType());
    slot_->setAlignment(llvm::Align(x.machine().vector_bytes));
    builder_.CreateAlignedStore(value_, slot_, slot_->getAlign());
  }

  [[nodiscard]] int count() const { return count_; }

  /// Past the last lane, they repeat.
  [[nodiscard]] llvm::Value* read(int lane) const {
    llvm::Type* type = value_->getType()->getScalarType();
    llvm::Value* scalar = value_;
    if (slot_ != nullptr)
      scalar = builder_.CreateLoad(type, builder_.CreateConstGEP1_32(type, slot_, lane % count_));
    return builder_.CreateZExt(scalar, builder_.getInt64Ty());
  }

 private:
  llvm::IRBuilderBase& builder_;
  llvm::Value* value_;
  llvm::AllocaInst* slot_ = nullptr;
  int count_ = 1;
};

llvm::Value* joined(llvm::IRBuilderBase& builder, const std::vector<llvm::Value*>& parts) {
  return parts.size() == 1 ? parts[0] : llvm::concatenateVectors(builder, parts);
}

using Columns = std::array<llvm::Value*, 2>;

/// The pairs of `count` lanes from `first` on. They fill 16 bytes of two vectors in turn, so that
/// no element then has to leave its 16.
Columns load_pairs(llvm::IRBuilderBase& builder, llvm::Value* table, bool is_wide,
                   const LaneReader& places, int first, int count) {
  const int in_piece = is_wide ? 1 : 2;
  const int loads = std::max(count, 2 * in_piece);
  llvm::Type* word = builder.getDoubleTy();
  llvm::Type* piece_type = llvm::FixedVectorType::get(word, 2);
  const auto load = [&](llvm::Type* what, int lane) -> llvm::Value* {
    return builder.CreateLoad(what, builder.CreateGEP(word, table, places.read(first + lane)));
  };
  std::array<std::vector<llvm::Value*>, 2> pieces;
  for (int lane = 0; lane < loads; lane += in_piece) {
    llvm::Value* piece = is_wide ? load(piece_type, lane) : llvm::PoisonValue::get(piece_type);
    for (int i = 0; i < 2 && !is_wide; ++i)
      piece = builder.CreateInsertElement(piece, load(word, lane + i), i);
    pieces.at(lane / in_piece % 2).push_back(piece);
  }
  llvm::Type* type = llvm::FixedVectorType::get(is_wide ? word : builder.getFloatTy(), loads);
  llvm::Value* left = builder.CreateBitCast(joined(builder, pieces[0]), type);
  llvm::Value* right = builder.CreateBitCast(joined(builder, pieces[1]), type);
  const auto column = [&](int which) {
    std::vector<int> picks(count);
    for (int lane = 0; lane < count; ++lane) {
      const int pair = (lane / (2 * in_piece) * in_piece) + (lane % in_piece);
      picks[lane] = (lane / in_piece % 2 * loads) + (2 * pair) + which;
    }
    return builder.CreateShuffleVector(left, right, picks);
  };
  return {column(0), column(1)};
}

}  // namespace

std::pair<Lanes, Lanes> look_up_pair(std::string_view name, std::span<const double> table,
                                     Lanes row) {
  llvm::IRBuilderBase& builder = row.site->builder;
  const bool is_wide = size_of(row.type) == 8;
  const DType type = is_wide ? DType::f64 : DType::f32;
  llvm::Value* data = table_in(*builder.GetInsertBlock()->getModule(), name, table, type);
  // An address can scale its index by 8 at most.
  const LaneReader places(is_wide ? row + row : row);
  // A register at a time, or LLVM would read every place first, and spill them.
  const int count = std::min(places.count(), row.machine().vector_bytes / size_of(type));
  std::array<std::vector<llvm::Value*>, 2> registers;
  for (int first = 0; first < places.count(); first += count) {
    const Columns columns = load_pairs(builder, data, is_wide, places, first, count);
    for (const int which : {0, 1}) registers.at(which).push_back(columns.at(which));
  }
  const auto column = [&](int which) -> Lanes {
    llvm::Value* all = joined(builder, registers.at(which));
    const bool is_scalar = !row.value->getType()->isVectorTy();
    return {row.site, is_scalar ? builder.CreateExtractElement(all, uint64_t{0}) : all, type};
  };
  return {column(0), column(1)};
}

}  // namespace tilewright::detail::math
