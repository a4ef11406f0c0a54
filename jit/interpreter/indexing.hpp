// The values of index expressions at one moment of a run.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "jit/interpreter/value.hpp"

namespace tilewright::detail::interpreter {

class Indexing {
 public:
  Indexing(const Graph& graph, std::span<const std::int64_t> arguments);

  void set_loop(LoopId loop, std::int64_t start, std::int64_t length);
  void set_from_tile(NodeId node, std::int64_t value);
  [[nodiscard]] std::int64_t loop_start(LoopId loop) const { return loop_starts_[loop]; }
  /// Slot number `slot` of a parameter's argument.
  [[nodiscard]] std::int64_t argument(std::int32_t parameter, int slot = 0) const;

  /// An expression that uses no axis and no address.
  std::int64_t value(IndexId id);
  /// The live lengths.
  Box box(const Dims& dims);
  /// An expression at each element of `box`. `address` is empty unless the access has one.
  Field field(IndexId id, const Box& box, const Field& address = {});
  /// Whether a glance at its corners shows 0 <= id < size all over a box that is not empty.
  bool plainly_below(IndexId id, const Box& box, std::int64_t size);

 private:
  struct Memo {
    std::uint64_t moment = 0;
    std::int64_t value = 0;
    std::optional<bool> varies;
  };
  /// An expression as base + sum(steps[d] * axis d) + the terms in `rest`.
  struct Split {
    std::int64_t base = 0;
    Box steps;
    std::vector<Term> rest;
  };

  std::int64_t value(Atom atom);
  /// Whether it differs from one element to the next.
  bool varies(Atom atom);
  bool varies(IndexId id);
  Split split(IndexId id, std::size_t rank);

  const Graph& graph_;
  std::span<const std::int64_t> arguments_;
  std::vector<int> first_slots_;
  Field loop_starts_;
  Field loop_lengths_;
  Field from_tiles_;
  std::vector<Memo> memos_;
  std::uint64_t moment_ = 1;  ///< Steps whenever a leaf changes.
};

}  // namespace tilewright::detail::interpreter
