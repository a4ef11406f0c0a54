// The tracer builds concat, reshape and bitcast in a buffer, piece by piece, and gathers from one
// too. That suits loops along the pieces, but a decoder must give any one element when asked. So
// there they become values. So does a look-up in a table that fits a register, wherever it is.
#include <algorithm>
#include <ranges>

#include "dsl/graph/query.hpp"
#include "jit/rewrite/access.hpp"
#include "jit/rewrite/coordinates.hpp"
#include "jit/rewrite/edit.hpp"
#include "jit/rewrite/ranges.hpp"
#include "jit/rewrite/rewrites.hpp"

namespace tilewright::detail {
namespace {

/// The axes of a piece that one of its indices is made of, each after its scale, smallest first.
using Digits = std::vector<std::pair<std::int64_t, int>>;

std::optional<Digits> digits_of(const Graph& graph, const Node& store, IndexId index) {
  Digits digits;
  for (const Term& term : graph.indices[index].terms) {
    const Atom atom = graph.indices.atom(term.atom);
    if (atom.kind != AtomKind::axis || term.scale < 0) return {};
    digits.emplace_back(term.scale, atom.a);
  }
  std::ranges::sort(digits);
  for (std::size_t i = 1; i < digits.size(); ++i) {
    const auto [scale, axis] = digits[i - 1];
    if (digits[i].first != scale * store.dims[axis].capacity) return {};
  }
  return digits;
}

class Unassembler {
 public:
  explicit Unassembler(Graph& graph)
      : graph_(graph),
        indices_(graph.indices),
        editor_(graph),
        ranges_(graph),
        accesses_(accesses_by_buffer(graph)) {}

  void run() {
    for (const NodeId id : nodes_in(graph_)) {
      const Node& node = graph_.nodes[id];
      for (std::size_t side = 1; node.op == Op::matmul && side < node.operands.size(); side += 2) {
        found_.clear();
        reads_integers_ = false;
        if (find(node.operands[side], 1U << 1) && reads_integers_) {
          for (const auto& [value, columns] : found_) decoding_.insert(value);
        }
      }
    }
    editor_.run([&](NodeId id) { visit(id); });
    std::set<BufferId> loaded;
    for (const NodeId id : nodes_in(graph_)) {
      if (graph_.nodes[id].op == Op::load && !replaced_.contains(id))
        loaded.insert(buffer_of(graph_, graph_.nodes[id]));
    }
    for (const NodeId id : std::set(replaced_)) {
      const BufferId buffer = buffer_of(graph_, graph_.nodes[id]);
      if (!loaded.contains(buffer))
        replaced_.insert(accesses_[buffer].begin(), accesses_[buffer].end());
    }
    for (Block& block : graph_.blocks)
      std::erase_if(block.nodes, [&](NodeId id) { return replaced_.contains(id); });
    remove_dead_values(graph_);
  }

 private:
  /// The stores that fill the load's buffer, if they are plain and all come before it.
  [[nodiscard]] std::vector<NodeId> pieces_of(const Node& load) const {
    const Buffer& buffer = graph_.buffers[buffer_of(graph_, load)];
    if (buffer.space == Space::hbm || buffer.carried || buffer.is_volatile || buffer.address ||
        !buffer.blocks.empty() || load.mask != none)
      return {};
    std::vector<NodeId> pieces;
    bool was_loaded = false;
    for (const NodeId id : accesses_.at(buffer_of(graph_, load))) {
      const Node& node = graph_.nodes[id];
      was_loaded = was_loaded || node.op == Op::load;
      if (node.op == Op::load) continue;
      if (was_loaded || node.block != buffer.scope || reach_of(graph_, node) != Reach::tile ||
          may_fault(graph_, node))
        return {};
      pieces.push_back(id);
    }
    return pieces;
  }

  /// Whether the piece spans that dimension of its buffer.
  [[nodiscard]] bool spans(const Node& store, int d) const {
    const Dim& whole = graph_.buffers[buffer_of(graph_, store)].dims[d];
    const IndexId index = graph_.accesses[store.access].indices[d];
    const std::optional<Atom> atom = indices_.as_atom(index);
    return whole.capacity == 1 ||
           (atom && atom->kind == AtomKind::axis && store.dims[atom->a] == whole);
  }

  /// The axes of a source that these of an access's axes lead along.
  [[nodiscard]] std::uint32_t through(const Node& node, std::uint32_t axes) const {
    std::uint32_t found = 0;
    for (int d = 0; const IndexId index : graph_.accesses[node.access].indices)
      found |= ((axes_in(graph_, index) & axes) != 0 ? 1U : 0U) << d++;
    return found;
  }

  /// Whether any element of the value can be worked out alone, with no division along `columns`.
  bool find(NodeId id, std::uint32_t columns) {
    constexpr std::size_t most_values = 512;
    if (!found_.emplace(id, columns).second) return true;
    const Node& node = graph_.nodes[id];
    if (found_.size() > most_values) return false;
    if (node.op == Op::load) {
      if (node.address != none) return table_of(node) != none && find(node.address, columns);
      reads_integers_ = reads_integers_ || (in_hbm(graph_, node) && is_integer(node.type));
      return in_hbm(graph_, node) || find_pieces(node, through(node, columns));
    }
    if (node.op == Op::view) columns = through(node, columns);
    if (node.op == Op::transpose) columns = ((columns & 1) << 1) | (columns >> 1);
    return (is_source(node.op) || node.op == Op::map || node.op == Op::view ||
            node.op == Op::transpose) &&
           std::ranges::all_of(node.operands, [&](NodeId one) { return find(one, columns); });
  }

  bool find_pieces(const Node& load, std::uint32_t columns) {
    const std::vector<NodeId> pieces = pieces_of(load);
    return !pieces.empty() && !may_fault(graph_, load) &&
           std::ranges::all_of(pieces, [&](NodeId id) {
             return find_piece(graph_.nodes[id], columns, pieces.size() == 1);
           });
  }

  bool find_piece(const Node& store, std::uint32_t columns, bool is_alone) {
    std::uint32_t own = 0;
    std::uint32_t placed = 0;
    const std::vector<IndexId>& indices = graph_.accesses[store.access].indices;
    for (int d = 0; d < std::ssize(indices); ++d) {
      const std::optional<Digits> digits = digits_of(graph_, store, indices[d]);
      const std::uint32_t axes = axes_in(graph_, indices[d]);
      if (!digits || (placed & axes) != 0) return false;
      const bool is_fixed = std::ranges::all_of(*digits, [&](const auto& digit) {
        const Dim& dim = store.dims[digit.second];
        return indices_.as_constant(dim.length) == dim.capacity;
      });
      if (!spans(store, d) && (has_axis(columns, d) || (!is_alone && !is_fixed))) return false;
      placed |= axes;
      own |= has_axis(columns, d) ? axes : 0;
    }
    for (int axis = 0; axis < std::ssize(store.dims); ++axis) {
      if (store.dims[axis].capacity > 1 && !has_axis(placed, axis)) return false;
    }
    return find(store.operands[0], own);
  }

  /// The constant that a gather reads, if it is one short row.
  [[nodiscard]] NodeId table_of(const Node& load) const {
    const std::vector<NodeId> pieces = pieces_of(load);
    if (pieces.size() != 1) return none;
    const Node& store = graph_.nodes[pieces[0]];
    const Node& table = graph_.nodes[store.operands[0]];
    const int along = inner_axis(table.dims);
    if (table.op != Op::constant || !table.operands.empty() || table.dims != store.dims ||
        !covers_buffer(graph_, store) || element_count(table.dims) != table.dims[along].capacity ||
        element_count(table.dims) > look_up_entries || size_of(table.type) > 4 ||
        table.type == DType::boolean ||
        !is_leaf(graph_, graph_.accesses[load.access].indices[along], {AtomKind::address}))
      return none;
    const auto is_on_address = [&](const Bound& bound) {
      return bound.proven || (is_leaf(graph_, bound.index, {AtomKind::address}) &&
                              indices_.as_constant(bound.size) == element_count(table.dims));
    };
    return std::ranges::all_of(graph_.accesses[load.access].bounds, is_on_address)
               ? store.operands[0]
               : none;
  }

  void visit(NodeId id) {
    const Node node = graph_.nodes[id];
    NodeId value = none;
    if (node.op == Op::load && node.address != none) {
      value = looked_up(node);
    } else if (node.op == Op::load && decoding_.contains(id) && !in_hbm(graph_, node)) {
      value = chosen_piece(node);
    } else if (is_map(node, Fn::bit_or) && decoding_.contains(id)) {
      value = joined(node);
    }
    if (value == none) return;
    if (node.op == Op::load) replaced_.insert(id);
    editor_.replace(value);
  }

  NodeId looked_up(const Node& load) {
    if (table_of(load) == none) return none;
    Node table = graph_.nodes[table_of(load)];
    const Interval range = ranges_.of(load.address);
    if (range.low < 0 || range.high >= element_count(table.dims)) return none;
    table.dims = load.dims;
    table.operands = {load.address};
    table.name = load.name;
    return editor_.add(std::move(table));
  }

  NodeId chosen_piece(const Node& load) {
    const std::vector<NodeId> pieces = pieces_of(load);
    const std::vector<IndexId> wanted = graph_.accesses[load.access].indices;
    NodeId result = none;
    for (const NodeId id : pieces) {
      const Node store = graph_.nodes[id];
      Coordinates at(store.dims.size(), number(0));
      IndexId is_inside = number(1);
      for (int d = 0; d < std::ssize(wanted); ++d) {
        const IndexId inside =
            invert(store, d, wanted[d], pieces.size() > 1 && !spans(store, d), at);
        is_inside = indices_.as_constant(is_inside) == 1
                        ? inside
                        : indices_.binary(AtomKind::mul, is_inside, inside);
      }
      const NodeId own = editor_.add_view(store.operands[0], load.dims, at);
      result = result == none
                   ? own
                   : editor_.add_map(Fn::select, load.type, load.dims,
                                     {editor_.add_condition(load.dims, is_inside), own, result});
    }
    return result;
  }

  IndexId number(std::int64_t value) { return indices_.constant(value); }

  /// Sets the coordinates in a piece whose index `d` is `wanted`, or the nearest if it `may_miss`.
  /// Returns whether it does not miss.
  IndexId invert(const Node& store, int d, IndexId wanted, bool may_miss, Coordinates& at) {
    const auto apply = [&](AtomKind kind, IndexId a, std::int64_t b) {
      return indices_.binary(kind, a, number(b));
    };
    const IndexId index = graph_.accesses[store.access].indices[d];
    const Digits digits = digits_of(graph_, store, index).value_or(Digits());
    const IndexId position = indices_.sub(wanted, number(indices_[index].constant));
    const std::int64_t step = digits.empty() ? 1 : digits[0].first;
    const std::int64_t last =
        digits.empty() ? 0 : (digits.back().first * store.dims[digits.back().second].capacity) - 1;
    const IndexId nearest =
        may_miss ? apply(AtomKind::min, apply(AtomKind::max, position, 0), last) : position;
    for (const auto& [scale, axis] : digits) {
      at[axis] = apply(AtomKind::floor_div, nearest, scale);
      if (axis != digits.back().second)
        at[axis] = apply(AtomKind::mod, at[axis], store.dims[axis].capacity);
    }
    if (!may_miss) return number(1);
    return indices_.binary(AtomKind::equal, position,
                           indices_.scale(apply(AtomKind::floor_div, nearest, step), step));
  }

  /// A wide view, if the node puts neighbouring elements of a load side by side, as bitcast does.
  NodeId joined(const Node& node) {
    std::vector<NodeId> parts = {node.operands[1], node.operands[0]};
    while (is_map(graph_.nodes[parts.back()], Fn::bit_or) && parts.size() < 4) {
      const std::vector<NodeId>& more = graph_.nodes[parts.back()].operands;
      parts.back() = more[1];
      parts.push_back(more[0]);
    }
    std::ranges::reverse(parts);
    const auto bytes = static_cast<int>(size_of(node.type) / parts.size());
    Node first;
    for (int i = 0; i < std::ssize(parts); ++i) {
      const Node* part = &graph_.nodes[parts[i]];
      const auto operand = [&](int side) { return &graph_.nodes[part->operands[side]]; };
      if (i > 0) {
        if (!is_map(*part, Fn::shift_left) || operand(1)->op != Op::literal ||
            operand(1)->bits() != 8UL * bytes * i)
          return none;
        part = operand(0);
      }
      if (!is_map(*part, Fn::cast)) return none;
      part = operand(0);
      if (part->op != Op::view || may_fault(graph_, *part) || is_wide_view(graph_, *part) ||
          part->type != (bytes == 1 ? DType::u8 : DType::u16) || part->dims != node.dims)
        return none;
      if (i == 0) first = *part;
      std::vector<IndexId> expected = graph_.accesses[first.access].indices;
      expected.back() = indices_.add(expected.back(), number(i));
      if (part->operands != first.operands || graph_.accesses[part->access].indices != expected)
        return none;
    }
    NodeId source = first.operands[0];
    while (graph_.nodes[source].op == Op::view) source = graph_.nodes[source].operands[0];
    if (size_of(node.type) > 4 || bytes * std::ssize(parts) != size_of(node.type) ||
        !in_hbm(graph_, graph_.nodes[source]))
      return none;
    first.type = node.type;
    first.axes = 1U << (graph_.nodes[first.operands[0]].dims.size() - 1);
    return editor_.add(std::move(first));
  }

  Graph& graph_;
  Indices& indices_;
  Editor editor_;
  ValueRanges ranges_;
  std::map<BufferId, std::vector<NodeId>> accesses_;
  std::set<std::pair<NodeId, std::uint32_t>> found_;  ///< Under the operand at hand.
  bool reads_integers_ = false;
  std::set<NodeId> decoding_;
  std::set<NodeId> replaced_;
};

}  // namespace

void unassemble(Graph& graph) { Unassembler(graph).run(); }

}  // namespace tilewright::detail
