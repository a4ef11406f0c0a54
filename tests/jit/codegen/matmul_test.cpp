// Every form of matmul against plain loops, on small whole numbers so that the answer is exact.
#include <array>

#include "tests/jit/codegen/samples.hpp"
#include "tests/support/everywhere.hpp"

namespace tilewright::test {
namespace {

using Sizes = std::array<std::int64_t, 3>;

/// Edges of the register blocks, each form's threshold, and a K that takes several trips.
const std::vector<Sizes> awkward = {{1, 128, 1},  {1, 301, 203},  {3, 77, 130},   {8, 5, 3},
                                    {50, 131, 1}, {128, 64, 100}, {13, 4201, 70}, {7, 0, 9}};

/// This CPU's instructions with another's registers. Dot instructions that it lacks are spelled
/// out, so their layouts are tested everywhere.
AnyKernel shaped_like_avx512(const AnyKernel& kernel, bool dots) {
  detail::Machine machine = detail::machine_for(Isa::native);
  if (!machine.x86) return kernel;
  machine.vector_bytes = 64;
  machine.vector_registers = 32;
  machine.instructions =
      detail::cpu::avx512 | (dots ? detail::cpu::avx512_vnni | detail::cpu::avx512_bf16 : 0);
  return detail::with_machine(kernel, machine);
}

void check_product(const AnyKernel& kernel, const Tensor& a, const Tensor& b, DType sum) {
  INFO(a.shape(0) << " x " << a.shape(1) << " x " << b.shape(1));
  const Tensor c = random_integers(sum, {a.shape(0), b.shape(1)}, 3);
  kernel.call({a, b, c});
  CHECK(difference(c, product_of(a, b)) == "");
}

template <class A, class B>
void check_bytes() {
  const auto whole_range = [](DType type, std::int64_t rows, std::int64_t columns) {
    const int low = type == DType::i8 ? -128 : 0;
    return random_integers(type, {rows, columns}, rows, low, low + 255);
  };
  const AnyKernel kernel = plain_matmul<A, B, std::int32_t>();
  for (const auto& [m, k, n] : {Sizes{20, 135, 83}, Sizes{2, 33, 40}}) {
    for (const AnyKernel& form :
         {kernel, shaped_like_avx512(kernel, true), shaped_like_avx512(kernel, false)}) {
      check_product(form, whole_range(dtype_of<A>, m, k), whole_range(dtype_of<B>, k, n),
                    DType::i32);
    }
  }
}

}  // namespace

TEST_CASE("Matmul is right in each form, with B plain, transposed or packed") {
  std::vector<AnyKernel> kernels = {shaped_like_avx512(plain_matmul(), false)};
  for (const Options& options : every_isa()) kernels.push_back(plain_matmul(options));
  for (const auto& [m, k, n] : awkward) {
    const Tensor a = random_integers(DType::f32, {m, k}, 1);
    const Tensor b = random_integers(DType::f32, {k, n}, 2);
    for (const AnyKernel& kernel : kernels) {
      for (const Tensor& right : {b, b.permute({1, 0}).clone().permute({1, 0}), pack(b)})
        check_product(kernel, a, right, DType::f32);
    }
  }
}

TEST_CASE("A product that goes straight to HBM writes nothing outside its tile") {
  std::vector<AnyKernel> kernels = {shaped_like_avx512(plain_matmul(), false)};
  for (const Options& options : every_isa()) kernels.push_back(plain_matmul(options));
  for (const auto& [m, k, n] : {Sizes{12, 9, 128}, Sizes{301, 9, 267}, Sizes{7, 9, 319}}) {
    const Tensor a = random_integers(DType::f32, {m, k}, 1);
    const Tensor b = random_integers(DType::f32, {k, n}, 2);
    const auto inside = [&, m = m, n = n](const Tensor& c) {
      return c.slice(0, 1, m).slice(1, 3, n);
    };
    const Tensor before = random_integers(DType::f32, {m + 8, n + 70}, 3);
    const Tensor expected = before.clone();
    inside(expected).copy_from(tensor_of(DType::f32, {m, n}, product_of(a, b)));
    for (const AnyKernel& kernel : kernels) {
      const Tensor c = before.clone();
      kernel.call({a, b, inside(c)});
      CHECK(difference(c, expected) == "");
      CHECK(kernel.compile_for({a, b, inside(c)})
                .dump(Stage::schedule)
                .find("then, for each result") != std::string::npos);
    }
  }
}

TEST_CASE("A product may overwrite either of its operands") {
  const auto multiply = kernel("multiply", [](In<float> a, In<float> b, Out<float> c) {
    store(c(all, all), matmul(load(a(all, all)), load(b(all, all))));
  });
  for (const int target : {0, 1}) {
    const std::array operands = {random_integers(DType::f32, {128, 128}, 1),
                                 random_integers(DType::f32, {128, 128}, 2)};
    const auto expected = product_of(operands[0], operands[1]);
    multiply(operands[0], operands[1], operands.at(target));
    CHECK(difference(operands.at(target), expected) == "");
  }
}

TEST_CASE("Matmul is right over scattered pages") {
  const SmallPages pages;
  for (const auto& [m, k, n] : {Sizes{2, 300, 90}, Sizes{70, 300, 90}}) {
    const Tensor a = random_integers(DType::f32, {k, m}, 1).permute({1, 0});
    const Tensor b = random_integers(DType::f32, {k, n}, 2);
    for (const Tensor& right : {b, pack(b)}) check_product(plain_matmul(), a, right, DType::f32);
  }
}

TEST_CASE("Bytes multiply exactly for each mix of signs and each instruction") {
  check_bytes<std::int8_t, std::int8_t>();
  check_bytes<std::int8_t, std::uint8_t>();
  check_bytes<std::uint8_t, std::int8_t>();
  check_bytes<std::uint8_t, std::uint8_t>();
}

TEST_CASE("bf16 pairs are right at an odd depth, whatever lies after A's rows") {
  const Tensor wide =
      tensor_of(DType::bf16, {20, 136}, std::vector<double>(20 * 136UL, std::nan("")));
  const AnyKernel kernel = shaped_like_avx512(plain_matmul<bf16>(), true);
  // This leaves NaN in the arena, where the next call's padding will be.
  kernel.call({wide, random_integers(DType::bf16, {136, 83}, 2), Tensor::zeros<float>({20, 83})});
  check_product(kernel, random_integers(DType::bf16, {20, 135}, 1),
                random_integers(DType::bf16, {135, 83}, 2), DType::f32);
}

TEST_CASE("Windows that are reshaped into A are right, and are copied only if they have edges") {
  EVERYWHERE(options);
  // The height and width of a window, the channels, the step between windows, and the edge.
  using Case = std::array<std::int64_t, 5>;
  const Case sizes = GENERATE(Case{3, 3, 3, 2, 0}, Case{1, 1, 40, 2, 0}, Case{2, 3, 7, 1, 0},
                              Case{3, 3, 150, 1, 0}, Case{3, 3, 8, 1, 1});
  const std::int64_t height = sizes[0];
  const std::int64_t run = sizes[1] * sizes[2];
  const std::int64_t step = sizes[3] * sizes[2];
  const std::int64_t edge = sizes[4];
  const Tensor x = random_integers(DType::f32, {7, 9 * sizes[2]}, 1);
  const std::vector<float> pixels = x.to_vector<float>();
  std::vector<float> terms;
  for (std::int64_t top = -edge; top + height <= x.shape(0); ++top) {
    for (std::int64_t left = 0; left + run <= x.shape(1); left += step) {
      for (std::int64_t k = 0; k < height * run; ++k)
        terms.push_back(pixels[(std::max(top + (k / run), 0L) * x.shape(1)) + left + (k % run)]);
    }
  }
  const Tensor a = borrow(terms.data(), {std::ssize(terms) / (height * run), height * run});
  const auto body = [=](In<float> x, In<float> b, Out<float> c) {
    const auto windows = x.reshape({x.shape(0), x.shape(1)})
                             .padded(0, edge, 0, Edge::nearest)
                             .windows(0, height)
                             .windows(1, run, step)
                             .reshape({-1, height * run});
    parallel_for(tiles(c.shape(0), 16), [&](Slice m) {
      Tile sums = zeros<float>({m, c.shape(1)});
      serial_for(tiles(b.shape(0), 100),
                 [&](Slice k) { sums += matmul(load(windows(m, k)), load(b(k, all))); });
      store(c(m, all), sums);
    });
  };
  const auto product = kernel("product", body, options);
  const Tensor b = random_integers(DType::f32, {a.shape(1), 70}, 2);
  const Tensor c = random_integers(DType::f32, {a.shape(0), 70}, 3);
  product(x, b, c);
  CHECK(difference(c, product_of(a, b)) == "");
  const std::string schedule = product.compile(x, b, c).dump(Stage::schedule);
  const std::size_t load = schedule.find("= load arg0[");
  REQUIRE(load != std::string::npos);
  INFO(schedule);
  CHECK((schedule.find("(in place)", load) < schedule.find('\n', load)) == (edge == 0));
}

TEST_CASE("A few blocks of rows fetch the next tile of a large B that was packed ahead") {
  const AnyKernel kernel = plain_matmul();
  const Tensor b = pack(random_integers(DType::f32, {2100, 530}, 2));
  const auto fetches_panels = [&](std::int64_t rows) {
    const Tensor a = Tensor::zeros<float>({rows, 2100});
    return kernel.compile_for({a, b, Tensor::zeros<float>({rows, 530})})
               .dump(Stage::loops)
               .find("prefetch arg1") != std::string::npos;
  };
  CHECK(fetches_panels(25));
  CHECK_FALSE(fetches_panels(2000));
  check_product(kernel, random_integers(DType::f32, {25, 2100}, 1), b, DType::f32);
}

TEST_CASE("Packed operands are reused within a call, and never from one call to the next") {
  // The position within a tile pins the tile size, so the grid has many points with the same B.
  const auto pinned = kernel("pinned", [](In<float> a, In<float> b, Out<float> c) {
    parallel_for(tiles(a.shape(0), 16), [&](Slice m) {
      Tile acc = iota<float>({m, b.shape(1)}, 0) * 0;
      serial_for(tiles(a.shape(1), 32), [&](Slice k) {
        acc = acc * 1 + matmul(load(a(m, k)), load(b(k, all)) * 2) * 0.5;
      });
      store(c(m, all), acc);
    });
  });
  const Tensor a = random_integers(DType::f32, {100, 90}, 1);
  std::vector<float> b(90 * 40UL, 1);
  const Tensor right = borrow(b.data(), {90, 40});
  CHECK(pinned.compile(a, right, Tensor::zeros<float>({100, 40}))
            .dump(Stage::schedule)
            .find("reused from 3 slot") != std::string::npos);
  check_product(pinned, a, right, DType::f32);
  b = random_integers(DType::f32, {90, 40}, 2).to_vector<float>();
  check_product(pinned, a, borrow(b.data(), {90, 40}), DType::f32);
}

}  // namespace tilewright::test
