// Tiles as the interpreter holds them: the live elements only, dense and row-major.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "dsl/graph/graph.hpp"

namespace tilewright::detail::interpreter {

/// One element's bytes, zero-extended, so that moving data needs no knowledge of its type.
using Cell = std::uint64_t;
/// The live length along each axis.
using Box = std::vector<std::int64_t>;
/// One integer for each element of a box.
using Field = std::vector<std::int64_t>;
/// For each element, `none` if it is defined, or else the load that read it from memory that was
/// never written. Empty when every element is defined.
using Origins = std::vector<NodeId>;

struct Value {
  DType type = DType::f32;
  Box box;
  std::vector<Cell> cells;
  Origins origins;

  [[nodiscard]] NodeId origin(std::size_t at) const { return origins.empty() ? none : origins[at]; }
  void set_origin(std::size_t at, NodeId load);
};

std::size_t count_of(const Box& box);
/// A defined value whose every element is `cell`.
Value filled(DType type, const Box& box, Cell cell = 0);
/// The steps of a dense row-major array.
Box dense_steps(const Box& box);
/// base + sum(steps[d] * axis d), wrapping, at each element of `box`.
Field affine_field(const Box& box, std::int64_t base, const Box& steps);
/// The coordinates of element number `at`.
Box coordinates(const Box& box, std::size_t at);
/// Such as "[3, 7]".
std::string spell(const Box& coordinates);

/// The elements of `source` numbered by `positions`, arranged as `box`.
Value pick(const Value& source, const Box& box, const Field& positions);
/// `source` with axis order[d] as its axis d.
Value permuted(const Value& source, const std::vector<std::size_t>& order);
/// `source`, whose type is `dims`, broadcast and cut to `box`.
Value spread(const Value& source, const Dims& dims, const Box& box);

}  // namespace tilewright::detail::interpreter
