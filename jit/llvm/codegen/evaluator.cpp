#include "jit/llvm/codegen/evaluator.hpp"

#include <llvm/IR/Module.h>

#include <algorithm>
#include <limits>

#include "dsl/graph/query.hpp"
#include "jit/llvm/codegen/accumulator.hpp"
#include "jit/llvm/codegen/guarded.hpp"
#include "jit/llvm/codegen/places.hpp"
#include "jit/llvm/codegen/shuffles.hpp"
#include "jit/llvm/elementwise.hpp"
#include "jit/lower/access.hpp"
#include "jit/lower/layout.hpp"
#include "jit/lower/reads.hpp"
#include "jit/lower/signs.hpp"

namespace tilewright::detail {
namespace {

/// A reduction inside a vector is written out if it has no more elements than this, as a pooling
/// window has, so that its loads share their address arithmetic.
constexpr std::int64_t most_unrolled = 9;

/// Keeps LLVM from removing a volatile access, or merging it with the next. Masked accesses cannot
/// be marked volatile, so a compiler barrier follows instead, and what a load gave is stored.
Value* pinned(Frame& frame, const Node& access, Value* loaded = nullptr) {
  if (!is_volatile(frame.graph, access)) return loaded;
  if (loaded != nullptr) frame.b.CreateStore(loaded, frame.variable(loaded), /*isVolatile=*/true);
  frame.barrier();
  return loaded;
}

bool is_maximum(const Node& node) {
  return node.op == Op::map && node.fn == Fn::max && is_float(node.type);
}

/// The operands of a maximum, and of those that are worked out inside it.
void collect_compared(const Program& program, NodeId id, std::vector<NodeId>& compared) {
  for (const NodeId operand : program.graph.nodes[id].operands) {
    const Node& node = program.graph.nodes[operand];
    if (is_maximum(node) && !program.is_sink[operand] &&
        node.dims == program.graph.nodes[id].dims) {
      collect_compared(program, operand, compared);
    } else {
      compared.push_back(operand);
    }
  }
}

}  // namespace

Value* is_streaming(Frame& frame, NodeId store) {
  const auto found = frame.program.streaming.find(store);
  if (found == frame.program.streaming.end()) return frame.b.getFalse();
  return frame.b.CreateIsNotNull(frame.index(found->second));
}

Coordinates Evaluator::broadcast(NodeId id, Coordinates at) const {
  for (std::size_t d = 0; d < at.size(); ++d) {
    if (graph_.nodes[id].dims[d].capacity == 1) at[d] = {frame_.i64(0), 0};
  }
  return at;
}

Value* Evaluator::value(NodeId id, const Coordinates& at, Lanes lanes) {
  const Coordinates own = broadcast(id, at);
  if (const auto found = known_.find({id, own}); found != known_.end()) return found->second;
  if (std::ranges::all_of(own, [](const Coordinate& c) { return c.step == 0; })) lanes = {};
  Value* result = frame_.program.is_sink[id] ? load(frame_, storage_place(frame_, id), own, lanes)
                                             : compute(id, own, lanes);
  return known_[{id, own}] = result;
}

Value* Evaluator::index(NodeId id, const Coordinates& at, Lanes lanes) {
  return apply(Fn::cast, graph_.nodes[id].type, DType::i64, {value(id, at, lanes)});
}

Value* Evaluator::produce(NodeId id, const Coordinates& at, Lanes lanes) {
  const Coordinates own = broadcast(id, at);
  Value* result = known_[{id, own}] = compute(id, own, lanes);
  const auto found = frame_.program.values.find(id);
  if (found == frame_.program.values.end()) return result;
  // A load cannot be served from a masked store that is still on its way, so rows that end on a
  // cache line take whole vectors.
  if (own.size() == 2 && own[1].step == 1 && found->second.steps[0] % cache_line == 0)
    lanes.mask = nullptr;
  store(frame_, storage_place(frame_, id), own, lanes, result);
  return result;
}

void Evaluator::fold_row(NodeId id, const Coordinates& at, Lanes lanes) {
  const Node& node = graph_.nodes[id];
  Value* row = value(node.operands[0], at, lanes);
  frame_.at(id);
  const Place place = storage_place(frame_, id);
  const Coordinates own = broadcast(id, at);
  Value* identity =
      frame_.splat(identity_of(frame_.b.getContext(), node.fn, node.type), lanes.count);
  Value* so_far = frame_.b.CreateSelect(frame_.b.CreateIsNull(at[0].first), identity,
                                        load(frame_, place, own, lanes));
  store(frame_, place, own, lanes, apply(node.fn, node.type, node.type, {so_far, row}));
}

void Evaluator::hoist(NodeId id, const Coordinates& at, int axis) {
  const Node& node = graph_.nodes[id];
  if (node.op == Op::view ||
      (node.op == Op::reduce && !folds_lanes(graph_, node) && !folds_rows(graph_, node)))
    return;
  for (const NodeId input : inputs_of(node)) {
    if (graph_.nodes[input].dims[axis].capacity == 1) {
      value(input, at, {});
    } else if (!frame_.program.is_sink[input]) {
      hoist(input, at, axis);
    }
  }
}

Value* Evaluator::apply(Fn fn, DType from, DType to, std::vector<Value*> operands) {
  if ((fn == Fn::cast || fn == Fn::bitcast) && from == to) return operands[0];
  return lane_by_lane(frame_, std::move(operands), [&](llvm::ArrayRef<Value*> alike) {
    return emit_elementwise(frame_.b, frame_.machine, fn, from, to, alike);
  });
}

Value* Evaluator::maximum(NodeId id, const Coordinates& at, Lanes lanes) {
  std::vector<NodeId> compared;
  collect_compared(frame_.program, id, compared);
  std::vector<Value*> operands;
  operands.reserve(compared.size());
  for (const NodeId operand : compared) operands.push_back(value(operand, at, lanes));
  frame_.at(id);
  return lane_by_lane(frame_, std::move(operands), [&](llvm::ArrayRef<Value*> alike) {
    return emit_maximum(frame_.b, frame_.machine, graph_.nodes[id].type, alike);
  });
}

Value* Evaluator::from_bits(Value* bits, DType type) {
  llvm::Type* element = register_type(frame_.b.getContext(), type);
  return frame_.b.CreateBitCast(
      frame_.b.CreateTrunc(bits, frame_.b.getIntNTy(element->getScalarSizeInBits())), element);
}

Value* Evaluator::compute(NodeId id, const Coordinates& at, Lanes lanes) {
  const Node& node = graph_.nodes[id];
  const auto input = [&](NodeId from) { return from == none ? nullptr : value(from, at, lanes); };
  if (is_maximum(node)) return maximum(id, at, lanes);
  if (node.op == Op::map) {
    std::vector<Value*> operands;
    operands.reserve(node.operands.size());
    for (const NodeId operand : node.operands) operands.push_back(input(operand));
    frame_.at(id);
    if ((node.fn == Fn::exp || node.fn == Fn::exp2) &&
        is_never_positive(graph_, node.operands[0])) {
      return emit_exp_of_nonpositive(frame_.b, frame_.machine, node.fn, node.type, operands[0]);
    }
    if (node.fn == Fn::sub && is_float(node.type) &&
        lanes_of(operands[1]) < lanes_of(operands[0])) {
      // x86 can take an addend from memory, but not what is subtracted from.
      Value* negated = apply(Fn::neg, node.type, node.type, {operands[1]});
      return apply(Fn::add, node.type, node.type, {operands[0], negated});
    }
    return apply(node.fn, graph_.nodes[node.operands.back()].type, node.type, operands);
  }
  frame_.at(id);
  switch (node.op) {
    case Op::literal: return from_bits(frame_.b.getInt64(node.bits), node.type);
    case Op::scalar:
      return from_bits(frame_.argument(first_slot(graph_, static_cast<int>(node.bits))), node.type);
    case Op::index: return index_tile(node, at, lanes);
    case Op::constant: return constant(node, at, lanes);
    case Op::view: return view(node, at, lanes);
    case Op::reduce: return reduce(node, at, lanes);
    case Op::scan: return scan(id, at, lanes);
    case Op::load: {
      if (reach_of(graph_, node) != Reach::guarded)
        return pinned(frame_, node, load(frame_, access_place(frame_, id), at, lanes));
      Value* fill =
          node.operands.empty() ? from_bits(frame_.i64(0), node.type) : input(node.operands[0]);
      Value* mask = input(node.mask);
      Value* address = node.address == none ? nullptr : index(node.address, at, lanes);
      frame_.at(id);
      return pinned(frame_, node, GuardedAccess(frame_, id, at, lanes, mask, address).load(fill));
    }
    default: internal_error("a tile operation was left inside a sweep", node.where);
  }
}

Value* Evaluator::index_tile(const Node& node, const Coordinates& at, Lanes lanes) {
  const auto step = lanes.count == 1 ? 0 : lane_step(graph_, node.index, at);
  if (!step)
    return apply(Fn::cast, DType::i64, node.type,
                 {frame_.index(node.index, point_of(frame_, at, lanes.count))});
  const Interval range = range_of(graph_, node.index, node.dims);
  using Narrow = std::numeric_limits<std::int32_t>;
  const bool narrow = (is_integer(node.type) && size_of(node.type) <= 4) ||
                      (range.low >= Narrow::min() && range.high <= Narrow::max());
  llvm::Type* type = frame_.b.getIntNTy(narrow ? 32 : 64);
  Value* result = frame_.b.CreateTrunc(frame_.index(node.index, point_of(frame_, at, 1)), type);
  if (*step != 0)
    result = frame_.b.CreateAdd(frame_.splat(result, lanes.count),
                                frame_.ramp(type, lanes.count, *step));
  return apply(Fn::cast, narrow ? DType::i32 : DType::i64, node.type, {result});
}

Value* Evaluator::constant(const Node& node, const Coordinates& at, Lanes lanes) {
  llvm::Module& module = *frame_.b.GetInsertBlock()->getModule();
  llvm::Constant* bytes = llvm::ConstantDataArray::getString(module.getContext(), node.text, false);
  const auto holds_bytes = [&](const llvm::GlobalVariable& global) {
    return global.getInitializer() == bytes;
  };
  const auto found = std::find_if(module.global_begin(), module.global_end(), holds_bytes);
  // The module owns its globals.
  Place place{found != module.global_end()
                  ? &*found
                  : new llvm::GlobalVariable(module, bytes->getType(), true,
                                             llvm::GlobalValue::PrivateLinkage, bytes, "constant"),
              {},
              node.type};
  for (const std::int64_t step : dense_layout(node.dims, node.type).steps)
    place.steps.push_back(frame_.i64(step));
  return load(frame_, place, at, lanes);
}

Value* Evaluator::view(const Node& node, const Coordinates& at, Lanes lanes) {
  const Point first = point_of(frame_, at, 1);
  Coordinates source;
  for (const IndexId index : graph_.accesses[node.access].indices) {
    const auto step = lane_step(graph_, index, at);
    if (!step) internal_error("a view of a value is not affine", node.where);
    source.push_back({frame_.index(index, first), *step});
  }
  return value(node.operands[0], source, lanes);
}

Value* Evaluator::reduce(const Node& node, const Coordinates& at, Lanes lanes) {
  const Dims& dims = graph_.nodes[node.operands[0]].dims;
  const bool is_small = element_count(dims) / element_count(node.dims) <= most_unrolled;
  Accumulator accumulator(frame_, node, lanes.count);
  Coordinates inner = at;
  const auto fold = [&](const auto& self, std::size_t axis) -> void {
    if (axis == dims.size()) {
      accumulator.add(Evaluator(*this).value(node.operands[0], inner, lanes), {lanes.count});
      return;
    }
    if (((node.axes >> axis) & 1U) == 0) return self(self, axis + 1);
    const auto visit = [&](Value* i) {
      inner[axis] = {i, 0};
      self(self, axis + 1);
    };
    Value* length = frame_.index(dims[axis].length);
    if (const auto count = constant_of(length); count && is_small) {
      for (std::int64_t i = 0; i < *count; ++i) visit(frame_.i64(i));
    } else {
      frame_.loop(length, visit);
    }
  };
  fold(fold, 0);
  return accumulator.by_lane();
}

Value* Evaluator::scan(NodeId id, const Coordinates& at, Lanes lanes) {
  const Node& node = graph_.nodes[id];
  const auto operand = [&](int i) { return value(node.operands[i], at, lanes); };
  const auto arithmetic = [&](Fn fn, Value* x, Value* y) {
    return apply(fn, node.type, node.type, {x, y});
  };
  const int axis = std::countr_zero(node.axes);
  Coordinates before = at;
  before[axis].first = frame_.max(frame_.add(at[axis].first, -1), frame_.i64(0));
  Value* is_first = frame_.b.CreateIsNull(at[axis].first);
  Value* last = frame_.splat(load(frame_, storage_place(frame_, id), before, lanes), lanes.count);
  const auto at_first = [&](Value* x, Value* y) {
    return frame_.b.CreateSelect(is_first, frame_.splat(x, lanes.count), y);
  };
  if (node.operands.size() == 1) return at_first(operand(0), arithmetic(Fn::add, last, operand(0)));
  Value* state = at_first(operand(2), last);
  Value* scaled = arithmetic(Fn::mul, operand(0), state);
  return arithmetic(Fn::add, scaled, operand(1));
}

Value* Evaluator::combine_atomic(const Node& node, Value* old, Value* value) {
  const DType wide = is_narrow_float(node.type) ? DType::f32 : node.type;
  Value* combined =
      apply(node.fn, wide, wide,
            {apply(Fn::cast, node.type, wide, {old}), apply(Fn::cast, node.type, wide, {value})});
  return apply(Fn::cast, wide, node.type, {combined});
}

void Evaluator::execute_columns(NodeId id, Coordinates at, Lanes lanes, int axis) {
  const Node& node = graph_.nodes[id];
  const bool stores = node.op == Op::store;
  std::vector<Strand> columns;
  for (int column = 0; column < node.dims[axis].capacity; ++column) {
    at[axis].first = frame_.i64(column);
    Value* result = stores ? value(node.operands[0], at, lanes) : compute(id, at, lanes);
    if (!stores) known_[{id, at}] = result;
    columns.push_back({{}, at, result});
  }
  if (!stores && !frame_.program.values.contains(id)) return;
  frame_.at(id);
  const Place place = place_of(frame_, id);
  for (Strand& column : columns) column.place = place;
  store_woven(frame_, columns, lanes, is_streaming(frame_, id));
}

void Evaluator::execute_store(NodeId id, const Coordinates& at, Lanes lanes) {
  const Node& node = graph_.nodes[id];
  Value* stored = value(node.operands[0], at, lanes);
  if (reach_of(graph_, node) == Reach::guarded) {
    Value* mask = node.mask == none ? nullptr : value(node.mask, at, lanes);
    Value* address = node.address == none ? nullptr : index(node.address, at, lanes);
    frame_.at(id);
    GuardedAccess access(frame_, id, at, lanes, mask, address);
    if (node.atomic)
      stored = combine_atomic(node, access.load(from_bits(frame_.i64(0), node.type)), stored);
    access.store(stored);
    pinned(frame_, node);
    return;
  }
  frame_.at(id);
  const Place place = access_place(frame_, id);
  if (frame_.program.streaming.contains(id) && lanes.mask == nullptr) {
    store_run(frame_, pointer_to(frame_, place, at), {frame_.splat(stored, lanes.count)},
              place.type, is_streaming(frame_, id));
    pinned(frame_, node);
    return;
  }
  if (node.atomic) stored = combine_atomic(node, load(frame_, place, at, lanes), stored);
  store(frame_, place, at, lanes, stored);
  pinned(frame_, node);
}

}  // namespace tilewright::detail
