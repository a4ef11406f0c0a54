// How tracing and planning grow with the graph. docs/limits.md quotes what this prints.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <functional>
#include <limits>
#include <vector>

#include <tilewright/tilewright.hpp>

namespace {

namespace tw = tilewright;
using X = const tw::In<float>&;
using Y = const tw::Out<float>&;

struct Shape {
  const char* name;
  std::function<void(X, Y, int)> body;  ///< Unrolls as many steps as it is asked to.
  bool in_place = false;
};

void softmax(X x, Y y, int /*steps*/) {
  tw::parallel_for(tw::tiles(x.extent(0), 128), [&](const tw::Slice& rows) {
    const tw::Tile t = tw::load(x(rows, tw::all));
    const tw::Tile e = tw::exp(t - tw::max(t, 1));
    tw::store(y(rows, tw::all), e / tw::sum(e, 1));
  });
}

void matmul(X x, Y y, int /*steps*/) {
  tw::parallel_for(tw::tiles(y.extent(0), 128), [&](const tw::Slice& m) {
    tw::parallel_for(tw::tiles(y.extent(1), 512), [&](const tw::Slice& n) {
      tw::Tile acc = tw::zeros<float>({m, n}, tw::psum);
      tw::serial_for(tw::tiles(x.extent(1), 128), [&](const tw::Slice& k) {
        acc += tw::matmul(tw::load(x(m, k)), tw::load(x(k, n)));
      });
      tw::store(y(m, n), acc);
    });
  });
}

void chain(X x, Y y, int steps) {
  tw::Tile t = tw::load(x(0, tw::all));
  for (int k = 0; k < steps; ++k) t = (t * t) + k;
  tw::store(y(0, tw::all), t);
}

void stores(X x, Y y, int steps) {
  tw::parallel_for(tw::tiles(x.extent(1), 64), [&](const tw::Slice& part) {
    for (int k = 0; k < steps; ++k) tw::store(y(k, part), tw::load(x(k, part)));
  });
}

void loops(X x, Y y, int steps) {
  tw::parallel_for(4, [&](const tw::Index& i) {
    for (int k = 0; k < steps; ++k) {
      tw::serial_for(2, [&](const tw::Index& j) {
        tw::store(y((i * 2 * steps) + (2 * k) + j, tw::all), tw::load(x(j, tw::all)));
      });
    }
  });
}

void live_tiles(X x, Y y, int steps) {
  std::vector<tw::Tile<float>> held;
  held.reserve(steps);
  for (int k = 0; k < steps; ++k) held.push_back(tw::load(x(k, tw::all)));
  for (int k = 0; k < steps; ++k) tw::store(y(k, tw::all), held[k]);
}

void planes(X x, Y y, int steps) {
  tw::parallel_for(x.extent(0), [&](const tw::Index& i) {
    for (int k = 0; k < steps; ++k) tw::store(y((k * x.extent(0)) + i, 0), 1);
  });
}

/// Prints the least time of a few compilations for each pass, in milliseconds.
void report(const Shape& shape, int steps, int repeats) {
  const tw::Tensor x = tw::Tensor::empty<float>({8, 8});
  const tw::Tensor y = shape.in_place ? x : x.clone();
  const auto body = [&](X in, Y out) { shape.body(in, out, steps); };
  double trace = std::numeric_limits<double>::infinity();
  double plan = trace;
  for (int repeat = 0; repeat < repeats; ++repeat) {
    const tw::Compiled compiled =
        tw::kernel("shape", body, {.engine = tw::Engine::interpreter}).compile(x, y);
    for (const tw::PassTime& pass : compiled.passes()) {
      if (pass.name == "trace") trace = std::min(trace, pass.seconds);
      if (pass.name == "plan") plan = std::min(plan, pass.seconds);
    }
  }
  std::printf("%-16s %6d steps: trace %8.3f ms, plan %8.3f ms\n", shape.name, steps, 1e3 * trace,
              1e3 * plan);
}

void report_refusal(const Shape& shape, int steps = 1'000'000) {
  const auto start = std::chrono::steady_clock::now();
  try {
    report(shape, steps, 1);
  } catch (const tw::Error& error) {
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    std::printf("%-16s %s after %.2f s\n", shape.name, error.code().c_str(), taken.count());
  }
}

}  // namespace

int main() try {
  report({"softmax", softmax}, 1, 50);
  report({"matmul", matmul}, 1, 50);
  for (const Shape& shape :
       {Shape{"chain", chain}, Shape{"stores", stores}, Shape{"stores in place", stores, true},
        Shape{"loops", loops}, Shape{"live tiles", live_tiles}}) {
    for (const int steps : {100, 1000, 10'000}) report(shape, steps, 3);
  }
  report_refusal({"endless stores", stores});
  report_refusal({"endless chain", chain});
  report_refusal({"unlike stores", planes}, 1000);
} catch (const tw::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
