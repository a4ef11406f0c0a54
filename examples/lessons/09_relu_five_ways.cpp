// Lesson 9: one ReLU, five ways. What a kernel saves you, seen from plain C++.
//
// A core reaches HBM only through a few address windows, so every access needs a translation. The
// ways differ in how many elements share one.
#include <algorithm>
#include <chrono>
#include <functional>

#include "lesson.hpp"

// An element accessor translates at each read and each write. It follows any strides.
static void by_element(const tw::Tensor& x, const tw::Tensor& y) {
  const tw::TensorAccessor<const float, 1> in(x);
  const tw::TensorAccessor<float, 1> out(y);
  for (std::int64_t i = 0; i < x.size(); ++i) out[i] = std::max<float>(in[i], 0);
}

// Streams go forwards only, through buffers of 4 KiB.
static void by_stream(const tw::Tensor& x, const tw::Tensor& y) {
  tw::TensorReadStream<float> in(x);
  tw::TensorWriteStream<float> out(y);
  for (std::int64_t i = 0; i < x.size(); ++i) out.write(std::max(in.read(), 0.0F));
  out.close();
}

// Bulk copies to the core's own memory leave a plain loop, which a C++ compiler can vectorise.
static void by_tcm(const tw::Tensor& x, const tw::Tensor& y) {
  constexpr std::int64_t chunk = 2048;
  const tw::TensorTcmAccessor<const float> in(x);
  const tw::TensorTcmAccessor<float> out(y);
  const tw::TcmBuffer<float> buffer(chunk);
  for (std::int64_t start = 0; start < x.size(); start += chunk) {
    const std::span<float> local = buffer.span().first(std::min(chunk, x.size() - start));
    in.tensor_to_tcm(local, start);
    for (float& value : local) value = std::max(value, 0.0F);
    out.tcm_to_tensor(local, start);
  }
}

// The launcher runs one function on each core, which has its own windows and finds its own share.
static void by_spmd(const tw::Tensor& x, const tw::Tensor& y) {
  tw::launch_spmd(tw::device_cores, [&](const tw::Core& core) {
    const std::int64_t start = x.size() * core.id / core.count;
    const std::int64_t length = x.size() * (core.id + 1) / core.count - start;
    by_tcm(x.slice(0, start, length), y.slice(0, start, length));
  });
}

// A kernel translates once for a tile, copies nothing, and is vectorised and threaded for you.
static void by_kernel(const tw::Tensor& x, const tw::Tensor& y) {
  static const auto relu = tw::kernel("relu", [](tw::In<float> in, tw::Out<float> out) {
    tw::parallel_for(tw::tiles(in.extent(0), 8192),
                     [&](tw::Slice part) { tw::store(out(part), tw::relu(tw::load(in(part)))); });
  });
  relu(x, y);
}

static double median_seconds(const std::function<void()>& work) {
  std::vector<double> times(9);
  for (double& time : times) {
    const auto start = std::chrono::steady_clock::now();
    work();
    time = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }
  std::sort(times.begin(), times.end());
  return times[times.size() / 2];
}

static void five_ways() {
  const std::vector<float> values = lesson::random_values(500'009);
  std::vector<double> expected(values.begin(), values.end());
  for (double& value : expected) value = value < 0 ? 0 : value;

  const tw::Tensor x = tw::borrow(values);
  const auto measure = [&](const char* name, void (*relu)(const tw::Tensor&, const tw::Tensor&)) {
    const tw::Tensor y = tw::Tensor::zeros<float>(x.shape());
    relu(x, y);
    lesson::check(name, y, expected, 0);
    const double seconds = median_seconds([&] { relu(x, y); });
    std::printf("    %.3f ns for each element\n", 1e9 * seconds / static_cast<double>(x.size()));
  };
  measure("the element accessor", by_element);
  measure("the pair of streams", by_stream);
  measure("the TCM accessor", by_tcm);
  measure("the TCM accessor on eight cores", by_spmd);
  measure("the kernel", by_kernel);
}

int main() { return lesson::run(five_ways); }
