#include <cstdint>
#include <string>
#include <vector>

#include <tilewright/tilewright.hpp>

#include "jit/tools/measure/sampling.hpp"
#include "jit/tools/measure/text.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/everywhere.hpp"
#include "tests/support/tensors.hpp"
#include "tests/support/throws.hpp"

namespace tw = tilewright;
using tw::test::difference;
using tw::test::random_tensor;

namespace {

constexpr tw::BenchmarkOptions brief = {.min_seconds = 0.002, .max_seconds = 0.01};

/// Takes the sine `times` times over.
auto make_sines(int times, const tw::Options& options = {}) {
  const auto body = [times](tw::In<float> x, tw::Out<float> y) {
    tw::parallel_for(tw::tiles(x.shape(0), 16), [&](tw::Slice rows) {
      tw::Tile t = tw::load(x(rows, tw::all));
      tw::serial_for(times, [&](tw::Index) { t = tw::sin(t); });
      tw::store(y(rows, tw::all), t);
    });
  };
  return tw::kernel("sines", body, options);
}

}  // namespace

TEST_CASE("percentiles interpolate between ranks") {
  const std::vector<double> values = {5, 1, 4, 2, 3};
  CHECK(tw::detail::percentile(values, 0) == 1);
  CHECK(tw::detail::percentile(values, 0.5) == 3);
  CHECK(tw::detail::percentile(values, 0.875) == 4.5);
  CHECK(tw::detail::percentile(values, 1) == 5);
  CHECK(tw::detail::percentile({7}, 0.99) == 7);
  CHECK(tw::detail::spread_of(values) == 2.0 / 3);
}

TEST_CASE("figures are shown with their units") {
  CHECK(tw::detail::duration_text(12.34) == "12.3 s");
  CHECK(tw::detail::duration_text(0.001234) == "1.23 ms");
  CHECK(tw::detail::duration_text(456.7e-9) == "457 ns");
  CHECK(tw::detail::quantity_text(12, "B") == "12 B");
  CHECK(tw::detail::quantity_text(2.147e9, "FLOP") == "2.15 GFLOP");
}

TEST_CASE("a benchmark's figures agree with each other") {
  const auto sines = make_sines(1, {.engine = tw::Engine::jit});
  const tw::Tensor x = random_tensor(tw::DType::f32, {40, 50}, 1);
  const tw::Tensor y = tw::Tensor::zeros<float>({40, 50});
  const tw::BenchmarkResult result = tw::benchmark(sines, x, y);
  const std::string text = tw::to_string(result);

  CHECK(result.min_seconds > 0);
  CHECK(result.min_seconds <= result.p10_seconds);
  CHECK(result.p10_seconds <= result.median_seconds);
  CHECK(result.median_seconds <= result.p90_seconds);
  CHECK(result.p90_seconds <= result.p99_seconds);
  CHECK(result.steady == (result.spread <= 0.05 && result.samples >= 10));
  CHECK(result.compile_seconds == sines.compile(x, y).compile_seconds());
  CHECK(result.gflops == 2000 / result.median_seconds / 1e9);
  CHECK(result.gbytes_per_second == 16000 / result.median_seconds / 1e9);
  CHECK(result.limits.value_or(tw::MachineLimits{}).gflops == tw::machine_limits().gflops);
  CHECK(result.share_of_limit > 0);
  CHECK(result.windows.value_or(tw::WindowCounts{}).misses > 0);
  CHECK(text.starts_with("sines: "));
  CHECK(text.find("2.00 kFLOP, 16.0 kB") != std::string::npos);
  CHECK(difference(y, std::vector<double>(2000)) == "");
}

TEST_CASE("a benchmark gives an accumulating kernel the caller's data on every call") {
  EVERYWHERE(options);
  // A second call on the same data would index outside the table.
  const auto body = [](tw::In<float> table, tw::InOut<std::int32_t> id, tw::Out<float> total) {
    const tw::Tile at = tw::load(id(tw::all, tw::new_axis));
    tw::atomic_add(total(tw::all, tw::all), tw::load(table(at, tw::all)));
    tw::store(id(tw::all, tw::new_axis), at + 1);
  };
  const tw::Tensor table = random_tensor(tw::DType::f32, {2, 5}, 1);
  const tw::Tensor id = tw::Tensor::from_vector<std::int32_t>({0, 1}, {2});
  const tw::Tensor total = random_tensor(tw::DType::f32, {2, 5}, 2);
  const tw::Tensor before = total.clone();
  const tw::Call call(tw::kernel("advance", body, options), {table, id, total});
  const tw::BenchmarkResult result = tw::benchmark(call, brief);
  CHECK(result.calls == result.samples);
  CHECK(result.windows.has_value() == (options.engine == tw::Engine::jit));
  CHECK(difference(id, std::vector<double>{0, 1}) == "");
  CHECK(difference(total, before) == "");
}

TEST_CASE("a benchmark restores a tensor that is both input and output") {
  const tw::Tensor x = random_tensor(tw::DType::f32, {20, 7}, 1);
  const tw::Tensor before = x.clone();
  const tw::BenchmarkResult result = tw::benchmark(tw::Call(make_sines(1), {x, x}), brief);
  CHECK(result.calls == result.samples);
  CHECK(difference(x, before) == "");
}

TEST_CASE("a benchmark restores what a faulting kernel wrote") {
  int line = 0;
  const auto lookup = tw::kernel("lookup", [&](tw::In<std::int32_t> ids, tw::Out<std::int32_t> y) {
    const tw::Tile id = tw::load(ids(tw::all, tw::new_axis));
    tw::store(y(tw::all, tw::new_axis), id);
    line = __LINE__ + 1;
    tw::store(y(id), id);
  });
  const tw::Tensor ids = tw::Tensor::from_vector<std::int32_t>({1, 9}, {2});
  const tw::Tensor y = tw::Tensor::zeros<std::int32_t>({2});
  tw::test::check_throws([&] { tw::benchmark(lookup, ids, y); }, "index-out-of-range", line);
  CHECK(difference(y, std::vector<double>{0, 0}) == "");
}

TEST_CASE("a benchmark's wrong arguments are blamed on its caller") {
  const tw::Tensor x = tw::Tensor::zeros<float>({4, 4});
  const tw::Tensor y = tw::Tensor::zeros<double>({4, 4});
  const auto sines = make_sines(1);
  tw::test::check_throws([&] { tw::benchmark(sines, x, y); }, "dtype-mismatch", __LINE__);
  tw::test::check_throws([&] { tw::benchmark(sines, x); }, "bad-argument", __LINE__);
}

TEST_CASE("a comparison says which way round the difference is") {
  const tw::Tensor x = random_tensor(tw::DType::f32, {16, 256}, 1);
  const tw::Tensor y = tw::Tensor::zeros<float>({16, 256});
  const auto slow = make_sines(300);
  const auto fast = make_sines(1);
  const tw::Comparison comparison =
      tw::compare(tw::Call(slow, {x, y}), tw::Call(fast, {x, y}), {.max_seconds = 0.1});
  CHECK(comparison.first.samples == comparison.second.samples);
  CHECK(comparison.first.work.flops == 300 * comparison.second.work.flops);
  CHECK(comparison.speedup > 1);
  CHECK(comparison.speedup_low <= comparison.speedup);
  CHECK(comparison.speedup <= comparison.speedup_high);
  CHECK(difference(y, std::vector<double>(4096)) == "");
}

TEST_CASE("limits are measured once, and only for code that runs here") {
  for (const tw::Options& options : tw::test::every_isa()) {
    const tw::MachineLimits limits = tw::machine_limits(options, 1e5);
    CHECK(limits.gflops > 0);
    CHECK(limits.gflops < 1e6);  // A probe whose loop was optimised away would show here.
    CHECK(limits.gbytes_per_second > 0);
    CHECK(tw::machine_limits(options, 1.1e5).gbytes_per_second == limits.gbytes_per_second);
  }
  const tw::Options foreign = {.isa = tw::runs_here(tw::Isa::neon) ? tw::Isa::avx2 : tw::Isa::neon};
  tw::test::check_throws([&] { tw::machine_limits(foreign); }, "bad-argument", __LINE__);
  tw::test::check_throws([&] { tw::machine_limits({}, -1); }, "bad-argument", __LINE__);
}
