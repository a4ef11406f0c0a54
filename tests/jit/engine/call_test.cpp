// Arguments, signatures and options.
#include <cmath>
#include <limits>

#include "jit/kernel/environment.hpp"
#include "jit/kernel/variants.hpp"
#include "tests/jit/engine/samples.hpp"
#include "tests/jit/engine/shell.hpp"
#include "tests/support/everywhere.hpp"
#include "tests/support/tensors.hpp"
#include "tests/support/throws.hpp"

using samples::all_are;
using samples::code_of;
using samples::floats;
using tw::test::check_throws;
using tw::test::interpreted;
using tw::test::values_of;

namespace {

std::vector<double> plus_one(const tw::Tensor& tensor) {
  std::vector<double> values = values_of(tensor);
  for (double& value : values) value += 1;
  return values;
}

/// What a kernel sees when `number` is passed for a Scalar<T>.
template <class T>
T received(const tw::Argument& number,
           tw::detail::Location where = std::source_location::current()) {
  const auto echo = tw::kernel("echo", [](tw::Scalar<T> value, tw::Out<T> y) {
    tw::store(y(tw::all, tw::all), tw::zeros<T>({1, 1}) + value);
  });
  const tw::Tensor y = tw::Tensor::zeros<T>({1, 1});
  echo.call({number, y}, where);
  return y.to_vector<T>()[0];
}

}  // namespace

TEST_CASE("a kernel is traced once for each signature") {
  int traces = 0;
  const auto scale =
      tw::kernel("scale", [&](tw::In<float> x, tw::Scalar<float> factor, tw::Out<float> y) {
        ++traces;
        tw::parallel_for(tw::tiles(x.extent(0), 128), [&](tw::Slice rows) {
          tw::store(y(rows, tw::all), tw::load(x(rows, tw::all)) * factor);
        });
      });
  const std::int64_t before = tw::total_compilations();
  scale(floats(300, 8), 2, floats(300, 8));
  scale(floats(17, 8), 0.5, floats(17, 8));
  CHECK(scale.compilations() == 1);
  scale(floats(17, 9), 0.5, floats(17, 9));
  CHECK(scale.compilations() == 2);

  const tw::AnyKernel copy = scale;  // NOLINT(performance-unnecessary-copy-initialization)
  copy.call({floats(5, 8), 3, floats(5, 8)});
  CHECK(traces == 2);
  CHECK(tw::total_compilations() == before + 2);
  CHECK(scale.with_options(interpreted()).compilations() == 0);
}

TEST_CASE("run-time extents serve every length with one compilation") {
  const auto offset = samples::offset(1);
  for (int length = 1; length <= 1000; ++length) {
    const tw::Tensor y = floats(3, length);
    offset(floats(3, length), y);
    if (!all_are(y, 1)) FAIL("length " << length);
  }
  CHECK(offset.compilations() == 1);
}

TEST_CASE("views after a dense call give what a dense copy would") {
  EVERYWHERE(options);
  const auto offset = samples::offset(1, options);
  const tw::Tensor x = tw::test::random_integers(tw::DType::f32, {20, 20}, 1);
  for (const tw::Tensor& view : {x, x.permute({1, 0}), x.slice(1, 3, 9), x.slice(1, 19, 20, -1),
                                 x.slice(0, 19, 7, -2), x.slice(1, 2, 1).broadcast_to({20, 5}),
                                 x.slice(0, 2, 1).broadcast_to({6, 20}), x.slice(0, 0, 0), x}) {
    const tw::Tensor y = tw::Tensor::zeros<float>(view.shape());
    offset(view, y);
    CHECK(values_of(y) == plus_one(view));
  }
  CHECK(offset.compilations() == 3);
}

TEST_CASE("one factory with two captures makes two kernels") {
  const auto first = samples::offset(128);
  const auto second = samples::offset(256);
  const tw::Tensor y = floats(2, 2);
  first(floats(2, 2), y);
  CHECK(all_are(y, 128));
  second(floats(2, 2), y);
  CHECK(all_are(y, 256));
}

TEST_CASE("a bad argument names the caller's line") {
  const auto offset = samples::offset(1);
  const tw::Tensor x = floats(4, 4);
  const tw::Tensor doubles = tw::Tensor::zeros<double>({4, 4});
  const std::vector<float> constant(16);
  const tw::Tensor fixed = tw::borrow(constant.data(), {4, 4});
  const tw::Tensor repeated = floats(1, 4).broadcast_to({4, 4});
  check_throws([&] { offset(doubles, x); }, "dtype-mismatch", __LINE__, {"'offset'", "0", "f64"});
  check_throws([&] { offset(x, fixed); }, "bad-destination", __LINE__, {"argument 1", "read-only"});
  check_throws([&] { offset.compile(x, repeated); }, "bad-destination", __LINE__, {"[0, 1]"});
  check_throws([&] { offset.call({x}); }, "bad-argument", __LINE__, {"takes 2", "given 1"});
  check_throws([&] { offset.call({x, 1}); }, "bad-argument", __LINE__, {"is a number"});
  check_throws([&] { received<float>(x); }, "bad-argument", __LINE__, {"is a tensor"});
  CHECK(offset.compilations() == 0);
}

TEST_CASE("a scalar must fit its type") {
  using std::int8_t, std::uint64_t;
  constexpr uint64_t largest = std::numeric_limits<uint64_t>::max();
  CHECK(received<int8_t>(-128) == -128);
  CHECK(received<uint64_t>(largest) == largest);
  CHECK(received<float>(3) == 3);
  CHECK(received<double>(0.1) == 0.1);
  CHECK(received<float>(tw::bf16(1.5)) == 1.5F);
  CHECK(float{received<tw::f16>(65504)} == 65504);
  CHECK(std::isinf(received<float>(HUGE_VAL)));
  check_throws([] { received<int8_t>(128); }, "bad-argument", __LINE__, {"128", "i8"});
  check_throws([] { received<uint64_t>(-1); }, "bad-argument", __LINE__, {"-1", "u64"});
  check_throws([] { received<std::int64_t>(largest); }, "bad-argument", __LINE__, {"i64"});
  check_throws([] { received<float>(1e39); }, "bad-argument", __LINE__, {"1e+39", "f32"});
  check_throws([] { received<tw::f16>(70000); }, "bad-argument", __LINE__, {"70000", "f16"});
  check_throws([] { received<int8_t>(1.5); }, "dtype-mismatch", __LINE__, {"1.5"});
}

TEST_CASE("an output may be the same view as an input, or apart from it") {
  EVERYWHERE(options);
  const auto offset = samples::offset(1, options);
  std::vector<float> memory(41);
  const tw::Tensor x = tw::borrow(memory.data(), {4, 10});
  offset(x.slice(1, 0, 5), x.slice(1, 5, 5));
  offset(x, tw::borrow(memory.data(), {4, 10}));
  CHECK(all_are(x.slice(1, 0, 5), 1));
  CHECK(all_are(x.slice(1, 5, 5), 2));
  CHECK(offset.compilations() == 2);

  const tw::Tensor shifted = tw::borrow(memory.data() + 1, {4, 10});
  check_throws([&] { offset(x, shifted); }, "aliased-arguments", __LINE__, {"argument 1"});
  CHECK(all_are(x.slice(1, 0, 5), 1));
  CHECK_NOTHROW(offset(x.slice(0, 0, 0), shifted.slice(0, 0, 0)));
}

TEST_CASE("code for separate tensors is not used for a call in place") {
  const auto matmul = samples::matmul(interpreted());
  const tw::Tensor x = floats(129, 129);
  matmul.compile(x, x, floats(129, 129));
  matmul.compile(x, floats(129, 129), floats(129, 129));
  CHECK(matmul.compilations() == 1);
  CHECK(code_of([&] { matmul(x, x, x); }) == "aliased-arguments");
}

TEST_CASE("a fault names the statement, the tensor and the numbers") {
  EVERYWHERE(options);
  const auto lookup = samples::lookup(options);
  const tw::Tensor ids = tw::Tensor::from_vector<std::int32_t>({0, 1}, {2});
  check_throws([&] { lookup(floats(13, 2), ids, 12, 1, floats(2, 2)); }, "index-out-of-range",
               samples::lookup_line, {"'lookup'", "'table'", "index 13", "dimension 0"},
               samples::here);
  check_throws([&] { lookup(floats(13, 2), ids, 0, 1, floats(1, 2)); }, "out-of-bounds",
               samples::lookup_line, {"index 1"}, samples::here);
  CHECK_NOTHROW(lookup(floats(13, 2), ids, 11, 1, floats(2, 2)));
}

TEST_CASE("a kernel has a limit on its signatures") {
  const auto touch = tw::kernel("touch", [](tw::In<float> x) { (void)x.shape(0); }, interpreted());
  const tw::Tensor x = tw::Tensor::zeros<float>({tw::detail::max_variants + 1});
  for (int length = 1; length < x.size(); ++length) touch.compile(x.slice(0, 0, length));
  check_throws([&] { touch(x); }, "limit-exceeded", __LINE__, {"4096", "extent()"});
  CHECK_NOTHROW(touch(x.slice(0, 0, 1)));
}

TEST_CASE("each of many signatures finds its own code") {
  // Which sizes it fixes depends on the sizes, so that one rank has several forms.
  const auto body = [](tw::In<float> x, tw::Out<float> y) {
    const std::int64_t rows = x.shape(0);
    const std::int64_t columns = x.rank() == 2 && rows % 2 == 0 ? x.shape(1) : 0;
    tw::store(y(tw::all), tw::full<float>({1, 1}, (x.rank() * 10'000) + (rows * 100) + columns));
  };
  const auto sizes = tw::kernel("sizes", body, interpreted());
  const tw::Tensor memory = floats(40, 40);
  const tw::Tensor y = floats(1, 1);
  std::int64_t wrong = 0;
  const auto call_with_widths = [&](int first, int last) {
    for (int rows = 2; rows < 20; ++rows) {
      sizes(memory.reshape({-1}).slice(0, 0, rows), y);
      wrong += all_are(y, 10'000 + (rows * 100)) ? 0 : 1;
      for (int columns = first; columns <= (rows % 2 == 0 ? 5 : last); ++columns) {
        for (const tw::Tensor& whole : {memory, memory.permute({1, 0})}) {
          sizes(whole.slice(0, 0, rows).slice(1, 0, columns), y);
          wrong += all_are(y, 20'000 + (rows * 100) + (rows % 2 == 0 ? columns : 0)) ? 0 : 1;
        }
      }
    }
  };
  constexpr int signatures = 18 + (9 * 4 * 2) + (9 * 2);
  call_with_widths(2, 5);
  CHECK(sizes.compilations() == signatures);
  call_with_widths(2, 30);
  // A stride means nothing where the size is 1, so these differ from the traced ones and yet fit.
  sizes(memory.slice(0, 0, 3).slice(1, 0, 1, 2), y);
  CHECK(sizes.compilations() == signatures);
  CHECK(wrong == 0);
}

TEST_CASE("a kernel has a limit on its parameters") {
  const int line = __LINE__ + 3;
  const auto call_with = [](std::size_t count) {
    const std::vector<tw::detail::ParameterType> inputs(count);
    const tw::AnyKernel many("many", {inputs, [] {}}, {}, std::source_location::current());
    many.call(std::vector<tw::Argument>(count, tw::Tensor::zeros<float>({1, 1, 1, 1, 1, 1, 1, 1})));
  };
  CHECK_NOTHROW(call_with(64));
  check_throws([&] { call_with(65); }, "limit-exceeded", line, {"65", "64"});
}

TEST_CASE("the environment sets the default options") {
  const shell::Variable isa("TILEWRIGHT_ISA", "baseline");
  const shell::Variable engine("TILEWRIGHT_ENGINE", "interpreter");
  const shell::Variable threads("TILEWRIGHT_THREADS", "3");
  const tw::Options options;
  CHECK(options.isa == tw::Isa::baseline);
  CHECK(options.engine == tw::Engine::interpreter);
  CHECK(options.threads == 3);

  const tw::Tensor x = floats(1, 1);
  const shell::Variable wrong(GENERATE("TILEWRIGHT_ISA", "TILEWRIGHT_ENGINE", "TILEWRIGHT_THREADS"),
                              "2x");
  const auto offset = samples::offset(1);
  check_throws([&] { offset(x, x); }, "bad-argument", __LINE__, {"TILEWRIGHT_", "'2x'"});
}

TEST_CASE("the environment's values may be in any letter case") {
  const shell::Variable isa("TILEWRIGHT_ISA", "BaseLine");
  const shell::Variable engine("TILEWRIGHT_ENGINE", "INTERPRETER");
  CHECK(tw::Options().isa == tw::Isa::baseline);
  CHECK(tw::Options().engine == tw::Engine::interpreter);
  const shell::Variable off("TILEWRIGHT_GDB", GENERATE("OFF", "No", "False"));
  CHECK_FALSE(tw::detail::is_switched_on("TILEWRIGHT_GDB"));
}

TEST_CASE("options that cannot be met are refused") {
  const tw::Tensor x = floats(1, 1);
  const tw::Isa foreign = tw::runs_here(tw::Isa::neon) ? tw::Isa::avx2 : tw::Isa::neon;
  const auto offset = samples::offset(1, {.isa = foreign, .engine = tw::Engine::jit});
  check_throws([&] { offset(x, x); }, "bad-argument", __LINE__, {name_of(foreign)});
  const auto negative = tw::kernel("negative", [] {}, {.threads = -1});
  check_throws([&] { negative(); }, "bad-argument", __LINE__ - 1, {"-1 threads"});
}

TEST_CASE("the interpreter stops at a NaN only on request") {
  const tw::Tensor x = floats(1, 1);
  CHECK_NOTHROW(samples::offset(NAN, interpreted())(x, x));
  const auto checked = samples::offset(1, {.engine = tw::Engine::interpreter, .stop_at_nan = true});
  check_throws([&] { checked(x, x); }, "nan-found", samples::offset_line, {}, samples::here);
}

TEST_CASE("window hits and misses are counted for a launch") {
  const tw::detail::ScopedDevice large_pages({});
  const auto offset = samples::offset(1, {.threads = 1});
  const tw::Tensor y = floats(1024, 64);
  const tw::WindowCounts large = offset.count_windows({floats(1024, 64), y});
  CHECK(all_are(y, 1));
  CHECK(large.misses <= 4);
  CHECK(large.hits > 0);

  const tw::test::SmallPages small_pages;
  const auto pages = static_cast<std::uint64_t>(2 * y.size() * 4 / 4096);
  CHECK(offset.count_windows({floats(1024, 64), floats(1024, 64)}).misses >= pages);
}

TEST_CASE("a wrong number of arguments fails in the C++ compiler") {
  const shell::Folder folder;
  folder.write("call.cpp",
               "#include <tilewright/kernel.hpp>\nvoid call() { tilewright::kernel(\"none\", [] "
               "{})(1); }\n");
  const auto result = shell::run(CXX_COMPILER " -std=c++20 -fsyntax-only -I'" SOURCE_FOLDER
                                              "/runtime/include' -I'" SOURCE_FOLDER
                                              "/dsl/include' -I'" SOURCE_FOLDER "/jit/include' " +
                                 shell::quoted(folder.path() + "/call.cpp"));
  INFO(result.output);
  CHECK(shell::contains(result.output, "wrong number of arguments for this kernel"));
  CHECK(result.output.find("error:") == result.output.rfind("error:"));
}
