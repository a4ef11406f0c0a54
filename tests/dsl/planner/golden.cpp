// The `graph` and `plan` dumps of a few kernels. TILEWRIGHT_UPDATE_GOLDEN=1 rewrites the files.
#include <sstream>

#include "tests/dsl/planner/kernels.hpp"
#include "tests/support/golden.hpp"

namespace tilewright::test {
namespace {

/// Counts lines from the kernel's first, so that moving a test changes no file.
std::string with_relative_lines(const std::string& dump) {
  constexpr std::string_view marker = "  ; golden.cpp:";
  std::istringstream lines(dump);
  std::string result;
  int first = 0;
  for (std::string line; std::getline(lines, line); result += line + '\n') {
    const std::size_t at = line.rfind(marker);
    if (at == std::string::npos) continue;
    const int number = std::stoi(line.substr(at + marker.size()));
    if (first == 0) first = number;
    line = line.substr(0, at) + "  ; +" + std::to_string(number - first);
  }
  return result;
}

void check_dumps(const Compiled& compiled) {
  check_golden(compiled.name(), with_relative_lines(compiled.dump(Stage::graph) + '\n' +
                                                    compiled.dump(Stage::plan)));
}

TEST_CASE("the dumps of a softmax") {
  const auto softmax = kernel("softmax", [](X x, Y y) {
    parallel_for(tiles(x.shape(0), 128), [&](const Slice& rows) {
      const Tile t = load(x(rows, all));
      const Tile e = exp(t - max(t, 1));
      store(y(rows, all), e / sum(e, 1));
    });
  });
  check_dumps(softmax.with_options(interpreted())
                  .compile(Tensor::empty<float>({300, 77}), Tensor::empty<float>({300, 77})));
}

TEST_CASE("the dumps of a matmul") {
  const auto product = kernel("matmul", [](X a, X b, Y c) {
    parallel_for(tiles(a.shape(0), 128), [&](const Slice& m) {
      parallel_for(tiles(b.shape(1), 512), [&](const Slice& n) {
        Tile acc = zeros<float>({m, n}, psum);
        serial_for(tiles(a.shape(1), 128), [&](const Slice& k) {
          // Named, since compilers evaluate a call's arguments in different orders.
          const Tile left = load(a(m, k));
          acc += matmul(left, load(b(k, n)));
        });
        store(c(m, n), acc);
      });
    });
  });
  const Tensor square = Tensor::empty<float>({600, 600});
  check_dumps(product.with_options(interpreted()).compile(square, square, square.clone()));
}

TEST_CASE("the dumps of each kind of pattern and storage") {
  const auto mixed = kernel("mixed", [](X x, const In<int>& ids, Y y) {
    const auto ring = allocate<float>({6, par_dim(4), 8}, sbuf, {.multi_buffer = 2});
    const auto high = allocate<float>({4, 8}, sbuf, {.name = "high", .address = 180'224});
    const auto spill = allocate<float>({4, 8}, hbm, {.name = "spill"});
    const Tile id = load(ids(all, new_axis));
    serial_for(6, [&](const Index& i) {
      ring[i] = load(x(id, all));
      high() = ring[i] * 2;
      store(spill(all, all), high);
      atomic_add(y(id, slice(7, 8, -1)), sum(load(spill(all, all).in_order()), 1));
    });
  });
  const Tensor table = Tensor::empty<float>({10, 8});
  check_dumps(
      mixed.with_options(interpreted()).compile(table, Tensor::zeros<int>({4}), table.clone()));
}

}  // namespace
}  // namespace tilewright::test
