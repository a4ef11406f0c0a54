#include "dsl/trace/tiles.hpp"

#include <fmt/core.h>

#include "dsl/trace/access.hpp"
#include "dsl/trace/lazy.hpp"
#include "dsl/trace/lengths.hpp"
#include "dsl/trace/values.hpp"
#include "dsl/trace/view.hpp"

namespace tilewright::detail::lang {
namespace {

bool is_readable(const Trace* trace, TileHandle tile) {
  return trace != nullptr && tile.trace == trace->serial &&
         trace->is_open(trace->variables[trace->slots[tile.slot]].scope);
}

/// A new Tile of `value`, which counts against `space` unless it counts somewhere already.
TileHandle hold_result(Trace& trace, DataTile value, Space space) {
  const std::optional<Space> counted = trace.graph.nodes[value.value].space;
  if (counted) {
    value.space = *counted;
    return hold(trace, value);
  }
  const TileHandle tile = hold_in(trace, value, space);
  variable_of(trace, tile).computed = true;
  return tile;
}

/// In a tile's own block, assignment just makes it stand for another variable.
void rebind(Trace& trace, TileHandle& tile, DataTile value, bool computed, bool uniform) {
  if (!is_readable(&trace, tile)) {
    tile = hold_result(trace, value, computed ? Space::sbuf : value.space);
    return;
  }
  const Variable& old = variable_of(trace, tile);
  const Dims old_dims = trace.dims_of(old.initial.value);
  if (uniform) value.value = fit(trace, value.value, old_dims);
  Space space = value.space;
  if (computed) {
    space = same_capacities(old_dims, trace.dims_of(value.value)) ? old.initial.space : Space::sbuf;
  }
  const TileHandle next = hold_result(trace, value, space);
  variable_of(trace, next).name = old.name;
  trace.slots[tile.slot] = trace.slots[next.slot];
}

void assign_value(Trace& trace, TileHandle& tile, const DataTile& value, bool computed,
                  bool uniform) {
  if (is_readable(&trace, tile) && variable_of(trace, tile).scope != trace.block()) {
    write_view(trace, root_of(trace, tile), value, none, std::nullopt);
  } else {
    rebind(trace, tile, value, computed, uniform);
  }
}

}  // namespace

std::string describe(const Variable& variable) {
  return variable.name.empty() ? fmt::format("the tile made at line {}", variable.where.line)
                               : fmt::format("tile '{}'", variable.name);
}

TileHandle hold(Trace& trace, const DataTile& value) {
  if (std::ssize(trace.variables) >= most_variables) {
    trace.fail("limit-exceeded", fmt::format("the kernel makes or copies more than {} tiles. A C++ "
                                             "`for` unrolls: use tw::serial_for for long loops",
                                             most_variables));
  }
  trace.slots.push_back(static_cast<std::int32_t>(trace.variables.size()));
  Variable& variable = trace.variables.emplace_back();
  variable.initial = value;
  variable.scope = trace.block();
  variable.position = trace.next_node();
  variable.where = trace.where;
  return {trace.serial, static_cast<std::int32_t>(trace.slots.size() - 1), trace.where};
}

TileHandle hold_in(Trace& trace, DataTile value, Space space) {
  if (space == Space::hbm) {
    trace.fail("bad-destination",
               "a tile cannot be in HBM. Make a tensor there with tw::allocate, and store to it");
  }
  Node& node = trace.graph.nodes[value.value];
  node.space = space;
  node.where = trace.where;
  value.space = space;
  return hold(trace, value);
}

Variable& variable_of(Trace& trace, TileHandle tile) {
  if (!is_readable(&trace, tile)) refuse_tile(trace, tile);
  return trace.variables[trace.slots[tile.slot]];
}

DataTile read_variable(Trace& trace, TileHandle tile) {
  const Variable& variable = variable_of(trace, tile);
  DataTile result = variable.initial;
  if (!variable.written && variable.scope == trace.block()) return result;
  Node node = make_node(Op::load, trace.type_of(result.value), trace.dims_of(result.value));
  node.payload = payload::Variable{trace.slots[tile.slot]};
  result.value = trace.add(std::move(node));
  return result;
}

BufferId buffer_of(Trace& trace, Variable& variable) {
  if (variable.buffer != none) return variable.buffer;
  Buffer buffer;
  buffer.type = trace.type_of(variable.initial.value);
  buffer.space = Space::internal;
  buffer.dims = trace.dims_of(variable.initial.value);
  buffer.scope = variable.scope;
  buffer.where = variable.where;
  variable.buffer = trace.add(std::move(buffer));
  const View whole = root_of(trace, variable.buffer);
  variable.whole = trace.add(access_of(whole, trace.dims_of(variable.initial.value)));
  return variable.buffer;
}

BufferId buffer_to_write(Trace& trace, Variable& variable) {
  if (const Node* loop = trace.parallel_loop_inside(variable.scope)) {
    trace.fail(
        "parallel-dependence",
        fmt::format("every iteration of the parallel_for of line {} assigns to {}. To add up "
                    "across iterations, use tw::serial_for, or tw::atomic_add to a tensor. "
                    "To give each its own part, make the tile with tw::allocate. If it is "
                    "only scratch, make it inside the loop",
                    loop->where.line, describe(variable)));
  }
  const BufferId id = buffer_of(trace, variable);
  Buffer& buffer = trace.graph.buffers[id];
  buffer.carried = true;
  buffer.space = variable.initial.space;
  buffer.name = variable.name.empty() ? fmt::format("tile{}", id) : variable.name;
  // From here on it is the buffer that counts against the limit.
  Node& initial = trace.graph.nodes[variable.initial.value];
  if (variable.computed || initial.op == Op::literal) initial.space.reset();
  variable.written = true;
  return id;
}

void refuse_tile(Trace& trace, TileHandle tile) {
  if (tile.trace == 0) {
    trace.fail("uninitialised-read", "a Tile is read that was never set. Start it from tw::zeros");
  }
  if (tile.trace != trace.serial) refuse_foreign(trace, "a tile");
  const Variable& variable = trace.variables[trace.slots[tile.slot]];
  refuse_late(trace, describe(variable), variable.scope);
}

void refuse_foreign(const Trace& trace, std::string_view what) {
  trace.fail("out-of-scope",
             fmt::format("{} belongs to another kernel. Pass the data as an argument", what));
}

void refuse_late(const Trace& trace, std::string_view what, BlockId scope) {
  const NodeId owner = trace.graph.blocks[scope].owner;
  trace.fail("out-of-scope",
             fmt::format("{} is used after the loop or `when` of line {}, where it was made. Make "
                         "it before that, and assign to it inside",
                         what, owner == none ? 0 : trace.graph.nodes[owner].where.line));
}

TileHandle make_tile(const Operand& value, DType type, std::optional<Space> space, Location where) {
  Trace& trace = enter(where);
  const NodeId first_new = trace.next_node();
  DataTile result = evaluate_as(trace, value, type);
  if (space) {
    if (result.value < first_new) result.value = map(trace, Fn::cast, type, {result.value});
    return hold_in(trace, result, *space);
  }
  const TileHandle tile = hold_result(trace, result, Space::sbuf);
  variable_of(trace, tile).uniform = is_weak(value);
  return tile;
}

TileHandle copy_tile(TileHandle tile, Location where) {
  // A tile that cannot be read can be passed around; using it is the mistake.
  if (!is_readable(current_trace(), tile)) return {tile.trace, tile.slot, where};
  Trace& trace = enter(where);
  const TileHandle copy = hold(trace, read_variable(trace, tile));
  variable_of(trace, copy).name = variable_of(trace, tile).name;
  return copy;
}

void assign_tile(TileHandle& tile, const Operand& value, DType type, Location where) {
  Trace& trace = enter(where);
  assign_value(trace, tile, evaluate_as(trace, value, type), true, is_weak(value));
}

void assign_tile(TileHandle& tile, TileHandle source) {
  if (!is_readable(current_trace(), source) && !is_readable(current_trace(), tile)) {
    tile = source;
    return;
  }
  Trace& trace = enter(source.where);
  const Variable& variable = variable_of(trace, source);
  if (variable.computed) trace.graph.nodes[variable.initial.value].space.reset();
  assign_value(trace, tile, read_variable(trace, source), variable.computed, variable.uniform);
}

Operand read_tile(TileHandle tile) {
  Trace* trace = current_trace();
  if (!is_readable(trace, tile)) return unreadable(tile);
  const NodeId first_read = trace->next_node();
  return snapshot(*trace, read_variable(*trace, tile), first_read);
}

void name_tile(TileHandle tile, std::string_view name, Location where) {
  Trace& trace = enter(where);
  Variable& variable = variable_of(trace, tile);
  variable.name = name;
  if (variable.written) {
    trace.graph.buffers[variable.buffer].name = name;
  } else {
    trace.graph.nodes[variable.initial.value].name = name;
  }
}

}  // namespace tilewright::detail::lang
