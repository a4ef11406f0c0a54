// A reshape of something that is not dense, such as the windows of an image, divides its positions
// by a constant. From one multiple of that to the next, the quotient stays and the rest counts up.
#include <algorithm>

#include "jit/loops/passes/passes.hpp"
#include "jit/loops/walk.hpp"
#include "jit/machine/tuning.hpp"

namespace tilewright::detail::loops {
namespace {

/// A loop's counter plus `shift` is divided by `length`.
struct Division {
  Integer shift;
  std::int64_t length;
};

/// Finds the shortest division that is worth a loop, in what the loop reads.
class Finder {
 public:
  Finder(Program& program, const Statement& loop)
      : program_(program), counter_{AtomKind::variable, defined_by(loop)} {
    for_each_statement(loop.body,
                       [&](const Statement& inner) { inner_.insert(defined_by(inner)); });
    for_each_statement(loop.body, [&](const Statement& inner) {
      if (const auto* load = inner.computes<Load>()) visit(load->from.offset);
    });
  }

  std::optional<Division> found;

 private:
  void visit(IndexId id) {
    for (const Term& term : Affine(program_.indices()[id]).terms) {
      const Atom atom = program_.indices().atom(term.atom);
      if (is_leaf(atom.kind)) continue;
      // An edge that wraps round is a border.
      const bool repeats =
          atom.kind == AtomKind::mod &&
          !wraps_seldom(program_.facts(atom.a).range, program_.facts(atom.b).range);
      if (atom.kind == AtomKind::floor_div || repeats) consider(atom);
      visit(atom.a);
      visit(atom.b);
    }
  }

  void consider(Atom atom) {
    const std::int64_t length = program_.integer(atom.b).constant().value_or(0);
    const Integer position = program_.integer(atom.a);
    const auto changes = [&](Atom leaf) { return inner_.contains(leaf.a); };
    if (length < tuning::shortest_run || (found && found->length <= length) ||
        program_.indices().coefficient(position, counter_) != 1 ||
        position.range().low == INT64_MIN ||
        std::ranges::any_of(program_.indices().leaves(position), changes))
      return;
    found = {position - program_.value_of(counter_.a), length};
  }

  Program& program_;
  Atom counter_;
  std::set<VarId> inner_;
};

void split(Builder& b, const Statement& statement, Division division) {
  Program& program = b.program;
  const For loop = *statement.as<For>();
  const std::int64_t length = division.length;
  const Integer begin = program.integer(loop.begin) + division.shift;
  const Integer end = program.integer(loop.end) + division.shift;
  const auto add_run = [&](Integer run) {
    const Integer start = run * length;
    const Integer from =
        begin.multiple() % length == 0 ? program.constant(0) : max(begin - start, 0);
    const Integer to =
        end.multiple() % length == 0 ? program.constant(length) : min(end - start, length);
    For made = b.loop(program[loop.counter].name, from, to, 1, length);
    made.shape = shape_of_part(loop.shape, statement.body);
    made.is_run = true;
    while (made.shape.lanes > made.shape.register_lanes && length % made.shape.lanes * 8 > length)
      made.shape.lanes /= 2;
    Copier copier(program);
    copier.bind(loop.counter, start + program.value_of(made.counter) - division.shift);
    Body body = copier.copy(statement.body);
    keep_stores_inside(body);
    b.add(made).body = std::move(body);
  };
  const Integer first = floor_div(begin, length);
  const Integer last = floor_div(end + (length - 1), length);
  // Finding a short run takes longer than copying it, unless its number is a constant.
  if (const auto count = (last - first).constant();
      count > 0 && count <= tuning::most_written_out && length <= 4L * loop.shape.register_lanes) {
    for (std::int64_t run = 0; run < count; ++run) add_run(first + run);
    return;
  }
  const For runs = b.loop("run", first, last, 1, (loop.most / length) + 2);
  b.nest(runs, [&] { add_run(program.value_of(runs.counter)); });
}

}  // namespace

void split_runs(Program& program) {
  rewrite_statements(program, [&](Builder& builder, const Statement& statement) {
    const auto* loop = statement.as<For>();
    if (loop == nullptr || !loop->shape.has_borders ||
        loop->shape.lanes * loop->shape.copies == 1 || loop->is_stage)
      return false;
    const std::optional<Division> division = Finder(program, statement).found;
    if (division) split(builder, statement, *division);
    return division.has_value();
  });
}

}  // namespace tilewright::detail::loops
