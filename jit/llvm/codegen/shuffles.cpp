#include "jit/llvm/codegen/shuffles.hpp"

#include <llvm/Analysis/VectorUtils.h>

#include <algorithm>
#include <array>
#include <bit>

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

/// Lane j of each piece is element source(j) of that piece of all the vectors, laid end to end.
Value* pick(Frame& frame, llvm::ArrayRef<Value*> vectors, int piece,
            llvm::function_ref<int(int)> source) {
  const int lanes = lanes_of(vectors[0]);
  Value* result = vectors[0];
  for (int next = 1; next < std::ssize(vectors); ++next) {
    std::vector<int> picks(lanes, -1);
    for (int lane = 0; lane < lanes; ++lane) {
      const int from = source(lane % piece);
      const int there = lane - (lane % piece) + (from % piece);
      if (from / piece == next) picks[lane] = lanes + there;
      if (from / piece < next) picks[lane] = next == 1 ? there : lane;
    }
    result = frame.b.CreateShuffleVector(result, vectors[next], picks);
  }
  return result;
}

}  // namespace

Value* concatenated(Frame& frame, llvm::ArrayRef<Value*> pieces) {
  return pieces.size() == 1 ? pieces[0] : llvm::concatenateVectors(frame.b, pieces);
}

// A power of two of vectors goes by pairs, in rounds, whose results serve more than one vector.

std::vector<Value*> interleave_pieces(Frame& frame, std::vector<Value*> vectors, int piece) {
  const auto count = static_cast<int>(vectors.size());
  const int ways = std::has_single_bit(vectors.size()) ? 2 : count;
  for (int done = 1; done < count; done *= ways) {
    std::vector<Value*> next;
    for (int r = 0; r < count; ++r) {
      std::vector<Value*> sources;
      for (int from = r / ways; from < count; from += count / ways)
        sources.push_back(vectors[from]);
      next.push_back(pick(frame, sources, piece, [&](int lane) {
        const int position = (r % ways * piece) + lane;
        return (position % ways * piece) + (position / ways);
      }));
    }
    vectors = next;
  }
  return vectors;
}

Value* deinterleave_pieces(Frame& frame, std::vector<Value*> vectors, int piece, int which) {
  const int ways = std::has_single_bit(vectors.size()) ? 2 : static_cast<int>(vectors.size());
  for (; vectors.size() > 1; which /= ways) {
    std::vector<Value*> next;
    for (std::size_t first = 0; first < vectors.size(); first += ways) {
      next.push_back(pick(frame, llvm::ArrayRef(vectors).slice(first, ways), piece,
                          [&](int lane) { return (lane * ways) + (which % ways); }));
    }
    vectors = next;
  }
  return vectors[0];
}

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
