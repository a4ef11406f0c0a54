// The inlined window test against TranslationContext::translate.
#include <bit>

#include "jit/llvm/backend/backend.hpp"
#include "jit/llvm/orc/link.hpp"
#include "jit/loops/compile.hpp"
#include "runtime/launch/launch.hpp"
#include "tests/jit/codegen/samples.hpp"
#include "tests/support/catch.hpp"

namespace tilewright::test {
namespace {

/// Runs a kernel's entry, and keeps the worker's table as it was before and after.
struct Spy {
  detail::Entry entry = nullptr;
  TranslationContext before;
  TranslationContext after;

  /// The spy travels in the slot before the arguments.
  static std::int32_t run(detail::Worker* worker, const std::int64_t* arguments, std::byte* arena) {
    auto* spy = std::bit_cast<Spy*>(arguments[0]);
    spy->before = std::bit_cast<TranslationContext>(worker->table);
    const std::int32_t status = spy->entry(worker, arguments + 1, arena);
    spy->after = std::bit_cast<TranslationContext>(worker->table);
    return status;
  }
};

}  // namespace

TEST_CASE("Inlined translation agrees with the C++ one on addresses and on the table") {
  const SmallPages pages;
  constexpr std::int64_t size = 6000;
  const auto pick = kernel("pick", [](In<std::int32_t> ids, In<float> x, Out<float> y) {
    serial_for(ids.extent(0), [&](Index i) {
      store(y(slice(i, 1)), load(x(slice(to_index(load(ids(slice(i, 1)))), 1))));
    });
  });
  const Tensor x = random_tensor(DType::f32, {size}, 1);
  const auto program = detail::compile_to_loops(
      detail::plan_of(pick.compile(Tensor::zeros<std::int32_t>({2}), x, Tensor::zeros<float>({2})))
          .graph,
      {detail::machine_for(Isa::native), 1, true, true, true});
  detail::Stopwatch stopwatch;
  const detail::LinkedObject object(
      detail::compile_object(program, detail::machine_for(Isa::native), "pick", false, stopwatch),
      "pick");

  for (int seed = 0; seed < 50; ++seed) {
    INFO("seed " << seed);
    const std::int64_t count = 2 + (seed * 29);
    const Tensor ids = random_integers(DType::i32, {count}, seed, 0, 1 + (seed * 120));
    const Tensor y = Tensor::zeros<float>({count});
    Spy spy{object.entry(), {}, {}};
    std::vector<std::int64_t> slots = detail::slots_of(pick, {ids, x, y});
    slots.insert(slots.begin(), std::bit_cast<std::int64_t>(&spy));
    const detail::LaunchResult result =
        detail::launch(Spy::run, program.footprint, slots.data(), 1, detail::Windows::counted);
    REQUIRE(result.fault.kind == detail::FaultKind::none);

    TranslationContext model = spy.before;
    WindowCounts counts;
    std::vector<double> expected;
    for (std::int64_t i = 0; i < count; ++i) {
      const std::int32_t id = ids.q7_data_ptr().at<std::int32_t>(i);
      expected.push_back(x.q7_data_ptr().at<float>(id));
      for (const auto& [tensor, index] : {std::pair(&ids, i), {&x, id}, {&y, i}}) {
        const std::uint64_t address = tensor->q7_data_ptr().hbm_addr + (4 * index);
        ++(model.find(address) < 0 ? counts.misses : counts.hits);
        model.translate(address);
      }
    }
    CHECK(difference(y, expected) == "");
    CHECK(result.windows.hits == counts.hits);
    CHECK(result.windows.misses == counts.misses);
    CHECK(spy.after.cursor == model.cursor);
    for (std::size_t r = 0; r < model.records.size(); ++r)
      CHECK(spy.after.records.at(r).tag == model.records.at(r).tag);
  }
}

}  // namespace tilewright::test
