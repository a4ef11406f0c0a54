#include <algorithm>

#include "jit/loops/passes/passes.hpp"
#include "jit/loops/walk.hpp"
#include "jit/machine/tuning.hpp"

namespace tilewright::detail::loops {
namespace {

/// Copies a loop's body so that it does several iterations at once, one in each lane.
class Widener {
 public:
  Widener(Builder& builder, int lanes, VarId mask, bool is_tail)
      : copier(builder.program),
        builder_(builder),
        program_(builder.program),
        lanes_(lanes),
        mask_(mask),
        is_tail_(is_tail) {}

  void widen(const Body& body) {
    for (const Statement& statement : body) {
      if (is_tail_ && statement.as<Prefetch>() != nullptr) continue;
      Statement made = copier.uses_replaced(statement);
      builder_.where = made.where;
      if (takes_lanes_in_order(made)) continue;
      copier.redefine(made, std::visit([&](auto& what) { return widen(what, made); }, made.what));
      if (made.as<Allocate>() != nullptr || made.as<Assign>() != nullptr)
        own_.insert(defined_by(made));
      builder_.nest(
          std::move(made.what), [&] { widen(statement.body); },
          [&] { widen(statement.otherwise); });
    }
  }

  Copier copier;

 private:
  /// Adds a statement of a scan that runs along the lanes, whose state is one for them all.
  bool takes_lanes_in_order(Statement& made) {
    if (auto* assign = made.as<Assign>();
        assign != nullptr && !assign->defines && !own_.contains(assign->accumulator)) {
      const auto found = next_states_.find(assign->value);
      builder_.add(Assign{assign->accumulator, found != next_states_.end()
                                                   ? found->second
                                                   : builder_.part(assign->value, lanes_ - 1, 1)});
      return true;
    }
    const auto* apply = made.computes<Apply>();
    if (apply == nullptr || !apply->is_scan || program_[made.as<Let>()->operands[0]].lanes > 1)
      return false;
    VarId& terms = made.as<Let>()->operands[1];
    const DType type = program_[terms].type;
    const auto spread = [&](VarId value) {
      return program_[value].lanes > 1 ? value
                                       : builder_.shuffle({value}, std::vector<int>(lanes_));
    };
    const VarId identity = spread(builder_.literal(type, identity_of(apply->fn, type)));
    terms = spread(terms);
    // The upper half of each block takes in the last lane of the lower (Sklansky).
    for (int half = 1; half < lanes_; half *= 2) {
      std::vector<int> picks;
      picks.reserve(lanes_);
      for (int lane = 0; lane < lanes_; ++lane)
        picks.push_back((lane & half) != 0 ? (lane / half * half) - 1 : lanes_ + lane);
      terms = builder_.apply(apply->fn, type, {builder_.shuffle({terms, identity}, picks), terms});
    }
    // The next trip then waits for one step, and not for the state's way into the lanes and back.
    const VarId next = builder_.apply(
        apply->fn, type, {made.as<Let>()->operands[0], builder_.part(terms, lanes_ - 1, 1)});
    copier.redefine(made, lanes_);
    next_states_[defined_by(made)] = next;
    builder_.add(std::move(made));
    return true;
  }

  [[nodiscard]] bool varies(const Statement& statement) const {
    bool found = false;
    for_each_part(
        statement, [&](VarId id) { found = found || program_[id].lanes > 1; },
        [&](IndexId id) { found = found || program_.facts(id).lanes > 1; });
    return found;
  }

  /// Memory that an iteration allocates has the elements of all lanes side by side.
  bool widen_if_own(Address& address) {
    if (!own_.contains(address.pointer)) return false;
    address.offset = (program_.integer(address.offset) * lanes_) + program_.lane(lanes_);
    return true;
  }

  // Each of these gives the lanes of what the statement defines.

  int widen(Let& let, const Statement& made) {
    auto* load = std::get_if<Load>(&let.operation);
    const bool is_own = load != nullptr && widen_if_own(load->from);
    if (is_own && program_.width_of(*load, let.result) > 1)
      internal_error("a word would be read from the elements of several lanes", made.where);
    if (!varies(made)) return 1;
    if (load != nullptr && !is_own &&
        !(program_[load->from.pointer].in_arena && program_.is_dense(load->from.offset)))
      load->mask = builder_.both_masks(load->mask, mask_);
    return lanes_;
  }

  int widen(Store& store, const Statement& /*made*/) {
    store.lanes = lanes_;
    if (!widen_if_own(store.to) && !(store.is_padded && program_.is_dense(store.to.offset)))
      store.mask = builder_.both_masks(store.mask, mask_);
    return 0;
  }

  int widen(Accumulate& step, const Statement& /*made*/) {
    step.lanes = lanes_;
    if (!own_.contains(step.accumulator)) step.mask = mask_;
    return 0;
  }

  int widen(Check& check, const Statement& made) {
    if (varies(made)) check.mask = builder_.both_masks(check.mask, mask_);
    return 0;
  }

  int widen(Allocate& memory, const Statement& /*made*/) const {
    memory.elements *= lanes_;
    return 0;
  }

  int widen(Assign& /*assign*/, const Statement& /*made*/) const { return lanes_; }
  static int widen(Prefetch& /*prefetch*/, const Statement& /*made*/) { return 0; }

  int widen(auto& /*other*/, const Statement& made) const {
    if (varies(made)) internal_error("the lanes of a vector would go different ways", made.where);
    return 0;
  }

  Builder& builder_;
  Program& program_;
  int lanes_;
  VarId mask_;
  bool is_tail_;
  std::map<VarId, VarId> next_states_;  ///< For the results of each scan.
  std::set<VarId> own_;  ///< The accumulators and the memory that each lane has for itself.
};

/// Whether the body accumulates, and has no loop or branch.
bool is_flat_reduction(const Body& body) {
  return std::ranges::any_of(
             body, [](const Statement& one) { return one.as<Accumulate>() != nullptr; }) &&
         std::ranges::all_of(body, [&](const Statement& one) { return one.body.empty(); });
}

/// Whether the statement only works out a value from its operands, or is a hint.
bool is_pure(const Statement& statement) {
  if (const auto* apply = statement.computes<Apply>()) return !apply->is_scan;
  return statement.computes<Literal>() != nullptr || statement.computes<FromIndex>() != nullptr ||
         statement.computes<LookUp>() != nullptr || statement.as<Prefetch>() != nullptr;
}

/// Whether iterations can be done again to no effect, and would otherwise store under a mask.
bool may_repeat(const Program& program, const Statement& loop) {
  const Atom counter{AtomKind::variable, defined_by(loop)};
  std::set<int> loaded;
  std::set<int> stored;
  bool needs_mask = false;
  for (const Statement& statement : loop.body) {
    if (const auto* store = statement.as<Store>()) {
      if (store->is_volatile || program.facts(store->to.offset).has_data ||
          program.indices().coefficient(store->to.offset, counter).value_or(0) == 0)
        return false;
      stored.insert(program[store->to.pointer].memory);
      needs_mask = needs_mask || !store->is_padded;
    } else if (const auto* load = statement.computes<Load>()) {
      if (load->is_volatile || !program.indices().coefficient(load->from.offset, counter))
        return false;
      loaded.insert(program[load->from.pointer].memory);
    } else if (!is_pure(statement)) {
      return false;
    }
  }
  return needs_mask && std::ranges::none_of(stored, [&](int one) { return loaded.contains(one); });
}

/// How many iterations come before the loop's store is aligned, if the rows of its tensor are.
std::int64_t before_alignment(Program& program, const Statement& statement) {
  const For loop = *statement.as<For>();
  const auto* store = statement.body.empty() ? nullptr : statement.body.back().as<Store>();
  if (store == nullptr ||
      program.indices().coefficient(store->to.offset, {AtomKind::variable, loop.counter}) != 1)
    return 0;
  const Integer first = program.integer(store->to.offset) - program.value_of(loop.counter) +
                        program.integer(loop.begin);
  const std::uint64_t skew = program.indices()[first].constant;
  return static_cast<std::int64_t>(-skew % loop.shape.register_lanes);
}

/// Whole trips first, then whole registers, then the tail.
void vectorise_loop(Builder& builder, const Statement& statement) {
  Program& program = builder.program;
  const For loop = *statement.as<For>();
  const LoopShape shape = loop.shape;
  Integer begin = program.integer(loop.begin);
  const Integer end = program.integer(loop.end);
  Integer done = begin;
  std::int64_t left = loop.most;
  enum class Part : std::uint8_t { whole, masked, last, overlapping };
  const auto add_loop = [&](Integer to, int lanes, int copies, Part part) {
    builder.where = statement.where;
    const bool is_masked = part == Part::masked || part == Part::last;
    const bool is_tail = lanes * copies < shape.lanes * shape.copies || part != Part::whole;
    For made =
        builder.loop(program[loop.counter].name + (is_tail ? ".tail" : ""), done, to, lanes, left);
    done = to;
    if (made.most == 0) return;
    made.shape.copies = copies;
    builder.nest(made, [&] {
      const Integer first = program.value_of(made.counter);
      VarId mask = none;
      if (is_masked) {
        const VarId lane = builder.from_index("", DType::i32, program.lane(lanes));
        const Integer count =
            part == Part::last ? mod(end - begin - 1, lanes) + 1 : min(end - first, lanes);
        const VarId live = builder.from_index("", DType::i32, count);
        mask = builder.apply(Fn::less, DType::boolean, {lane, live}, "live");
      }
      Widener widener(builder, lanes, mask, is_tail);
      widener.copier.bind(loop.counter, first + program.lane(lanes));
      widener.widen(statement.body);
    });
  };
  const auto add_whole = [&](int lanes, int copies) {
    const int width = lanes * copies;
    if (left >= width) add_loop(begin + round_down(end - begin, width), lanes, copies, Part::whole);
    left = std::min<std::int64_t>(left, width - 1);
  };
  if (shape.tail == Tail::jammed) return add_loop(end, shape.lanes, shape.copies, Part::masked);
  // A short loop whose length comes from data would mispredict a test for whether it has a tail.
  if (shape.tail == Tail::masked && shape.lanes * shape.copies == shape.register_lanes &&
      !(end - begin).constant() && (end - begin).range().low > 0 &&
      is_flat_reduction(statement.body)) {
    add_loop(begin + round_down(end - begin - 1, shape.lanes), shape.lanes, 1, Part::whole);
    left = 1;
    return add_loop(done + 1, shape.lanes, 1, Part::last);
  }
  const auto may_overlap = [&] { return shape.copies == 1 && may_repeat(program, statement); };
  // In a long row, a first vector that overlaps the next keeps the rest inside their cache lines.
  if ((end - begin).range().low > tuning::long_row / 2 && may_overlap()) {
    if (const std::int64_t skipped = before_alignment(program, statement); skipped != 0) {
      add_loop(begin + shape.register_lanes, shape.register_lanes, 1, Part::overlapping);
      done = begin = begin + skipped;
    }
  }
  add_whole(shape.lanes, shape.copies);
  if (shape.tail_copies > 1) add_whole(shape.lanes, shape.tail_copies);
  const bool is_even = (end - begin).multiple() % shape.register_lanes == 0;
  // A last vector that overlaps the one before is quicker than a mask, or than single elements.
  if (!is_even && (end - begin).range().low >= shape.register_lanes && may_overlap()) {
    add_whole(shape.register_lanes, 1);
    done = end - shape.register_lanes;
    left = shape.register_lanes;
    return add_loop(end, shape.register_lanes, 1, Part::overlapping);
  }
  const bool is_masked = shape.tail == Tail::masked;
  // The lanes of joined axes may follow a pattern that only whole trips keep.
  if (is_masked ? is_even : shape.copies % 2 == 0 || shape.copies == 1)
    add_whole(shape.register_lanes, 1);
  if (!is_even || left >= shape.register_lanes)
    add_loop(end, is_masked ? shape.register_lanes : 1, 1, is_masked ? Part::masked : Part::whole);
}

}  // namespace

void vectorise(Program& program) {
  rewrite_statements(program, [](Builder& builder, const Statement& statement) {
    const bool has_lanes = statement.as<For>() != nullptr && statement.as<For>()->shape.lanes > 1;
    if (has_lanes) vectorise_loop(builder, statement);
    return has_lanes;
  });
}

}  // namespace tilewright::detail::loops
