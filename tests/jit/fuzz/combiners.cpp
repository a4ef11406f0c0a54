// reduce and scan with combiners, and while_loop.
#include "tests/jit/fuzz/generator.hpp"

namespace tilewright::fuzz {
namespace {

/// Each is associative and exact. The last two do not commute.
Operand combined(int kind, DType type, const Operand& a, const Operand& b) {
  if (kind == 0) return binary("tw::maximum", type, a, b);
  const Operand& first = kind == 1 ? b : a;
  return where_as(type, binary("!=", type, first, Operand(0)), first, kind == 1 ? a : b);
}

}  // namespace

Expr Generator::combination(DType type, const Shape& shape, int depth) {
  const int axis = choose_.between(0, static_cast<int>(shape.size()) - 1);
  const bool is_scan = shape[axis] != Axis{};
  Shape source = shape;
  Shape first = shape;
  first[axis] = {};
  if (!is_scan) source[axis] = some_axis(source, axis, 600);
  const int kind = choose_.between(0, 2);
  const Expr a = tile(type, source, depth);
  const Expr value = is_scan ? a : maybe_masked(a, source, depth);
  const Expr initial = operand(type, first, depth);
  const auto apply = [=](const Operand& x, const Operand& start) -> Operand {
    using detail::lang::read_tile;
    const auto combiner = [&](const auto& left, const auto& right) {
      return std::vector{combined(kind, type, read_tile(left[0]), read_tile(right[0]))};
    };
    return read_tile(detail::lang::combine({{x}, {start}, {type}, combiner, axis, is_scan},
                                           std::source_location::current())[0]);
  };
  const std::array bodies = {"tw::maximum(a, b)", "tw::where(b != 0, b, a)",
                             "tw::where(a != 0, a, b)"};
  const std::string format =
      fmt::format("tw::{}({{}}, {}, {{}}, [](auto a, auto b) {{{{ return {}; }}}})",
                  is_scan ? "scan" : "reduce", axis, bodies.at(kind));
  return {code<Operand>(format, apply, value, initial), type, std::max(a.bound, initial.bound)};
}

void Generator::repeat(Range range, const std::function<void(const Axis&)>& fill) {
  range.id = next_id_++;
  ranges_.push_back(range);
  const Statement body = block([&] { fill({0, range.id}); });
  ranges_.pop_back();
  emit({fmt::format("tw::Tile n{0} = tw::zeros<int>({{1, 1}});\n"
                    "tw::while_loop([&] {{ return n{0} < {1}; }}, [&] {{\n"
                    "tw::Index i{0} = tw::to_index(n{0});\n{2}\nn{0} += 1;\n}});\n",
                    range.id, range.end, braced(body)),
        [=](Names& names) {
          Tile trip = zeros<int>({1, 1});
          while_loop([&] { return trip < range.end; },
                     [&] {
                       names.indices.emplace(range.id, to_index(trip));
                       body.trace(names);
                       trip += 1;
                     });
        }});
}

}  // namespace tilewright::fuzz
