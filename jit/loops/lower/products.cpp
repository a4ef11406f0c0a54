#include "jit/loops/lower/products.hpp"

#include <algorithm>

#include "jit/loops/lower/memory.hpp"

namespace tilewright::detail::loops {
namespace {

constexpr int k_axis = 2;

class Multiplier {
 public:
  Multiplier(Context& context, const Nest& nest, VarId sum)
      : context_(context),
        graph_(context.graph),
        b_(context.b),
        id_(nest.outputs[0]),
        node_(graph_.nodes[id_]),
        contraction_(context.schedule.contractions.at(id_)),
        product_(contraction_.product),
        point_{id_, own_coordinates(graph_, nest.dims)},
        period_(nest.period),
        holds_block_(nest.holds_block),
        sum_(sum) {}

  void run(Evaluator& evaluator) {
    const std::int64_t block =
        node_.is_scaled() ? std::min(node_.scaling().of_a, node_.scaling().of_b) : 1;
    for (std::int64_t step = 0; step < period_; step += block) {
      const Use first = at_step(graph_, point_, k_axis, period_, step);
      node_.is_scaled() ? add_block(evaluator, first, block) : add_step(evaluator, first);
    }
  }

 private:
  /// The rows of a register block take turns at each step, and share what it loads of B.
  void end_turn(bool forgets = false) {
    if (period_ > 1)
      b_.add(Fence{.ends_turn = true, .is_free = contraction_.is_decoded && !forgets});
  }

  void add_step(Evaluator& evaluator, const Use& point) {
    std::vector<Use> inputs = inputs_at(graph_, point);
    std::vector<VarId> operands(2);
    operands[1] = evaluator.value(inputs[1]);
    if (size_of(graph_.nodes[inputs[0].node].type) == size_of(node_.type)) {
      operands[0] = evaluator.value(inputs[0]);
    } else {
      inputs[0].at[1] = graph_.indices.scale(point.at[k_axis], product_.depth());
      context_.at(inputs[0].node);
      operands[0] = evaluator.load(read_address(context_, inputs[0]), DType::u32);
    }
    if (product_.swapped) std::swap(operands[0], operands[1]);
    context_.at(id_);
    b_.add(Accumulate{.accumulator = sum_,
                      .operands = operands,
                      .instruction = product_.instruction,
                      .in_order = true});
    end_turn();
  }

  void add_block(Evaluator& evaluator, const Use& first, std::int64_t block) {
    const std::vector<Use> inputs = inputs_at(graph_, first);
    VarId total = inputs.size() > 4 ? evaluator.value(inputs[4]) : b_.literal(DType::i32, 0);
    if (block <= contraction_.written_out) {
      total = add_words(evaluator, first, block, total);
    } else {
      const VarId kept = b_.accumulator("block", total, 1);
      const For loop = b_.loop("step", context_.program.constant(0),
                               context_.program.constant(block), contraction_.written_out, block);
      b_.nest(loop, [&] {
        constexpr Atom within{AtomKind::axis, k_axis + 1};
        context_.bind(within, context_.program.value_of(loop.counter));
        Use point = first;
        point.at[k_axis] =
            graph_.indices.add(point.at[k_axis], graph_.indices.leaf(within.kind, within.a));
        Evaluator inner(context_);
        const VarId before = b_.let("", DType::i32, 1, Read{}, {kept});
        b_.add(Assign{kept, add_words(inner, point, contraction_.written_out, before)});
        context_.unbind(within);
      });
      total = b_.let("", DType::i32, 1, Read{}, {kept});
    }
    const VarId of_b = evaluator.value(inputs[3]);
    const VarId of_a = evaluator.value(inputs[2]);
    context_.at(id_);
    const VarId scale = b_.apply(Fn::mul, DType::f32, {of_a, of_b});
    b_.add(Accumulate{.accumulator = sum_,
                      .operands = {b_.apply(Fn::cast, DType::f32, {total}), scale},
                      .in_order = true});
    // A word in a panel is quicker to load again than to keep for a later block.
    end_turn(std::ranges::any_of(context_.schedule.expansions.at(id_).reads,
                                 [&](const detail::Read& read) {
                                   return context_.schedule.reads_panels.contains(read.use.node);
                                 }));
  }

  VarId dot(const Instruction* instruction, VarId sum, VarId a, VarId b) {
    context_.at(id_);
    return b_.let("", DType::i32, 1, Dot{instruction}, {sum, a, b});
  }

  /// The even bytes of a word, or the odd ones, as 16-bit numbers.
  VarId widened(VarId word, int parity) {
    const auto shift = [&](Fn fn, DType parts, VarId value) {
      return b_.let("", DType::u32, 1, Apply{.fn = fn, .parts = parts},
                    {value, b_.literal(DType::u32, 0x00080008)});
    };
    if (product_.b == DType::i8)
      return shift(Fn::shift_right, DType::i16,
                   parity == 1 ? word : shift(Fn::shift_left, DType::i16, word));
    if (parity == 1) return shift(Fn::shift_right, DType::u16, word);
    return b_.apply(Fn::bit_and, DType::u32, {word, b_.literal(DType::u32, 0x00ff00ff)});
  }

  /// `total`, plus the exact products of so many steps.
  VarId add_words(Evaluator& evaluator, const Use& first, std::int64_t count, VarId total) {
    Indices& indices = graph_.indices;
    const VarId zero = b_.literal(DType::i32, 0);
    VarId halves = zero;
    for (std::int64_t step = 0; step < count; ++step) {
      Use point = first;
      point.at[k_axis] = indices.add(point.at[k_axis], indices.constant(step));
      std::vector<Use> inputs = inputs_at(graph_, point);
      VarId b = evaluator.value(inputs[1]);
      for (int parity = 0; product_.splits && parity < 2; ++parity) {
        inputs[0].at[1] = indices.add(indices.scale(point.at[k_axis], 2), indices.constant(parity));
        const VarId half = widened(b, parity);
        total = dot(product_.instruction, total, evaluator.value(inputs[0]), half);
        end_turn();
      }
      if (product_.splits) continue;
      VarId a = evaluator.value(inputs[0]);
      if (product_.swapped) std::swap(a, b);
      if (product_.instruction == nullptr) {
        total = b_.multiply_add(a, b, total);
      } else if (product_.widens == nullptr) {
        total = dot(product_.instruction, total, a, b);
      } else {
        halves = dot(product_.instruction, halves, a, b);
        if ((step + 1) % product_.chain == 0 || step + 1 == count)
          total = dot(product_.widens, total, std::exchange(halves, zero),
                      b_.literal(DType::i32, 0x00010001));
      }
      holds_block_ ? void(b_.add(Fence{.ends_turn = true, .is_for_vectors = true})) : end_turn();
    }
    return total;
  }

  Context& context_;
  Graph& graph_;
  Builder& b_;
  NodeId id_;
  const Node& node_;
  const Contraction& contraction_;
  const Product& product_;
  Use point_;
  std::int64_t period_;
  bool holds_block_;
  VarId sum_;
};

}  // namespace

void multiply(Context& context, Evaluator& evaluator, const Nest& nest, VarId sum) {
  Multiplier(context, nest, sum).run(evaluator);
}

Use at_step(Graph& graph, Use use, int axis, std::int64_t period, std::int64_t step) {
  use.at[axis] =
      graph.indices.add(graph.indices.scale(use.at[axis], period), graph.indices.constant(step));
  return use;
}

}  // namespace tilewright::detail::loops
