#include "language_kernels.hpp"

namespace bench {
namespace {

namespace tw = tilewright;
using tw::all;

const tw::Options on_cpu = {.target = tw::Target::cpu()};

tw::AnyKernel row_sums(bool combines, bool runs) {
  return tw::kernel("row_sums", [=](tw::In<float> x, tw::Out<float> y) {
    tw::parallel_for(tw::tiles(x.shape(0), 128), [&](const tw::Slice& rows) {
      const auto add = [](const auto& a, const auto& b) { return a + b; };
      const tw::Tile t = tw::load(x(rows, all));
      if (runs) {
        tw::store(y(rows, all), combines ? tw::scan(t, 1, 0, add) : tw::cumsum(t, 1));
      } else {
        tw::store(y(rows, all), combines ? tw::reduce(t, 1, 0, add) : tw::sum(t, 1));
      }
    });
  });
}

tw::AnyKernel mandelbrot() {
  return tw::kernel("mandelbrot", [](tw::In<float> c, tw::Out<float> y) {
    tw::parallel_for(y.shape(0), [&](const tw::Index& row) {
      tw::parallel_for(tw::tiles(y.shape(1), 32), [&](const tw::Slice& columns) {
        const tw::Tile cr = tw::load(c(0, row, columns));
        const tw::Tile ci = tw::load(c(1, row, columns));
        tw::Tile re = tw::zeros<float>({1, columns});
        tw::Tile im = re;
        tw::Tile steps = tw::zeros<int>({1, columns});
        tw::Tile active = tw::full<bool>({1, columns}, true);
        const auto step = [&] {
          const tw::Tile next = (re * re) - (im * im) + cr;
          im = (2 * re * im) + ci;
          re = next;
          steps += tw::cast<int>(active);
          active = active && (re * re) + (im * im) <= 4 && steps < 200;
        };
        tw::while_loop([&] { return tw::any_of(active, 1); }, step);
        tw::store(y(row, columns), tw::cast<float>(steps == 200));
      });
    });
  });
}

tw::AnyKernel whole_softmax() {
  const auto body = [](tw::In<float> x, tw::Out<float> y) {
    const tw::Tile t = tw::load(x());
    const tw::Tile e = tw::exp(t - tw::max(t, 1));
    tw::store(y(), e / tw::sum(e, 1));
  };
  return tw::kernel("softmax", body, on_cpu);
}

tw::AnyKernel whole_matmul() {
  const auto body = [](tw::In<float> a, tw::In<float> b, tw::Out<float> c) {
    tw::store(c(), tw::matmul(tw::load(a()), tw::load(b())));
  };
  return tw::kernel("matmul", body, on_cpu);
}

tw::AnyKernel column_mean(bool is_whole) {
  const auto body = [=](tw::In<float> x, tw::Out<float> y) {
    if (is_whole) return tw::store(y(), tw::mean(tw::load(x()), 0));
    tw::parallel_for(tw::tiles(x.shape(1), 512), [&](const tw::Slice& columns) {
      tw::Tile total = tw::zeros<float>({1, columns});
      tw::serial_for(tw::tiles(x.shape(0), 128), [&](const tw::Slice& rows) {
        total += tw::partition_sum(tw::load(x(rows, columns)));
      });
      tw::store(y(0, columns), total / x.shape(0));
    });
  };
  return tw::kernel("column_mean", body, on_cpu);
}

/// The input comes with a border of zeros, which the padded form leaves out and makes for itself.
tw::AnyKernel box_sum(bool pads) {
  return tw::kernel("box_sum", [=](tw::In<float> x, tw::Out<float> y) {
    const auto inner = x.slice(tw::slice(1, y.shape(0)), tw::slice(1, y.shape(1)));
    const auto zero = tw::Edge::constant(0);
    const auto image = pads ? inner.padded(0, 1, 1, zero).padded(1, 1, 1, zero) : x.view();
    tw::parallel_for(tw::tiles(y.shape(0), 128), [&](const tw::Slice& rows) {
      tw::Tile total = tw::zeros<float>({rows, y.shape(1)});
      for (int tap = 0; tap < 9; ++tap)
        total += tw::load(image(rows + (tap / 3), tw::slice(tap % 3, y.shape(1))));
      tw::store(y(rows, all), total);
    });
  });
}

}  // namespace

std::optional<tw::AnyKernel> language_kernel(const std::string& operation,
                                             const std::string& variant) {
  if (operation == "row_sum") return row_sums(variant == "combiner", false);
  if (operation == "running_sum") return row_sums(variant == "combiner", true);
  if (operation == "mandelbrot") return mandelbrot();
  if (operation == "column_mean") return column_mean(variant == "whole");
  if (operation == "box_sum") return box_sum(variant == "padded");
  if (operation == "softmax" && variant == "whole") return whole_softmax();
  if (operation == "matmul" && variant == "whole") return whole_matmul();
  return {};
}

}  // namespace bench
