#include "jit/loops/passes/lane_moves.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

namespace tilewright::detail::loops {

Address Part::run(Program& program, std::int64_t shift, int count) const {
  return {pointer, program.combination(shift, {{base, 1}, {program.lane(count), 1}})};
}

Address Part::run_at_lane(Program& program, int lane, std::int64_t shift, int count) const {
  if (!offsets.empty()) return run(program, shift + offsets[lane], count);
  return {pointer,
          program.combination(shift, {{base, 1}, {stride, lane}, {program.lane(count), 1}})};
}

std::vector<Part> parts_of(Program& program, Address address, int lanes, DType type) {
  if (program.facts(address.offset).has_data) return {};
  const int count = std::min(lanes, program.options.machine.vector_bytes / size_of(type));
  std::vector<Part> parts;
  for (int first = 0; first < lanes; first += count) {
    const Integer offset = count == lanes
                               ? program.integer(address.offset)
                               : program.at_lane(address.offset, program.lane(count) + first);
    auto pattern = pattern_of(offset, count);
    if (!pattern) return {};
    // Near the ends of int64 an offset is only ever in a load that a check keeps from running.
    const std::int64_t start = program.indices()[pattern->first].constant % (std::int64_t{1} << 48);
    parts.push_back({address.pointer, pattern->first - start, start,
                     pattern->stride ? pattern->stride->id : none, std::move(pattern->offsets),
                     count, type});
  }
  return parts;
}

std::optional<Integer> lanes_in_first_run(Integer offset, int lanes) {
  Program& program = *offset.program;
  std::optional<Atom> division;
  // How much an expression grows from lane to lane, while the quotient stays as it is.
  const std::function<std::optional<std::int64_t>(IndexId)> slope_of =
      [&](IndexId id) -> std::optional<std::int64_t> {
    std::int64_t slope = 0;
    for (const Term& term : program.indices()[id].terms) {
      const Atom atom = program.indices().atom(term.atom);
      if (program.facts_of_atom(term.atom).lanes == 1) continue;
      if (atom.kind == AtomKind::floor_div || atom.kind == AtomKind::mod) {
        if (division && (division->a != atom.a || division->b != atom.b)) return {};
        division = atom;
      } else if (!is_leaf(atom.kind) && (slope_of(atom.a) != 0 || slope_of(atom.b) != 0)) {
        return {};
      }
      if ((is_leaf(atom.kind) || atom.kind == AtomKind::mod) &&
          __builtin_add_overflow(slope, term.scale, &slope))
        return {};
    }
    return slope;
  };
  if (program.facts(offset).has_data || slope_of(offset) != 1 || !division) return {};
  const std::int64_t length = program.integer(division->b).constant().value_or(0);
  if (length < lanes || !program.is_dense(division->a) ||
      program.facts(division->a).range.low == INT64_MIN)
    return {};
  return program.constant(length) - mod(program.at_lane(division->a, program.constant(0)), length);
}

int piece_of(const Program& program, const Part& part) {
  const int bytes = size_of(program[part.pointer].type);
  return program.options.machine.permutes(bytes) ? part.lanes
                                                 : std::min(part.lanes, piece_bytes / bytes);
}

VarId pick_lanes(Builder& builder, const std::vector<VarId>& sources,
                 const std::vector<std::pair<int, int>>& picks) {
  const auto lanes = static_cast<int>(picks.size());
  // A shuffle's operands have one width, so each source is first given that of the result.
  const auto widened = [&](VarId source) {
    std::vector<int> all(lanes, -1);
    for (int lane = 0; lane < builder.program[source].lanes; ++lane) all.at(lane) = lane;
    return builder.shuffle({source}, all);
  };
  VarId result = widened(sources[0]);
  for (int next = 1; next < std::max<int>(std::ssize(sources), 2); ++next) {
    std::vector<int> chosen(lanes, -1);
    for (int lane = 0; lane < lanes; ++lane) {
      const auto [source, there] = picks[lane];
      if (source == next) chosen[lane] = lanes + there;
      if (source < next) chosen[lane] = next == 1 ? there : lane;
    }
    result = sources.size() == 1 ? builder.shuffle({result}, chosen)
                                 : builder.shuffle({result, widened(sources[next])}, chosen);
  }
  return result;
}

// A power of two of vectors goes by pairs, in rounds, whose results serve more than one vector.
std::vector<VarId> interleave_pieces(Builder& builder, std::vector<VarId> vectors, int piece) {
  const auto count = static_cast<int>(vectors.size());
  const int lanes = builder.program[vectors[0]].lanes;
  const int ways = std::has_single_bit(vectors.size()) ? 2 : count;
  for (int done = 1; done < count; done *= ways) {
    std::vector<VarId> next;
    for (int r = 0; r < count; ++r) {
      std::vector<VarId> sources;
      for (int from = r / ways; from < count; from += count / ways)
        sources.push_back(vectors[from]);
      std::vector<std::pair<int, int>> picks;
      for (int lane = 0; lane < lanes; ++lane) {
        const int position = (r % ways * piece) + (lane % piece);
        picks.emplace_back(position % ways, lane - (lane % piece) + (position / ways));
      }
      next.push_back(pick_lanes(builder, sources, picks));
    }
    vectors = next;
  }
  return vectors;
}

std::map<VarId, IndexId> leading_masks(const Program& program) {
  std::map<VarId, IndexId> indices;
  std::map<VarId, IndexId> masks;
  for_each_statement(program.body, [&](const Statement& statement) {
    if (const auto* from = statement.computes<FromIndex>())
      indices[defined_by(statement)] = from->index;
    const auto* apply = statement.computes<Apply>();
    if (apply == nullptr || apply->fn != Fn::less) return;
    const auto lane = indices.find(statement.as<Let>()->operands[0]);
    const auto count = indices.find(statement.as<Let>()->operands[1]);
    if (lane == indices.end() || count == indices.end() || program[count->first].lanes > 1 ||
        !program.is_dense(lane->second) || !program.indices().as_atom(lane->second))
      return;
    const Interval range = program.facts(count->second).range;
    if (range.low >= 0 && range.high <= INT8_MAX) masks[defined_by(statement)] = count->second;
  });
  return masks;
}

void remark_on_gather(Program& program, VarId pointer, bool stores, bool from_data,
                      Location where) {
  program.remark(
      {stores ? "scatter" : "gather",
       fmt::format("'{}' is {} an element at a time, since {}", program[pointer].name,
                   stores ? "written" : "read",
                   from_data ? "each lane has an address of its own. Where whole rows share an "
                               "address, give it as a [P, 1] tile"
                             : "its elements do not adjoin in memory. Make the tile's last axis "
                               "the one with stride 1, or lay the tensor out that way"),
       where});
}

}  // namespace tilewright::detail::loops
