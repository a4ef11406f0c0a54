#include <algorithm>

#include "jit/loops/passes/passes.hpp"
#include "jit/loops/walk.hpp"
#include "jit/machine/tuning.hpp"
#include "jit/rewrite/interior.hpp"

namespace tilewright::detail::loops {
namespace {

using Definitions = std::unordered_map<VarId, Let>;
using Maker = std::function<void(Builder&)>;

/// Finds where in a loop its clamps, masks and checks have no effect.
class Interior {
 public:
  Interior(Program& program, const Definitions& definitions, const Statement& statement)
      : begin(program.integer(statement.as<For>()->begin)),
        end(program.integer(statement.as<For>()->end)),
        holds(program.constant(1)),
        program_(program),
        definitions_(definitions),
        counter_{AtomKind::variable, defined_by(statement)},
        keeps_invariants_(statement.as<For>()->shape.lanes == 1),
        is_run_(statement.as<For>()->is_run) {
    for_each_statement(statement.body, [&](const Statement& inner) {
      is_counter_[defined_by(inner)] = inner.as<For>() != nullptr;
    });
    body = statement.body;
    settle(body);
  }

  Integer begin;
  Integer end;
  Integer holds;  ///< If not, there is no interior.
  Body body;
  std::set<VarId> true_masks;
  bool gains = false;    ///< Something that was settled would have cost work in every lane.
  bool gathers = false;  ///< A vector on a border would have to load its lanes one by one.

 private:
  void settle(Body& statements) {
    std::erase_if(statements, [&](const Statement& statement) {
      const auto* check = statement.as<Check>();
      if (check == nullptr) return false;
      const Integer size = program_.integer(check->size);
      const Integer low = settled(check->low);
      const Integer high = settled(check->high);
      return require({low, high, size - 1 - low, size - 1 - high}, {low, high});
    });
    for (Statement& statement : statements) {
      auto* let = statement.as<Let>();
      if (auto* load = let == nullptr ? nullptr : std::get_if<Load>(&let->operation)) {
        load->from.offset = settled(load->from.offset);
        settle_mask(load->mask);
      } else if (auto* store = statement.as<Store>()) {
        store->to.offset = settled(store->to.offset);
        settle_mask(store->mask);
      }
      settle(statement.body);
      settle(statement.otherwise);
    }
  }

  [[nodiscard]] std::int64_t slope(IndexId id) const {
    return program_.indices().coefficient(id, counter_).value_or(1);
  }

  Integer at(Integer id, VarId counter, std::int64_t value) {
    Copier copier(program_);
    copier.bind(counter, program_.constant(value));
    return copier.index(id);
  }

  /// The least that `id` can be over the loops inside, as the counter's multiple plus an invariant.
  std::optional<Integer> least(Integer id) {
    for (const Atom leaf : program_.indices().leaves(id)) {
      const auto scale = program_.indices().coefficient(id, leaf);
      const auto inner = is_counter_.find(leaf.a);
      if (leaf != counter_ && inner == is_counter_.end()) continue;
      if (!scale || (leaf != counter_ && !inner->second)) return {};
      if (leaf == counter_) continue;
      const auto range = program_.value_of(leaf.a).range();
      id = at(id, leaf.a, *scale > 0 ? range.low : range.high);
    }
    return id;
  }

  /// `id` with each variable from outside the loop held to `limit`, which `assumed` then tests for.
  Integer tamed(Integer id, std::int64_t limit, std::set<IndexId>& assumed) {
    Copier copier(program_);
    for (const Atom leaf : program_.indices().leaves(id)) {
      const Integer value = program_.value_of(leaf.a);
      if (leaf == counter_ || is_counter_.contains(leaf.a)) continue;
      const Integer held = max(min(value, limit), -limit);
      copier.bind(leaf.a, held);
      assumed.insert(equal(value, held));
    }
    return copier.index(id);
  }

  /// Keeps the interior to where all of `margins` are 0 or more. They are differences of `parts`.
  /// If some might wrap round, there is an interior only while sizes and positions are moderate.
  bool require(const std::vector<Integer>& margins, const std::vector<Integer>& parts) {
    for (const std::int64_t limit : {0L, 1L << 48, 1L << 30}) {
      std::set<IndexId> assumed;
      const auto tame = [&](Integer id) { return limit == 0 ? id : tamed(id, limit, assumed); };
      const auto may_wrap = [&](Integer id) { return tame(id).range().low == INT64_MIN; };
      std::vector<Integer> lowest;
      for (const Integer margin : margins) {
        const auto own = least(margin);
        if (!own) return false;
        if (!may_wrap(margin) && !may_wrap(*own)) lowest.push_back(tame(*own));
      }
      if (lowest.size() < margins.size() || std::ranges::any_of(parts, may_wrap)) continue;
      for (const IndexId test : assumed) {
        if (assumed_.insert(test).second) holds = both(holds, program_.integer(test));
      }
      keep_to(lowest);
      return true;
    }
    return false;
  }

  void keep_to(const std::vector<Integer>& lowest) {
    for (const Integer margin : lowest) {
      const std::int64_t scale = slope(margin);
      const Integer rest = at(margin, counter_.a, 0);
      if (margin.range().low >= 0) continue;
      if (scale > 0) begin = max(begin, floor_div(rest, scale) * -1);
      if (scale < 0) end = min(end - 1, floor_div(rest, -scale)) + 1;
      if (scale == 0) holds = both(holds, less(program_.constant(-1), rest));
      gains = gains || scale != 0;
    }
  }

  Integer settled(IndexId id) {
    if (program_.indices().depth(id) == 0 || (slope(id) == 0 && !is_run_))
      return program_.integer(id);
    const Affine sum = program_.indices()[id];
    std::vector<std::pair<IndexId, std::int64_t>> parts;
    for (const Term& term : sum.terms) {
      const Atom atom = program_.indices().atom(term.atom);
      parts.emplace_back(is_leaf(atom.kind) ? program_.of_atom(term.atom) : settled(atom),
                         term.scale);
    }
    return program_.combination(sum.constant, parts);
  }

  Integer settled(Atom atom) {
    Integer a = settled(atom.a);
    Integer b = settled(atom.b);
    const bool clamps = atom.kind == AtomKind::min || atom.kind == AtomKind::max;
    if (clamps && (a.constant() || (slope(a) == 0 && slope(b) != 0))) std::swap(a, b);
    const bool is_plain =
        (slope(a) != 0 || (is_run_ && clamps && b.constant())) && slope(b) == 0 &&
        (clamps ? require({atom.kind == AtomKind::min ? b - a : a - b}, {a, b})
                : atom.kind == AtomKind::mod && wraps_seldom(a.range(), b.range()) &&
                      require({a, b - 1 - a}, {a, b}));
    gathers = gathers || (is_plain && !b.constant());
    return is_plain ? a : program_.binary(atom.kind, a, b);
  }

  /// Assumes that the comparisons of positions in a mask hold.
  bool settle_mask(VarId id) {
    const auto found = definitions_.find(id);
    if (found == definitions_.end() || true_masks.contains(id)) return true_masks.contains(id);
    const Let& let = found->second;
    if (const auto* from = std::get_if<FromIndex>(&let.operation)) {
      if (program_.integer(from->index).constant() == 1) return true_masks.insert(id).second;
      const auto atom = program_.indices().as_atom(from->index);
      if (!atom || atom->kind != AtomKind::less) return false;
      const Integer a = settled(atom->a);
      const Integer b = settled(atom->b);
      const bool is_kept = keeps_invariants_ && slope(b - a) == 0;
      if (is_kept || !require({b - 1 - a}, {a, b})) return false;
      gains = true;
    } else if (!std::ranges::all_of(settle_each(let.operands), std::identity())) {
      return false;
    }
    if (program_[id].type == DType::boolean) true_masks.insert(id);
    return true;
  }

  std::vector<bool> settle_each(const std::vector<VarId>& masks) {
    std::vector<bool> results;
    results.reserve(masks.size());
    for (const VarId mask : masks) results.push_back(settle_mask(mask));
    return results;
  }

  Program& program_;
  const Definitions& definitions_;
  Atom counter_;
  /// Outside the lanes, a mask that never changes costs less than a slow loop where it is false.
  bool keeps_invariants_;
  bool is_run_;
  std::map<VarId, bool> is_counter_;  ///< For each variable that the body defines.
  std::set<IndexId> assumed_;
};

class Splitter {
 public:
  explicit Splitter(Program& program) : program_(program) {
    for_each_statement(program.body, [&](const Statement& statement) {
      const auto* apply = statement.computes<Apply>();
      const bool joins = apply != nullptr && (apply->fn == Fn::bit_and || apply->fn == Fn::cast) &&
                         program[defined_by(statement)].type == DType::boolean;
      if (joins || statement.computes<FromIndex>() != nullptr)
        definitions_[defined_by(statement)] = *statement.as<Let>();
    });
  }

  bool split(Builder& b, const Statement& statement) {
    if (!has_borders(statement)) return false;
    Interior interior(program_, definitions_, statement);
    if (interior.gains) add_parts(b, statement, interior);
    return interior.gains;
  }

  /// Rows that share their loads go together only where all of them are in the interior. The rest
  /// follows a row at a time, so that the borders are not copied for each.
  bool split_block(Builder& b, Statement& statement) {
    auto* rows = statement.as<For>();
    if (rows == nullptr || !rows->shape.interleaved) return false;
    std::set<VarId> own;
    std::vector<Statement> bordered;
    for_each_statement(statement.body, [&](const Statement& inner) {
      own.insert(defined_by(inner));
      if (has_borders(inner)) bordered.push_back(inner);
    });
    if (bordered.size() != 1 || bordered[0].as<For>()->is_run) return false;
    const Statement& inner = bordered[0];
    const For columns = *inner.as<For>();
    Interior interior(program_, definitions_, inner);
    const Integer first = first_inside(columns, interior);
    const Integer width = round_down(max(interior.end - first, 0), columns.shape.lanes);
    if (!interior.gains || mentions(interior.holds, own) || mentions(first + width, own) ||
        mentions(first, own)) {
      rows->shape = {};
      return false;
    }

    const int count = rows->shape.copies;
    const Integer end = program_.integer(rows->end);
    const For blocks = b.loop("rows", program_.integer(rows->begin), end, count, rows->most);
    const Integer top = program_.value_of(blocks.counter);
    const auto add_rows = [&](Integer bottom, LoopShape shape, const Maker& add) {
      const Body body = with_loop_replaced(statement.body, columns.counter, add);
      For like = *rows;
      like.shape = shape;
      like.most = count;
      add_loop(b, like, body, top, bottom, Copier(program_));
    };
    b.nest(blocks, [&] {
      const auto in_row = [&](int row, Integer id) {
        Copier copier(program_);
        copier.bind(rows->counter, top + row);
        return copier.index(id);
      };
      const Integer left = in_row(0, first);
      const Integer right = in_row(0, first + width);
      Integer is_inside = both(less(top + (count - 1), end), less(left, right));
      for (int row = 0; row < count; ++row) {
        is_inside = both(both(is_inside, in_row(row, interior.holds)),
                         both(is_false(in_row(row, first) - left),
                              is_false(in_row(row, first + width) - right)));
      }
      is_inside = program_.value_of(b.from_index("is_inside", DType::u8, is_inside));
      b.when({is_inside}, [&] {
        add_rows(top + count, rows->shape,
                 [&](Builder& in) { add_interior(in, columns, interior, left, right); });
      });
      const Integer done = first + (width * is_inside);
      add_rows(min(top + count, end), {},
               [&](Builder& in) { add_parts(in, inner, interior, done); });
    });
    return true;
  }

 private:
  static bool has_borders(const Statement& statement) {
    return statement.as<For>() != nullptr && statement.as<For>()->shape.has_borders;
  }

  Body with_loop_replaced(Body body, VarId counter, const Maker& add) {
    const auto is_loop = [&](const Statement& one) { return defined_by(one) == counter; };
    for_each_body(body, [&](Body& part) {
      if (std::ranges::none_of(part, is_loop)) return;
      rebuild(program_, part, [&](Builder& b) {
        for (Statement& statement : part) {
          b.where = statement.where;
          is_loop(statement) ? add(b) : void(b.add(std::move(statement)));
        }
      });
    });
    return body;
  }

  [[nodiscard]] bool mentions(IndexId id, const std::set<VarId>& variables) const {
    return std::ranges::any_of(program_.indices().leaves(id),
                               [&](Atom leaf) { return variables.contains(leaf.a); });
  }

  Integer first_inside(const For& loop, const Interior& interior) {
    const Integer begin = program_.integer(loop.begin);
    const int unit =
        loop.most > tuning::long_row && !interior.gathers ? loop.shape.register_lanes : 1;
    const Integer skipped = floor_div(interior.begin - begin + (unit - 1), unit) * unit;
    return min(begin + skipped, program_.integer(loop.end));
  }

  /// The interior has been `done` so far already.
  void add_parts(Builder& b, const Statement& statement, Interior& interior,
                 std::optional<Integer> done = {}) {
    const For loop = *statement.as<For>();
    const Integer begin = program_.integer(loop.begin);
    const Integer end = program_.integer(loop.end);
    if (loop.is_run) {
      const Integer is_inside =
          both(interior.holds, both(less(interior.begin - 1, begin), less(end - 1, interior.end)));
      return b.when(
          {is_inside}, [&] { add_interior(b, loop, interior, begin, end); },
          [&] {
            For masked = loop;
            masked.shape.lanes = masked.shape.register_lanes;
            add_loop(b, masked, statement.body, begin, end, Copier(program_), ".border");
          });
    }
    const Integer first = first_inside(loop, interior);
    const Integer last = first + (max(interior.end - first, 0) * interior.holds);
    add_border(b, statement, begin, first, !interior.gathers);
    add_interior(b, loop, interior, done.value_or(first), last);
    add_border(b, statement, last, end, !interior.gathers);
  }

  void add_interior(Builder& b, const For& loop, Interior& interior, Integer first, Integer last) {
    const VarId always = b.literal(DType::boolean, 1);
    Copier copier(program_);
    for (const VarId mask : interior.true_masks) copier.rename(mask, always);
    for_each_body(interior.body, [&](Body& body) {
      std::erase_if(body, [&](const Statement& one) {
        return interior.true_masks.contains(defined_by(one));
      });
    });
    add_loop(b, loop, interior.body, first, last, copier);
  }

  /// A few elements are quicker one by one than in a masked vector that must gather them.
  void add_border(Builder& b, Statement statement, Integer begin, Integer end, bool has_lanes) {
    For loop = *statement.as<For>();
    const int lanes = has_lanes ? loop.shape.register_lanes : 1;
    loop.shape = {lanes, lanes};
    std::erase_if(statement.body, [](const Statement& one) { return one.as<Prefetch>(); });
    add_loop(b, loop, statement.body, begin, end, Copier(program_), ".border");
  }

  void add_loop(Builder& b, const For& like, const Body& body, Integer begin, Integer end,
                Copier copier, const char* suffix = "") {
    For made = b.loop(program_[like.counter].name + suffix, begin, end, 1, like.most);
    if (made.most == 0) return;
    made.shape = shape_of_part(like.shape, body);
    made.shape.has_borders = false;
    copier.rename(like.counter, made.counter);
    Body copied = copier.copy(body);
    keep_stores_inside(copied);
    b.add(made).body = std::move(copied);
  }

  Program& program_;
  Definitions definitions_;
};

}  // namespace

void split_borders(Program& program) {
  Splitter splitter(program);
  rewrite_statements(program, std::bind_front(&Splitter::split_block, &splitter));
  rewrite_statements(program, std::bind_front(&Splitter::split, &splitter));
}

}  // namespace tilewright::detail::loops
