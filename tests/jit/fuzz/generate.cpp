// The kernel as a whole: its mix of features, its arguments and its text.
#include <algorithm>
#include <numeric>

#include "tests/jit/fuzz/generator.hpp"

namespace tilewright::fuzz {
namespace {

using detail::ParameterKind;

std::string comment_on(const Recipe& recipe, const std::vector<Recipe>& all) {
  if (recipe.real) return fmt::format("{:a}", *recipe.real);
  if (recipe.type.kind == ParameterKind::scalar) return std::to_string(recipe.value);
  if (recipe.alias_of != none) return "the same tensor as " + all[recipe.alias_of].name;
  std::string text;
  for (const Cut& cut : recipe.cuts) {
    text += fmt::format("{}{}", text.empty() ? "" : ", ", cut.size);
    if (cut.step != 1) text += fmt::format(" step {}", cut.step);
    if (cut.margin != 0) text += fmt::format(" margin {}", cut.margin);
  }
  text = "[" + text + "]";
  if (!std::ranges::is_sorted(recipe.order)) text += ", permuted by {" + commas(recipe.order) + "}";
  if (recipe.special_one_in != 0)
    text += fmt::format(", 1 in {} not finite", recipe.special_one_in);
  if (const auto& packing = recipe.packing) {
    text += fmt::format(", packed with {{{}, {}, {}, {}}}", packing->axis, packing->block,
                        packing->head, packing->keep_unpacked);
  }
  return text;
}

std::string text_of(const std::vector<Recipe>& recipes, const Statement& body) {
  static constexpr std::array<std::string_view, 4> kinds = {"In", "Out", "InOut", "Scalar"};
  std::string comments;
  std::string parameters;
  for (const Recipe& recipe : recipes) {
    comments += fmt::format("// {}: {}\n", recipe.name, comment_on(recipe, recipes));
    parameters += fmt::format("{}tw::{}<{}> {}", parameters.empty() ? "" : ", ",
                              kinds.at(static_cast<std::size_t>(recipe.type.kind)),
                              spelled(recipe.type.type), recipe.name);
  }
  return fmt::format("{}[]({}) {}\n", comments, parameters, braced(body));
}

}  // namespace

Generator::Generator(Chooser& choose)
    : choose_(choose),
      exotic_(choose.one_of({0, 10, 10, 20, 40})),
      mixed_(choose.one_of({0, 0, 15, 50})),
      depth_(choose.one_of({0, 1, 1, 2, 2, 3})),
      budget_(choose.one_of({2'000, 2'000, 12'000, 12'000, 12'000, 30'000, 150'000})),
      usual_type_(choose.one_of({DType::f32, DType::f32, DType::f32, DType::f32, DType::f32,
                                 DType::i32, DType::i32, DType::f64, DType::bf16, DType::i8})),
      statements_left_(choose.one_of({2, 2, 3, 3, 4, 4, 5, 6, 12})),
      fractions_(choose.one_of({0, 0, 10, 60})),
      specials_(choose.one_of({0, 0, 30, 80})),
      pixels_(choose.one_of({0, 0, 0, 10, 50})) {}

void Generator::lay_out(Recipe& recipe, bool written) {
  recipe.order.resize(recipe.cuts.size());
  std::iota(recipe.order.begin(), recipe.order.end(), 0);
  // Large integers show overflow in a dot instruction, and spread a gather's addresses.
  if (detail::is_integer(recipe.type.type)) recipe.magnitude = choose_.one_of({4, 255});
  // A long sum hides every other error behind one NaN, so they are often rare.
  if (detail::is_float(recipe.type.type) && choose_.percent(specials_)) {
    recipe.special_one_in = choose_.one_of({8, 100, 1500});
  }
  if (!written && recipe.cuts.size() == 2 && choose_.percent(20)) {
    Packing& packing = recipe.packing.emplace();
    packing.axis = choose_.one_of({0, 0, 1});
    packing.keep_unpacked = choose_.percent(50);
    const int block = choose_.between(1, 18);
    if (size_of(recipe.type.type) == 1 && recipe.cuts[packing.axis].size % block == 0) {
      packing.block = block;
      packing.head = block % 4;
    }
    return;
  }
  if (choose_.percent(10 + (exotic_ / 3))) std::ranges::reverse(recipe.order);
  for (Cut& cut : recipe.cuts) {
    if (choose_.percent(written ? 40 : 15)) cut.margin = choose_.between(1, 3);
    if (exotic(3)) cut.step = choose_.one_of({-1, 2, -2, written ? 3 : 0});
  }
}

void Generator::sabotage(Recipe& recipe) {
  if (recipe.cuts.empty()) {
    recipe.value += choose_.one_of({1, 3, -2});
    return;
  }
  Cut& cut = recipe.cuts[choose_.between(0, static_cast<int>(recipe.cuts.size()) - 1)];
  cut.size = std::max<std::int64_t>(cut.size - choose_.between(1, 2), 0);
  if (recipe.packing) recipe.packing->block = recipe.packing->head = 0;
}

RandomKernel Generator::kernel() {
  const Statement body = block([&] {
    statements(1, 3);
    if (stores_.empty() && variables_.empty()) write();
  });
  for (const Store& store : stores_) {
    if (store.recipe == none) continue;
    Recipe& recipe = recipes_[store.recipe];
    if (store.written) {
      recipe.type.kind = store.read || !store.writable ? ParameterKind::in_out : ParameterKind::out;
    }
    choose_.part([&] {
      lay_out(recipe, store.written);
      return 0;
    });
  }
  const bool sabotaged = !recipes_.empty() && choose_.percent(8);
  if (sabotaged) sabotage(recipes_[choose_.between(0, static_cast<int>(recipes_.size()) - 1)]);
  RandomKernel result{text_of(recipes_, body), {}, recipes_, sabotaged};
  for (const Recipe& recipe : recipes_) result.body.parameters.push_back(recipe.type);
  result.body.run = [body] {
    Names names;
    body.trace(names);
  };
  return result;
}

RandomKernel generate(Chooser& choose) { return Generator(choose).kernel(); }

}  // namespace tilewright::fuzz
