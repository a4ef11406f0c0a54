#include <algorithm>

#include "jit/loops/passes/lane_moves.hpp"
#include "jit/loops/passes/passes.hpp"
#include "jit/loops/walk.hpp"

namespace tilewright::detail::loops {
namespace {

bool is_gather(const Program& program, const Statement& statement) {
  const auto* load = statement.computes<Load>();
  return load != nullptr && !load->is_volatile && program.facts(load->from.offset).has_data;
}

/// The one vector of data in an index that is otherwise the same in every lane, if it is narrow.
VarId narrow_vector_in(const Program& program, IndexId id) {
  VarId found = none;
  for (const Atom leaf : program.indices().leaves(id)) {
    const Variable& variable = program[leaf.a];
    if (variable.lanes == 1) continue;
    if (found != none || variable.role != Role::value || variable.range.low < INT32_MIN ||
        variable.range.high > INT32_MAX || program.indices().coefficient(id, leaf) != 1)
      return none;
    found = leaf.a;
  }
  return found;
}

/// The check itself runs only if a comparison in 32 bits finds some lane at or past an edge.
void add_check(Builder& b, Statement statement) {
  Program& program = b.program;
  const Check check = *statement.as<Check>();
  const VarId data = check.low == check.high ? narrow_vector_in(program, check.low) : none;
  if (data == none || program.integer(check.low).range().low == INT64_MIN) {
    b.add(std::move(statement));
    return;
  }
  const Integer rest = program.integer(check.low) - program.value_of(data);
  const auto edge = [&](Integer position) {
    return b.from_index("", DType::i32, max(min(position, INT32_MAX), INT32_MIN));
  };
  const VarId index = b.apply(Fn::cast, DType::i32, {data});
  const Integer size = min(max(program.integer(check.size), 0), std::int64_t{1} << 62);
  // Without a sign, what is below zero is beyond the end too.
  const bool is_exact = rest.constant() == 0;
  const auto is_beyond = [&] {
    if (is_exact)
      return b.apply(Fn::less_equal, DType::boolean,
                     {b.from_index("", DType::u32, min(size, std::int64_t{1} << 31)),
                      b.apply(Fn::cast, DType::u32, {index})});
    const VarId under = b.apply(Fn::less_equal, DType::boolean, {index, edge(rest * -1 - 1)});
    return b.apply(Fn::bit_or, DType::boolean,
                   {under, b.apply(Fn::less_equal, DType::boolean, {edge(size - rest), index})});
  };
  const VarId outside = b.both_masks(is_beyond(), check.mask);
  const VarId any = b.let("strays", DType::boolean, 1, Fold{Fn::max}, {outside});
  b.nest(If{program.value_of(any), true}, [&] {
    b.add(std::move(statement));
    // What never comes back is laid out away from the loop.
    if (is_exact) b.leave();
  });
}

class GatherSplitter {
 public:
  GatherSplitter(Builder& builder, const std::map<VarId, IndexId>& leading)
      : b_(builder), program_(builder.program), leading_(leading) {}

  void run(Body& body) {
    for (Statement& statement : body) {
      bool is_needed = statement.as<Let>() == nullptr && statement.as<Check>() == nullptr;
      for_each_use(program_, statement, [&](VarId id) {
        is_needed = is_needed || std::ranges::count(waiting_, id, defined_by) > 0;
      });
      if (is_needed) flush();
      b_.where = statement.where;
      if (is_gather(program_, statement)) {
        waiting_.push_back(std::move(statement));
        continue;
      }
      if (const auto* load = statement.computes<Load>()) {
        if (!load->is_volatile && program_.is_dense(load->from.offset))
          sources_[defined_by(statement)] = *load;
      } else if (const auto* apply = statement.computes<Apply>();
                 statement.computes<Shuffle>() != nullptr ||
                 (apply != nullptr && apply->fn == Fn::bitcast)) {
        moves_[defined_by(statement)] = *statement.as<Let>();
      } else if (statement.as<Store>() != nullptr || statement.as<Call>() != nullptr ||
                 !statement.body.empty()) {
        sources_.clear();
      }
      statement.as<Check>() != nullptr ? add_check(b_, std::move(statement))
                                       : void(b_.add(std::move(statement)));
    }
    flush();
  }

 private:
  /// Gathers wait until one is used, so that those of neighbouring elements go together.
  void flush() {
    while (!waiting_.empty()) {
      Body group;
      group.push_back(std::move(waiting_.front()));
      waiting_.erase(waiting_.begin());
      const auto neighbour = std::ranges::find_if(waiting_, [&](const Statement& other) {
        const auto distance = gap(group[0], other);
        return distance == 1 || distance == -1;
      });
      if (neighbour != waiting_.end()) {
        group.insert(gap(group[0], *neighbour) == 1 ? group.end() : group.begin(),
                     std::move(*neighbour));
        waiting_.erase(neighbour);
      }
      b_.where = group[0].where;
      add(group);
    }
  }

  std::optional<std::int64_t> gap(const Statement& first, const Statement& second) {
    const Load& a = *first.computes<Load>();
    const Load& b = *second.computes<Load>();
    if (a.from.pointer != b.from.pointer || a.mask != none || b.mask != none ||
        program_[a.from.pointer].type == DType::boolean)
      return {};
    return (program_.integer(b.from.offset) - program_.integer(a.from.offset)).constant();
  }

  /// Where a lane lies in memory, whatever shuffles it has been through.
  std::optional<Address> origin_of(VarId vector, int lane) {
    if (const auto found = sources_.find(vector);
        found != sources_.end() && found->second.mask == none) {
      const Address from = found->second.from;
      return Address{from.pointer, program_.at_lane(from.offset, program_.constant(lane))};
    }
    const auto moved = moves_.find(vector);
    if (moved == moves_.end()) return {};
    if (const auto* shuffle = std::get_if<Shuffle>(&moved->second.operation))
      lane = shuffle->lanes[lane];
    for (const VarId operand : moved->second.operands) {
      if (lane < 0 || program_[operand].type != program_[vector].type) break;
      if (lane < program_[operand].lanes) return origin_of(operand, lane);
      lane -= program_[operand].lanes;
    }
    return {};
  }

  /// Reading a lane again from where it came is quicker than taking it out of its register.
  VarId lane_of(VarId vector, int lane) {
    const std::optional<Address> origin = origin_of(vector, lane);
    return origin ? b_.let("", program_[vector].type, 1, Load{*origin}) : b_.part(vector, lane, 1);
  }

  /// Each lane's `width` adjacent elements in turn.
  VarId elements(Address from, int lanes, int width) {
    std::vector<VarId> parts;
    for (int lane = 0; lane < lanes; ++lane) {
      Copier copier(program_);
      for (const Atom leaf : program_.indices().leaves(from.offset)) {
        if (program_[leaf.a].lanes == 1) continue;
        copier.bind(leaf.a, program_[leaf.a].role == Role::lane
                                ? program_.constant(lane)
                                : program_.value_of(lane_of(leaf.a, lane)));
      }
      const Address own{from.pointer, copier.index(from.offset) + program_.lane(width)};
      parts.push_back(b_.let("", program_[from.pointer].type, width, Load{own}));
    }
    return b_.concatenate(parts);
  }

  void add(const Body& group) {
    const Load load = *group[0].computes<Load>();
    const VarId result = defined_by(group[0]);
    const int lanes = program_[result].lanes;
    if (load.mask != none) return add_masked(load, result);
    const auto width = static_cast<int>(group.size());
    const VarId all = elements(load.from, lanes, width);
    for (int member = 0; member < width; ++member) {
      std::vector<int> picks;
      picks.reserve(lanes);
      for (int lane = 0; lane < lanes; ++lane) picks.push_back((lane * width) + member);
      b_.add(Let{defined_by(group[member]), Apply{Fn::bitcast}, {b_.shuffle({all}, picks)}});
    }
  }

  /// Dead lanes read element zero, which is there if any lane lives. That takes no branch for each.
  void add_masked(const Load& load, VarId result) {
    const int lanes = program_[result].lanes;
    const Integer offset = program_.integer(load.from.offset);
    const DType type = offset.range().low >= INT32_MIN && offset.range().high <= INT32_MAX
                           ? DType::i32
                           : DType::i64;
    const VarId zero = b_.literal(program_[result].type, 0);
    const bool is_live =
        leading_.contains(load.mask) && program_.facts(leading_.at(load.mask)).range.low > 0;
    // Offsets that were loaded under the same mask are zero already, and none is negative.
    const auto loaded_as = program_.indices().as_atom(offset);
    const bool is_zeroed = type == DType::i32 && loaded_as && is_leaf(loaded_as->kind) &&
                           sources_.contains(loaded_as->a) &&
                           sources_.at(loaded_as->a).mask == load.mask;
    const VarId loaded = b_.accumulator("gathered", zero, lanes);
    const VarId any = program_[load.mask].lanes == 1
                          ? load.mask
                          : b_.let("", DType::boolean, 1, Fold{Fn::max}, {load.mask});
    b_.when({is_live ? program_.constant(1) : program_.value_of(any)}, [&] {
      const VarId safe =
          is_zeroed ? b_.apply(Fn::cast, DType::u32, {loaded_as->a})
                    : b_.select(load.mask, b_.from_index("", type, offset), b_.literal(type, 0));
      const VarId all = elements({load.from.pointer, program_.value_of(safe)}, lanes, 1);
      b_.add(Assign{loaded, b_.select(load.mask, all, zero)});
    });
    b_.add(Let{result, Read{}, {loaded}});
  }

  Builder& b_;
  Program& program_;
  const std::map<VarId, IndexId>& leading_;
  Body waiting_;
  std::map<VarId, Load> sources_;  ///< Of the vectors whose memory has not changed.
  std::map<VarId, Let> moves_;     ///< The shuffles and bitcasts so far.
};

}  // namespace

void split_gathers(Program& program) {
  const std::map<VarId, IndexId> leading = leading_masks(program);
  for_each_body(program.body, [&](Body& body) {
    const auto has_data = [&](const Statement& statement) {
      const auto* check = statement.as<Check>();
      return is_gather(program, statement) ||
             (check != nullptr && program.facts(check->low).has_data);
    };
    if (std::ranges::none_of(body, has_data)) return;
    rebuild(program, body, [&](Builder& builder) { GatherSplitter(builder, leading).run(body); });
  });
}

}  // namespace tilewright::detail::loops
