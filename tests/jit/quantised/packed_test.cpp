// Kernels on matrices that were packed ahead of time.
#include "tests/jit/quantised/machines.hpp"

namespace tilewright::test {
namespace {

template <class A, class B, class C>
void check_packed_product(const Options& options) {
  const auto body = [](In<A> a, In<B> b, In<B> b_transposed, Out<C> c, Out<C> d) {
    parallel_for(tiles(c.shape(1), 32), [&](Slice n) {
      store(c(all, n), matmul(load(a()), load(b(all, n))));
      store(d(all, n), matmul(load(a()), transpose(load(b_transposed(n, all)))));
    });
  };
  for (const auto& [rows, keeps] : {std::pair(1, false), {13, true}}) {
    INFO(name_of(dtype_of<B>) << ", " << rows << " rows");
    const Tensor a = random_integers(dtype_of<A>, {rows, 37}, 1, 0, 7);
    const Tensor b = random_integers(dtype_of<B>, {37, 43}, 2);
    const Tensor c = Tensor::zeros<C>({rows, 43});
    const Tensor d = Tensor::zeros<C>({rows, 43});
    kernel("packed", body, options)(a, pack(b, {.keep_unpacked = keeps}),
                                    pack(b.permute({1, 0}), {.axis = 1, .keep_unpacked = keeps}), c,
                                    d);
    CHECK(difference(c, product_of(a, b)) == "");
    CHECK(difference(d, product_of(a, b)) == "");
  }
}

TEST_CASE("A product takes a packed matrix of any type, along either axis") {
  EVERYWHERE(options);
  check_packed_product<float, float, float>(options);
  check_packed_product<double, double, double>(options);
  check_packed_product<bf16, bf16, float>(options);
  check_packed_product<float, f16, float>(options);
  check_packed_product<std::uint8_t, std::int8_t, std::int32_t>(options);
  check_packed_product<std::int16_t, std::int16_t, std::int32_t>(options);
}

TEST_CASE("A matrix with nothing but panels can be read in any other way too") {
  EVERYWHERE(options);
  using Byte = std::uint8_t;
  const auto body = [](In<Byte> x, In<int> ids, Out<Byte> mirrored, Out<Byte> chosen) {
    store(mirrored(), load(x(all, slice(x.shape(1) - 1, x.shape(1), -1))));
    store(chosen(), load(x(load(ids(all, new_axis)), all)));
  };
  const Packing packing = GENERATE(Packing{0, 0, 0, false}, Packing{1, 18, 2, false});
  const Tensor x = random_integers(DType::u8, {21, 54}, 1, 0, 255);
  const Tensor mirrored = Tensor::zeros<Byte>({21, 54});
  const Tensor chosen = Tensor::zeros<Byte>({3, 54});
  kernel("reads", body, options)(pack(x, packing), tensor_of(DType::i32, {3}, {20, 11, 2}),
                                 mirrored, chosen);
  CHECK(difference(mirrored, x.slice(1, 53, 54, -1)) == "");
  CHECK(difference(chosen, x.slice(0, 20, 3, -9)) == "");
}

}  // namespace
}  // namespace tilewright::test
