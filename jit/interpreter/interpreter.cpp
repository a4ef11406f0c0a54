#include "jit/interpreter/interpreter.hpp"

#include <algorithm>
#include <new>
#include <set>
#include <stdexcept>

#include "dsl/graph/query.hpp"
#include "jit/interpreter/accesses.hpp"
#include "jit/interpreter/arithmetic.hpp"
#include "jit/interpreter/operations.hpp"
#include "runtime/launch/abi.hpp"
#include "runtime/launch/cpu.hpp"

namespace tilewright::detail::interpreter {
namespace {

/// For each node, the values that nothing needs once it has run.
std::vector<std::vector<NodeId>> find_last_uses(const Graph& graph) {
  std::vector<NodeId> last(graph.nodes.size(), none);
  for (NodeId id = 0; id < std::ssize(graph.nodes); ++id) {
    last[id] = id;
    for (const NodeId input : inputs_of(graph.nodes[id])) {
      // A use inside a loop lasts as long as the loop.
      NodeId user = id;
      while (graph.nodes[user].block != graph.nodes[input].block) {
        user = graph.blocks[graph.nodes[user].block].owner;
        if (user == none) internal_error("a value is used outside its block");
      }
      last[input] = user;
    }
  }
  std::vector<std::vector<NodeId>> dying(last.size());
  for (NodeId id = 0; id < std::ssize(last); ++id) dying[last[id]].push_back(id);
  return dying;
}

void print(const std::string& label, const Value& value) {
  const Box steps = dense_steps(value.box);
  std::vector<CopyDim> dims;
  dims.reserve(steps.size());
  for (std::size_t d = 0; d < steps.size(); ++d) {
    dims.push_back({value.box[d], 0, steps[d] * size_of(value.type)});
  }
  tw_rt_print(label.c_str(), static_cast<std::int32_t>(value.type), bytes_of(value).data(),
              std::ssize(dims), dims.data());
}

class Run {
 public:
  Run(const Graph& graph, std::span<const std::int64_t> arguments, InterpreterOptions options)
      : graph_(graph),
        options_(options),
        indexing_(graph, arguments),
        state_{Memory(graph, indexing_), Races(graph)},
        values_(graph.nodes.size()),
        dying_(find_last_uses(graph)) {}

  void run_block(BlockId block) {
    for (const NodeId id : graph_.blocks[block].nodes) {
      Site site{graph_, indexing_, id, indexing_.box(graph_.nodes[id].dims), {}};
      try {
        run_node(site);
      } catch (const Unmapped& fault) {
        report_unmapped(site, fault);
      } catch (const std::bad_alloc&) {
        report_out_of_memory(graph_, id);
      } catch (const std::length_error&) {
        report_out_of_memory(graph_, id);
      }
      for (const NodeId dead : dying_[id]) values_[dead] = {};
    }
  }

 private:
  void run_node(Site& site) {
    const Node& node = site.node();
    for (std::size_t d = 0; d < site.box.size(); ++d) {
      if (site.box[d] < 0 || site.box[d] > node.dims[d].capacity) {
        internal_error("a length is negative or above its capacity", node.where);
      }
    }
    if (node.address != none) read_address(site);
    if (!is_value(node.op)) return execute(site);
    values_[site.id] = evaluate(site);
    if (!options_.stop_at_nan || node.op == Op::literal) return;
    if (const auto at = first_nan(values_[site.id])) {
      report_nan(site, *at, node.op == Op::map ? operands(site) : std::vector<Value>());
    }
  }

  Value evaluate(const Site& site) {
    const Node& node = site.node();
    switch (node.op) {
      case Op::literal: return filled(node.type, site.box, node.bits());
      case Op::scalar: {
        const std::int64_t slot = indexing_.argument(node.parameter());
        return filled(node.type, site.box, cell_at(node.type, &slot, 0));
      }
      case Op::index: return index_value(site);
      case Op::constant: return constant(site);
      case Op::load:
        return load(site, state_, mask(site),
                    node.operands.empty() ? filled(node.type, site.box) : operands(site)[0]);
      case Op::map: return map(node.fn, node.type, operands(site));
      case Op::view: return view(site, values_[node.operands[0]]);
      case Op::transpose: return transpose(site.box, values_[node.operands[0]]);
      case Op::reduce: return reduce(node, site.box, values_[node.operands[0]]);
      case Op::scan: return scan(node, operands(site));
      case Op::sort:
        return sort(node, site.box, values_[node.operands[0]],
                    node.operands.size() > 1 ? &values_[node.operands[1]] : nullptr);
      default:
        if (node.is_scaled()) {
          std::vector<Value> operands;
          operands.reserve(node.operands.size());
          for (const NodeId operand : node.operands) operands.push_back(values_[operand]);
          return scaled_matmul(node.scaling(), site.box, operands);
        }
        if (node.dims.size() == 3)
          return matmuls(node.type, site.box, values_[node.operands[0]], values_[node.operands[1]]);
        return matmul(node.type, site.box, values_[node.operands[0]], values_[node.operands[1]]);
    }
  }

  void execute(const Site& site) {
    const Node& node = site.node();
    switch (node.op) {
      case Op::store:
        check_length(site);
        values_[site.id] =
            store(site, state_, mask(site), input(site, node.operands[0]), options_.stop_at_nan);
        return;
      case Op::declare:
        state_.memory.declare(node.declared());
        return state_.races.declare(node.declared());
      case Op::to_index: return read_index(site);
      case Op::print: return print(node.label(), values_[node.operands[0]]);
      case Op::loop: return run_loop(node.loop(), node.body);
      default:
        if (indexing_.value(node.index) != 0) run_block(node.body);
    }
  }

  /// Warns, once for each line, where a slip has cut the store short.
  void check_length(const Site& site) {
    for (const ShortStore& doubt :
         std::ranges::equal_range(graph_.short_stores, site.id, {}, &ShortStore::store)) {
      const std::int64_t limit = std::max<std::int64_t>(indexing_.value(doubt.limit), 0);
      if (limit < indexing_.value(doubt.wanted) &&
          warned_lines_.insert(site.node().where.line).second) {
        warn_of_short_store(site, doubt);
      }
    }
  }

  void run_loop(LoopId id, BlockId body) {
    const Loop& loop = graph_.loops[id];
    if (loop.is_while) {
      const IndexId goes_on = graph_.nodes[graph_.blocks[body].nodes.back()].index;
      do {
        run_block(body);
      } while (indexing_.value(goes_on) != 0);
      return;
    }
    const std::int64_t end = indexing_.value(loop.end);
    if (loop.parallel) state_.races.enter(id);
    for (std::int64_t start = indexing_.value(loop.begin); start < end;) {
      // Unsigned, because the distance between two int64s need not fit in one.
      const auto length = static_cast<std::int64_t>(
          std::min(static_cast<Cell>(loop.step), static_cast<Cell>(end) - start));
      indexing_.set_loop(id, start, length);
      if (loop.parallel) state_.races.next_iteration();
      run_block(body);
      start += length;
    }
    if (loop.parallel) state_.races.leave();
  }

  Value input(const Site& site, NodeId id) {
    return spread(values_[id], graph_.nodes[id].dims, site.box);
  }

  std::vector<Value> operands(const Site& site) {
    std::vector<Value> all;
    for (const NodeId id : site.node().operands) all.push_back(input(site, id));
    return all;
  }

  std::optional<Value> mask(const Site& site) {
    if (site.node().mask == none) return std::nullopt;
    return input(site, site.node().mask);
  }

  void read_address(Site& site) {
    const Value address = input(site, site.node().address);
    const std::optional<Value> guard = address.origins.empty() ? std::nullopt : mask(site);
    for (std::size_t at = 0; at < address.cells.size(); ++at) {
      if (address.origin(at) != none && (!guard || guard->cells[at] != 0)) {
        report_undefined(site, at, "the address", address.origin(at));
      }
      site.address.push_back(integer_of(address.type, address.cells[at]));
    }
  }

  void read_index(const Site& site) {
    const Value& tile = values_[site.node().operands[0]];
    if (tile.cells.empty()) return indexing_.set_from_tile(site.id, 0);
    if (tile.origin(0) != none) {
      report_undefined({graph_, indexing_, site.id, tile.box, {}}, 0, "the index", tile.origin(0));
    }
    indexing_.set_from_tile(site.id, integer_of(tile.type, tile.cells[0]));
  }

  Value index_value(const Site& site) {
    const Field field = indexing_.field(site.node().index, site.box);
    Value value{site.node().type, site.box, {field.begin(), field.end()}, {}};
    convert(DType::i64, value.type, value.cells);
    return value;
  }

  static Value constant(const Site& site) {
    const Node& node = site.node();
    Box capacities;
    for (const Dim& dim : node.dims) capacities.push_back(dim.capacity);
    const Field positions = affine_field(site.box, 0, dense_steps(capacities));
    Value value = filled(node.type, site.box);
    for (std::size_t at = 0; at < positions.size(); ++at) {
      value.cells[at] = cell_at(node.type, node.bytes().data(), positions[at]);
    }
    return value;
  }

  const Graph& graph_;
  InterpreterOptions options_;
  Indexing indexing_;
  State state_;
  std::vector<Value> values_;
  std::vector<std::vector<NodeId>> dying_;
  std::set<int> warned_lines_;
};

}  // namespace
}  // namespace tilewright::detail::interpreter

void tilewright::detail::interpret(const Graph& graph, std::span<const std::int64_t> arguments,
                                   const InterpreterOptions& options) {
  const DefaultFloatMode mode;
  interpreter::Run(graph, arguments, options).run_block(0);
}
