// Loops and branches. Each body is traced once; a plain C++ `for` unrolls instead.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>
#include <vector>

#include <tilewright/detail/tracer.hpp>

namespace tilewright {
namespace detail::lang {

struct TileRange {
  IndexValue begin;
  IndexValue end;
  std::int64_t size;
};

struct BatchRange {
  std::vector<Index> counts;
};

/// Keeps the bodies of new loops, or of a `when`, open while it lives.
class Scope {
 public:
  explicit Scope(Location where);
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;
  ~Scope();

  Index loop(const Index& count, bool parallel);
  Slice loop(const TileRange& range, bool parallel);
  Batch loop(const BatchRange& range, bool parallel);
  /// A loop that ends when the `branch` that follows is not taken.
  void repeat();
  void branch(const Index& condition);

 private:
  Location where_;
  std::size_t depth_;
};

template <class Range, class Body>
void trace_loop(const Range& range, bool parallel, Body& body, Location where) {
  Scope scope(where);
  auto point = scope.loop(range, parallel);
  constexpr bool takes_point = std::is_invocable_v<Body&, decltype(point)&>;
  static_assert(takes_point,
                "a loop's body takes a tw::Index over a count, a tw::Slice over tw::tiles, and a "
                "tw::Batch over tw::batches");
  if constexpr (takes_point) body(point);
}

Index condition_of(const Operand& condition, Location where);

}  // namespace detail::lang

/// [begin, end) in Slices of capacity `size`; the last may be shorter.
detail::lang::TileRange tiles(const Index& begin, const Index& end, const Index& size,
                              detail::Location where = detail::lang::Here::current());
/// [0, count) in Slices of capacity `size`; the last may be shorter.
detail::lang::TileRange tiles(const Index& count, const Index& size,
                              detail::Location where = detail::lang::Here::current());

/// Every point of the tensor's dimensions but for the last `kept`; the body gets a Batch.
template <class Tensor>
detail::lang::BatchRange batches(const Tensor& tensor, int kept,
                                 detail::Location where = detail::lang::Here::current()) {
  detail::lang::BatchRange range;
  for (int dim = 0; dim + kept < tensor.rank(where); ++dim) {
    range.counts.push_back(tensor.extent(dim, where));
  }
  return range;
}

/// Runs independent iterations over a count, `tiles` or `batches`. Nested ones form one grid.
template <class Range, class Body>
void parallel_for(const Range& range, Body&& body,
                  detail::Location where = detail::lang::Here::current()) {
  detail::lang::trace_loop(range, true, body, where);
}

/// Runs iterations in order. The body may assign to outer tiles.
template <class Range, class Body>
void serial_for(const Range& range, Body&& body,
                detail::Location where = detail::lang::Here::current()) {
  detail::lang::trace_loop(range, false, body, where);
}

/// Runs `body` if `condition`, an Index or a 1x1 tile, is not zero. It may assign to outer tiles.
template <std::invocable Body>
void when(const detail::lang::Operand& condition, Body&& body,
          detail::Location where = detail::lang::Here::current()) {
  detail::lang::Scope scope(where);
  scope.branch(condition_of(condition, where));
  body();
}

/// Runs `body` if `condition` is not zero, and `otherwise` if it is.
template <std::invocable Body, std::invocable Otherwise>
void when(const detail::lang::Operand& condition, Body&& body, Otherwise&& otherwise,
          detail::Location where = detail::lang::Here::current()) {
  const Index holds = condition_of(condition, where);
  when(holds, body, where);
  when(!holds, otherwise, where);
}

/// Runs `body` for as long as `condition` gives an Index or a 1x1 tile that is not zero. Both may
/// assign to outer tiles.
template <std::invocable Condition, std::invocable Body>
void while_loop(Condition&& condition, Body&& body,
                detail::Location where = detail::lang::Here::current()) {
  detail::lang::Scope scope(where);
  scope.repeat();
  scope.branch(detail::lang::condition_of(condition(), where));
  body();
}

/// Reads a 1x1 integer or bool tile. A dead element reads as zero.
template <detail::lang::TileLike X>
Index to_index(const X& tile, detail::Location where = detail::lang::Here::current()) {
  return detail::lang::to_index(tile, where);
}

}  // namespace tilewright
