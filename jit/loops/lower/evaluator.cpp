#include "jit/loops/lower/evaluator.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "dsl/graph/query.hpp"
#include "jit/loops/lower/memory.hpp"
#include "jit/loops/lower/words.hpp"
#include "jit/rewrite/access.hpp"
#include "jit/rewrite/signs.hpp"
#include "jit/schedule/layout.hpp"

namespace tilewright::detail::loops {

VarId Evaluator::value(const Use& use) {
  if (const auto found = known_.find(use); found != known_.end()) return found->second;
  const VarId result = context_.schedule.is_output[use.node]
                           ? load(value_address(context_, use), graph_.nodes[use.node].type)
                           : compute(use);
  return known_[use] = result;
}

std::vector<VarId> Evaluator::inputs(const Use& use) {
  std::vector<VarId> values;
  for (const Use& input : inputs_at(graph_, use)) {
    context_.at(use.node);
    values.push_back(value(input));
  }
  context_.at(use.node);
  return values;
}

Integer Evaluator::integer(const Use& use) { return context_.program.value_of(value(use)); }

void Evaluator::bind_address(const Use& access) {
  if (graph_.nodes[access.node].address != none)
    context_.bind(address_leaf, integer(inputs_at(graph_, access).back()));
}

VarId Evaluator::load(Address from, DType type, VarId mask, bool is_volatile) {
  Program& program = context_.program;
  const auto may_write_it = [&](const Statement& store) {
    // The accesses of one nest meet only at the same point.
    const Address to = store.as<Store>()->to;
    const auto gap = (program.integer(to.offset) - program.integer(from.offset)).constant();
    return program[to.pointer].memory == program[from.pointer].memory &&
           (to.pointer != from.pointer || gap.value_or(0) == 0);
  };
  if (std::ranges::any_of(stores_, may_write_it)) finish();
  const VarId result = b_.let("", type, 1, Load{from, mask, is_volatile});
  if (is_volatile) b_.add(Fence{});
  const auto is_read = [&](const auto& panels) { return panels.second == from.pointer; };
  if (context_.nest != nullptr && context_.nest->panel_lead != 0 &&
      std::ranges::any_of(context_.panels, is_read)) {
    const std::int64_t lead = context_.nest->panel_lead / size_of(program[from.pointer].type);
    b_.add(Prefetch{{from.pointer, context_.program.integer(from.offset) + lead}});
  }
  return result;
}

void Evaluator::finish() {
  for (Statement& store : std::exchange(stores_, {})) {
    store.as<Store>()->nest = context_.nest->outputs[0];
    b_.add(std::move(store));
  }
}

VarId Evaluator::compute(const Use& use) {
  const Node& node = graph_.nodes[use.node];
  context_.at(use.node);
  VarId result = none;
  switch (node.op) {
    case Op::literal: return b_.literal(node.type, node.bits());
    case Op::scalar: {
      const int number = node.parameter();
      const Integer slot =
          context_.argument(first_slot(graph_, number), fmt::format("arg{}", number));
      const int size = size_of(node.type);
      const DType word = size == 8   ? DType::u64
                         : size == 4 ? DType::u32
                         : size == 2 ? DType::u16
                                     : DType::u8;
      result = b_.apply(Fn::bitcast, node.type, {b_.from_index("", word, slot)});
      break;
    }
    case Op::index: result = index_tile(use); break;
    case Op::constant: {
      if (is_look_up(node)) {
        result = look_up(use);
        break;
      }
      const Storage storage = tile_storage(graph_, node.dims, node.type, true);
      result = load({context_.constants.at(use.node),
                     context_.index(at_coordinates(graph_, storage.offset, use.at))},
                    node.type);
      break;
    }
    case Op::view:
    case Op::transpose:
      return is_wide_view(graph_, node) ? join_elements(context_, *this, use) : inputs(use)[0];
    case Op::map: result = map(use); break;
    case Op::load: {
      // A load leaves zero where its mask is false.
      const auto is_zero = [&](NodeId id) {
        return graph_.nodes[id].op == Op::literal && graph_.nodes[id].bits() == 0;
      };
      const VarId fill = node.operands.empty() || is_zero(node.operands[0])
                             ? none
                             : value(inputs_at(graph_, use)[0]);
      result = load_buffer(use, guard(use), fill);
      break;
    }
    default: internal_error("a tile operation was left inside a nest", node.where);
  }
  context_.program.name_if_new(result, context_.name_of(use.node), !node.name.empty());
  return result;
}

VarId Evaluator::look_up(const Use& use) {
  const Node& node = graph_.nodes[use.node];
  const int bytes = size_of(node.type);
  const DType type = bytes == 1 ? DType::u8 : DType::u32;
  const VarId position = b_.apply(Fn::cast, type, {inputs(use)[0]});
  const VarId bits = b_.let("", type, 1, LookUp{entries_of(node, size_of(type))}, {position});
  return b_.apply(Fn::bitcast, node.type,
                  {bytes == 2 ? b_.apply(Fn::cast, DType::u16, {bits}) : bits});
}

VarId Evaluator::map(const Use& use) {
  const Node& node = graph_.nodes[use.node];
  if (node.fn == Fn::select) {
    const std::vector<Use> choices = inputs_at(graph_, use);
    if (const auto condition = known_integer(context_, choices[0]))
      return value(choices[*condition != 0 ? 1 : 2]);
  }
  if (const DType from = graph_.nodes[node.operands[0]].type;
      context_.nest != nullptr && context_.nest->period > 1 && node.fn == Fn::cast &&
      is_integer(from) && size_of(from) < 4 && size_of(node.type) >= 4)
    return b_.apply(Fn::cast, node.type,
                    {in_whole_word(context_, *this, inputs_at(graph_, use)[0])});
  // A chain of maxima is cheaper taken together than two at a time.
  const auto is_link = [&](NodeId id) {
    return is_map(graph_.nodes[id], Fn::max) && is_float(node.type) &&
           !context_.schedule.is_output[id] && graph_.nodes[id].dims == node.dims;
  };
  // Nothing waits in a register while the deepest operand is worked out.
  std::vector<Use> deepest = inputs_at(graph_, use);
  std::ranges::stable_sort(deepest, std::greater(),
                           [&](const Use& input) { return context_.depths[input.node]; });
  for (const Use& input : deepest) {
    if (node.fn != Fn::max && context_.depths[input.node] > 0) value(input);
  }
  std::vector<VarId> operands;
  const auto collect = [&](const auto& self, const Use& from) -> void {
    for (const Use& input : inputs_at(graph_, from)) {
      context_.at(from.node);
      node.fn == Fn::max&& is_link(input.node) ? self(self, input)
                                               : operands.push_back(value(input));
    }
  };
  collect(collect, use);
  context_.at(use.node);
  if ((node.fn == Fn::exp || node.fn == Fn::exp2) && is_never_positive(graph_, node.operands[0]))
    return b_.let("", node.type, 1, Apply{node.fn, true}, operands);
  return b_.apply(node.fn, node.type, operands);
}

VarId Evaluator::index_tile(const Use& use) {
  const Node& node = graph_.nodes[use.node];
  const Integer index = context_.index(at_coordinates(graph_, node.index, use.at));
  const Interval range = range_of(graph_, node.index, node.dims);
  const bool is_narrow = (is_integer(node.type) && size_of(node.type) <= 4) ||
                         (range.low >= INT32_MIN && range.high <= INT32_MAX);
  return b_.apply(Fn::cast, node.type,
                  {b_.from_index("", is_narrow ? DType::i32 : DType::i64, index)});
}

VarId Evaluator::guard(const Use& use) {
  const Node& node = graph_.nodes[use.node];
  const VarId mask = node.mask == none ? none : value(inputs_at(graph_, use)[node.operands.size()]);
  bind_address(use);
  context_.at(use.node);
  return reach_of(graph_, node) == Reach::guarded ? check_bounds(context_, use.node, 0, mask)
                                                  : mask;
}

Address Evaluator::through_windows(const Use& use, VarId mask, VarId value, bool to_hbm) {
  const Node& node = graph_.nodes[use.node];
  finish();
  const Address cell{context_.allocate("cell", node.type, buffer_of(graph_, node), 1),
                     context_.program.constant(0)};
  b_.add(Store{cell, value});
  b_.when({mask == none ? context_.program.constant(1) : context_.program.value_of(mask)},
          [&] { copy_element(context_, use, cell.pointer, to_hbm); });
  return cell;
}

VarId Evaluator::load_buffer(const Use& use, VarId mask, VarId fill) {
  const Node& node = graph_.nodes[use.node];
  if (walks_windows(context_, node))
    return load(through_windows(use, mask, fill == none ? b_.literal(node.type, 0) : fill, false),
                node.type);
  const VarId loaded =
      load(buffer_address(context_, use), node.type, mask, is_volatile(graph_, node));
  return fill == none ? loaded : b_.select(mask, loaded, fill);
}

void Evaluator::store_buffer(const Use& use, VarId mask, VarId value) {
  const Node& node = graph_.nodes[use.node];
  if (walks_windows(context_, node)) {
    through_windows(use, mask, value, true);
    return;
  }
  Store store{.to = buffer_address(context_, use),
              .value = value,
              .mask = mask,
              .is_volatile = is_volatile(graph_, node)};
  store.is_padded = covers_buffer(graph_, node) &&
                    context_.buffers.at(buffer_of(graph_, node)).storage->is_padded;
  if (const auto found = context_.schedule.streaming.find(use.node);
      found != context_.schedule.streaming.end())
    store.may_stream = context_.index(found->second);
  stores_.push_back({store, node.where});
  if (!store.is_volatile) return;
  finish();
  b_.add(Fence{});
}

void Evaluator::run(const Use& output) {
  const Node& node = graph_.nodes[output.node];
  if (node.op != Op::store) return define(output, compute(output));
  context_.at(output.node);
  VarId stored = value(inputs_at(graph_, output)[0]);
  const VarId mask = guard(output);
  if (node.atomic) {
    const DType wide = is_narrow_float(node.type) ? DType::f32 : node.type;
    const VarId held = load_buffer(output, mask, none);
    if (node.fetches) define(output, held);
    const VarId old = b_.apply(Fn::cast, wide, {held});
    stored = b_.apply(Fn::cast, node.type,
                      {b_.apply(node.fn, wide, {old, b_.apply(Fn::cast, wide, {stored})})});
  }
  store_buffer(output, mask, stored);
}

void Evaluator::define(const Use& output, VarId value) {
  known_[output] = value;
  const Store store{.to = value_address(context_, output),
                    .value = value,
                    .is_padded = context_.values.at(output.node).storage->is_padded};
  stores_.push_back({store, graph_.nodes[output.node].where});
}

}  // namespace tilewright::detail::loops
