// Lesson 4: a moving average. Views, which rearrange a tensor without moving an element.
#include "lesson.hpp"

static void moving_average() {
  // `windows` turns [channels, time] into [channels, window, tap], with windows that overlap, and
  // `permute` puts the windows last, since vectors run along the last dimension. A view only
  // changes how a subscript becomes an address, so the load below reads x where it is.
  auto smooth = tw::kernel("smooth", [](tw::In<float> x, tw::Out<float> y) {
    auto taps = x.windows(1, 5).permute({0, 2, 1});
    tw::parallel_for(tw::tiles(y.shape(0), 128), [&](tw::Slice channels) {
      tw::parallel_for(tw::tiles(y.shape(1), 1024), [&](tw::Slice times) {
        tw::Tile t = tw::load(taps(channels, tw::all, times));
        tw::store(y(channels, tw::new_axis, times), tw::mean(t, 1));
      });
    });
  });

  const std::int64_t channels = 20, length = 3000, windows = length - 4;
  const std::vector<float> signal = lesson::random_values(channels * length);
  std::vector<double> expected(channels * windows);
  for (std::int64_t i = 0; i < channels * windows; ++i) {
    for (int tap = 0; tap < 5; ++tap)
      expected[i] += signal[i / windows * length + i % windows + tap];
    expected[i] /= 5;
  }

  const tw::Tensor x = tw::borrow(signal, {channels, length});
  const tw::Tensor y = tw::Tensor::empty<float>({channels, windows});
  smooth(x, y);
  lesson::check("smooth", y, expected);
  lesson::time(tw::Call(smooth, {x, y}));

  // Host tensors have views too, and a kernel takes any strides: here time runs backwards on both
  // sides, which gives the same averages.
  const tw::Tensor z = tw::Tensor::zeros<float>({channels, windows});
  smooth(x.slice(1, length - 1, length, -1), z.slice(1, windows - 1, windows, -1));
  lesson::check("smooth in reverse", z, expected);

  // The plan gives each access as an offset and a step and count for each dimension.
  std::puts(smooth.compile(x, y).dump(tw::Stage::plan).c_str());
}

int main() { return lesson::run(moving_average); }
