// Each statement of a kernel here computes a value, and states the right one beside it.
#include <cmath>
#include <cstdint>
#include <functional>
#include <source_location>
#include <vector>

#include <tilewright/tilewright.hpp>

#include "tests/support/catch.hpp"

namespace tw = tilewright;

namespace {

/// Stores the last element of each tile that it is given, to be compared after the run.
class Expect {
 public:
  template <class X>
  void operator()(const X& value, double right,
                  std::source_location where = std::source_location::current()) {
    record(tw::cast<float>(value), right, where.line());
  }

  /// `body` gets x = [[1, 2, 3], [4, 5, 6]].
  static void in_kernel(const std::function<void(Expect&, tw::In<float>)>& body) {
    Expect expect;
    const auto kernel = tw::kernel("api", [&](tw::In<float> x, tw::Out<float> out) {
      expect.out_ = &out;
      body(expect, x);
    });
    const tw::Tensor results = tw::Tensor::zeros<float>({100});
    kernel(tw::Tensor::from_vector<float>({1, 2, 3, 4, 5, 6}, {2, 3}), results);
    const std::vector<float> found = results.to_vector<float>();
    for (std::size_t i = 0; i < expect.cases_.size(); ++i) {
      INFO("line " << expect.cases_[i].line << " gave " << found[i]);
      CHECK(std::abs(found[i] - expect.cases_[i].right) < 1e-4);
    }
  }

 private:
  void record(const tw::Tile<float>& tile, double right, unsigned line) {
    tw::store((*out_)(tw::slice(cases_.size(), 1)),
              tile(tw::slice(tile.shape(0) - 1, 1), tw::slice(tile.shape(1) - 1, 1)));
    cases_.push_back({right, line});
  }

  struct Case {
    double right;
    unsigned line;
  };
  const tw::Out<float>* out_ = nullptr;
  std::vector<Case> cases_;
};

}  // namespace

TEST_CASE("API: reciprocal") {
  Expect::in_kernel([](Expect& expect, tw::In<float> x) {
    const tw::Tile t = tw::load(x());
    expect(t * tw::reciprocal(tw::sum(t, 1)), 0.4);
  });
}

TEST_CASE("API: elementwise functions") {
  Expect::in_kernel([](Expect& expect, tw::In<float> x) {
    const tw::Tile<float> t = tw::load(x()) / 4;  // Its last element is 1.5.
    const tw::Expression<float> negative = -t;
    STATIC_REQUIRE(std::is_same_v<tw::In<float>::element_type, tw::Tile<float>::element_type>);
    expect(tw::abs(negative) + tw::sign(negative) - (tw::relu(negative) * t), 0.5);
    expect(tw::floor(t) + tw::ceil(t) + tw::trunc(negative) + tw::round(t), 4);
    expect(tw::maximum(t, 2) + tw::minimum(t, 1) + tw::pow(t, 2), 5.25);
    expect(tw::sqrt(t) * tw::rsqrt(t), 1);
    expect(tw::log(tw::exp(t)) + tw::exp2(t), 1.5 + std::exp2(1.5));
    expect(tw::sin(t) + tw::cos(t) + tw::atan(t), std::sin(1.5) + std::cos(1.5) + std::atan(1.5));
    expect(tw::tanh(t) + tw::erf(t), std::tanh(1.5) + std::erf(1.5));
    expect(tw::silu(t) / tw::sigmoid(t) + tw::softplus(t), 1.5 + std::log1p(std::exp(1.5)));
    expect(tw::gelu(t), 1.399789);
    expect(tw::gelu_tanh(t), 1.399572);
    expect(tw::where((t > 1 && t <= 2 && t != 2) || !(t >= 0) || t < 0 || t == 0, t, 9), 1.5);
    expect(tw::bitcast<std::uint32_t>(t) >> 22, 255);

    tw::Tile i = tw::cast<std::int32_t>(t * 4);
    expect(tw::floor_div(-i, 4) * 100 + tw::mod(-i, 5) * 10 + i % 4, -158);
    expect((((i << 2) | 1) & ~i) ^ 3, 26);
    (((((((((i += 4) -= 1) *= 6) /= 2) %= 16) &= 14) |= 1) ^= 2) <<= 2) >>= 1;
    expect(i, 18);
  });
}

TEST_CASE("API: making and reducing tiles") {
  Expect::in_kernel([](Expect& expect, tw::In<float> x) {
    const tw::Tile t = tw::load(x(tw::all, tw::all)).named("t");
    expect(tw::zeros<float>(t.shape(), tw::psum) + tw::full<float>({2, 3}, 7, tw::sbuf), 7);
    expect(tw::iota<std::int32_t>({2, 3}, 1) + tw::positions(tw::slice(10, 2), 0), 13);
    expect(tw::copy(tw::constant<float>({1, 2}, {8, 9}), tw::psum), 9);
    const tw::Tile counter = tw::iota({2, 3}, 1);
    expect(tw::random_bits(1, counter) != tw::random_bits(2, counter), 1);
    expect(tw::floor(tw::random_uniform(1, counter)), 0);
    expect(tw::abs(tw::random_normal(1, counter)) < 7, 1);

    expect(tw::sum(t.in_order(), 1) + tw::prod(t, {1}), 135);
    expect(tw::max(t.masked(t < 6), 1) * tw::min(t, -1), 20);
    expect(tw::mean(t, 1) + tw::variance(t, 1), 5 + (2.0 / 3));
    expect(tw::argmax(t, 1) - tw::argmin(t, 1), 2);
    expect(tw::any_of(t > 5, 1) && !tw::all_of(t > 5, 1), 1);
    expect(tw::partition_sum(t) + tw::partition_max(t), 15);
    expect(tw::cumsum(t, 1) + tw::linear_scan(2, t, 1, 1), 15 + 40);
    const tw::TopK<float> top = tw::top_k(t, 2);
    expect(top.values + tw::cast<float>(top.indices), 6);
    expect(tw::matmul(t, tw::transpose(t)), 77);
    expect(tw::sum(tw::broadcast_to(tw::expand_dims(t, 2), {2, 3, 4}), 2)(tw::all, tw::all, 0), 24);

    CHECK((t.rank() == 2 && t.shape(1) == 3 && t.npartitions() == 2 && t.partition_size() == 12));
    CHECK(t.expand_dims(1).broadcast_to({2, 5, 3}).shape_2d()[1] == 15);
    CHECK(t.shape().sizes().size() == 2);
  });
}

TEST_CASE("API: indices, loops and branches") {
  Expect::in_kernel([](Expect& expect, tw::In<float> x) {
    tw::Index n = x.extent(1);
    ((n += 2) -= 1) *= 2;
    expect(tw::floor_div(-n, 3) + tw::mod(-n, 3) + (n / 3) + (n % 3), 2);
    expect(tw::minimum(n, 1) - tw::maximum(n, 1), -7);
    expect((n > 1 && n >= 8 && n <= 8 && n != 1) || n < 0 || n == 0 || !n, 1);
    const tw::Slice odd = (tw::slice(0, 4, 2) + 2 - 1).take(3);
    expect(odd.start() + odd.length() + odd.capacity() + odd.step(), 10);

    tw::Tile total = tw::zeros<float>({1, 1});
    tw::serial_for(3, [&](tw::Index i) {
      tw::when(i == 1, [&] { total += 100; });
      tw::when(i > 0, [&] { total += 10; }, [&] { total = 1; });
    });
    tw::serial_for(tw::tiles(1, 3, 8),
                   [&](tw::Slice s) { total += tw::sum(tw::load(x(0, s)), 1); });
    expect(total, 126);
    expect(tw::to_index(tw::cast<std::int32_t>(total)), 126);

    const tw::KernelTensor<float> copy = tw::allocate<float>({2, 3}, tw::hbm);
    tw::parallel_for(tw::batches(x, 1), [&](const tw::Batch& row) {
      tw::parallel_for(tw::tiles(3, 2), [&](tw::Slice s) {
        tw::store(copy(row, s), tw::load(x(row.broadcast(), s)) + row.indices()[0]);
      });
    });
    expect(tw::load(copy()), 7);
  });
}

TEST_CASE("API: views, allocations and indirect access") {
  Expect::in_kernel([](Expect& expect, tw::In<float> x) {
    const tw::TensorView<const float> flat = x.named("x").view().reshape({6});
    expect(tw::load(flat.windows(0, 3, 2).permute({1, 0}).in_order()()), 5);
    expect(tw::load(flat.slice(tw::slice(1, 2)).expand_dims(0).broadcast_to({4, 2})()), 3);
    const tw::TensorRef<const float> column =
        x(std::vector<tw::Subscript>{tw::all, 1, tw::new_axis});
    expect(tw::load(column.in_order()), 5);
    const tw::Tile id = tw::constant<std::int32_t>({2, 1}, {1, 7});
    expect(tw::load(x(id, tw::all), id < 2, -1), -1);
    expect(tw::load(x(id, tw::all).skip_out_of_range()), 0);

    const tw::TensorOptions options = {
        .name = "fixed", .initial = 2, .address = 1024, .alignment = 64, .is_volatile = true};
    tw::KernelTensor<float> fixed = tw::allocate<float>({2, 4}, tw::Space::sbuf, options);
    tw::MemrefTile<float> corner = fixed.subtensor({2, 3});
    corner += tw::load(x());
    const tw::Tile at = tw::constant<std::int32_t>({2, 1}, {0, 3});
    tw::scatter(fixed(tw::all, at), tw::gather(fixed(tw::all, at * 0)) * 2);
    expect(fixed.view()(tw::all, tw::all), 12);

    const tw::TileSize partitions = tw::par_dim(2);
    const tw::KernelBlockTensor<float> blocks =
        tw::allocate<float>(tw::TileShape{4, partitions, 3}, tw::internal, {.multi_buffer = 2});
    blocks[3] = tw::load(x());
    expect(blocks[3], 6);

    const auto shared = tw::allocate<float>({2, 3}, tw::hbm, {.shared = true});
    tw::store(shared(), 1);
    tw::store(shared(), 50, tw::load(x()) < 6);
    tw::atomic_add(shared(), tw::load(x()));
    tw::atomic_max(shared(), 3);
    tw::atomic_min(shared(), 9);
    expect(tw::load(shared()), 7);
    tw::when(x.extent(0) > 2, [&] {
      tw::print("never", id);
      tw::print(id);
    });
  });
}
