// Nothing follows the caller's floating-point mode, and everything leaves it as it was.
#include <cfenv>
#include <cstdint>
#include <limits>
#include <vector>

#include "tests/jit/engine/samples.hpp"
#include "tests/support/everywhere.hpp"
#include "tests/support/throws.hpp"

namespace {

enum class Mode : std::uint8_t { downward, upward, towards_zero, traps, flushes };

Mode each_mode() {
  return GENERATE(Mode::downward, Mode::upward, Mode::towards_zero, Mode::traps, Mode::flushes);
}

/// The processor's control bits, without its flags.
std::uint64_t control_word() {
#if defined(__x86_64__)
  return (__builtin_ia32_stmxcsr() & ~0x3FU) | (std::uint64_t{1} * std::fegetround() << 32);
#else
  std::fenv_t environment;
  std::fegetenv(&environment);
  return environment.__fpcr;
#endif
}

void enter(Mode mode) {
  std::feclearexcept(FE_ALL_EXCEPT);
  if (mode == Mode::downward) std::fesetround(FE_DOWNWARD);
  if (mode == Mode::upward) std::fesetround(FE_UPWARD);
  if (mode == Mode::towards_zero) std::fesetround(FE_TOWARDZERO);
  if (mode == Mode::traps) feenableexcept(FE_ALL_EXCEPT);
  if (mode != Mode::flushes) return;
  std::fenv_t environment;
  std::fegetenv(&environment);
#if defined(__x86_64__)
  environment.__mxcsr |= 0x8040;
#else
  environment.__fpcr |= 1U << 24;
#endif
  std::fesetenv(&environment);
}

/// Runs `action` in `mode`, and checks that it is left in place, also by an exception.
template <class Action>
void in_mode(Mode mode, const Action& action) {
  struct Restore {
    std::uint64_t entered = control_word();
    ~Restore() {
      const std::uint64_t left = control_word();
      std::fesetenv(FE_DFL_ENV);
      CHECK(left == entered);
    }
  };
  enter(mode);
  const Restore restore;
  action();
}

// The C++ compiler works these out, in the default mode.
constexpr float tiny = 0x1.8p-130F;
constexpr float infinity = std::numeric_limits<float>::infinity();

}  // namespace

TEST_CASE("a kernel's arithmetic ignores the caller's mode") {
  EVERYWHERE(options);
  const auto third = tw::kernel(
      "third",
      [](tw::In<float> x, tw::In<float> by, tw::Out<float> y) {
        tw::store(y(tw::all), tw::load(x(tw::all)) / tw::load(by(tw::all)));
      },
      options);
  std::vector<float> x = {1, -1, 1, tiny, 0x1p-120F, 3e38F};
  std::vector<float> by = {3, 3, 0, 0.5, 0x1p20F, 0.5};
  std::vector<float> y(x.size());
  in_mode(each_mode(), [&] { third(tw::borrow(x), tw::borrow(by), tw::borrow(y)); });
  CHECK(y == std::vector{1.0F / 3, -1.0F / 3, infinity, 2 * tiny, 0x1p-140F, infinity});
}

TEST_CASE("literals, and arithmetic while tracing, ignore the caller's mode") {
  EVERYWHERE(options);
  const auto body = [three = 3.0F, small = tiny](tw::Out<float> y) {
    const tw::Tile zero = tw::zeros<float>({1, 1});
    tw::store(y(tw::slice(0, 1), tw::all), zero + 0.1);
    tw::store(y(tw::slice(1, 1), tw::all), zero + (1 / three));
    tw::store(y(tw::slice(2, 1), tw::all), zero + small);
    tw::store(y(tw::slice(3, 1), tw::all), tw::full<float>({1, 1}, -1) / three);
  };
  const auto constants = tw::kernel("constants", body, options);
  const tw::Tensor y = samples::floats(4, 1);
  std::string dump;
  in_mode(each_mode(), [&] {
    constants(y);
    dump = constants.compile(y).dump(tw::Stage::llvm);
  });
  CHECK(y.to_vector<float>() == std::vector{0.1F, 1.0F / 3, tiny, -1.0F / 3});
  CHECK(dump == constants.compile(y).dump(tw::Stage::llvm));
}

TEST_CASE("a number becomes a Scalar by rounding to nearest, whatever the caller's mode") {
  const Mode mode = each_mode();
  const auto received = [&]<class T>(T /*type*/, auto number) {
    const auto echo = tw::kernel("echo", [](tw::Scalar<T> value, tw::Out<T> y) {
      tw::store(y(tw::all, tw::all), tw::full<T>({1, 1}, value));
    });
    const tw::Tensor y = tw::Tensor::zeros<T>({1, 1});
    in_mode(mode, [&] { echo(number, y); });
    return y.to_vector<T>()[0];
  };
  CHECK(received(0.0F, 0.1) == 0.1F);
  CHECK(received(0.0F, 0.7) == 0.7F);
  CHECK(received(0.0F, (1 << 24) + 1) == 0x1p24F);
  CHECK(received(0.0F, (1 << 24) + 3) == 0x1.000004p24F);
  CHECK(received(0.0F, tiny) == tiny);
  CHECK(received(0.0F, 0x1.8p-130) == tiny);
  CHECK(received(0.0, tiny) == 0x1.8p-130);
  CHECK(received(0.0, 0.1L) == 0.1);
  CHECK(received(0.0, 0.7L) == 0.7);
  CHECK(received(0.0, ~std::uint64_t{0}) == 0x1p64);
  CHECK(received(tw::bf16(0), tiny).bits == 12);
  tw::test::check_throws([&] { received(0.0F, 1e39); }, "bad-argument", __LINE__ - 14);
}

TEST_CASE("conversions on the host ignore the caller's mode") {
  const tw::Tensor doubles = tw::Tensor::from_vector<double>({0.1, 0.7, 0x1.8p-130, 1e39}, {4});
  tw::Tensor narrowed;
  tw::Tensor widened;
  tw::bf16 small{};
  in_mode(each_mode(), [&] {
    narrowed = doubles.cast<float>();
    widened = narrowed.cast<double>();
    small = tiny;
  });
  CHECK(narrowed.to_vector<float>() == std::vector{0.1F, 0.7F, tiny, infinity});
  CHECK(widened.to_vector<double>() == std::vector<double>{0.1F, 0.7F, tiny, infinity});
  CHECK(small.bits == 12);
}
