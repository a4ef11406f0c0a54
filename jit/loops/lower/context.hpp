// What the parts of lowering share: the program so far, and what the graph's names stand for in it.
#pragma once

#include "jit/loops/walk.hpp"
#include "jit/rewrite/ranges.hpp"

namespace tilewright::detail::loops {

/// Where the elements of a value or a buffer are.
struct Place {
  VarId pointer = none;
  const Storage* storage = nullptr;
};

/// A box of a paged tensor, in place or copied to the arena.
struct Box {
  VarId pointer = none;
  std::vector<IndexId> steps;  ///< Of the program, for each axis.
  IndexId is_copied = none;
  Call copy;  ///< From HBM to the arena.
};

class Context {
 public:
  Context(Schedule& lowered, Program& made);

  /// An expression of the graph's, for the axes, address and loops that are in scope.
  Integer index(IndexId id);
  /// Gives a leaf a value. Axes are zero until they get one.
  void bind(Atom leaf, IndexId value);
  void unbind(Atom leaf);
  /// Whether none of these axes has length zero.
  Integer has_elements(const Dims& dims, std::uint32_t axes = ~0U);
  /// An argument slot, or a field of the Worker.
  Integer argument(int slot, std::string name, Interval range = {});
  Integer worker(int offset = none);
  /// Statements from here on stem from this node's.
  void at(NodeId id) { b.where = graph.nodes[id].where; }
  /// The user's name for a value, or its number in the graph's dump.
  [[nodiscard]] std::string name_of(NodeId id) const;

  /// A new pointer variable. Only those of one buffer or value may reach the same elements.
  VarId pointer(std::string name, DType type, int memory, bool in_arena);
  [[nodiscard]] int memory_of_value(NodeId id) const {
    return static_cast<int>(graph.buffers.size()) + id;
  }
  VarId allocate(std::string name, DType type, int memory, std::int64_t elements,
                 Arena arena = Arena::worker);
  /// Defines a pointer like `like` that has this address.
  VarId pointer_at(VarId like, Integer address);

  Schedule& schedule;
  Graph& graph;
  Program& program;
  Builder b;
  std::vector<std::vector<NodeId>> users;
  std::vector<int> depths;  ///< Of the expression that works out each value where it is used.
  ValueRanges ranges{graph};
  const RowGroup* group = nullptr;  ///< The one at hand.
  std::map<NodeId, Place> values;
  std::map<BufferId, Place> buffers;
  std::map<BufferId, VarId> panels;  ///< Of arguments from `pack`.
  std::map<NodeId, VarId> constants;
  std::map<NodeId, Box> boxes;
  /// Masked and gathered accesses to paged tensors go through the windows for each element.
  bool walks_windows = false;
  const Nest* nest = nullptr;  ///< The one at hand, if any.

 private:
  IndexId leaf(Atom atom);

  std::map<Atom, IndexId> bound_;
  std::map<std::pair<Role, int>, VarId> globals_;
  Program::Memo memo_;
};

}  // namespace tilewright::detail::loops
