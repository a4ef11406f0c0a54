// The accessors and the SPMD launcher.
#include <atomic>

#include "tests/runtime/common.hpp"

namespace tilewright::test {
namespace {

TEST_CASE("one expression over four tensors is right, though there are three windows") {
  const std::vector<float> values = counting<float>(6);
  const Tensor x = Tensor::from_vector(values, {2, 3});
  const Tensor y = borrow(values, {3, 2}).permute({1, 0});
  const Tensor z = borrow(&values[5], {2, 3}, {0, -1});
  std::vector<float> result(6);
  const Tensor sum = borrow(result, {2, 3});

  const tw::TensorAccessor<const float, 2> a(x), b(y), c(z);
  const tw::TensorAccessor<float, 2> out(sum);
  for (std::int64_t i = 0; i < out.shape(0); ++i) {
    for (std::int64_t j = 0; j < out.shape(1); ++j) out[i][j] = (a[i][j] * b[i][j]) + c[i][j];
  }
  CHECK(result == std::vector<float>{5, 6, 11, 8, 16, 28});
  out[0][0] = out[1][2];
  out[0][0] += 1;
  CHECK(result[0] == 29);

  CHECK_ERROR(a[1][3], "out-of-bounds", "index 3", "dimension 1", "[2, 3]");
  CHECK_ERROR(a[-1], "out-of-bounds", "index -1");
  CHECK_ERROR((TensorAccessor<float, 1>(x)), "rank-mismatch");
  CHECK_ERROR((TensorAccessor<int, 2>(x)), "dtype-mismatch");
  CHECK_ERROR((TensorAccessor<float, 2>(y)), "bad-destination");
}

TEST_CASE("streams go through any view in row-major order") {
  const bool transposed = GENERATE(false, true);
  const IntList order = transposed ? IntList{1, 0} : IntList{0, 1};
  const Tensor x = Tensor::from_vector(counting<int>(70 * 70), {70, 70}).permute(order);
  const Tensor y = Tensor::zeros<int>({70, 70}).permute(order);
  std::vector<int> seen;
  TensorReadStream<int> in(x);
  TensorWriteStream<int> out(y);
  while (in.remaining() > 0) out.write(seen.emplace_back(in.read()));
  CHECK_ERROR(in.read(), "out-of-bounds", "4900");
  CHECK_ERROR(out.write(1), "out-of-bounds", "4900");
  out.close();
  CHECK(seen == x.to_vector<int>());
  CHECK(seen == y.to_vector<int>());
}

TEST_CASE("a stream's writes are visible once it is closed") {
  std::vector<int> values = {7, 7, 7};
  TensorWriteStream<int> out(borrow(values));
  out.write(1);
  CHECK(values[0] == 7);
  out.close();
  CHECK(values == std::vector<int>{1, 7, 7});
  CHECK_ERROR(out.write(2), "bad-argument", "closed");
  TensorWriteStream<int>(borrow(values)).write(3);
  CHECK(values[0] == 3);
}

TEST_CASE("bulk copies cross pages and stay inside their tensors") {
  const SmallPages small;
  const Tensor x = Tensor::from_vector(counting<int>(5000), {50, 100});
  const Tensor y = Tensor::zeros<int>({5000});
  const TcmBuffer<int> buffer(3000);
  TensorTcmAccessor<const int>(x).tensor_to_tcm(buffer.span(), 2000);
  const TensorTcmAccessor<int> out(y);
  out.tcm_to_tensor(buffer.span(), 2000);
  q7_memcpy(y.q7_data_ptr(), x.q7_data_ptr(), 2000 * sizeof(int));
  CHECK(y.to_vector<int>() == counting<int>(5000));

  CHECK_ERROR(out.tcm_to_tensor(buffer.span(), 2001), "out-of-bounds", "3000", "2001", "5000");
  CHECK_ERROR(TensorTcmAccessor<int>(x.permute({1, 0})), "bad-argument", "dense");
  std::vector<int> two(2);
  CHECK_ERROR(q7_memcpy(two.data(), Q7Ptr(), 4), "unmapped-address", "null");
  CHECK_ERROR(q7_memcpy(borrow(two).q7_data_ptr(), x.q7_data_ptr(), 9), "unmapped-address");
}

TEST_CASE("each core has 16 KiB of TCM") {
  {
    const TcmBuffer<float> half(2048);
    const TcmBuffer<float> other_half(2048);
    CHECK_ERROR(TcmBuffer<char>(1), "out-of-memory", "16384");
    CHECK_NOTHROW(launch_spmd(8, [](const Core&) { TcmBuffer<float>{4096}; }));
  }
  CHECK(TcmBuffer<float>(4096).span().size() == 4096);
  CHECK_ERROR(TcmBuffer<double>(~std::size_t{0}), "out-of-memory");
}

TEST_CASE("each core of an SPMD launch has its id and a fresh table") {
  const tw::Tensor ids = tw::Tensor::zeros<int>({tw::device_cores});
  const tw::WindowCounts windows = tw::launch_spmd(tw::device_cores, [&](const tw::Core& core) {
    ids.q7_data_ptr().at<int>(core.id) = core.id;
  });
  CHECK(ids.to_vector<int>() == counting<int>(8));
  CHECK((windows.misses == 8 && windows.hits == 0));
  CHECK_ERROR(launch_spmd(0, [](const Core&) {}), "bad-argument");
  CHECK_ERROR(launch_spmd(1025, [](const Core&) {}), "limit-exceeded", "1024");
}

TEST_CASE("cycling through four pages always misses, and through three never") {
  const Sparse<char> memory(4 * page);
  const Tensor tensor = borrow(memory.data(), {4 * page});
  const auto cycle = [&](int pages) {
    return launch_spmd(1, [&](const Core&) {
      for (int i = 0; i < 120; ++i) tensor.q7_data_ptr().at<char>(i % pages * page) = 1;
    });
  };
  CHECK((cycle(4).misses == 120 && cycle(4).hits == 0));
  CHECK((cycle(3).misses == 3 && cycle(3).hits == 117));
}

TEST_CASE("the pinned windows show a core's own SBUF and the shared scratch, and never miss") {
  std::atomic<int> wrong = 0;
  std::array<int*, 8> scratch{};
  const WindowCounts windows = launch_spmd(8, [&](const Core& core) {
    const Q7Ptr last_of_sbuf(sbuf_address + pinned_window_bytes - 4);
    last_of_sbuf.at<int>(0) = core.id;
    scratch[core.id] = &Q7Ptr(scratch_address).at<int>(0);
    wrong += last_of_sbuf.at<int>(0) != core.id || core.context->cursor != 0 || core.count != 8;
  });
  CHECK(wrong == 0);
  CHECK(std::ranges::count(scratch, scratch[0]) == 8);
  CHECK((windows.hits == 24 && windows.misses == 0));
}

TEST_CASE("an exception on one core reaches the caller, and the next launch works") {
  const auto faulty = [](const Core& core) {
    if (core.id == 5) throw std::range_error("five");
  };
  CHECK_THROWS_AS(launch_spmd(8, faulty), std::range_error);
  std::atomic<int> calls = 0;
  launch_spmd(3, [&](const Core&) { launch_spmd(2, [&](const Core&) { ++calls; }); });
  CHECK(calls == 6);
}

}  // namespace
}  // namespace tilewright::test
