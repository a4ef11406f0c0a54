#include "dsl/trace/lazy.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <variant>

#include "dsl/graph/query.hpp"
#include "dsl/trace/access.hpp"
#include "dsl/trace/bitcast.hpp"
#include "dsl/trace/lengths.hpp"
#include "dsl/trace/tiles.hpp"
#include "dsl/trace/true_value.hpp"
#include "dsl/trace/values.hpp"

namespace tilewright::detail::lang {

struct Lazy {
  struct Whole {
    std::uint64_t bits;  ///< In two's complement.
    bool negative;
  };
  struct Snapshot {
    std::uint64_t trace;
    DataTile tile;
    NodeId first_read;
    NodeId end_of_reads;
  };
  struct FloatParameter {
    std::uint64_t trace;
    int number;
  };
  struct Application {
    Fn fn;
    DType from;
    std::vector<Operand> operands;
  };
  struct TooDeep {};

  std::variant<Whole, double, IndexValue, FloatParameter, Snapshot, TileHandle, ViewHandle,
               Application, TooDeep>
      what;
  DType type = DType::f32;
  bool weak = false;
  int depth = 0;
};

namespace {

std::shared_ptr<const Lazy> boxed(Lazy lazy) { return std::make_shared<Lazy>(std::move(lazy)); }

[[noreturn]] void refuse_number(const Trace& trace, const std::string& number, DType type) {
  trace.fail("dtype-mismatch", fmt::format("{} cannot hold the number {}. Cast the tile to a type "
                                           "that can",
                                           name_of(type), number));
}

std::uint64_t encode(const Trace& trace, double number, DType type) {
  if (!is_float(type)) refuse_number(trace, fmt::format("{:#}, which is floating", number), type);
  const std::uint64_t bits = bits_of(type, number);
  if (type == DType::f64) return bits;
  const float held = type == DType::f32 ? std::bit_cast<float>(static_cast<std::uint32_t>(bits))
                                        : widen_bits(type, static_cast<std::uint16_t>(bits));
  if (std::isinf(held) != std::isinf(number) || std::isnan(held) != std::isnan(number)) {
    refuse_number(trace, fmt::format("{}", number), type);
  }
  return bits;
}

std::uint64_t encode(const Trace& trace, Lazy::Whole number, DType type) {
  const std::uint64_t magnitude = number.negative ? 0 - number.bits : number.bits;
  const auto refuse = [&] {
    refuse_number(trace, fmt::format("{}{}", number.negative ? "-" : "", magnitude), type);
  };
  if (is_narrow_float(type)) {
    const std::uint16_t bits = narrow_bits(type, magnitude, number.negative);
    if (!std::isfinite(widen_bits(type, bits))) refuse();
    return bits;
  }
  if (is_float(type)) {
    const double rounded = type == DType::f32 ? static_cast<double>(static_cast<float>(magnitude))
                                              : static_cast<double>(magnitude);
    return bits_of(type, number.negative ? -rounded : rounded);
  }
  const std::uint64_t ones = type == DType::boolean ? 1 : ~0ULL >> (64 - (8 * size_of(type)));
  const std::uint64_t highest = is_signed_integer(type) ? ones / 2 : ones;
  const std::uint64_t lowest = is_signed_integer(type) ? highest + 1 : 0;
  if (magnitude > (number.negative ? lowest : highest)) refuse();
  return number.bits & ones;
}

/// What `fn` needs, if `type` is not that.
std::optional<std::string_view> unmet_need(Fn fn, DType type) {
  const auto need = [](bool met, std::string_view what) {
    return met ? std::nullopt : std::optional(what);
  };
  switch (about(fn).domain) {
    case Domain::numbers: return need(type != DType::boolean, "numbers");
    case Domain::floats: return need(is_float(type), "floats");
    case Domain::integers: return need(is_integer(type), "integers");
    case Domain::integers_or_bools: return need(!is_float(type), "integers or bools");
    default: return std::nullopt;
  }
}

void check_types(const Trace& trace, const Lazy::Application& call, DType to) {
  if (const auto need = unmet_need(call.fn, call.from)) {
    trace.fail("dtype-mismatch", fmt::format("{} works on {}, not on {}. Use tw::cast first",
                                             name_of(call.fn), *need, name_of(call.from)));
  }
  if (call.fn == Fn::bitcast && call.from != to && to == DType::boolean) {
    trace.fail("dtype-mismatch", fmt::format("cannot bitcast {} to bool. Choose a number type, or "
                                             "use tw::cast",
                                             name_of(call.from)));
  }
}

InstTile combine_values(Trace& trace, const Lazy::Application& call, DType to,
                        const std::vector<InstTile>& values) {
  for (const std::size_t side : {0, 1}) {
    if (values.size() != 2 || is_float(call.from)) break;
    if (!std::holds_alternative<IndexValue>(call.operands[side].tree()->what)) continue;
    const auto exact = by_true_value(trace, call.fn, values[1 - side], values[side], side == 0);
    if (exact) return *exact;
  }
  return map(trace, call.fn, to, values);
}

DataTile compute(Trace& trace, const Lazy::Application& call, DType to) {
  check_types(trace, call, to);
  if (call.fn == Fn::bitcast && size_of(call.from) != size_of(to)) {
    return regroup_bytes(trace, evaluate_as(trace, call.operands[0], call.from), to);
  }
  DataTile result;
  std::vector<InstTile> values;
  std::vector<InstTile> predicates;
  for (const Operand& operand : call.operands) {
    const bool is_condition = call.fn == Fn::select && values.empty();
    const DataTile tile = evaluate_as(trace, operand, is_condition ? DType::boolean : call.from);
    values.push_back(tile.value);
    predicates.push_back(tile.predicate);
    result.ordered |= tile.ordered;
  }
  const Family family = about(call.fn).family;
  const bool changes_nothing = (family == Family::conversion && call.from == to) ||
                               (family == Family::rounding && !is_float(to));
  result.value = changes_nothing ? values[0] : combine_values(trace, call, to, values);
  for (const InstTile predicate : predicates) {
    if (predicate == none) continue;
    const InstTile raised = raise_rank(trace, predicate, trace.rank_of(result.value));
    result.predicate = both(trace, result.predicate, raised);
  }
  return result;
}

bool is_in_scope(const Trace& trace, const DataTile& tile) {
  return trace.is_open(trace.graph.nodes[std::max(tile.value, tile.predicate)].block) &&
         trace.is_open(trace.graph.nodes[tile.value].block);
}

DataTile consume(Trace& trace, const Lazy::Snapshot& taken) {
  if (taken.trace != trace.serial) refuse_foreign(trace, "a tile");
  if (!is_in_scope(trace, taken.tile)) {
    const NodeId last = std::max(taken.tile.value, taken.tile.predicate);
    refuse_late(trace, "a tile", trace.graph.nodes[last].block);
  }
  for (NodeId id = taken.first_read; id < taken.end_of_reads; ++id) {
    trace.graph.nodes[id].where = trace.where;
  }
  return taken.tile;
}

/// A leaf that can be made directly in any type.
std::optional<InstTile> leaf_as(Trace& trace, const Lazy& lazy, DType type) {
  if (const auto* whole = std::get_if<Lazy::Whole>(&lazy.what)) {
    return literal(trace, type, encode(trace, *whole, type), 2);
  }
  if (const auto* real = std::get_if<double>(&lazy.what)) {
    return literal(trace, type, encode(trace, *real, type), 2);
  }
  if (const auto* index = std::get_if<IndexValue>(&lazy.what)) {
    const IndexValueTile tile{use(trace, *index), type};
    return materialise(trace, tile, unit_dims(trace, 2));
  }
  return std::nullopt;
}

const Lazy& tree_of(const Trace& trace, const Operand& operand) {
  if (!operand.tree()) trace.fail("bad-argument", "a value is missing. Pass a number or a tile");
  return *operand.tree();
}

bool computes_as_float(DType type) { return type == DType::f32 || is_narrow_float(type); }

}  // namespace

Operand::Operand(std::shared_ptr<const Lazy> tree) : tree_(std::move(tree)) {}
Operand::Operand(std::int64_t number, DType type)
    : tree_(boxed({Lazy::Whole{static_cast<std::uint64_t>(number), number < 0}, type, true})) {}
Operand::Operand(std::uint64_t number, DType type)
    : tree_(boxed({Lazy::Whole{number, false}, type, true})) {}
Operand::Operand(double number, DType type) : tree_(boxed({number, type, true})) {}

Operand float_parameter(ParameterNumber number) {
  const Trace& trace = *current_trace();
  return Operand(boxed({Lazy::FloatParameter{trace.serial, number.value},
                        trace.graph.parameters[number.value].type, true}));
}

Operand snapshot(const Trace& trace, const DataTile& tile, NodeId first_read) {
  const Lazy::Snapshot taken{trace.serial, tile, first_read, trace.next_node()};
  return Operand(boxed({taken, trace.type_of(tile.value)}));
}

Operand unreadable(TileHandle tile) { return Operand(boxed({tile})); }
Operand unreadable(ViewHandle view) { return Operand(boxed({std::move(view)})); }

Operand apply(Fn fn, DType from, DType to, std::initializer_list<Operand> operands) {
  bool weak = is_float(to) && about(fn).family != Family::conversion && fn != Fn::select;
  int depth = 0;
  for (const Operand& operand : operands) {
    weak = weak && is_weak(operand);
    if (operand.tree()) depth = std::max(depth, operand.tree()->depth + 1);
  }
  if (depth > deepest_expression) return Operand(boxed({Lazy::TooDeep{}, to, weak, depth}));
  return Operand(boxed({Lazy::Application{fn, from, operands}, to, weak, depth}));
}

void check_holds(DType type, const Operand& number, Location where) {
  const Trace& trace = enter(where);
  const auto& what = tree_of(trace, number).what;
  if (const auto* whole = std::get_if<Lazy::Whole>(&what)) {
    encode(trace, *whole, type);
    return;
  }
  const double real = std::get<double>(what);
  if (real != std::trunc(real) || std::abs(real) >= 0x1p64) {
    refuse_number(trace, fmt::format("{}", real), type);
  }
  const auto magnitude = static_cast<std::uint64_t>(std::abs(real));
  encode(trace, Lazy::Whole{real < 0 ? 0 - magnitude : magnitude, real < 0}, type);
}

bool is_weak(const Operand& operand) { return operand.tree() && operand.tree()->weak; }

std::optional<IndexValue> as_index(const Operand& operand) {
  if (!operand.tree()) return std::nullopt;
  if (const auto* whole = std::get_if<Lazy::Whole>(&operand.tree()->what)) {
    return Index(whole->bits).traced();
  }
  const auto* index = std::get_if<IndexValue>(&operand.tree()->what);
  return index != nullptr ? std::optional(*index) : std::nullopt;
}

DataTile evaluate(Trace& trace, const Operand& operand) {
  const Lazy& lazy = tree_of(trace, operand);
  if (const auto leaf = leaf_as(trace, lazy, lazy.type)) return {*leaf};
  if (const auto* tile = std::get_if<TileHandle>(&lazy.what)) refuse_tile(trace, *tile);
  if (const auto* view = std::get_if<ViewHandle>(&lazy.what)) return read_operand(trace, *view);
  if (const auto* taken = std::get_if<Lazy::Snapshot>(&lazy.what)) return consume(trace, *taken);
  if (const auto* parameter = std::get_if<Lazy::FloatParameter>(&lazy.what)) {
    if (parameter->trace != trace.serial) refuse_foreign(trace, "a Scalar");
    Node node = make_node(Op::scalar, lazy.type, unit_dims(trace, 2));
    node.payload = payload::Parameter{parameter->number};
    return {trace.add(std::move(node))};
  }
  const auto* call = std::get_if<Lazy::Application>(&lazy.what);
  if (call == nullptr) {
    trace.fail("limit-exceeded", fmt::format("an expression nests more than {} deep. Assign parts "
                                             "of it to tiles",
                                             deepest_expression));
  }
  const auto known = trace.evaluated.find(operand.tree());
  if (known != trace.evaluated.end() && is_in_scope(trace, known->second)) return known->second;
  const DataTile result = compute(trace, *call, lazy.type);
  trace.evaluated[operand.tree()] = result;
  return result;
}

DataTile evaluate_as(Trace& trace, const Operand& operand, DType type) {
  const Lazy& lazy = tree_of(trace, operand);
  if (const auto leaf = leaf_as(trace, lazy, type)) return {*leaf};
  DataTile tile = evaluate(trace, operand);
  const DType own = trace.type_of(tile.value);
  if (own == type) return tile;
  const bool converts =
      lazy.weak ? is_float(type) : computes_as_float(own) && computes_as_float(type);
  if (!converts) {
    trace.fail("dtype-mismatch",
               fmt::format("a {} of {} stands where {} is needed. Convert one side with tw::cast",
                           lazy.weak ? "Scalar" : "tile", name_of(own), name_of(type)));
  }
  tile.value = convert(trace, tile.value, type);
  tile.space = Space::sbuf;
  return tile;
}

}  // namespace tilewright::detail::lang

tilewright::Index::operator detail::lang::Operand() const {
  return detail::lang::Operand(detail::lang::boxed({traced(), DType::i64, true}));
}
