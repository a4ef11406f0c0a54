#include "jit/schedule/cost.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "jit/machine/tuning.hpp"
#include "jit/rewrite/access.hpp"
#include "jit/schedule/reads.hpp"

namespace tilewright::detail {
namespace {

using namespace tuning;

int cost_of(const Node& node, DType from) {
  const int precision = from == DType::f64 ? double_factor : 1;
  switch (node.fn) {
    case Fn::neg:
    case Fn::bitcast: return 0;
    case Fn::cast: {
      const auto is_fp8 = [](DType type) { return is_float(type) && size_of(type) == 1; };
      if (from == node.type) return 0;
      return is_fp8(from) || is_fp8(node.type) ? fp8_cast_cost
             : is_narrow_float(node.type)      ? narrowing_cost
                                               : 1;
    }
    case Fn::sqrt:
    case Fn::rsqrt:
    case Fn::div:
    case Fn::rem:
    case Fn::floor_div:
    case Fn::hypot:
    case Fn::mod: return division_cost;
    case Fn::popcount:
    case Fn::countl_zero:
    case Fn::countr_zero: return bit_trick_cost;
    case Fn::mul_high: return size_of(from) == 2 ? 1 : bit_trick_cost;
    case Fn::pow: return pow_cost * precision;
    default: return is_transcendental(node.fn) ? transcendental_cost * precision : 1;
  }
}

Movement joined_movement(const Profile& profile, const Traffic& traffic, Direction direction) {
  std::int64_t elements = 1;
  std::int64_t reach = 0;
  bool is_dense = true;
  for (int axis = direction.axis + direction.joined - 1; axis >= direction.axis; --axis) {
    if (profile.sizes[axis] == 1) continue;
    const auto step = traffic.steps[axis];
    if (!step) return {Movement::one_by_one};
    is_dense = is_dense && *step == elements;
    reach = std::max(reach, std::abs(*step) / elements);
    elements *= profile.sizes[axis];
  }
  if (is_dense) return {Movement::dense};
  return {traffic.writes || traffic.is_guarded || reach > 2 ? Movement::one_by_one
                                                            : Movement::shuffled};
}

double cost_of(const Machine& machine, const Traffic& traffic, Movement movement,
               Direction direction, int lanes) {
  const int pieces = std::max(lanes * traffic.bytes / piece_bytes, 1);
  switch (movement.kind) {
    case Movement::uniform:
    case Movement::dense: return 1;
    case Movement::shuffled: {
      if (direction.joined > 1) return traffic.steps[direction.axis] == 0 ? 0.5 : 2;
      const auto step = static_cast<double>(std::abs(*traffic.steps[direction.axis]));
      const double loads = (machine.permutes(traffic.bytes) ? 1 : pieces) *
                           std::max(step / static_cast<double>(traffic.run), 1.0);
      return loads + std::max(step == 4 && traffic.run == 4 ? 2 : step - 1, 1.0);
    }
    case Movement::transposed:
      // A stride that comes at run time takes arithmetic for each piece.
      return (pieces * (traffic.steps[direction.axis] ? 1 : 2)) +
             std::log2(piece_bytes / traffic.bytes);
    case Movement::one_by_one: break;
  }
  return 1.5 * lanes;
}

}  // namespace

int cost_of(const Graph& graph, const Node& node) {
  switch (node.op) {
    case Op::literal:
    case Op::scalar:
    case Op::view: return 0;
    case Op::constant: return is_look_up(node) ? 1 : 0;
    case Op::transpose:
      return inner_axis(node.dims) > 0 && node.dims[0].capacity > 1 ? scattered_cost : 0;
    case Op::load:
    case Op::store: {
      const bool adjoins = element_count(node.dims) == 1 ||
                           fixed_step(graph, node, inner_axis(node.dims)).value_or(2) / 2 == 0;
      return reach_of(graph, node) == Reach::guarded || !adjoins ? scattered_cost : 0;
    }
    case Op::map: return cost_of(node, graph.nodes[node.operands[0]].type);
    // An extreme of floats must not lose NaN or the sign of zero.
    case Op::reduce:
      return is_float(node.type) && (node.fn == Fn::max || node.fn == Fn::min) ? 3 : 1;
    default: return 1;
  }
}

int cost_of(const Schedule& schedule, NodeId output) {
  int cost = 0;
  for (const Use& use : schedule.expansions.at(output).computed)
    cost += cost_of(schedule.graph, schedule.usually(use.node));
  return cost;
}

double cycles_of(Schedule& schedule, NodeId output) {
  Dims dims = domain_of(schedule.graph, output);
  const bool multiplies = schedule.graph.nodes[output].op == Op::matmul;
  // With few rows, B's trip from memory takes longer than the arithmetic.
  if (multiplies) dims[0].capacity = std::max<std::int64_t>(dims[0].capacity, block_rows);
  const int cost = multiplies ? 1 : 3 + cost_of(schedule, output);
  return static_cast<double>(element_count(dims)) * cost /
         (schedule.options.machine.vector_bytes / 2.0);
}

int long_functions_in(const Schedule& schedule, const std::vector<NodeId>& outputs) {
  int functions = 0;
  for (const NodeId id : outputs) {
    for (const Use& use : schedule.expansions.at(id).computed) {
      const Node& node = schedule.graph.nodes[use.node];
      functions += node.op == Op::map && is_transcendental(node.fn) ? 1 : 0;
    }
  }
  return functions;
}

bool transposes(const Schedule& schedule, NodeId output) {
  const Graph& graph = schedule.graph;
  const auto runs_down = [&](NodeId id) {
    const Node& node = graph.nodes[id];
    return inner_axis(node.dims) > 0 && node.dims[0].capacity > 1 &&
           (node.op == Op::transpose || (in_hbm(graph, node) && fixed_step(graph, node, 0) == 1));
  };
  const Expansion& expansion = schedule.expansions.at(output);
  return std::ranges::any_of(expansion.computed, runs_down, &Use::node) ||
         std::ranges::any_of(expansion.reads, [&](const Read& read) {
           return read.from_buffer && runs_down(read.use.node);
         });
}

Movement movement_of(const Machine& machine, const Profile& profile, const Traffic& traffic,
                     Direction direction) {
  if ((traffic.varies & direction.axes()) == 0) return {};
  if ((traffic.irregular & direction.axes()) != 0) return {Movement::one_by_one};
  if (direction.joined > 1 && (traffic.bordered & direction.axes()) != 0)
    return {Movement::one_by_one};
  if (direction.joined > 1) return joined_movement(profile, traffic, direction);
  const std::int64_t step = traffic.steps[direction.axis].value_or(INT64_MAX);
  if (step == 1) return {Movement::dense};
  int neighbour = none;
  for (int axis = 0; axis < std::ssize(profile.sizes); ++axis) {
    if (traffic.steps[axis] == 1 && !traffic.is_guarded && !profile.needs_order) neighbour = axis;
  }
  const std::int64_t beside = neighbour == none ? 1 : profile.sizes[neighbour];
  const bool is_written_out = neighbour != none && has_axis(profile.fixed, neighbour);
  if (step == -1) return {Movement::shuffled};
  if (step >= -most_shuffled_step && step <= most_shuffled_step) {
    const bool fills_gaps = traffic.run == step && (neighbour == none || is_written_out);
    if (fills_gaps ||
        (!traffic.writes && (!traffic.is_guarded || machine.has_masked_moves(traffic.bytes))))
      return {Movement::shuffled, is_written_out && beside <= step ? neighbour : none};
  }
  const std::int64_t run = profile.needs_order ? 1 : std::max(beside, traffic.run);
  if (run * traffic.bytes >= piece_bytes) return {Movement::transposed, neighbour};
  return {Movement::one_by_one};
}

std::optional<Vectors> vectors_along(const Machine& machine, const Profile& profile,
                                     Direction direction, bool private_rows) {
  const std::uint32_t axes = direction.axes();
  const bool folds = (axes & profile.reduced) != 0;
  const bool scans = (axes & profile.sequential) != 0;
  if ((scans && (profile.is_strictly_ordered || direction.joined > 1)) ||
      (folds && (axes & ~profile.reduced) != 0))
    return {};
  std::int64_t count = 1;
  for (int axis = 0; axis < std::ssize(profile.sizes); ++axis) {
    if (!has_axis(axes, axis)) continue;
    if (axis > direction.axis && !has_axis(profile.fixed, axis)) return {};
    count *= profile.sizes[axis];
  }
  Vectors vectors{direction.axis == none ? 1 : std::max(machine.vector_bytes / profile.widest, 1)};
  std::vector<Movement> movements;
  bool repeats = direction.joined > 1 && std::ranges::any_of(profile.work, [&](const auto& item) {
                   return (item.first & axes) != 0 && (item.first & axes) != axes;
                 });
  for (const Traffic& traffic : profile.traffic) {
    const bool is_private = private_rows && traffic.is_local;
    const Movement movement = movements.emplace_back(
        is_private && traffic.irregular == 0 ? Movement{Movement::dense}
                                             : movement_of(machine, profile, traffic, direction));
    if (movement.kind == Movement::uniform) continue;
    if (direction.joined > 1 && movement.kind == Movement::one_by_one) return {};
    repeats = repeats || (direction.joined > 1 && movement.kind != Movement::dense);
    const bool keeps_pace = movement.kind == Movement::dense || traffic.is_guarded ||
                            (movement.kind == Movement::shuffled && !traffic.writes &&
                             movement.neighbour == none && traffic.steps[direction.axis] > 0);
    vectors.masks = vectors.masks && keeps_pace && machine.has_masked_moves(traffic.bytes);
    if (traffic.is_guarded && movement.kind != Movement::dense)
      vectors.lanes = std::min(vectors.lanes, most_gathered_lanes);
  }
  vectors.masks = vectors.masks && !repeats;
  while (vectors.lanes > 2 && (vectors.masks ? vectors.lanes / 2 >= count : vectors.lanes > count))
    vectors.lanes /= 2;
  if (repeats) {
    const std::int64_t inner = count / profile.sizes[direction.axis];
    const std::int64_t period = inner / std::gcd<std::int64_t>(inner, vectors.lanes);
    if (period > longest_period) return {};
    vectors.period = static_cast<int>(period);
  }

  // What changes along no axis from the lanes' inwards is worked out before their loop.
  const std::uint32_t inside =
      direction.axis == none ? ~0U : (~0U << direction.axis) | profile.reduced | profile.sequential;
  const auto times = [&](std::uint32_t varies, bool in_epilogue) {
    double product = 1;
    for (int axis = 0; axis < std::ssize(profile.sizes); ++axis) {
      const bool is_shared = profile.sizes[axis] <= most_unrolled || (varies & axes) == 0 ||
                             (in_epilogue && has_axis(profile.reduced, axis));
      if (!has_axis(axes, axis) && (has_axis(varies, axis) || !is_shared))
        product *= static_cast<double>(profile.sizes[axis]);
    }
    return product;
  };
  double vector = 0;
  double scalar = 0;
  double once = 0;
  const auto add = [&](std::uint32_t varies, bool in_epilogue, double with_lanes, double without) {
    const double often = times(varies, in_epilogue);
    const bool in_loop = folds || scans ? (varies & axes) != 0 : (varies & inside) != 0;
    (in_loop ? vector : once) += often * with_lanes;
    if (in_loop) scalar += often * without;
  };
  for (const auto& [varies, cost] : profile.work) add(varies, false, cost, cost);
  for (std::size_t i = 0; i < movements.size(); ++i) {
    const Traffic& traffic = profile.traffic[i];
    // Transposed vectors that are used again and again wait in memory, if there are many.
    const double distinct = times(traffic.varies, traffic.in_epilogue);
    const bool spills = movements[i].kind == Movement::transposed &&
                        distinct * 2 > machine.vector_registers && distinct < times(~0U, false);
    add(traffic.varies, traffic.in_epilogue,
        cost_of(machine, traffic, movements[i], direction, vectors.lanes) + (spills ? 2 : 0), 1);
  }
  const double loops = times(~0U, false);
  if (scans) vector += loops * profile.exact_scans * 2 * std::log2(vectors.lanes);
  if (profile.has_float_chain) scalar = std::max(scalar, loops * chain_cost);
  // A single vector of sums down the columns is one chain too.
  if (profile.has_float_chain && profile.reduced == 1 && !folds && count <= vectors.lanes)
    vector = std::max(vector, loops * chain_cost);
  if (direction.axis == none) return Vectors{.cost = once + scalar};
  const std::int64_t width = std::int64_t{vectors.lanes} * vectors.period;
  const auto left = static_cast<double>(count % width);
  const double tail = left == 0 ? 0 : vectors.masks ? vector * masked_factor : scalar * left;
  const bool is_straight = count == width && !folds && (axes & ~profile.fixed) == 0 &&
                           std::ranges::all_of(movements, [](Movement one) {
                             return one.kind == Movement::uniform || one.kind == Movement::dense;
                           });
  const double starts = times(~(axes | (folds ? 0 : inside)), false) * (is_straight ? 0.5 : 1);
  const double folding =
      folds ? times(~profile.reduced, false) * profile.reductions * 2 * std::log2(vectors.lanes)
            : 0;
  const std::int64_t whole = count / width * vectors.period;
  vectors.cost =
      once + (static_cast<double>(whole) * vector) + tail + (starts * loop_cost) + folding;
  return vectors;
}

}  // namespace tilewright::detail
