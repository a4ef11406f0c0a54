#include "jit/loops/lower/context.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "dsl/graph/print.hpp"
#include "dsl/graph/query.hpp"
#include "jit/rewrite/edit.hpp"

namespace tilewright::detail::loops {

Context::Context(Schedule& lowered, Program& made)
    : schedule(lowered),
      graph(lowered.graph),
      program(made),
      b(made, made.body),
      users(users_of(graph)),
      depths(graph.nodes.size()) {
  b.where = graph.where;
  for (const NodeId id : nodes_in(graph)) {
    const Node& node = graph.nodes[id];
    if (schedule.is_output[id] || !is_value(node.op)) continue;
    for (const NodeId operand : node.operands)
      depths[id] = std::max(depths[id], depths[operand] + 1);
  }
}

Integer Context::index(IndexId id) {
  return program.substitute(graph.indices, id, [&](Atom atom) { return leaf(atom); }, memo_);
}

IndexId Context::leaf(Atom atom) {
  if (const auto found = bound_.find(atom); found != bound_.end()) return found->second;
  if (atom.kind == AtomKind::axis) return program.constant(0);
  if (atom.kind == AtomKind::scalar)
    return argument(first_slot(graph, atom.a), fmt::format("arg{}", atom.a),
                    range_of_atom(graph, atom));
  if (atom.kind != AtomKind::extent && atom.kind != AtomKind::stride)
    internal_error("an index is used outside its scope", b.where);
  const bool is_size = atom.kind == AtomKind::extent;
  const BufferId buffer = graph.parameters[atom.a].buffer;
  const auto rank = static_cast<int>(graph.buffers[buffer].dims.size());
  const Interval known = range_of_atom(graph, atom);
  if (known.low == known.high) return program.constant(known.low);
  constexpr std::int64_t largest = std::int64_t{1} << 62;
  return argument(
      first_slot(graph, atom.a) + (is_size ? size_slot(atom.b) : stride_slot(rank, atom.b)),
      fmt::format("{}.{}{}", print_buffer(graph, buffer), is_size ? "size" : "stride", atom.b),
      is_size ? Interval{0, largest} : Interval{});
}

void Context::bind(Atom leaf, IndexId value) {
  bound_[leaf] = value;
  memo_.clear();
}

void Context::unbind(Atom leaf) {
  bound_.erase(leaf);
  memo_.clear();
}

Integer Context::has_elements(const Dims& dims, std::uint32_t axes) {
  Integer all = program.constant(1);
  for (int d = 0; d < std::ssize(dims); ++d) {
    if (has_axis(axes, d)) all = both(all, less(program.constant(0), index(dims[d].length)));
  }
  return all;
}

Integer Context::argument(int slot, std::string name, Interval range) {
  const auto [entry, is_new] = globals_.try_emplace({Role::argument, slot});
  if (is_new)
    entry->second = program.add(
        {.name = std::move(name), .role = Role::argument, .range = range, .slot = slot});
  return program.value_of(entry->second);
}

Integer Context::worker(int offset) {
  const auto [entry, is_new] = globals_.try_emplace({Role::worker, offset});
  if (is_new)
    entry->second = program.add({.name = offset == none                        ? "worker"
                                         : offset == offsetof(Worker, faulted) ? "flag"
                                                                               : "scratch",
                                 .role = Role::worker,
                                 .slot = offset});
  return program.value_of(entry->second);
}

std::string Context::name_of(NodeId id) const {
  return graph.nodes[id].name.empty() ? fmt::format("t{}", id) : one_line(graph.nodes[id].name);
}

VarId Context::pointer(std::string name, DType type, int memory, bool in_arena) {
  return program.add({.name = std::move(name),
                      .type = type,
                      .role = Role::pointer,
                      .memory = memory,
                      .in_arena = in_arena});
}

VarId Context::allocate(std::string name, DType type, int memory, std::int64_t elements,
                        Arena arena) {
  const VarId made = pointer(std::move(name), type, memory, true);
  b.add(Allocate{made, elements, arena});
  return made;
}

VarId Context::pointer_at(VarId like, Integer address) {
  if (address.id == program.value_of(like).id) return like;
  const VarId made = program.add(program[like]);
  b.add(Let{made, FromIndex{address}});
  return made;
}

}  // namespace tilewright::detail::loops
