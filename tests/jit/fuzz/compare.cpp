#include "tests/jit/fuzz/compare.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <random>

#include <tilewright/kernel.hpp>

#include "jit/kernel/inspect.hpp"
#include "jit/kernel/machines.hpp"
#include "tests/support/tensors.hpp"

namespace tilewright::fuzz {
namespace {

/// For each parameter, the tensor that its argument is a view of.
using Storages = std::vector<Tensor>;

bool has_storage(const Recipe& recipe) {
  return recipe.type.kind != detail::ParameterKind::scalar && recipe.alias_of < 0;
}

std::int64_t span_of(const Cut& cut) {
  return cut.size == 0 ? 0 : ((cut.size - 1) * std::abs(cut.step)) + 1;
}

/// The margins get them too, where a lane that is multiplied by zero and not masked would show.
Tensor with_specials(const Tensor& storage, std::uint64_t seed, int one_in) {
  constexpr std::array<double, 3> specials = {NAN, INFINITY, -INFINITY};
  std::vector<double> values = test::values_of(storage);
  std::mt19937_64 random(seed);
  for (std::size_t at = random() % one_in; at < values.size();
       at += 1 + (random() % (2 * one_in))) {
    values[at] = specials[random() % specials.size()];
  }
  return test::tensor_of(storage.dtype(), storage.shape(), values);
}

/// A long slice that comes in two dimensions of one argument can make it gigabytes.
bool is_huge(const Recipe& recipe) {
  double elements = 1;
  for (const Cut& cut : recipe.cuts)
    elements *= static_cast<double>(span_of(cut) + (2 * cut.margin));
  return elements > 1 << 24;
}

Storages initial_storages(const std::vector<Recipe>& recipes) {
  Storages storages(recipes.size());
  for (std::size_t number = 0; number < recipes.size(); ++number) {
    const Recipe& recipe = recipes[number];
    if (!has_storage(recipe)) continue;
    std::vector<std::int64_t> shape(recipe.cuts.size());
    for (std::size_t d = 0; d < shape.size(); ++d) {
      shape[recipe.order[d]] = span_of(recipe.cuts[d]) + (2 * recipe.cuts[d].margin);
    }
    const DType type = recipe.type.type;
    const int high = type == DType::boolean ? 1 : recipe.magnitude / (type == DType::i8 ? 2 : 1);
    const bool negative = detail::is_float(type) || detail::is_signed_integer(type);
    storages[number] = test::random_integers(type, shape, number, negative ? -high - 1 : 0, high);
    if (recipe.special_one_in != 0) {
      storages[number] = with_specials(storages[number], number, recipe.special_one_in);
    }
  }
  return storages;
}

Tensor view_of(const Tensor& storage, const Recipe& recipe) {
  if (recipe.packing) return pack(storage, *recipe.packing);
  Tensor view = storage.permute(recipe.order);
  IntList shape;
  for (int d = 0; d < std::ssize(recipe.cuts); ++d) {
    const Cut& cut = recipe.cuts[d];
    shape.push_back(cut.size);
    if (cut.step == 0 || cut.size == 0) {
      view = view.slice(d, cut.margin, span_of(cut));
    } else {
      view = view.slice(d, cut.margin + (cut.step < 0 ? span_of(cut) - 1 : 0), cut.size, cut.step);
    }
  }
  return view.shape() == shape ? view : view.broadcast_to(shape);
}

std::vector<Argument> arguments_of(const std::vector<Recipe>& recipes, const Storages& storages) {
  std::vector<Argument> arguments;
  for (std::size_t number = 0; number < recipes.size(); ++number) {
    const Recipe& recipe = recipes[number];
    if (has_storage(recipe)) {
      arguments.emplace_back(view_of(storages[number], recipe));
    } else if (recipe.real) {
      arguments.emplace_back(*recipe.real);
    } else {
      arguments.push_back(recipe.alias_of < 0 ? Argument(recipe.value)
                                              : arguments[recipe.alias_of]);
    }
  }
  return arguments;
}

Storages run(const AnyKernel& kernel, const std::vector<Recipe>& recipes, Storages storages) {
  for (Tensor& storage : storages) storage = storage.clone();
  kernel.call(arguments_of(recipes, storages));
  return storages;
}

AnyKernel kernel_for(const RandomKernel& random, Engine engine,
                     const Configuration& configuration) {
  const Options options{Target::cpu(), configuration.isa, engine, configuration.threads};
  const AnyKernel kernel("random", random.body, options, std::source_location::current());
  if (configuration.foreign != 0)
    return detail::with_machine(kernel, detail::machine_with(configuration.foreign, "generic"));
  if (!configuration.wide) return kernel;
  detail::Machine machine = detail::machine_for(configuration.isa);
  machine.vector_bytes = 64;
  machine.vector_registers = 32;
  machine.l2_bytes = 32 << 10;  // So that small matmuls are cut into several blocks too.
  machine.masked_words = machine.masked_bytes = true;
  return detail::with_machine(kernel, machine);
}

std::string first_difference(const std::vector<Recipe>& recipes, const Storages& actual,
                             const Storages& expected) {
  for (std::size_t number = 0; number < recipes.size(); ++number) {
    const detail::ParameterKind kind = recipes[number].type.kind;
    if (kind != detail::ParameterKind::out && kind != detail::ParameterKind::in_out) continue;
    const std::string text = test::difference(actual[number], expected[number]);
    if (!text.empty()) return fmt::format("in the storage of {}, {}", recipes[number].name, text);
  }
  return "";
}

bool is_about_bounds(const Error& error) {
  return error.code() == "out-of-bounds" || error.code() == "index-out-of-range";
}

/// For an error that leaves nothing to compare the JIT with.
Verdict verdict_on(const Error& error, bool sabotaged, bool planned) {
  const bool unproved =
      error.code() == "parallel-dependence" || error.code() == "aliased-arguments";
  const bool expected = sabotaged ? error.code() != "internal-error" : unproved && !planned;
  return expected ? Verdict::refused : Verdict::interpreter_threw;
}

}  // namespace

std::vector<Configuration> every_configuration() {
  std::vector<Configuration> machines;
  for (const Isa isa : {Isa::baseline, Isa::avx2, Isa::avx512}) {
    if (runs_here(isa)) machines.push_back({isa});
  }
  // With AVX-512 at hand, `native` adds whatever else this CPU has.
  machines.push_back({Isa::native, !runs_here(Isa::avx512)});
  std::vector<Configuration> all;
  for (const Configuration& machine : machines) {
    for (const int threads : {1, 4}) {
      for (const std::uint64_t page_bytes : {0, 4096, 256}) {
        all.push_back({machine.isa, machine.wide, threads, page_bytes});
      }
    }
  }
  return all;
}

std::vector<Configuration> foreign_configurations() {
  namespace cpu = detail::cpu;
  constexpr detail::CpuFeatures avx2 = cpu::sse2 | cpu::sse4 | cpu::avx2;
  constexpr detail::CpuFeatures dots = cpu::avx512_vnni | cpu::avx512_bf16;
  return {{.foreign = avx2 | cpu::avx512},
          {.foreign = avx2 | cpu::avx512 | dots},
          {.foreign = avx2 | cpu::avx_vnni},
          {.foreign = cpu::neon},
          {.foreign = cpu::neon | cpu::neon_dot}};
}

std::string describe(const Configuration& configuration) {
  if (configuration.foreign != 0) return detail::feature_string(configuration.foreign);
  const std::uint64_t bytes = configuration.page_bytes;
  return fmt::format("{}{}, threads {}, {}", name_of(configuration.isa),
                     configuration.wide ? " with 64-byte vectors" : "", configuration.threads,
                     bytes == 0 ? "16 MiB pages" : fmt::format("scattered {}-byte pages", bytes));
}

Outcome compare(const RandomKernel& kernel, const std::vector<Configuration>& configurations,
                volatile std::size_t* running) {
  if (std::ranges::any_of(kernel.recipes, is_huge))
    return {Verdict::refused, 0, "an argument would take minutes to fill"};
  const Storages initial = initial_storages(kernel.recipes);
  Storages expected;
  bool planned = false;
  bool leaves_tensor = false;
  try {
    const AnyKernel reference = kernel_for(kernel, Engine::interpreter, {});
    reference.compile_for(arguments_of(kernel.recipes, initial));
    planned = true;
    expected = run(reference, kernel.recipes, initial);
  } catch (const Error& error) {
    leaves_tensor = kernel.sabotaged && planned && is_about_bounds(error);
    if (!leaves_tensor) return {verdict_on(error, kernel.sabotaged, planned), 0, error.what()};
  }

  std::optional<AnyKernel> compiled;
  for (std::size_t at = 0; at < configurations.size(); ++at) {
    *running = at;
    const Configuration& now = configurations[at];
    if (now.foreign != 0) {
      try {
        (void)kernel_for(kernel, Engine::interpreter, now)
            .compile_for(arguments_of(kernel.recipes, initial))
            .dump(Stage::assembly);
      } catch (const Error& error) {
        return {Verdict::jit_threw, at, error.what()};
      }
      continue;
    }
    const Configuration& before = configurations[at == 0 ? 0 : at - 1];
    // The code does not depend on the window size.
    if (!compiled || now.isa != before.isa || now.threads != before.threads) {
      compiled = kernel_for(kernel, Engine::jit, now);
    }
    const detail::ScopedDevice device(now.page_bytes == 0 ? detail::Device{}
                                                          : detail::Device{now.page_bytes, true});
    try {
      const Storages actual = run(*compiled, kernel.recipes, initial);
      if (leaves_tensor) return {Verdict::differed, at, "only the interpreter found a bad access"};
      const std::string text = first_difference(kernel.recipes, actual, expected);
      if (!text.empty()) return {Verdict::differed, at, text};
    } catch (const Error& error) {
      if (!leaves_tensor || !is_about_bounds(error)) return {Verdict::jit_threw, at, error.what()};
    }
  }
  return {};
}

std::string loops_of(const RandomKernel& kernel, const Configuration& configuration) {
  return kernel_for(kernel, Engine::jit, configuration)
      .compile_for(arguments_of(kernel.recipes, initial_storages(kernel.recipes)))
      .dump(Stage::loops);
}

}  // namespace tilewright::fuzz
