#include <algorithm>

#include "jit/loops/passes/passes.hpp"
#include "jit/loops/walk.hpp"
#include "jit/machine/tuning.hpp"

namespace tilewright::detail::loops {
namespace {

/// Where an access is in a small allocation, if that is the same on every trip.
struct Place {
  VarId pointer = none;
  std::int64_t first = 0;
  int lanes = 1;
};

/// How a loop reaches one allocation.
struct Use {
  std::vector<Place> places;
  bool is_written = false;
  bool is_fixed = true;  ///< It has no access but those.
};

std::optional<Place> place_of(const Program& program, const Statement& statement) {
  const auto* load = statement.computes<Load>();
  const auto* store = statement.as<Store>();
  if (load == nullptr && store == nullptr) return {};
  const Address address = load != nullptr ? load->from : store->to;
  const Variable& value = program[load != nullptr ? defined_by(statement) : store->value];
  const int lanes = load != nullptr ? value.lanes : store->lanes;
  const Affine& offset = program.indices()[address.offset];
  const bool is_fixed = lanes == 1 ? offset.terms.empty()
                                   : offset.terms.size() == 1 && program.is_dense(address.offset);
  if (!is_fixed || value.type != program[address.pointer].type ||
      (load != nullptr ? load->is_volatile : store->is_volatile))
    return {};
  return Place{address.pointer, offset.constant, lanes};
}

class Promoter {
 public:
  explicit Promoter(Program& program) : program_(program) {}

  /// `own` has the small allocations that no other worker can see.
  void visit(Body& body, std::set<VarId> own) {
    rebuild(program_, body, [&](Builder& builder) {
      for (Statement& statement : body) {
        const auto* memory = statement.as<Allocate>();
        if (memory != nullptr && memory->arena == Arena::worker && memory->is_carried &&
            memory->elements * size_of(program_[memory->pointer].type) <=
                tuning::largest_in_registers(program_.options.machine))
          own.insert(memory->pointer);
        const auto* loop = statement.as<For>();
        const bool is_parallel = loop != nullptr && loop->work != 0;
        if (loop != nullptr && !is_parallel && !own.empty() && promote(builder, statement, own))
          continue;
        if (!statement.otherwise.empty() && promote_versions(builder, statement, own)) continue;
        if (!statement.body.empty()) visit(statement.body, is_parallel ? std::set<VarId>() : own);
        if (!statement.otherwise.empty()) visit(statement.otherwise, own);
        builder.add(std::move(statement));
      }
    });
  }

 private:
  /// A copy in which each loop of a few trips that moves through `own` is written out.
  void write_out(const Body& body, const std::set<VarId>& own, Copier& copier, Builder& b) {
    for (const Statement& statement : body) {
      Statement made = copier.uses_replaced(statement);
      b.where = made.where;
      const auto inside = [&] { write_out(statement.body, own, copier, b); };
      const auto otherwise = [&] { write_out(statement.otherwise, own, copier, b); };
      const auto* loop = made.as<For>();
      const auto begin = loop == nullptr ? std::nullopt : program_.integer(loop->begin).constant();
      const auto end = loop == nullptr ? std::nullopt : program_.integer(loop->end).constant();
      if (const auto* branch = made.as<If>()) {
        b.when(*branch, inside, otherwise);
      } else if (begin && end && *end <= *begin + (loop->step * tuning::most_written_out) &&
                 (*end <= *begin || moves_through(statement, own))) {
        for (std::int64_t at = *begin; at < *end; at += loop->step) {
          Copier trip = copier.forked();
          trip.bind(loop->counter, program_.constant(at));
          write_out(statement.body, own, trip, b);
        }
      } else {
        copier.redefine(made);
        b.nest(std::move(made.what), inside);
      }
    }
  }

  [[nodiscard]] bool moves_through(const Statement& loop, const std::set<VarId>& own) const {
    bool moves = false;
    for_each_statement(loop.body, [&](const Statement& inner) {
      bool has_pointer = false;
      bool has_counter = false;
      for_each_use(program_, inner, [&](VarId id) {
        has_pointer = has_pointer || own.contains(id);
        has_counter = has_counter || id == defined_by(loop);
      });
      moves = moves || (has_pointer && has_counter);
    });
    return moves && loop.as<For>()->work == 0;
  }

  /// Has the copier take each ragged length that bounds such a loop to be full, as all but the last
  /// tile's are. Returns whether they are.
  Integer assume_full_tiles(const Statement& loop, const std::set<VarId>& own, Copier& copier) {
    const std::vector<VarId> outer = captures_of(program_, loop);
    Integer are_full = program_.constant(1);
    for_each_statement(loop.body, [&](const Statement& inner) {
      if (inner.as<For>() == nullptr || !moves_through(inner, own)) return;
      for_each_use(program_, inner, [&](VarId id) {
        if (std::ranges::count(outer, id) == 0 || !program_[id].is_length) return;
        const Integer full = program_.constant(program_[id].range.high);
        are_full = both(are_full, equal(program_.value_of(id), full));
        copier.bind(id, full);
      });
    });
    return are_full;
  }

  [[nodiscard]] std::map<VarId, Use> uses_in(const Body& body, const std::set<VarId>& own) const {
    std::map<VarId, Use> uses;
    bool is_shared = false;
    for_each_statement(body, [&](const Statement& statement) {
      is_shared = is_shared || (statement.as<For>() != nullptr && statement.as<For>()->work != 0);
      const auto place = place_of(program_, statement);
      for_each_use(program_, statement, [&](VarId id) {
        if (!own.contains(id)) return;
        Use& use = uses[id];
        use.is_fixed = use.is_fixed && place.has_value();
        use.is_written = use.is_written || statement.as<Store>() != nullptr;
        if (place) use.places.push_back(*place);
      });
    });
    std::erase_if(uses, [&](const auto& entry) {
      const Use& use = entry.second;
      if (is_shared || !use.is_fixed || !use.is_written) return true;
      const auto [least, most] = std::ranges::minmax(use.places, {}, &Place::lanes);
      // Vectors that had to be put together from single elements would be slower than loads.
      return (least.lanes == 1 && most.lanes > 1) ||
             std::ranges::any_of(use.places, [lanes = least.lanes](const Place& place) {
               return place.first % lanes != 0 || place.first < 0;
             });
    });
    return uses;
  }

  /// A loop and a version of it for one trip share their registers.
  bool promote_versions(Builder& b, const Statement& branch, const std::set<VarId>& own) {
    const auto carries = [&](const Statement& one) {
      return one.as<For>() != nullptr && !moves_through(one, own);
    };
    if (own.empty() || std::ranges::none_of(branch.body, carries)) return false;
    const For once = b.loop("once", program_.constant(0), program_.constant(1), 1, 1);
    return promote(b, {once, branch.where, {branch}}, own);
  }

  bool promote(Builder& b, const Statement& statement, std::set<VarId> own) {
    std::size_t size = 0;
    std::set<VarId> used;
    for_each_statement(statement.body, [&](const Statement& inner) {
      ++size;
      if (inner.as<Store>() != nullptr && own.contains(inner.as<Store>()->to.pointer))
        used.insert(inner.as<Store>()->to.pointer);
    });
    if (used.empty() || size > tuning::longest_promoting_loop || moves_through(statement, used))
      return false;
    Statement made{statement.what, statement.where};
    Builder inside(program_, made.body);
    Copier copier(program_);
    const Integer are_full = assume_full_tiles(statement, used, copier);
    write_out(statement.body, used, copier, inside);
    const std::map<VarId, Use> uses = uses_in(made.body, used);
    if (uses.empty()) return false;

    b.where = statement.where;
    b.when(
        {are_full}, [&] { add_promoted(b, std::move(made), uses); },
        [&] { Copier(program_).copy(statement, b.body()); });
    return true;
  }

  void add_promoted(Builder& b, Statement loop, const std::map<VarId, Use>& uses) {
    registers_.clear();
    for (const auto& [pointer, use] : uses) {
      const int lanes = std::ranges::min(use.places, {}, &Place::lanes).lanes;
      for (const Place& place : use.places) {
        for (std::int64_t at = place.first; at < place.first + place.lanes; at += lanes) {
          const auto [entry, is_new] = registers_.try_emplace({pointer, at});
          if (!is_new) continue;
          const Address address{pointer, program_.lane(lanes) + at};
          const VarId first = b.let("", program_[pointer].type, lanes, Load{address});
          entry->second = b.accumulator(program_[pointer].name, as_held(b, first), lanes);
        }
      }
    }
    for_each_body(loop.body, [&](Body& body) { use_registers(body, uses); });
    b.add(std::move(loop));
    for (const auto& [place, held] : registers_) {
      const int lanes = program_[held].lanes;
      const VarId last = read(b, held, program_[place.first].type);
      b.add(Store{{place.first, program_.lane(lanes) + place.second}, last, none, lanes});
    }
  }

  /// Without mask registers, bools are held as comparisons give them: each fills its whole lane.
  VarId as_held(Builder& b, VarId value, int lanes = 0) {
    const Machine& machine = program_.options.machine;
    const int bytes = machine.vector_bytes / std::max(lanes, program_[value].lanes);
    if (program_[value].type != DType::boolean || machine.masked_bytes ||
        (bytes != 4 && bytes != 8))
      return value;
    const DType type = bytes == 4 ? DType::i32 : DType::i64;
    return b.apply(Fn::neg, type, {b.apply(Fn::cast, type, {value})});
  }

  VarId read(Builder& b, VarId held, DType type) {
    const DType own = program_[held].type;
    const VarId value = b.let("", own, program_[held].lanes, Read{}, {held});
    return own == type ? value : b.apply(Fn::less, type, {value, b.literal(own, 0)});
  }

  void use_registers(Body& body, const std::map<VarId, Use>& uses) {
    rebuild(program_, body, [&](Builder& b) {
      for (Statement& statement : body) {
        const auto place = place_of(program_, statement);
        if (!place || !uses.contains(place->pointer)) {
          b.add(std::move(statement));
          continue;
        }
        b.where = statement.where;
        const auto* store = statement.as<Store>();
        std::vector<VarId> parts;
        for (int lane = 0; lane < place->lanes;) {
          const VarId held = registers_.at({place->pointer, place->first + lane});
          const int lanes = program_[held].lanes;
          parts.push_back(read(b, held, program_[place->pointer].type));
          if (store != nullptr) {
            const VarId mask = b.part(store->mask, lane, lanes);
            const VarId value = b.select(mask, b.part(store->value, lane, lanes), parts.back());
            b.add(Assign{held, as_held(b, value, lanes)});
          }
          lane += lanes;
        }
        if (store != nullptr) continue;
        const VarId zero = b.literal(program_[place->pointer].type, 0);
        const VarId value = b.select(statement.computes<Load>()->mask, b.concatenate(parts), zero);
        b.add(Let{defined_by(statement), Apply{Fn::bitcast}, {value}});
      }
    });
  }

  Program& program_;
  std::map<std::pair<VarId, std::int64_t>, VarId> registers_;  ///< By allocation and element.
};

}  // namespace

void keep_in_registers(Program& program) { Promoter(program).visit(program.body, {}); }

}  // namespace tilewright::detail::loops
