#include <cstdint>

#include <tilewright/tilewright.hpp>

#include "tests/support/catch.hpp"

namespace tw = tilewright;

namespace {

// Counting needs only the plan.
const tw::Options planned = {.engine = tw::Engine::interpreter};

template <class Body>
tw::Work work_of(Body body, std::vector<tw::Argument> arguments) {
  return tw::count_work(tw::Call(tw::kernel("counted", body, planned), std::move(arguments)));
}

tw::Tensor floats(const tw::IntList& shape) { return tw::Tensor::zeros<float>(shape); }

}  // namespace

TEST_CASE("a ragged matmul of run-time sizes counts 2MNK, and each matrix once") {
  const auto body = [](tw::In<float> a, tw::In<float> b, tw::Out<float> c) {
    tw::parallel_for(tw::tiles(a.extent(0), 128), [&](tw::Slice m) {
      tw::parallel_for(tw::tiles(b.extent(1), 64), [&](tw::Slice n) {
        tw::Tile acc = tw::zeros<float>({m, n}, tw::psum);
        tw::serial_for(tw::tiles(a.extent(1), 128), [&](tw::Slice k) {
          acc += tw::matmul(tw::load(a(m, k)), tw::load(b(k, n)));
        });
        tw::store(c(m, n), acc);
      });
    });
  };
  const tw::Work work = work_of(body, {floats({300, 130}), floats({130, 77}), floats({300, 77})});
  CHECK(work.flops == 2.0 * 300 * 130 * 77);
  CHECK(work.bytes == 4.0 * ((300 * 130) + (130 * 77) + (300 * 77)));
  CHECK(work.tile_bytes == 4.0 * ((2 * 300 * 130) + (3 * 130 * 77) + (300 * 77)));
  CHECK(work.exact);
  CHECK(work_of(body, {floats({0, 5}), floats({5, 7}), floats({0, 7})}).flops == 0);
}

TEST_CASE("a softmax counts five operations for each element, and a broadcast input once") {
  const auto body = [](tw::In<float> x, tw::Out<float> y) {
    tw::parallel_for(tw::tiles(x.extent(0), 128), [&](tw::Slice rows) {
      const tw::Tile t = tw::load(x(rows, tw::all));
      const tw::Tile e = tw::exp(t - tw::max(t, 1));
      tw::store(y(rows, tw::all), e / tw::sum(e, 1));
    });
  };
  const tw::Work work = work_of(body, {floats({77}).broadcast_to({300, 77}), floats({300, 77})});
  CHECK(work.flops == 5.0 * 300 * 77);
  CHECK(work.bytes == 4.0 * (77 + (300 * 77)));
}

TEST_CASE("branches, scalars and triangular loops count what runs") {
  const auto body = [](tw::Scalar<std::int64_t> count, tw::InOut<float> y) {
    tw::serial_for(tw::Index(count), [&](tw::Index i) {
      tw::when(tw::mod(i, 2) == 0, [&] {
        tw::serial_for(tw::tiles(i, 8),
                       [&](tw::Slice s) { tw::store(y(s), tw::load(y(s)) * 2.0F); });
      });
    });
  };
  const tw::Work work = work_of(body, {21, floats({100})});
  CHECK(work.flops == 110);  // 0 + 2 + ... + 20
  CHECK(work.exact);
}

TEST_CASE("a huge loop is counted at once, and a huge uneven one is estimated") {
  const auto body = [](tw::Scalar<std::int64_t> count, tw::InOut<float> y) {
    tw::serial_for(tw::Index(count),
                   [&](tw::Index) { tw::store(y(tw::all), tw::load(y(tw::all)) + 1.0F); });
  };
  const tw::Work work = work_of(body, {1'000'000'000'000, floats({3})});
  CHECK(work.flops == 3e12);
  CHECK(work.exact);

  const auto half = [](tw::Scalar<std::int64_t> count, tw::InOut<float> y) {
    tw::serial_for(tw::Index(count) * 2, [&](tw::Index i) {
      tw::when(i < count, [&] { tw::store(y(tw::all), tw::load(y(tw::all)) + 1.0F); });
    });
  };
  const tw::Work estimate = work_of(half, {1'000'000'000'000, floats({3})});
  CHECK(estimate.flops > 2.99e12);
  CHECK(estimate.flops < 3.01e12);
  CHECK(!estimate.exact);
}

TEST_CASE("lengths loaded from an input are exact, and computed ones are marked") {
  const auto make = [](bool computed) {
    return [computed](tw::In<std::int32_t> lengths, tw::InOut<float> y) {
      tw::parallel_for(y.shape(0), [&](tw::Index row) {
        tw::Tile length = tw::load(lengths(tw::slice(row, 1)));
        if (computed) length = length * length;
        tw::serial_for(tw::tiles(tw::to_index(length), 8),
                       [&](tw::Slice s) { tw::store(y(row, s), tw::exp(tw::load(y(row, s)))); });
      });
    };
  };
  const tw::Tensor lengths = tw::Tensor::from_vector<std::int32_t>({3, 0, 20}, {3});
  const tw::Work loaded = work_of(make(false), {lengths, floats({3, 400})});
  CHECK(loaded.flops == 23);
  CHECK(loaded.bytes == 4.0 * (3 + 23 + 23));
  CHECK(loaded.exact);
  CHECK(!work_of(make(true), {lengths, floats({3, 400})}).exact);
}
