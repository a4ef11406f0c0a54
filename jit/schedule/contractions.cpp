// A matmul is a reduction like any other once its operands are what its instruction takes.
#include <algorithm>

#include "dsl/graph/query.hpp"
#include "jit/machine/tuning.hpp"
#include "jit/rewrite/access.hpp"
#include "jit/rewrite/edit.hpp"
#include "jit/schedule/passes.hpp"
#include "jit/schedule/reads.hpp"

namespace tilewright::detail {
namespace {

/// Whether `id`, less any axes, is always a multiple of `factor`.
bool is_multiple(const Graph& graph, IndexId id, std::int64_t factor) {
  const Affine& sum = graph.indices[id];
  return sum.constant % factor == 0 && std::ranges::all_of(sum.terms, [&](const Term& term) {
           const Atom& atom = graph.indices.atom(term.atom);
           if (atom.kind == AtomKind::axis || term.scale % factor == 0) return true;
           return atom.kind == AtomKind::loop_start && graph.loops[atom.a].step % factor == 0 &&
                  is_multiple(graph, graph.loops[atom.a].begin, factor);
         });
}

/// Whether the node loads a box of a packed argument that starts at a panel's edge.
bool loads_panels(const Graph& graph, const Node& node) {
  if (node.op != Op::load || node.type != DType::f32 || reach_of(graph, node) != Reach::tile)
    return false;
  const MemrefTileND& access = graph.accesses[node.access];
  const std::int32_t parameter = graph.buffers[access.buffer].parameter;
  if (parameter == none || !graph.parameters[parameter].packed || access.indices.size() != 2)
    return false;
  for (const int d : {0, 1}) {
    for (const int axis : {0, 1}) {
      if (graph.indices.coefficient(access.indices[d], {AtomKind::axis, axis}) !=
          (d == axis ? 1 : 0))
        return false;
    }
  }
  return is_multiple(graph, access.indices[1], panel_bytes / size_of(DType::f32));
}

/// Whether neighbours in memory are neighbours along the first axis of a matrix.
bool runs_down(const Graph& graph, const Node& node) {
  if (is_map(node, Fn::cast)) return runs_down(graph, graph.nodes[node.operands[0]]);
  if (node.op == Op::transpose) return !runs_down(graph, graph.nodes[node.operands[0]]);
  return in_hbm(graph, node) && fixed_step(graph, node, 0) == 1 && fixed_step(graph, node, 1) != 1;
}

class ContractionChooser {
 public:
  explicit ContractionChooser(Schedule& schedule)
      : schedule_(schedule), graph_(schedule.graph), indices_(graph_.indices), editor_(graph_) {}

  void run() {
    editor_.run([&](NodeId id) {
      if (graph_.nodes[id].op == Op::matmul) choose(id);
    });
  }

 private:
  void choose(NodeId id) {
    const Node node = graph_.nodes[id];
    const Dims dims = domain_of(graph_, id);
    NodeId a = node.operands[0];
    NodeId b = node.operands[1];
    const Node right = graph_.nodes[b];
    const Product product =
        best_product(schedule_.options.machine, graph_.nodes[a].type, right.type, node.type);
    const bool is_short = dims[0].capacity <= tuning::few_rows;
    const bool is_narrow = dims[1].capacity <= tuning::few_rows;
    const bool along_k = dims[1].capacity == 1 || runs_down(graph_, right);
    const bool is_small =
        !along_k && product.depth() == 1 && element_count(right.dims) <= tuning::small_operand;
    const bool is_packed = !along_k && !schedule_.options.paged && loads_panels(graph_, right);
    Contraction& contraction = schedule_.contractions[id];
    contraction.is_blocked =
        is_packed ||
        !(is_short || is_small || (is_narrow && (along_k || dims[2].capacity <= tuning::few_rows)));
    if (!contraction.is_blocked) {
      contraction.streams =
          is_short && !along_k && !is_small &&
          dims[1].capacity * size_of(node.type) >
              std::int64_t{tuning::sums_in_flight} * schedule_.options.machine.vector_bytes;
      const std::vector<NodeId> operands = {converted(a, node.type), converted(b, node.type)};
      graph_.nodes[id].operands = operands;
      return;
    }
    contraction.product = product;
    b = is_packed ? panels_of(right) : packed(b, {dims[2], dims[1]}, product);
    schedule_.in_panels.insert(b);
    a = product.depth() == 1 ? converted(a, product.a)
                             : in_whole_steps(a, {dims[0], dims[2]}, product);
    graph_.nodes[id].operands = {a, b};
    if (product.flipped) undo_flip(id);
  }

  NodeId converted(NodeId value, DType type) {
    if (graph_.nodes[value].type == type) return value;
    return editor_.add_map(Fn::cast, type, Dims(graph_.nodes[value].dims), {value});
  }

  /// The same load from the argument's panels. The first one still makes the checks.
  NodeId panels_of(Node load) {
    MemrefTileND access = graph_.accesses[load.access];
    access.bounds.clear();
    load.access = static_cast<AccessId>(graph_.accesses.size());
    graph_.accesses.push_back(std::move(access));
    return editor_.add(std::move(load));
  }

  /// A copy of B. For an instruction, each element is a word of several steps, zero past the last.
  NodeId packed(NodeId b, const Dims& dims, const Product& product) {
    const int depth = product.depth();
    if (depth == 1) return editor_.add_map(Fn::cast, product.b, dims, {b});
    const IndexId length = dims[0].length;
    const Dims words = {
        {ceil_div(dims[0].capacity, depth),
         indices_.binary(AtomKind::floor_div, indices_.add(length, indices_.constant(depth - 1)),
                         indices_.constant(depth))},
        dims[1]};
    const auto apply = [&](Fn fn, DType type, std::vector<NodeId> operands) {
      return editor_.add_map(fn, type, words, std::move(operands));
    };
    NodeId word = none;
    for (int part = 0; part < depth; ++part) {
      IndexId k = indices_.add(indices_.scale(indices_.leaf(AtomKind::axis, 0), depth),
                               indices_.constant(part));
      Node lives;
      lives.op = Op::index;
      lives.type = DType::boolean;
      lives.dims = {words[0], {1, indices_.constant(1)}};
      lives.index = indices_.binary(AtomKind::less, k, length);
      const bool may_be_missing = part > 0 && !is_multiple(graph_, length, depth);
      if (may_be_missing)
        k = indices_.binary(AtomKind::min, k, indices_.sub(length, indices_.constant(1)));
      NodeId bits =
          converted(editor_.add_view(b, words, {k, indices_.leaf(AtomKind::axis, 1)}), product.b);
      bits = apply(Fn::cast, DType::u32,
                   {apply(Fn::bitcast, depth == 2 ? DType::u16 : DType::u8, {bits})});
      if (may_be_missing)
        bits = apply(Fn::select, DType::u32,
                     {editor_.add(lives), bits, editor_.add_literal(DType::u32, 2, 0)});
      if (part > 0)
        bits = apply(Fn::shift_left, DType::u32,
                     {bits, editor_.add_literal(DType::u32, 2, 32L / depth * part)});
      word = part == 0 ? bits : apply(Fn::bit_or, DType::u32, {word, bits});
    }
    return word;
  }

  /// A is read a word at a time, so it needs a copy unless it ends with a whole one.
  NodeId in_whole_steps(NodeId a, Dims dims, const Product& product) {
    const Node source = graph_.nodes[a];
    if (source.type == product.a && is_multiple(graph_, dims[1].length, product.depth())) return a;
    dims[1].capacity = round_up(dims[1].capacity, product.depth());
    if (!product.flipped) return editor_.add_map(Fn::cast, product.a, dims, {a});
    return editor_.add_map(Fn::bit_xor, source.type, dims,
                           {a, editor_.add_literal(source.type, 2, 0x80)});
  }

  /// Flipping A's top bits added the product of a row of 0x80 with B.
  void undo_flip(NodeId id) {
    Node excess = graph_.nodes[id];
    const Dims dims = excess.dims;
    const NodeId flips = editor_.add_literal(DType::u32, 2, 0x80808080);
    graph_.nodes[flips].dims[1] = graph_.nodes[excess.operands[1]].dims[0];
    excess.operands[0] = flips;
    excess.dims[0] = graph_.nodes[flips].dims[0];
    const NodeId row = editor_.add(excess);
    schedule_.contractions[row] = schedule_.contractions[id];
    editor_.move_past();
    editor_.replace(editor_.add_map(Fn::sub, excess.type, dims, {id, row}));
  }

  Schedule& schedule_;
  Graph& graph_;
  Indices& indices_;
  Editor editor_;
};

}  // namespace

void choose_contractions(Schedule& schedule) { ContractionChooser(schedule).run(); }

}  // namespace tilewright::detail
