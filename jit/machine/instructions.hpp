// The instructions that take several steps of a contraction in each lane.
#pragma once

#include <span>
#include <string_view>

#include <tilewright/dtype.hpp>

#include "dsl/graph/index.hpp"
#include "jit/machine/machine.hpp"

namespace tilewright::detail {

/// Adds, to each 32-bit lane of a sum, the products of the elements in that lane of two operands.
/// If the sum has 16 bits, each half of the lane gets those of its own half, and must not overflow.
struct Instruction {
  std::string_view name;
  CpuFeatures needs;
  int vector_bytes;
  DType first;  ///< The elements of its first operand.
  DType second;
  DType sum;
  bool accumulates;  ///< The sum is an operand too, before the others. If not, an addition follows.
  std::string_view intrinsic;  ///< LLVM's name for it.

  /// The steps along K in a lane.
  [[nodiscard]] int depth() const { return 4 / size_of(first); }
};

/// Every instruction of every CPU, the quickest first.
std::span<const Instruction> all_instructions();

/// How an instruction multiplies a matrix A by a matrix B.
struct Product {
  const Instruction* instruction = nullptr;  ///< Null for a plain multiply-add.
  DType a = DType::f32;                      ///< What each is converted to.
  DType b = DType::f32;
  bool swapped = false;  ///< B is the instruction's first operand.
  /// A has the wrong signedness, so its top bit is flipped, and B's column sums make up for that.
  bool flipped = false;

  // The rest are for blocks of bytes.
  std::int32_t offset = 0;  ///< Added to B so that it fits its type. A's sums make up for that.
  bool splits = false;      ///< Each word of B is widened in two halves, its even and odd bytes.
  const Instruction* widens = nullptr;  ///< If the sums have 16 bits, this adds them in pairs,
  int chain = 0;                        ///< after so many words.

  [[nodiscard]] int depth() const {
    return instruction == nullptr ? 1 : instruction->depth() * (splits ? 2 : 1);
  }
};

/// The quickest way that the machine has to multiply these types exactly into `sum`.
Product best_product(const Machine& machine, DType a, DType b, DType sum);

/// The same for exact sums of bytes in these ranges, where A has type `a`.
Product best_byte_product(const Machine& machine, DType a, Interval of_a, Interval of_b);

}  // namespace tilewright::detail
