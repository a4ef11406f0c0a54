#include "jit/interpreter/report.hpp"

#include <fmt/core.h>

#include <cstdio>
#include <tuple>

#include "dsl/graph/print.hpp"
#include "dsl/graph/query.hpp"
#include "dsl/planner/size.hpp"
#include "jit/interpreter/arithmetic.hpp"
#include "runtime/call/fault.hpp"

namespace tilewright::detail::interpreter {
namespace {

/// Such as " (index 128 of the loop at line 7)", for each loop around the node.
std::string iterations(const Site& site) {
  std::string text;
  for (const LoopId loop : loops_around(site.graph, site.node().block)) {
    text += fmt::format("{}index {} of the loop at line {}", text.empty() ? " (" : ", ",
                        site.indexing.loop_start(loop),
                        site.graph.nodes[site.graph.loops[loop].node].where.line);
  }
  return text.empty() ? text : text + ")";
}

[[noreturn]] void fail(const Site& site, std::string_view code, std::string_view what,
                       std::string_view remedy) {
  throw Error(
      code,
      fmt::format("in kernel '{}', {}{}. {}", site.graph.name, what, iterations(site), remedy),
      site.node().where);
}

std::string target_name(const Graph& graph, const Node& node) {
  return quoted(graph, graph.accesses[node.access].buffer);
}

std::string tile_element(const Site& site, std::size_t at) {
  return "element " + spell(coordinates(site.box, at));
}

/// Such as "element [3, 7] of 'x'", in the coordinates of what is accessed.
std::string tensor_element(const Site& site, std::size_t at) {
  const BufferId buffer = site.graph.accesses[site.node().access].buffer;
  if (buffer != none && site.graph.buffers[buffer].checks != none) {
    return "a padded view of " + target_name(site.graph, site.node());
  }
  Box indices;
  for (const IndexId index : site.graph.accesses[site.node().access].indices) {
    indices.push_back(site.indexing.field(index, site.box, site.address)[at]);
  }
  return fmt::format("element {} of {}", spell(indices), target_name(site.graph, site.node()));
}

std::string_view verb(const Node& node) {
  if (node.op != Op::store) return "reads";
  return node.atomic ? "updates" : "writes";
}

}  // namespace

void report_bound(const Site& site, std::size_t at, const Bound& bound, std::int64_t index) {
  if (is_position_dim(bound.dim) && !bound.proven) {
    throw fault_error({.kind = FaultKind::out_of_bounds,
                       .value = index,
                       .limit = site.indexing.value(bound.size)},
                      {site.graph.name, {}, bound.dim, site.node().where});
  }
  const std::string what =
      fmt::format("{} of the tile {} {}, but index {} is outside dimension {}, of size {}",
                  tile_element(site, at), verb(site.node()), tensor_element(site, at), index,
                  bound.dim, site.indexing.value(bound.size));
  if (bound.proven) internal_error("a bound that was proved fails: " + what, site.node().where);
  if (!comes_from_data(site.graph, bound))
    fail(site, "out-of-bounds", what, "Shorten or move the slice, or guard it with a mask");
  fail(site, "index-out-of-range", what,
       site.graph.indices.mentions(bound.index, AtomKind::address)
           ? "Correct the indices, or leave such elements out with skip_out_of_range()"
           : "Correct the index, or guard the access with tw::when");
}

void report_undefined(const Site& site, std::size_t at, std::string_view role, NodeId origin) {
  const Node& load = site.graph.nodes[origin];
  const bool stored = site.node().op == Op::store && role != "the address";
  fail(site, "uninitialised-read",
       fmt::format("{} for {} is undefined: it comes from a part of {} that had not been written "
                   "when line {} read it",
                   role, stored ? tensor_element(site, at) : tile_element(site, at),
                   target_name(site.graph, load), load.where.line),
       "Write that part first, or give the tensor an initial value");
}

void report_race(const Site& site, const Race& race) {
  const Node& other = site.graph.nodes[race.other];
  const Buffer& buffer = site.graph.buffers[site.graph.accesses[other.access].buffer];
  const std::string slots =
      buffer.slots < planner::block_count(buffer)
          ? fmt::format("Blocks that are a multiple of multi_buffer = {} apart share a slot. ",
                        buffer.slots)
          : "";
  fail(site, "parallel-dependence",
       fmt::format("iteration {} of the parallel_for at line {} {} {}, which iteration {} {} at "
                   "line {}",
                   race.iteration, site.graph.nodes[site.graph.loops[race.loop].node].where.line,
                   verb(site.node()), tensor_element(site, race.at), race.other_iteration,
                   verb(other), other.where.line),
       slots +
           "Make the indices distinct, combine with one kind of atomic (tw::atomic_add for a sum), "
           "or use serial_for");
}

void report_stale(const Site& site, std::int64_t block, std::int64_t usurper) {
  fail(site, "stale-block",
       fmt::format("block {} of {} is read after block {} has reused its slot", block,
                   target_name(site.graph, site.node()), usurper),
       "Read it sooner, or raise multi_buffer");
}

void report_unmapped(const Site& site, const Unmapped& fault) {
  fail(site, "unmapped-address",
       fmt::format("the run of elements from {}, at address {:#x}, meets a page with no storage",
                   tensor_element(site, fault.at), fault.address),
       "Keep each argument's storage alive until the call returns");
}

void report_nan(const Site& site, std::size_t at, std::span<const Value> operands) {
  const Node& node = site.node();
  std::string what;
  if (node.op == Op::load || node.op == Op::store) {
    what = tensor_element(site, at) + (node.op == Op::load ? " is NaN" : " becomes NaN");
  } else {
    std::string inputs;
    for (const Value& operand : operands) {
      if (!is_float(operand.type)) continue;
      inputs += fmt::format("{} {:g}", inputs.empty() ? " of" : " and",
                            real_of(operand.type, operand.cells[at]));
    }
    what = fmt::format("{}{} gives NaN at {} of the tile",
                       node.op == Op::map ? name_of(node.fn) : name_of(node.op), inputs,
                       tile_element(site, at));
  }
  fail(site, "nan-found", what,
       "It is the first NaN of this call; Options::stop_at_nan asked for it");
}

void warn_of_short_store(const Site& site, const ShortStore& doubt) {
  const Location where = site.node().where;
  const std::string text = fmt::format(
      "{}:{}: warning: {}: in kernel '{}', the value has {} live position(s) along axis {} and its "
      "destination in {} has {}, so the rest stay unwritten{}. {}\n",
      where.file, where.line, doubt.halo ? "short-halo" : "unrelated-slices", site.graph.name,
      site.box[doubt.axis], doubt.axis, target_name(site.graph, site.node()),
      site.indexing.value(doubt.wanted), iterations(site), explain(doubt));
  std::ignore = std::fputs(text.c_str(), stderr);
}

void report_out_of_memory(const Graph& graph, NodeId id) {
  throw Error("out-of-memory",
              fmt::format("in kernel '{}', the interpreter has no memory for this statement. It "
                          "holds every tile whole; use smaller tiles, or the JIT",
                          graph.name),
              graph.nodes[id].where);
}

}  // namespace tilewright::detail::interpreter
