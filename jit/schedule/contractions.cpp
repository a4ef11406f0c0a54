// A matmul is a reduction like any other once its operands are what its instruction takes.
#include <algorithm>
#include <numeric>

#include "dsl/graph/query.hpp"
#include "jit/machine/tuning.hpp"
#include "jit/rewrite/access.hpp"
#include "jit/rewrite/edit.hpp"
#include "jit/schedule/operands.hpp"
#include "jit/schedule/passes.hpp"
#include "jit/schedule/reads.hpp"

namespace tilewright::detail {
namespace {

/// Whether neighbours in memory are neighbours along the first axis of a matrix.
bool runs_down(const Graph& graph, const Node& node) {
  if (is_map(node, Fn::cast)) return runs_down(graph, graph.nodes[node.operands[0]]);
  if (node.op == Op::transpose) return !runs_down(graph, graph.nodes[node.operands[0]]);
  return in_hbm(graph, node) && fixed_step(graph, node, 0) == 1 && fixed_step(graph, node, 1) != 1;
}

class ContractionChooser {
 public:
  explicit ContractionChooser(Schedule& schedule)
      : schedule_(schedule),
        graph_(schedule.graph),
        editor_(graph_),
        operands_(schedule, editor_) {}

  void run() {
    editor_.run([&](NodeId id) {
      if (graph_.nodes[id].op != Op::matmul) return;
      graph_.nodes[id].is_scaled() ? choose_scaled(schedule_, editor_, operands_, id) : choose(id);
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
        product.depth() == 1 &&
        element_count(right.dims) <= (along_k ? tuning::most_unrolled : tuning::small_operand);
    const std::optional<Decoder> decoder = operands_.decoder(b);
    const bool is_packed = operands_.reads_only_panels(decoder);
    // Lanes along N suit a decoder, unless the columns are too few to fill them.
    const bool decodes =
        is_packed || (decoder && decoder->period > 1 && !decoder->runs_along_n && !is_narrow);
    const std::int64_t period = decodes ? decoder->period : 0;
    Contraction& contraction = schedule_.contractions[id];
    contraction.is_blocked =
        decodes ||
        !(is_short || is_small || (is_narrow && (along_k || dims[2].capacity <= tuning::few_rows)));
    const bool is_whole =
        is_multiple(graph_, dims[2].length, std::lcm(std::max(period, 1L), product.depth()));
    const bool is_stored_so = is_packed && is_whole && decoder->nodes.size() <= 2 &&
                              right.type == product.b && right.op != Op::map && !product.flipped;
    if (!contraction.is_blocked || (decodes && is_short && !is_stored_so)) {
      contraction.is_decoded = decodes;
      contraction.streams =
          is_short && !along_k && !is_small && !decodes &&
          dims[1].capacity * size_of(node.type) >
              std::int64_t{tuning::sums_in_flight} * schedule_.options.machine.vector_bytes;
      if (decodes && is_multiple(graph_, dims[2].length, period)) schedule_.periods[id] = period;
      a = operands_.converted(a, node.type);
      b = operands_.converted(b, node.type);
      graph_.nodes[id].operands = {a, b};
      return;
    }
    contraction.product = product;
    contraction.is_decoded = is_stored_so;
    b = operands_.padded(operands_.converted(b, product.b), 0, dims[2].length,
                         operands_.whole_units(dims[2], product.depth()));
    if (product.depth() > 1) b = operands_.in_words(b, 0);
    if (!is_stored_so)
      b = operands_.packed(
          b, decodes && is_whole ? std::lcm(period, product.depth()) / product.depth() : 0);
    a = product.depth() == 1 ? operands_.converted(a, product.a)
                             : in_whole_steps(a, {dims[0], dims[2]}, product);
    graph_.nodes[id].operands = {a, b};
    if (product.flipped) undo_flip(id);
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
  Editor editor_;
  Operands operands_;
};

}  // namespace

void choose_contractions(Schedule& schedule) { ContractionChooser(schedule).run(); }

}  // namespace tilewright::detail
