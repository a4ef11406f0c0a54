// Each maths function's speed on one thread, beside SLEEF's and glibc's vector forms of it.
// docs/numerics.md quotes what this prints.
//
// Usage: bench_maths [FUNCTION...]. TILEWRIGHT_ISA chooses the instruction set of both sides.
#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <functional>
#include <limits>
#include <random>
#include <string>
#include <vector>

#include <tilewright/host_data.hpp>
#include <tilewright/tilewright.hpp>

#include "peers.hpp"

namespace maths {
namespace {

namespace tw = tilewright;

/// Three such arrays stay in the second-level cache.
constexpr std::size_t array_bytes = 64 << 10;
/// Every row is timed in each pass, so that no row meets only a busy spell of the machine.
constexpr int passes = 100;
constexpr int runs_in_pass = 8;
/// Every side's answers are checked. The tests hold ours to tighter bounds.
constexpr double most_ulps = 5;
constexpr double target = 0.9;

template <class T>
using Formula = tw::Tile<T> (*)(const tw::Tile<T>&, const tw::Tile<T>&);

template <class T>
struct Function {
  std::string name;
  int operands;
  double low;  ///< Of the first operand. The second is from -8 to 8.
  double high;
  Formula<T> ours;
  long double (*reference)(long double, long double);
};

#define FUNCTION(name, operands, low, high, ours, reference)                               \
  Function<T> {                                                                            \
    name, operands, low, high,                                                             \
        [](const auto& a, [[maybe_unused]] const auto& b) -> tw::Tile<T> { return ours; }, \
        [](long double a, [[maybe_unused]] long double b) { return reference; }            \
  }
#define UNARY(f, low, high) FUNCTION(#f, 1, low, high, tw::f(a), std::f(a))
#define BINARY(f, low, high) FUNCTION(#f, 2, low, high, tw::f(a, b), std::f(a, b))

/// In these ranges, no library leaves its fast path.
template <class T>
std::vector<Function<T>> functions() {
  return {UNARY(exp, -20, 20),     UNARY(exp2, -20, 20),
          UNARY(expm1, -20, 20),   UNARY(log, 0.01, 100),
          UNARY(log2, 0.01, 100),  UNARY(log10, 0.01, 100),
          UNARY(log1p, -0.9, 100), BINARY(pow, 0.01, 100),
          UNARY(sin, -10, 10),     UNARY(cos, -10, 10),
          UNARY(tan, -10, 10),     UNARY(asin, -1, 1),
          UNARY(acos, -1, 1),      UNARY(atan, -10, 10),
          BINARY(atan2, -10, 10),  UNARY(sinh, -20, 20),
          UNARY(cosh, -20, 20),    UNARY(tanh, -5, 5),
          UNARY(cbrt, -100, 100),  BINARY(hypot, -10, 10),
          UNARY(erf, -4, 4),       UNARY(erfc, -4, 8),
          UNARY(sqrt, 0.01, 100),  FUNCTION("fmod", 2, -100, 100, a % b, std::fmod(a, b))};
}

template <class T>
tw::Tensor uniform(double low, double high, unsigned seed) {
  std::mt19937 bits(seed);
  std::uniform_real_distribution<double> pick(low, high);
  std::vector<T> values(array_bytes / sizeof(T));
  for (T& value : values) value = static_cast<T>(pick(bits));
  return tw::Tensor::from_vector<T>(values, {values.size()});
}

int vector_bytes(tw::Isa isa) {
  const auto allows = [&](tw::Isa some) {
    return isa == some || (isa == tw::Isa::native && tw::runs_here(some));
  };
  return allows(tw::Isa::avx512) ? 64 : allows(tw::Isa::avx2) ? 32 : 16;
}

template <class T>
double worst_ulps(const Function<T>& f, const T* a, const T* b, const T* results) {
  long double worst = 0;
  for (std::size_t i = 0; i < array_bytes / sizeof(T); ++i) {
    const long double right = f.reference(a[i], b[i]);
    const long double error = std::ldexp(std::abs(results[i] - right),
                                         std::numeric_limits<T>::digits - 1 - std::ilogb(right));
    if (std::isnan(error)) return INFINITY;
    worst = std::max(worst, error);
  }
  return static_cast<double>(worst);
}

struct Side {
  std::function<void()> run;  ///< Empty if there is no such function.
  double ulps = 0;
  double seconds = INFINITY;
};

struct Row {
  std::string name;
  const char* type;
  std::size_t count;
  std::array<Side, 3> sides;  ///< Ours, SLEEF's and glibc's.

  /// Infinite if there is no peer.
  [[nodiscard]] double ratio() const {
    return std::min(sides[1].seconds, sides[2].seconds) / sides[0].seconds;
  }
};

template <class T>
Row prepare(const Function<T>& f) {
  constexpr std::size_t count = array_bytes / sizeof(T);
  const tw::Tensor a = uniform<T>(f.low, f.high, 1);
  const tw::Tensor b = uniform<T>(-8, 8, 2);
  const tw::Tensor results = tw::Tensor::zeros<T>({count});
  const auto body = [f](tw::In<T> x, tw::In<T> y, tw::Out<T> z) {
    tw::serial_for(tw::tiles(x.extent(0), 2048), [&](const tw::Slice& part) {
      const tw::Tile first = tw::load(x(part));
      tw::store(z(part), f.ours(first, f.operands == 2 ? tw::load(y(part)) : first));
    });
  };
  const auto kernel = tw::kernel(f.name, body, {.engine = tw::Engine::jit, .threads = 1});
  const Form form{f.name, f.operands, sizeof(T), vector_bytes(kernel.options().isa)};
  const T* x = tw::host_data<T>(a);
  const T* y = tw::host_data<T>(b);
  T* z = tw::host_data<T>(results);

  const auto side = [&](const Loop& loop) -> Side {
    if (!loop) return {};
    std::fill_n(z, count, std::numeric_limits<T>::quiet_NaN());
    loop(x, y, z, count);
    return {[=] { loop(x, y, z, count); }, worst_ulps(f, x, y, z)};
  };
  // Ours keeps the tensors alive for all three.
  const Loop ours = [=](auto...) { kernel(a, b, results); };
  return {f.name,
          sizeof(T) == 4 ? "float" : "double",
          count,
          {side(ours), side(sleef(form)), side(libmvec(form))}};
}

template <class T>
void add_rows(const std::vector<std::string>& names, std::vector<Row>& rows) {
  for (const Function<T>& f : functions<T>()) {
    if (names.empty() || std::ranges::count(names, f.name) != 0) rows.push_back(prepare(f));
  }
}

void time(Side& side) {
  for (int run = 0; side.run && run < runs_in_pass; ++run) {
    const auto start = std::chrono::steady_clock::now();
    side.run();
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    side.seconds = std::min(side.seconds, taken.count());
  }
}

void print(const Row& row) {
  std::printf("| %-5s | %-6s |", row.name.c_str(), row.type);
  for (const Side& side : row.sides) {
    if (side.run) {
      std::printf(" %6.3f | %4.1f |", side.seconds * 1e9 / static_cast<double>(row.count),
                  side.ulps);
    } else {
      std::printf(" %6s | %4s |", "", "");
    }
  }
  std::isinf(row.ratio()) ? std::puts("       |") : std::printf(" %5.2f |\n", row.ratio());
}

/// Gives the exit status.
int report(const std::vector<Row>& rows) {
  std::puts("Nanoseconds for each element, and the largest error in ulp. The ratio is our speed");
  std::puts("over the faster peer's.\n");
  std::puts("|       | Type   |   Ours |  ulp |  SLEEF |  ulp |  glibc |  ulp | Ratio |");
  std::puts("|-------|--------|--------|------|--------|------|--------|------|-------|");
  int compared = 0;
  int slow = 0;
  int wrong = 0;
  double logarithms = 0;
  for (const Row& row : rows) {
    print(row);
    for (const Side& side : row.sides) wrong += side.ulps > most_ulps ? 1 : 0;
    if (std::isinf(row.ratio())) continue;
    ++compared;
    slow += row.ratio() < target ? 1 : 0;
    logarithms += std::log(row.ratio());
  }
  if (compared == 0) {
    std::puts("\nNothing was compared: no such function, or neither library is installed.");
    return 2;
  }
  std::printf("\nGeometric mean %.2f. %d of %d are under %.1f, and %d answers are wrong.\n",
              std::exp(logarithms / compared), slow, compared, target, wrong);
  return wrong == 0 ? 0 : 1;
}

}  // namespace
}  // namespace maths

int main(int count, char** words) {
  const std::vector<std::string> names(words + 1, words + count);
  std::vector<maths::Row> rows;
  maths::add_rows<float>(names, rows);
  maths::add_rows<double>(names, rows);
  for (int pass = 0; pass < maths::passes; ++pass) {
    for (maths::Row& row : rows) std::ranges::for_each(row.sides, maths::time);
  }
  return maths::report(rows);
}
