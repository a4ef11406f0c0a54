#include "jit/loops/lower/words.hpp"

#include <algorithm>
#include <bit>

#include "dsl/graph/query.hpp"
#include "jit/loops/lower/memory.hpp"
#include "jit/rewrite/access.hpp"
#include "jit/schedule/layout.hpp"

namespace tilewright::detail::loops {
namespace {

/// One node, at the coordinates of each element of a word.
using Parts = std::vector<Use>;

/// What is wanted of the lowest byte of each part.
struct Want {
  std::uint8_t addend = 0;
  std::uint8_t bits = 0xff;  ///< The others may be anything.
};

class Joiner {
 public:
  Joiner(Context& context, Evaluator& evaluator, DType type, int count)
      : context_(context),
        graph_(context.graph),
        b_(context.b),
        evaluator_(evaluator),
        type_(type),
        count_(count),
        bytes_(size_of(type) / count) {}

  VarId join(const Parts& parts, Want want = {}) {
    const Node& node = graph_.nodes[parts[0].node];
    const bool is_stored = context_.schedule.is_output[parts[0].node] || node.op == Op::load;
    if (is_passed_through(parts[0].node)) return join(inputs(parts, 0), want);
    VarId word = none;
    if (is_uniform(parts)) {
      word = apply(Fn::mul, lowest(parts[0]), repeated(1));
    } else if (is_stored) {
      word = load(parts);
    } else if (bytes_ == 1 && is_look_up(node)) {
      return look_up(parts, want);
    } else if (node.op == Op::map) {
      if (const VarId made = map(parts, want); made != none) return made;
    }
    if (word == none) word = one_by_one(parts);
    return want.addend == 0 ? word : bytewise(Fn::add, word, repeated(want.addend));
  }

 private:
  Parts inputs(const Parts& parts, std::size_t number) {
    Parts found;
    for (const Use& part : parts) found.push_back(inputs_at(graph_, part)[number]);
    return found;
  }

  /// The number that every part is, if that is known.
  std::optional<std::int64_t> known(const Parts& parts) {
    const std::optional<std::int64_t> first = known_integer(context_, parts[0]);
    const auto agrees = [&](const Use& part) { return known_integer(context_, part) == first; };
    return first && std::all_of(parts.begin() + 1, parts.end(), agrees) ? first : std::nullopt;
  }

  bool is_uniform(const Parts& parts) {
    const auto is_as_first = [&](const Use& part) {
      return std::ranges::equal(part.at, parts[0].at, [&](IndexId a, IndexId b) {
        return context_.index(a).id == context_.index(b).id;
      });
    };
    if (std::all_of(parts.begin() + 1, parts.end(), is_as_first) || known(parts)) return true;
    const Node& node = graph_.nodes[parts[0].node];
    if (context_.schedule.is_output[parts[0].node] ||
        (node.op != Op::map && node.op != Op::view && node.op != Op::transpose))
      return false;
    for (std::size_t i = 0; i < node.operands.size(); ++i) {
      if (!is_uniform(inputs(parts, i))) return false;
    }
    return true;
  }

  VarId literal(std::uint64_t bits) { return b_.literal(type_, bits); }
  VarId repeated(std::uint64_t element) {
    std::uint64_t bits = 0;
    for (int i = 0; i < count_; ++i) bits |= element << (8 * bytes_ * i);
    return literal(bits);
  }
  VarId apply(Fn fn, VarId x, VarId y) { return b_.apply(fn, type_, {x, y}); }
  VarId bytewise(Fn fn, VarId x, VarId y) {
    return b_.let("", type_, 1, Apply{.fn = fn, .parts = DType::u8}, {x, y});
  }

  VarId widened(const Use& part) {
    VarId value = evaluator_.value(part);
    if (is_float(graph_.nodes[part.node].type))
      value = b_.apply(Fn::bitcast, bytes_ == 1 ? DType::u8 : DType::u16, {value});
    return b_.apply(Fn::cast, type_, {value});
  }
  VarId lowest(const Use& part) {
    return apply(Fn::bit_and, widened(part), literal((1U << (8 * bytes_)) - 1));
  }

  VarId one_by_one(const Parts& parts) {
    VarId word = lowest(parts[0]);
    for (int i = 1; i < count_; ++i)
      word = apply(Fn::bit_or, word,
                   apply(Fn::shift_left, lowest(parts[i]), literal(8UL * bytes_ * i)));
    return word;
  }

  VarId load(const Parts& parts) {
    const Node& node = graph_.nodes[parts[0].node];
    const bool is_plain =
        context_.schedule.is_output[parts[0].node] || reach_of(graph_, node) == Reach::tile;
    if (!is_plain || size_of(node.type) != bytes_ || node.type == DType::boolean ||
        is_dealt_to_lanes(parts[0].node))
      return none;
    const Address first = read_address(context_, parts[0]);
    for (int i = 1; i < count_; ++i) {
      const Integer own = context_.program.integer(read_address(context_, parts[i]).offset);
      if ((own - context_.program.integer(first.offset)).constant() != i) return none;
    }
    context_.at(parts[0].node);
    return evaluator_.load(first, type_);
  }

  /// Where each lane takes a row through a group, the group's own memory has the lanes side by
  /// side, and not the elements of a row.
  [[nodiscard]] bool is_dealt_to_lanes(NodeId id) const {
    const RowGroup* group = context_.group;
    if (group == nullptr || group->shape.lanes == 1) return false;
    return context_.schedule.is_output[id]
               ? group->local.values.contains(id)
               : group->local.buffers.contains(buffer_of(graph_, graph_.nodes[id]));
  }

  VarId look_up(const Parts& parts, Want want) {
    const Node& node = graph_.nodes[parts[0].node];
    std::string entries = entries_of(node, 1);
    for (char& entry : entries) entry = static_cast<char>(entry + want.addend);
    return b_.let("", type_, 1, LookUp{std::move(entries)}, {join(inputs(parts, 0))});
  }

  /// `none` if the parts must be worked out one by one.
  VarId map(const Parts& parts, Want want) {
    const Node& node = graph_.nodes[parts[0].node];
    const DType from = graph_.nodes[node.operands.back()].type;
    if (node.fn == Fn::select) {
      const auto condition = known(inputs(parts, 0));
      return condition ? join(inputs(parts, *condition != 0 ? 1 : 2), want) : none;
    }
    if (node.fn == Fn::cast && from == node.type) return join(inputs(parts, 0), want);
    if (bytes_ != 1 || !is_integer(node.type) || !is_integer(from)) return none;
    if (node.fn == Fn::cast || node.fn == Fn::bitcast) return join(inputs(parts, 0), want);
    if (node.operands.size() != 2) return none;
    Parts left = inputs(parts, 0);
    Parts right = inputs(parts, 1);
    const bool commutes = node.fn == Fn::add || node.fn == Fn::mul || node.fn == Fn::bit_and;
    if (commutes && known(left)) std::swap(left, right);
    const std::optional<std::int64_t> number = known(right);
    if (number && (node.fn == Fn::add || node.fn == Fn::sub)) {
      const std::int64_t change = node.fn == Fn::add ? *number % 256 : -(*number % 256);
      return join(left, {static_cast<std::uint8_t>(want.addend + change)});
    }
    const VarId word = combine(node.fn, left, right, number, want.addend == 0 ? want.bits : 0xff);
    return word == none || want.addend == 0 ? word : bytewise(Fn::add, word, repeated(want.addend));
  }

  VarId combine(Fn fn, const Parts& left, const Parts& right, std::optional<std::int64_t> number,
                std::uint8_t bits) {
    const auto only = [&](const Parts& parts, std::int64_t needed) {
      return join(parts, {0, static_cast<std::uint8_t>(needed)});
    };
    if (fn == Fn::mul && number > 0 && std::has_single_bit<std::uint64_t>(*number))
      return combine(Fn::shift_left, left, right, std::countr_zero<std::uint64_t>(*number), bits);
    const bool is_count = number >= 0 && number < 8;
    const int count = is_count ? static_cast<int>(number.value_or(0)) : 0;
    switch (fn) {
      case Fn::bit_and:
        if (number) return apply(fn, only(left, bits & *number), repeated(*number & 0xff));
        [[fallthrough]];
      case Fn::bit_or:
      case Fn::bit_xor: {
        const VarId first = only(left, bits);
        return apply(fn, first, only(right, bits));
      }
      case Fn::add:
      case Fn::sub: {
        const VarId first = join(left);
        return bytewise(fn, first, join(right));
      }
      case Fn::shift_left:
        if (!is_count) return none;
        return apply(Fn::bit_and, moved(left, count, bits & (0xff << count)),
                     repeated((0xff << count) & 0xff));
      case Fn::shift_right:
        if (!is_count) return bits == 1 ? spread_bits(left, right) : none;
        if ((bits << count) <= 0xff) return moved(left, -count, bits);
        if (!holds(DType::u8, context_.ranges.of(left[0].node))) return none;
        return apply(Fn::bit_and, apply(fn, join(left), literal(count)), repeated(0xff >> count));
      default: return none;
    }
  }

  /// Those `bits` of each part times 2^`count`. A field that is moved twice takes one shift.
  VarId moved(const Parts& parts, int count, int bits) {
    const auto shifted = [](std::int64_t value, int by) {
      return static_cast<int>(by < 0 ? value >> -by : value << by);
    };
    const Node& node = graph_.nodes[parts[0].node];
    const int needed = shifted(bits, -count);
    if (is_passed_through(parts[0].node)) return moved(inputs(parts, 0), count, bits);
    const bool has_number = !context_.schedule.is_output[parts[0].node] &&
                            (is_map(node, Fn::bit_and) || is_map(node, Fn::shift_right));
    if (const std::int64_t number = has_number ? known(inputs(parts, 1)).value_or(-1) : -1;
        number >= 0) {
      const int kept = shifted(number & 0xff, count) & 0xff;
      if (node.fn == Fn::bit_and)
        return apply(Fn::bit_and, moved(inputs(parts, 0), count, bits & kept), repeated(kept));
      if (number < 8 && (needed << number) <= 0xff)
        return moved(inputs(parts, 0), count - static_cast<int>(number), bits);
    }
    const VarId word = join(parts, {0, static_cast<std::uint8_t>(needed)});
    return count == 0 ? word
                      : apply(count < 0 ? Fn::shift_right : Fn::shift_left, word,
                              literal(std::abs(count)));
  }

  /// Whether the node only picks elements of its operand.
  [[nodiscard]] bool is_passed_through(NodeId id) const {
    const Node& node = graph_.nodes[id];
    return !context_.schedule.is_output[id] &&
           (node.op == Op::transpose || (node.op == Op::view && !is_wide_view(graph_, node)));
  }

  /// Where each part wants the next bit of one number, a product moves them all to their bytes.
  VarId spread_bits(const Parts& numbers, const Parts& counts) {
    const std::int64_t first = known_integer(context_, counts[0]).value_or(-1);
    const int width = std::min(size_of(graph_.nodes[numbers[0].node].type), size_of(type_));
    if (first < 0 || first + count_ > 8L * width || !is_uniform(numbers)) return none;
    std::uint64_t factor = 0;
    for (int i = 0; i < count_; ++i) {
      if (known_integer(context_, counts[i]) != first + i) return none;
      factor |= 1U << (7 * i);
    }
    const VarId shifted = apply(Fn::shift_right, widened(numbers[0]), literal(first));
    return apply(Fn::mul, apply(Fn::bit_and, shifted, literal((1U << count_) - 1)),
                 literal(factor));
  }

  Context& context_;
  Graph& graph_;
  Builder& b_;
  Evaluator& evaluator_;
  DType type_;
  int count_;
  int bytes_;  ///< Of a part.
};

}  // namespace

VarId join_elements(Context& context, Evaluator& evaluator, const Use& view) {
  Graph& graph = context.graph;
  const Node& node = graph.nodes[view.node];
  const int count = size_of(node.type) / size_of(graph.nodes[node.operands[0]].type);
  Parts parts(count, inputs_at(graph, view)[0]);
  for (int i = 0; i < count; ++i) {
    IndexId& along = parts[i].at[std::countr_zero(node.axes)];
    along = graph.indices.add(along, graph.indices.constant(i));
  }
  return Joiner(context, evaluator, node.type, count).join(parts);
}

VarId in_whole_word(Context& context, Evaluator& evaluator, const Use& use) {
  Graph& graph = context.graph;
  const Node& node = graph.nodes[use.node];
  const std::vector<Use> inputs = inputs_at(graph, use);
  const auto input = [&](std::size_t i) { return in_whole_word(context, evaluator, inputs[i]); };
  const auto range = [&](std::size_t i) { return context.ranges.of(inputs[i].node); };
  const bool is_small = !context.schedule.is_output[use.node] && size_of(node.type) < 4;
  if (is_small && (node.op == Op::transpose || (node.op == Op::view && !is_wide_view(graph, node))))
    return input(0);
  if (is_small && node.op == Op::map && is_integer(node.type) &&
      is_integer(graph.nodes[node.operands.back()].type)) {
    if (node.fn == Fn::select) {
      if (const auto condition = known_integer(context, inputs[0]))
        return input(*condition != 0 ? 1 : 2);
    } else if (node.fn == Fn::cast || node.fn == Fn::bitcast) {
      if (holds(node.type, range(0))) return input(0);
    } else if (inputs.size() == 2) {
      const std::optional<Interval> exact = range_of_function(node.fn, range(0), range(1));
      const bool shifts = node.fn == Fn::shift_left || node.fn == Fn::shift_right;
      if (exact && holds(node.type, *exact) && (!shifts || range(1).high < 8)) {
        const VarId first = input(0);
        return context.b.apply(node.fn, DType::i32, {first, input(1)});
      }
    }
  }
  return context.b.apply(Fn::cast, DType::i32, {evaluator.value(use)});
}

std::optional<std::int64_t> known_integer(Context& context, const Use& use, int depth) {
  constexpr int deepest = 12;
  Graph& graph = context.graph;
  const Node& node = graph.nodes[use.node];
  if (is_float(node.type) || depth > deepest) return {};
  std::optional<std::int64_t> value;
  if (node.op == Op::literal) {
    value = integer_in(node);
  } else if (node.op == Op::index) {
    value = context.index(at_coordinates(graph, node.index, use.at)).constant();
  } else if (node.op == Op::constant && !is_look_up(node)) {
    const IndexId offset = tile_storage(graph, node.dims, node.type, true).offset;
    const std::int64_t position =
        context.index(at_coordinates(graph, offset, use.at)).constant().value_or(-1);
    if (position >= 0 && position < element_count(node.dims)) value = integer_in(node, position);
  } else if (node.op == Op::map || node.op == Op::transpose ||
             (node.op == Op::view && !is_wide_view(graph, node))) {
    std::vector<Interval> operands;
    for (const Use& input : inputs_at(graph, use)) {
      const std::int64_t one = known_integer(context, input, depth + 1).value_or(INT64_MIN);
      if (one < INT32_MIN || one > UINT32_MAX) return {};
      operands.push_back({one, one});
    }
    const bool shifts = is_map(node, Fn::shift_left) || is_map(node, Fn::shift_right);
    if (operands.size() > 2 || (shifts && operands[1].low >= 8L * size_of(node.type))) return {};
    const auto range = node.op != Op::map || node.fn == Fn::cast
                           ? operands[0]
                           : range_of_function(node.fn, operands[0], operands.back());
    if (range && range->low == range->high) value = range->low;
  }
  return value && holds(node.type, {*value, *value}) ? value : std::nullopt;
}

std::string entries_of(const Node& table, int bytes) {
  const auto size = static_cast<std::size_t>(size_of(table.type));
  const auto width = static_cast<std::size_t>(bytes);
  std::string entries(look_up_entries * width, '\0');
  for (std::size_t i = 0; i < table.bytes().size() / size; ++i)
    table.bytes().copy(&entries[i * width], std::min(size, width), i * size);
  return entries;
}

}  // namespace tilewright::detail::loops
