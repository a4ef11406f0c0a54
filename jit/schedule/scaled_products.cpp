// A scaled matmul always has its lanes along N, with a word of steps along K in each. So a block's
// sum needs no folding, and its scales are a vector.
#include <numeric>

#include "jit/machine/tuning.hpp"
#include "jit/rewrite/access.hpp"
#include "jit/rewrite/ranges.hpp"
#include "jit/schedule/operands.hpp"
#include "jit/schedule/reads.hpp"

namespace tilewright::detail {
namespace {

class ScaledChooser {
 public:
  ScaledChooser(Schedule& schedule, Editor& editor, Operands& operands, NodeId id)
      : schedule_(schedule),
        graph_(schedule.graph),
        indices_(graph_.indices),
        editor_(editor),
        operands_(operands),
        id_(id),
        node_(graph_.nodes[id]),
        scaling_(node_.scaling()),
        block_(std::min(scaling_.of_a, scaling_.of_b)),
        length_(live_length()),
        depth_(operands.whole_units({domain_of(graph_, id)[2].capacity, length_}, block_)) {}

  void run() {
    Contraction& contraction = schedule_.contractions[id_];
    const Product product = contraction.product = scaled_product(schedule_, node_);
    const std::int64_t steps = product.depth();
    const auto bytes = operands_.decoder(node_.operands[1]);
    const auto scales = operands_.decoder(node_.operands[3]);
    const std::int64_t of_bytes = period_of(bytes, 1, steps);
    const std::int64_t of_scales = period_of(scales, scaling_.of_b, block_);
    const std::int64_t period = std::lcm(of_bytes, of_scales);
    const bool is_short = node_.dims[0].capacity <= tuning::few_rows;
    const bool is_stored_so = operands_.reads_only_panels(bytes) && bytes->nodes.size() <= 2 &&
                              product.offset == 0 && size_of(product.b) == 1;
    contraction.is_blocked = true;
    contraction.is_decoded = of_bytes != 0 && scales && (is_short || is_stored_so);
    const bool writes_period =
        contraction.is_decoded && period != 0 && period <= tuning::longest_written_period;
    schedule_.periods[id_] = (writes_period ? period : block_) / steps;
    contraction.written_out =
        writes_period ? period / steps : std::gcd(block_, steps == 1 ? 8 : 32) / steps;

    const NodeId a = operands_.padded(node_.operands[0], 1, length_, depth_);
    std::vector<NodeId> made = {words_of_a(a, product), words_of_b(product), node_.operands[2],
                                node_.operands[3]};
    if (product.offset != 0) made.push_back(corrections(a, product.offset));
    if (!contraction.is_decoded) {
      made[1] = operands_.packed(made[1], of_bytes / steps);
      made[3] = operands_.packed(
          made[3], scales && !scales->runs_along_n && scales->period > 1 ? scales->period : 0);
    }
    graph_.nodes[id_].operands = made;
    graph_.nodes[id_].payload = payload::Scales{{scaling_.of_a / steps, scaling_.of_b / steps}};
  }

 private:
  IndexId live_length() {
    IndexId length = domain_of(graph_, id_)[2].length;
    for (const int side : {0, 1}) {
      const IndexId covered =
          indices_.scale(graph_.nodes[node_.operands[side + 2]].dims[1 - side].length,
                         side == 0 ? scaling_.of_a : scaling_.of_b);
      length = indices_.binary(AtomKind::min, length, covered);
    }
    return length;
  }

  /// The steps along K that a trip should take of a decoder whose elements are `each` of them, as a
  /// multiple of `unit`. It is 0 if lanes along N would not suit the decoder.
  [[nodiscard]] std::int64_t period_of(const std::optional<Decoder>& decoder, std::int64_t each,
                                       std::int64_t unit) const {
    if (!decoder || (decoder->runs_along_n && each == 1)) return 0;
    // Enough to fill a piece of a register, so that the rows of several lanes can be transposed.
    for (const std::int64_t least :
         {std::lcm(std::gcd(block_, std::int64_t{piece_bytes}), unit), unit}) {
      const std::int64_t period =
          std::lcm(decoder->period == 1 ? 1 : decoder->period * each, least);
      if (length_ == depth_.length && is_multiple(graph_, length_, period)) return period;
    }
    return 0;
  }

  NodeId words_of_b(const Product& product) {
    NodeId b =
        operands_.converted(operands_.padded(node_.operands[1], 0, length_, depth_), product.b);
    if (product.offset != 0) {
      const NodeId offset =
          editor_.add_literal(product.b, 2, static_cast<std::uint8_t>(product.offset));
      b = editor_.add_map(Fn::add, product.b, Dims(graph_.nodes[b].dims), {b, offset});
    }
    return product.depth() == 1 ? b : operands_.in_words(b, 0);
  }

  NodeId words_of_a(NodeId a, const Product& product) {
    a = operands_.converted(a, product.a);
    if (product.depth() == 1) return a;
    if (!product.splits) return operands_.in_words(a, 1);
    // To match B's words, each four steps go in the order 0, 2, 1, 3.
    const Dims dims = graph_.nodes[a].dims;
    Coordinates at = own_coordinates(graph_, dims);
    const auto digit = [&](std::int64_t place) {
      return indices_.binary(AtomKind::mod,
                             indices_.binary(AtomKind::floor_div, at[1], indices_.constant(place)),
                             indices_.constant(2));
    };
    at[1] = indices_.add(at[1], indices_.sub(digit(1), digit(2)));
    return operands_.in_words(editor_.add_view(a, dims, at), 1);
  }

  /// What each block's sum starts from, to make up for the offset that B was given.
  NodeId corrections(NodeId a, std::int32_t offset) {
    const auto axis = [&](int number) { return indices_.leaf(AtomKind::axis, number); };
    const Dim rows = graph_.nodes[a].dims[0];
    const Dim blocks{depth_.capacity / block_, indices_.binary(AtomKind::floor_div, depth_.length,
                                                               indices_.constant(block_))};
    Node sum;
    sum.op = Op::reduce;
    sum.type = DType::i32;
    sum.dims = {rows, blocks, {1, indices_.constant(1)}};
    sum.operands = {editor_.add_view(
        operands_.converted(a, DType::i32), {rows, blocks, {block_, indices_.constant(block_)}},
        {axis(0), indices_.add(indices_.scale(axis(1), block_), axis(2))})};
    sum.axes = 1U << 2;
    const NodeId sums = editor_.add_view(editor_.add(std::move(sum)), {rows, blocks},
                                         {axis(0), axis(1), indices_.constant(0)});
    const NodeId factor = editor_.add_literal(DType::i32, 2, static_cast<std::uint32_t>(-offset));
    return editor_.add_map(Fn::mul, DType::i32, {rows, blocks}, {sums, factor});
  }

  Schedule& schedule_;
  Graph& graph_;
  Indices& indices_;
  Editor& editor_;
  Operands& operands_;
  NodeId id_;
  const Node node_;
  Scaling scaling_;
  std::int64_t block_;
  IndexId length_;  ///< Of K, as far as all four operands reach.
  Dim depth_;       ///< The same in whole blocks.
};

}  // namespace

Product scaled_product(const Schedule& schedule, const Node& node) {
  if (std::min(node.scaling().of_a, node.scaling().of_b) % 4 != 0)
    return {nullptr, DType::i32, DType::i32};
  ValueRanges ranges(schedule.graph);
  const auto with_zero = [&](int side) {
    const Interval range = ranges.of(node.operands[side]);
    return Interval{std::min(range.low, 0L), std::max(range.high, 0L)};
  };
  const Product best =
      best_byte_product(schedule.options.machine, schedule.graph.nodes[node.operands[0]].type,
                        with_zero(0), with_zero(1));
  // Many rows repay widening B once, as its panels are filled.
  if (best.splits && node.dims[0].capacity >= tuning::many_rows)
    return {best.instruction, DType::i16, DType::i16};
  return best;
}

void choose_scaled(Schedule& schedule, Editor& editor, Operands& operands, NodeId id) {
  ScaledChooser(schedule, editor, operands, id).run();
}

}  // namespace tilewright::detail
