#include "jit/llvm/codegen/shuffles.hpp"

#include <llvm/Analysis/VectorUtils.h>

#include <algorithm>
#include <array>

namespace tilewright::detail {
namespace {

constexpr int register_lanes = 8;
/// Where a shuffle within halves leaves each lane. It is its own inverse.
constexpr std::array<int, register_lanes> across_halves = {0, 1, 4, 5, 2, 3, 6, 7};

/// `across_halves`, for each register of a wider vector.
std::vector<int> crossing(int lanes) {
  std::vector<int> order(lanes);
  for (int lane = 0; lane < lanes; ++lane)
    order[lane] = lane - (lane % register_lanes) + across_halves.at(lane % register_lanes);
  return order;
}

/// What `value` is the crossing of, or null.
Value* before_crossing(Value* value) {
  auto* shuffle = llvm::dyn_cast<llvm::ShuffleVectorInst>(value);
  const bool crosses = shuffle != nullptr && !shuffle->changesLength() &&
                       lanes_of(value) % register_lanes == 0 &&
                       shuffle->getShuffleMask().equals(crossing(lanes_of(value)));
  return crosses ? shuffle->getOperand(0) : nullptr;
}

}  // namespace

Value* even_lanes(Frame& frame, Value* low, Value* high, int first_of_high) {
  const int lanes = lanes_of(low);
  const bool in_two_steps = frame.machine.vector_bytes == 32 && lanes % register_lanes == 0 &&
                            low->getType()->getScalarSizeInBits() == 32;
  std::vector<int> picks(lanes);
  const std::vector<int> order = crossing(lanes);
  for (int lane = 0; lane < lanes; ++lane) {
    const int wanted = 2 * (in_two_steps ? order[lane] : lane);
    picks[lane] = wanted < lanes ? wanted : wanted + first_of_high;
  }
  Value* picked = frame.b.CreateShuffleVector(low, high, picks);
  return in_two_steps ? frame.b.CreateShuffleVector(picked, order) : picked;
}

Value* interleaved(Frame& frame, llvm::ArrayRef<Value*> vectors) {
  const auto lanes = static_cast<unsigned>(lanes_of(vectors[0]));
  return frame.b.CreateShuffleVector(llvm::concatenateVectors(frame.b, vectors),
                                     llvm::createInterleaveMask(lanes, vectors.size()));
}

Value* lane_by_lane(Frame& frame, std::vector<Value*> operands, Lanewise function) {
  int lanes = 1;
  for (Value* operand : operands) lanes = std::max(lanes, lanes_of(operand));
  const bool crosses_later = lanes > 1 && std::ranges::all_of(operands, [](Value* operand) {
                               return lanes_of(operand) == 1 || before_crossing(operand) != nullptr;
                             });
  for (Value*& operand : operands) {
    operand = crosses_later && lanes_of(operand) > 1 ? before_crossing(operand)
                                                     : frame.splat(operand, lanes);
  }
  Value* result = function(operands);
  return crosses_later ? frame.b.CreateShuffleVector(result, crossing(lanes)) : result;
}

}  // namespace tilewright::detail
