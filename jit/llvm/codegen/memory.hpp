// Loads and stores of lanes, at places in host memory.
#pragma once

#include "jit/llvm/codegen/frame.hpp"

namespace tilewright::detail {

/// Along one axis, lane i is at `first + step * i`.
struct Coordinate {
  Value* first = nullptr;
  std::int64_t step = 0;
  auto operator<=>(const Coordinate&) const = default;
};
using Coordinates = std::vector<Coordinate>;

struct Lanes {
  int count = 1;
  Value* mask = nullptr;  ///< If set, only these are live. The first always is.
};

/// The type of an element in memory, where a bool is a byte.
llvm::Type* memory_type(Frame& frame, DType type);
Value* to_memory(Frame& frame, Value* value, DType type);
Value* from_memory(Frame& frame, Value* value, DType type);

/// The mask of the lanes below `live`, which is positive.
Value* first_lanes(Frame& frame, int lanes, Value* live);
/// Lanes [first, first + count) of a vector; a scalar if `count` is 1.
Value* some_lanes(Frame& frame, Value* vector, int first, int count);

Value* pointer_to(Frame& frame, const Place& place, const Coordinates& at);
Value* load_adjacent(Frame& frame, Value* pointer, DType type, Lanes lanes);
void store_adjacent(Frame& frame, Value* pointer, Value* value, DType type, Lanes lanes);
/// A scalar if all lanes are one element.
Value* load(Frame& frame, const Place& place, const Coordinates& at, Lanes lanes);
void store(Frame& frame, const Place& place, const Coordinates& at, Lanes lanes, Value* value);
/// Stores whole vectors one after another. Where `streams` is true, they may go past the caches.
void store_run(Frame& frame, Value* pointer, llvm::ArrayRef<Value*> vectors, DType type,
               Value* streams);

/// One of several values whose lanes may take turns in memory.
struct Strand {
  Place place;
  Coordinates at;
  Value* value;
};
/// Stores them as whole vectors if they turn out to leave no gaps, and otherwise each by itself.
void store_woven(Frame& frame, llvm::ArrayRef<Strand> strands, Lanes lanes, Value* streams);

void prefetch(Frame& frame, Value* pointer, bool for_writing);

}  // namespace tilewright::detail
